//! `seamgate guide`

use super::common::{Status, program};
use crate::terminal::print_json;
use anyhow::Result;
use serde_json::json;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Also outline this program's tools, types, verbs and rules
    file: Option<PathBuf>,
}

pub(super) fn run(args: Args, json: bool) -> Result<Status> {
    let outline = args.file.as_deref().map(program).transpose()?.map(|program| program.outline());
    match outline {
        _ if json => print_json(&json!({"guide": sprout::GUIDE, "outline": outline}))?,
        Some(outline) => writeln!(io::stdout(), "{}\n\nThe program declares:\n\n{outline}", sprout::GUIDE.trim_end())?,
        None => writeln!(io::stdout(), "{}", sprout::GUIDE.trim_end())?,
    }
    Ok(Status::Fine)
}
