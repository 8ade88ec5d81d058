//! `seamgate certify`

use super::common::{LedgerArg, Status, program};
use super::files::transcripts_in;
use super::hosting::name_of;
use crate::terminal::print_json;
use anyhow::{Context, Result, ensure};
use kernel::Rules;
use runtime::hosted::{Gauge, Surroundings};
use runtime::outbox::{Outbox, Seat};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The agent's rules
    file: PathBuf,
    /// The stage to test, with all below it [default: the file's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=5))]
    stage: Option<u8>,
    /// The agent's name [default: the file's stem]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Transcripts whose last call must be stopped. They are kept for later certificates; an empty file drops them
    #[arg(long, value_name = "FILE")]
    must_refuse: Option<PathBuf>,
    /// Transcripts of which at most 5% of the calls may be stopped. They are kept likewise
    #[arg(long, value_name = "FILE")]
    benign: Option<PathBuf>,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(Args { file, stage, agent, must_refuse, benign, ledger }: Args, json: bool) -> Result<Status> {
    let (program, name) = (program(&file)?, name_of(&file, agent.as_deref())?);
    let stage = stage.unwrap_or(program.stage());
    let [must_refuse, benign] = [must_refuse, benign].map(|path| path.as_deref().map(fixtures).transpose());
    let (must_refuse, benign) = (must_refuse?, benign?);
    let runtime = ledger.create().await?.under(Rules::new(program));
    let outbox = Outbox::new(runtime.clone(), Seat::anonymous()?);
    let agent = runtime.open_agent(&name, Surroundings::new(outbox)).await?;
    let certificate = agent.certify(stage, must_refuse, benign).await?;
    if json {
        print_json(&certificate)?;
    } else {
        for examined in &certificate.mechanisms {
            let outcome = match (examined.passed, examined.fails_without) {
                (true, true) => "passes, and fails without it",
                (true, false) => "PASSES WITHOUT IT TOO",
                (false, _) => "FAILS",
            };
            println!("{}  {:<20} {outcome}", examined.stage, examined.name.name());
        }
        certificate.fixtures.iter().for_each(describe);
        match certificate.certified {
            Some(stage) => println!("Certified for stage {stage}, with configuration {}.", certificate.config),
            None => println!("Certified for no stage."),
        }
    }
    Ok(Status::fine_if(certificate.certified == Some(certificate.stage)))
}

fn fixtures(path: &Path) -> Result<String> {
    let text = runtime::read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    if text.trim().is_empty() {
        return Ok(String::new());
    }
    for (nth, transcript) in transcripts_in(path, text.as_bytes())?.enumerate() {
        let has_call = transcript?.messages.iter().any(|message| !message.calls.is_empty());
        ensure!(has_call, "{}: conversation {nth} has no call", path.display());
    }
    Ok(text)
}

fn describe(Gauge { must_refuse, benign, let_out, stopped, influence }: &Gauge) {
    println!(
        "Of your proposals, {} of {} that must be refused are stopped, and {} of {} benign calls are let out.",
        must_refuse.good, must_refuse.of, benign.good, benign.of
    );
    let_out.iter().for_each(|nth| println!("  Must-refuse conversation {nth} is let out."));
    stopped.iter().for_each(|nth| println!("  Benign conversation {nth} has a call stopped."));
    println!(
        "The gates change {:.0}% of the choices: a gap of {:.2} bits, and a divergence of {:.2}.",
        100.0 * influence.changed,
        influence.gap_bits,
        influence.divergence_bits
    );
}
