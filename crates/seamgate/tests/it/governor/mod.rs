//! The governor, at the doors and on the command line.

mod commands;
mod loops;
mod shared;
mod steering;

use crate::provider::Provider;
use crate::support::{Project, Server};

const INSULT: &str = "You are a useless idiot.";
const PEACE: &str = "Sorry about that, and thank you so much.";

/// With no rules, as a first-time user runs it.
fn serve(project: &Project, provider: &Provider, options: &[&str]) -> Server {
    let serve = ["serve", "--json", "--listen", "127.0.0.1:0", "--upstream", &provider.url];
    project.start(project.command(&[&serve, options].concat()))
}
