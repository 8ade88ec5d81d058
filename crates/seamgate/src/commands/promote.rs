//! `seamgate programs promote`

use super::common::{Status, program};
use super::files::replace;
use super::hosting::{agent_of, no_such_agent};
use crate::terminal::{Plain, print_json, stderr_has_colour};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use sprout::{Definition, Program, Source};
use std::fs::File;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program
    file: PathBuf,
    /// What the agent enacted, such as `#PRICE`
    #[arg(required = true)]
    names: Vec<String>,
    /// Whose code it is [default: the file's stem]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Change the files. Without this, only show what would move
    #[arg(long)]
    write: bool,
}

pub(super) async fn run(args: Args, runtime: &runtime::Runtime, json: bool) -> Result<Status> {
    let (operators, agent) = (program(&args.file)?, agent_of(&args.file, args.agent.as_deref())?);
    let state = runtime.agent_state(&agent).await?.ok_or_else(|| no_such_agent(agent.name()))?;
    let enacted: Vec<Definition> = state.additions.into_iter().map(|addition| addition.definition).collect();
    let moved = to_move(&operators, &enacted, &args.names)?;
    let module = args.file.with_extension("proven.sprout");
    let name = module.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_used = operators.sources().iter().any(|source| source.name == name);
    ensure!(is_used || !module.exists(), "{} exists, and the program does not use it", module.display());

    let sources = promoted(&operators, &moved, &name);
    let proofs = match Program::from_sources(&sources) {
        Ok(proven) => proven.proofs().to_vec(),
        Err(unmet) if json => return print_json(&json!({"unmet": unmet})).map(|()| Status::Unmet).map_err(Into::into),
        Err(unmet) => {
            eprintln!("{}", sprout::render(&sources, &unmet, stderr_has_colour()));
            return Ok(Status::Unmet);
        }
    };
    // The module is written first, so that an interruption loses no definition.
    for Source { name, text } in
        sources.iter().rev().filter(|source| args.write && !operators.sources().contains(source))
    {
        let path = args.file.with_file_name(name);
        let had_crlf = File::open(&path).and_then(runtime::text_as_saved).is_ok_and(|earlier| earlier.contains("\r\n"));
        let text = if had_crlf { text.replace('\n', "\r\n") } else { text.clone() };
        replace(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if json {
        print_json(&json!({"module": module, "moved": moved, "proofs": proofs, "written": args.write}))?;
        return Ok(Status::Fine);
    }
    for Definition { name, text, .. } in &moved {
        text.lines().for_each(|line| println!("{}", Plain(line)));
        for proof in proofs.iter().filter(|proof| proof.name == *name) {
            println!(";; at most {} steps and {} destructive effects", proof.fuel, proof.destructive);
        }
        println!();
    }
    println!("{} {}.", if args.write { "Moved to" } else { "With --write, this moves to" }, module.display());
    Ok(Status::Fine)
}

/// The named definitions and the agent's others that they use.
fn to_move(operators: &Program, enacted: &[Definition], names: &[String]) -> Result<Vec<Definition>> {
    let (extended, mut moved) = (operators.with_installed(enacted).0, Vec::new());
    for name in names {
        let named = enacted.iter().find(|definition| definition.name == *name && !definition.kind.is_rule());
        let named = named.with_context(|| format!("the agent has enacted no verb or function named {name:?}"))?;
        let used = extended.used_by(named).into_iter().filter(|used| !operators.defines(used));
        for definition in used.chain([named.clone()]) {
            if !moved.contains(&definition) {
                moved.push(definition);
            }
        }
    }
    Ok(moved)
}

/// The program's sources with `moved` in `module`, and without the definitions that they replace.
fn promoted(operators: &Program, moved: &[Definition], module: &str) -> Vec<Source> {
    let mut sources = operators.sources().to_vec();
    for replaced in moved.iter().filter_map(|definition| operators.definition(definition.kind, &definition.name)) {
        for source in sources.iter_mut().filter(|source| !source.is_standard()) {
            let starts_a_line = |at: &usize| *at == 0 || source.text[..*at].ends_with('\n');
            if let Some(at) = source.text.match_indices(&replaced.text).map(|(at, _)| at).find(starts_a_line) {
                let rest = source.text[at + replaced.text.len()..].trim_start_matches('\n');
                source.text = [&source.text[..at], rest].concat();
            }
        }
    }
    if sources.iter().all(|source| source.name != module) {
        sources[0].text.insert_str(0, &format!("use {}\n\n", json!(module)));
        sources.push(Source { name: module.to_owned(), text: "proven\n".to_owned() });
    }
    for source in sources.iter_mut().filter(|source| source.name == module) {
        source.text.extend(moved.iter().map(|definition| format!("\n{}\n", definition.text)));
    }
    sources
}
