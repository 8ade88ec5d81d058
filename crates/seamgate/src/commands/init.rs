//! `seamgate init`

use super::common::Status;
use super::files::{open, transcripts_in, write_new};
use super::mcp::Source;
use crate::terminal::{Plain, count, print_json};
use anyhow::{Context, Result, ensure};
use ledger::Ledger;
use mcp::Servers;
use runtime::Survey;
use serde_json::{Value, json};
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).multiple(true).args(["servers", "url", "command"]))]
pub(super) struct Args {
    /// Lists of tools (as OpenAI, Anthropic or MCP define them) and transcripts, in any mix
    #[arg(value_name = "FILE", group = "source")]
    files: Vec<PathBuf>,
    /// Read the traffic in this ledger
    #[arg(long, value_name = "PATH|URL", group = "source")]
    ledger: Option<String>,
    #[command(flatten)]
    mcp: Source,
    /// The file to write, which must not exist, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "rules.sprout")]
    output: PathBuf,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let mut survey = Survey::default();
    for path in &args.files {
        read_file(path, &mut survey)?;
    }
    if let Some(location) = &args.ledger {
        survey.read_ledger(&Ledger::open_existing(location).await?).await?;
    }
    let servers = Servers::connect(args.mcp.launches()?).await?;
    let listed = servers.tools().await;
    servers.close().await;
    for (_, tools) in listed {
        for tool in tools? {
            survey.offer(&serde_json::from_str(&tool.json())?)?;
        }
    }
    ensure!(survey.tools() > 0, "no tool is defined or called there");

    let (rules, file) = (survey.starter(), args.output.to_string_lossy());
    let wrote = write_new(&args.output, &rules)?;
    match (json, wrote) {
        (true, _) => print_json(&json!({"file": wrote.then_some(&file), "tools": survey.tools(), "rules": rules}))?,
        (false, false) => print!("{rules}"),
        (false, true) => println!(
            "{0} declares {1}. Correct their polarities, add your rules, and run `seamgate check {0}`.",
            Plain(&file),
            count(survey.tools(), "tool")
        ),
    }
    Ok(Status::Fine)
}

/// It opens the file once, since it may be a pipe.
fn read_file(path: &Path, survey: &mut Survey) -> Result<()> {
    const MOST_DEFINITION_BYTES: u64 = 16 << 20;
    let (mut file, mut head) = (open(path)?, Vec::new());
    let read = file.by_ref().take(MOST_DEFINITION_BYTES + 1).read_to_end(&mut head);
    let is_whole = read.with_context(|| format!("cannot read {}", path.display()))? as u64 <= MOST_DEFINITION_BYTES;
    match is_whole.then(|| listed_tools(&head)).flatten() {
        Some(tools) => tools.iter().enumerate().try_for_each(|(nth, tool)| {
            survey.offer(tool).with_context(|| format!("{}: tool {}", path.display(), nth + 1))
        }),
        None => {
            let read = transcripts_in(path, head.as_slice().chain(file))?
                .try_for_each(|read| read.map(|transcript| survey.read_transcript(&transcript)));
            if is_whole { read } else { read.context("a file of over 16 MiB must be a transcript") }
        }
    }
}

/// The definitions in a file that holds nothing else. Any other file is read as a transcript, which reports its faults.
fn listed_tools(file: &[u8]) -> Option<Vec<Value>> {
    let text = runtime::text_as_saved(file).ok()?;
    let values = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter();
    let is_talk = |value: &Value| {
        ["role", "messages", "input", "call_id", "sessionId"].iter().any(|key| value.get(key).is_some())
    };
    let mut tools = Vec::new();
    for value in values {
        let value: Value = value.ok().filter(|value| !is_talk(value))?;
        let list = value.pointer("/result/tools").or(value.get("tools")).unwrap_or(&value);
        tools.extend(list.as_array().cloned().unwrap_or_else(|| vec![list.clone()]));
    }
    tools.iter().all(|tool| tool.is_object() && !is_talk(tool)).then_some(tools)
}
