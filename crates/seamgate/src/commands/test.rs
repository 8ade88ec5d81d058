//! `seamgate test`

use super::common::{Status, program};
use crate::scenario::{Tried, try_all};
use crate::terminal::{Plain, count, print_json, style_of};
use anyhow::{Context, Result};
use kernel::{Rules, Ruling};
use serde_json::json;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rules
    file: PathBuf,
    /// The scenarios. For rules.sprout the default is rules.test.toml
    scenarios: Option<PathBuf>,
    /// Also fail if no scenario triggers some rule
    #[arg(long)]
    every_rule: bool,
}

pub(super) fn run(args: Args, json: bool) -> Result<Status> {
    let rules = Rules::new(program(&args.file)?);
    let path = args.scenarios.unwrap_or_else(|| args.file.with_extension("test.toml"));
    let file = path.display().to_string();
    let text = runtime::read_text(&path).with_context(|| format!("cannot read the scenarios in {file}"))?;
    let mut triggered = BTreeSet::new();
    let tried = try_all(&rules, &text, &mut triggered).with_context(|| file.clone())?;

    let program = rules.program();
    // A scenario sends no request to a model, so it cannot trigger a limit on them.
    let limits = program.limits().iter().enumerate().filter(|(index, _)| !program.model_limits().contains(index));
    let names = program.values().iter().map(|value| &value.name).chain(limits.map(|(_, limit)| &limit.name));
    let untriggered: Vec<&str> = names.filter(|name| !triggered.contains(*name)).map(String::as_str).collect();
    if json {
        print_json(&json!({"scenarios": tried, "untriggered": untriggered}))?;
    } else {
        summarise(&mut anstream::stdout().lock(), &file, &tried, &untriggered)?;
    }
    Ok(Status::fine_if(tried.iter().all(|scenario| scenario.passed) && (untriggered.is_empty() || !args.every_rule)))
}

fn summarise(out: &mut impl Write, file: &str, tried: &[Tried], untriggered: &[&str]) -> io::Result<()> {
    let (good, bad) = (style_of(Ruling::Allow), style_of(Ruling::Refuse));
    for Tried { name, line, difference, .. } in tried {
        match line.zip(difference.as_ref()) {
            None => writeln!(out, "{good}ok{good:#}    {}", Plain(name))?,
            Some((line, how)) => {
                writeln!(out, "{bad}FAIL{bad:#}  {}\n      {}:{line}: {}", Plain(name), Plain(file), Plain(how))?
            }
        }
    }
    writeln!(
        out,
        "\n{} of {} passed",
        tried.iter().filter(|scenario| scenario.passed).count(),
        count(tried.len(), "scenario")
    )?;
    if !untriggered.is_empty() {
        writeln!(out, "No scenario triggers: {}", Plain(&untriggered.join(", ")))?;
    }
    Ok(())
}
