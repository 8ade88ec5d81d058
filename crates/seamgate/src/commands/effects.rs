//! `seamgate effects`

use super::common::{LedgerArg, Status, os_user};
use crate::terminal::{Plain, print_json};
use anyhow::Result;
use kernel::Outcome;
use runtime::outbox::Unsettled;
use serde_json::json;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    act: Act,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(clap::Subcommand)]
enum Act {
    /// List the effects whose outcome is unknown
    List,
    /// Record how an effect really ended. Nothing is fired
    Settle {
        /// The effect's key, which the tool received as its idempotency key
        key: String,
        outcome: Found,
        /// The tool's result, for the handlers that read it
        #[arg(long, value_name = "TEXT", default_value = "")]
        result: String,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Found {
    /// It took effect
    Done,
    /// It did not
    Failed,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let runtime = args.ledger.existing().await?;
    match args.act {
        Act::List => {
            let unknown = runtime.unsettled_effects(None, usize::MAX).await?;
            if json {
                print_json(&json!({"unknown": unknown}))?;
            } else if unknown.is_empty() {
                println!("No effect has an unknown outcome.");
            } else {
                for Unsettled { key, conversation, tool, arguments, .. } in &unknown {
                    println!("{key}  {}  {} {:.200}", Plain(conversation.stream()), Plain(tool), Plain(arguments));
                }
            }
        }
        Act::Settle { key, outcome, result } => {
            let outcome = match outcome {
                Found::Done => Outcome::Ok,
                Found::Failed => Outcome::Failed,
            };
            runtime.settle_effect(&key, outcome, &result, &os_user()).await??;
            if json {
                print_json(&json!({"key": key, "outcome": outcome}))?;
            } else {
                println!("Settled {}: {}", Plain(&key), outcome.as_str());
            }
        }
    }
    Ok(Status::Fine)
}
