//! `seamgate draft`

use super::audit::summarise;
use super::common::{Status, program};
use super::files::{read_transcripts, write_new};
use super::model_args::ModelArgs;
use crate::terminal::{Plain, count, print_json, stderr_has_colour};
use anyhow::{Context, Result, ensure};
use kernel::Rules;
use runtime::model::{Model, Question, Said};
use runtime::{Audit, system_time};
use serde_json::json;
use sprout::{Gate, Program, Source, Unmet};
use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rule file that declares the tools
    file: PathBuf,
    /// The policy, in words
    policy: PathBuf,
    /// Recorded conversations to audit the draft against
    #[arg(value_name = "TRANSCRIPT")]
    transcripts: Vec<PathBuf>,
    /// The new file [default: FILE with .draft.sprout]
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The most answers to ask for
    #[arg(long, value_name = "N", default_value = "4")]
    attempts: NonZero<usize>,
    #[command(flatten)]
    model: ModelArgs,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let (base, model) = (program(&args.file)?, args.model.required()?);
    let policy = runtime::read_text(&args.policy).with_context(|| format!("cannot read {}", args.policy.display()))?;
    let output = args.output.unwrap_or_else(|| args.file.with_extension("draft.sprout"));
    ensure!(!output.exists(), "{} exists already; move it, or give --output", output.display());

    let files: String =
        base.sources().iter().filter(|source| !source.is_standard()).map(|source| &*source.text).collect();
    let mut question = Question::new(
        format!("{}\n{}", sprout::GUIDE, include_str!("draft.md")),
        format!("The rule file:\n\n{files}\n\nThe policy:\n\n{policy}"),
    );
    let mut answers = 0;
    let drafted = loop {
        let answer = model.ask(&question).await?;
        let added = Source { name: "answer".to_owned(), text: sprout::unfenced(&answer.text).to_owned() };
        answers += 1;
        match extended(&base, &added) {
            Ok(drafted) => break drafted,
            Err(unmet) if answers < args.attempts.get() => {
                let feedback =
                    format!("That does not check. Fix each problem, and answer in full.\n{}", json!({"unmet": unmet}));
                question.messages.extend([answer.said(), Said::User(feedback)]);
            }
            Err(unmet) if json => {
                return print_json(&json!({"answers": answers, "unmet": unmet}))
                    .map(|()| Status::Unmet)
                    .map_err(Into::into);
            }
            Err(unmet) => {
                eprintln!(
                    "{}\nNo draft was written: none of {} checked.",
                    sprout::render(&[added], &unmet, stderr_has_colour()),
                    count(answers, "answer")
                );
                return Ok(Status::Unmet);
            }
        }
    };
    let (text, added) = (&drafted.sources()[0].text, rules_in(&drafted) - rules_in(&base));
    if !write_new(&output, text)? {
        print!("{text}");
        return Ok(Status::Fine);
    }

    let (mut audit, mut withheld) = (Audit::new(Rules::new(drafted), system_time(), false), Vec::new());
    for path in &args.transcripts {
        read_transcripts(
            path,
            |file| file,
            |transcript| {
                withheld.extend(audit.judge(transcript)?.into_iter().filter(|call| json && !call.verdict.is_allowed()));
                Ok(())
            },
        )?;
    }
    if json {
        print_json(&json!({"file": output, "answers": answers, "rules": added, "withheld": withheld}))?;
        return Ok(Status::Fine);
    }
    let (mut out, output) = (anstream::stdout().lock(), output.to_string_lossy());
    writeln!(
        out,
        "Wrote {} with {}, for you to review. Nothing is deployed.",
        Plain(&output),
        count(added, "new rule")
    )?;
    if !args.transcripts.is_empty() {
        summarise(&mut out, audit.summary())?;
    }
    Ok(Status::Fine)
}

fn rules_in(program: &Program) -> usize {
    program.values().len() + program.limits().len()
}

/// The program with `added` at the end of its main file. Problems are placed within `added`, as its author saw it.
fn extended(base: &Program, added: &Source) -> Result<Program, Vec<Unmet>> {
    let mut sources = base.sources().to_vec();
    let head = format!("{}\n\n;; Drafted by a model from the written policy.\n\n", sources[0].text.trim_end());
    sources[0].text = format!("{head}{}\n", added.text);
    let (main, lines) = (&sources[0].name, head.lines().count() as u32);
    let drafted = Program::from_sources(&sources).map_err(|mut unmet| {
        for at in
            unmet.iter_mut().filter_map(|unmet| unmet.at.as_mut()).filter(|at| at.file == *main && at.line > lines)
        {
            (at.file, at.line) = (added.name.clone(), at.line - lines);
        }
        unmet
    })?;
    let objection = match drafted {
        _ if drafted.tools().len() != base.tools().len() => "a draft may not declare tools",
        _ if rules_in(&drafted) == rules_in(base) => "the answer holds no value and no limit",
        _ => return Ok(drafted),
    };
    Err(vec![Unmet::new(Gate::Lock, "draft", objection)])
}
