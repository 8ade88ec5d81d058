//! `seamgate fmt`

use super::common::Status;
use super::files::{open, replace};
use crate::terminal::{Plain, print_json, stderr_has_colour};
use anyhow::{Context, Result};
use serde_json::json;
use sprout::Source;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The programs; `-` reads standard input and writes standard output
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Change nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
}

pub(super) fn run(args: Args, json: bool) -> Result<Status> {
    let (mut changed, mut unmet) = (Vec::new(), Vec::new());
    for path in &args.files {
        let (name, is_stream) = (path.to_string_lossy().into_owned(), path == Path::new("-"));
        let text = runtime::text_as_saved(open(path)?).with_context(|| format!("cannot read {name}"))?;
        match sprout::syntax::format(&name, &text) {
            Ok(formatted) if is_stream && !args.check => io::stdout().write_all(formatted.as_bytes())?,
            Ok(formatted) if formatted == text => {}
            Ok(formatted) => {
                if !args.check {
                    replace(path, &formatted).with_context(|| format!("cannot write {name}"))?;
                }
                if !json {
                    println!("{} {}", if args.check { "Would format" } else { "Formatted" }, Plain(&name));
                }
                changed.push(name);
            }
            Err(problems) => {
                if !json {
                    eprintln!("{}", sprout::render(&[Source { name, text }], &problems, stderr_has_colour()));
                }
                unmet.extend(problems);
            }
        }
    }
    if json {
        print_json(&json!({"changed": changed, "unmet": unmet}))?;
    }
    Ok(Status::fine_if(unmet.is_empty() && (changed.is_empty() || !args.check)))
}
