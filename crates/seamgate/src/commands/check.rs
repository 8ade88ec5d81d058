//! `seamgate check`

use super::common::{Status, show_problems};
use crate::terminal::{Plain, count, print_json};
use anyhow::Result;
use runtime::{LoadError, load_program};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program
    file: PathBuf,
}

pub(super) fn run(args: Args, json: bool) -> Result<Status> {
    let checked = match load_program(&args.file) {
        Ok(program) => Ok(program),
        Err(LoadError::Refused(refused)) => Err(refused),
        Err(unreadable) => return Err(unreadable.into()),
    };
    let file = args.file.to_string_lossy();
    match &checked {
        _ if json => print_json(&json!({"unmet": checked.as_ref().err().map_or(&[][..], |refused| &refused.unmet)}))?,
        Ok(program) => println!(
            "{} checks: {}, {}, {}",
            Plain(&file),
            count(program.tools().len(), "tool"),
            count(program.values().len(), "value"),
            count(program.limits().len(), "limit")
        ),
        Err(refused) => {
            show_problems(refused);
            eprintln!("{} has {}", Plain(&file), count(refused.unmet.len(), "problem"));
        }
    }
    Ok(Status::fine_if(checked.is_ok()))
}
