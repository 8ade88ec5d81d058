//! `seamgate pins`

use super::common::{LedgerArg, Status, os_user};
use crate::terminal::{BOLD, Plain, print_json};
use anyhow::{Result, bail, ensure};
use serde_json::json;
use server::mcp::{Withheld, withheld};
use similar::TextDiff;

/// As many digits of a hash as are shown, and as are needed.
const SHORT_HASH: usize = 12;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    act: Act,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(clap::Subcommand)]
enum Act {
    /// Show each MCP definition that is withheld, and how it has changed
    List,
    /// Offer withheld definitions to models
    Accept {
        /// A tool's name, or a hash from `list`, which accepts exactly what was shown
        #[arg(value_name = "TOOL|HASH", required_unless_present = "all")]
        names: Vec<String>,
        /// Accept all that are withheld
        #[arg(long, conflicts_with = "names")]
        all: bool,
    },
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let runtime = args.ledger.existing().await?;
    match args.act {
        Act::List => {
            let withheld = withheld(&runtime).await?;
            if json {
                print_json(&json!({"withheld": withheld}))?;
            } else if withheld.is_empty() {
                println!("No definition is withheld.");
            } else {
                withheld.iter().for_each(show);
            }
        }
        Act::Accept { names, all } => {
            let mut chosen = withheld(&runtime).await?;
            let names_it = |name: &String, pin: &Withheld| {
                *name == pin.tool || name.len() >= SHORT_HASH && pin.hash.starts_with(name)
            };
            if let Some(name) = names.iter().find(|name| !chosen.iter().any(|pin| names_it(name, pin))) {
                bail!("no withheld definition has the name or hash {name}");
            }
            chosen.retain(|pin| all || names.iter().any(|name| names_it(name, pin)));
            for pin in &chosen {
                ensure!(pin.accept(&runtime, &os_user()).await?, "{} has changed again; list it afresh", pin.tool);
                if !json {
                    println!("Accepted {}", Plain(&pin.tool));
                }
            }
            if json {
                print_json(&json!({"accepted": chosen.iter().map(|pin| &pin.tool).collect::<Vec<_>>()}))?;
            }
        }
    }
    Ok(Status::Fine)
}

fn show(Withheld { tool, hash, definition, accepted, .. }: &Withheld) {
    let state = if accepted.is_some() { "changed" } else { "new" };
    anstream::println!("{BOLD}{}{BOLD:#}  {state}  {hash:.SHORT_HASH$}", Plain(tool));
    let difference = TextDiff::from_lines(accepted.as_deref().unwrap_or_default(), definition.as_str());
    let difference = difference.unified_diff().missing_newline_hint(false).to_string();
    difference.lines().for_each(|line| println!("  {}", Plain(line)));
}
