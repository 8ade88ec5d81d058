//! `seamgate explain`

use super::common::{LedgerArg, Status};
use super::keeping::time;
use crate::terminal::{BOLD, DIM, Plain, print_json, style_of};
use anyhow::Result;
use runtime::evidence::{Answer, Approval, Explanation, Finding, Origin, Seen, explain};
use std::io::{self, Write};

#[derive(clap::Args)]
pub(super) struct Args {
    /// CONVERSATION#EVENT, a ticket, or a conversation for its latest refusal or hold
    id: String,
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let explanation = explain(&args.ledger.existing().await?, &args.id).await?;
    if json {
        print_json(&explanation)?;
    } else {
        describe(&mut anstream::stdout().lock(), &explanation)?;
    }
    Ok(Status::Fine)
}

fn describe(out: &mut impl Write, explained: &Explanation) -> io::Result<()> {
    let Explanation { id, at, verdict, tool, arguments, program, .. } = explained;
    let (style, arguments) = (style_of(*verdict).bold(), Plain(arguments.as_deref().unwrap_or("(erased)")));
    writeln!(out, "{style}{verdict}{style:#} {BOLD}{}{BOLD:#} {arguments:.2000}", Plain(tool))?;
    writeln!(out, "  {} at {}: {}", Plain(id), time(*at), explained.fate())?;
    match explained.deployment.as_ref().zip(explained.deployed_at) {
        Some((deployment, at)) => {
            writeln!(
                out,
                "  program {program:.12}: {}, deployed by {} at {}",
                Plain(&deployment.name),
                Plain(&deployment.by),
                time(at)
            )?;
        }
        None => writeln!(out, "  program {program:.12}, which was not deployed to this ledger")?,
    }
    if let Some(Approval { ticket, state, answers }) = &explained.approval {
        writeln!(out, "  ticket {}, now {state}", Plain(ticket))?;
        for Answer { approved, by, at, reason } in answers {
            let (answer, colon) =
                (if *approved { "approved" } else { "denied" }, if reason.is_empty() { "" } else { ": " });
            writeln!(out, "  {answer} by {} at {}{colon}{}", Plain(by), time(*at), Plain(reason))?;
        }
    }
    for (state, findings) in [("unmet", &explained.unmet), ("waived", &explained.waived), ("met", &explained.met)] {
        findings.iter().try_for_each(|finding| describe_finding(out, state, finding))?;
    }
    Ok(())
}

fn describe_finding(out: &mut impl Write, state: &str, finding: &Finding) -> io::Result<()> {
    let place = finding.at.as_ref().map(|at| format!(" at {}:{}", at.file, at.line)).unwrap_or_default();
    writeln!(out, "\n{BOLD}{state}: {} {}{BOLD:#}{}", finding.gate, Plain(&finding.rule), Plain(&place))?;
    for line in finding.source.iter().flat_map(|source| source.lines()) {
        writeln!(out, "  {DIM}| {}{DIM:#}", Plain(line))?;
    }
    finding.message.iter().try_for_each(|message| writeln!(out, "  {}", Plain(message)))?;
    for Seen { name, value, from } in &finding.saw {
        writeln!(out, "  {} = {:.400}", Plain(name), Plain(value.as_deref().unwrap_or("(no entry)")))?;
        if let Some(Origin { id, at, what }) = from {
            writeln!(out, "    {DIM}from {} at {}, {:.160}{DIM:#}", Plain(id), time(*at), Plain(what))?;
        }
    }
    Ok(())
}
