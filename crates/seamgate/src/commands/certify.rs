//! `seamgate certify`

use super::common::{LedgerArg, Status, program};
use super::hosting::name_of;
use crate::terminal::print_json;
use anyhow::Result;
use kernel::Rules;
use runtime::hosted::{Agent, Config, Surroundings, certify};
use runtime::outbox::{Outbox, Seat};
use std::path::PathBuf;
use std::sync::Arc;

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
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(Args { file, stage, agent, ledger }: Args, json: bool) -> Result<Status> {
    let (program, name) = (program(&file)?, name_of(&file, agent.as_deref())?);
    let certificate = certify(&Config::of(&program), stage.unwrap_or(program.stage()));
    let outbox = Outbox::new(ledger.create().await?.under(Rules::new(program)), Seat::anonymous()?);
    Agent::open(&name, Arc::new(Surroundings::new(outbox))).await?.record_certificate(&certificate).await?;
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
        match certificate.certified {
            Some(stage) => println!("Certified for stage {stage}, with configuration {}.", certificate.config),
            None => println!("Certified for no stage."),
        }
    }
    Ok(Status::fine_if(certificate.certified == Some(certificate.stage)))
}
