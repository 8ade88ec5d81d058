//! `seamgate completions`

use super::Cli;
use super::common::Status;
use anyhow::Result;
use clap::CommandFactory;
use std::io::{self, Write};

#[derive(clap::Args)]
pub(super) struct Args {
    shell: clap_complete::Shell,
}

pub(super) fn run(args: Args) -> Result<Status> {
    // The generator panics if it cannot write, as when the reader of a pipe has gone.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "seamgate", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Fine)
}
