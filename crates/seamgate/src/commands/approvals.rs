//! `seamgate approvals`

use super::common::{Acting, LedgerArg, Status};
use crate::terminal::{BOLD, DIM, Plain, count, instant, print_json};
use anyhow::Result;
use runtime::operator::{Approval, Approvals, HeldBatch, MOST_ON_A_PAGE, OperatorError};
use std::io::{self, Write};

#[derive(clap::Subcommand)]
pub(super) enum Args {
    /// List the calls that await an answer, soonest to expire first
    List {
        /// List the latest answers instead
        #[arg(long)]
        answered: bool,
        #[command(flatten)]
        ledger: LedgerArg,
    },
    /// Show a ticket: the whole call, why it was held, and what the rules saw
    Show {
        ticket: String,
        #[command(flatten)]
        ledger: LedgerArg,
    },
    /// Let the call out once, if it still meets every other rule when it is sent again
    Approve(Answer),
    /// Refuse the call, or withdraw an approval that is not yet spent
    Deny(Answer),
}

#[derive(clap::Args)]
pub(super) struct Answer {
    ticket: String,
    /// Why. The model is told the reason for a denial
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    acting: Acting,
}

pub(super) async fn run(args: Args, json: bool) -> Result<Status> {
    let approval = match args {
        Args::List { answered, ledger } => return list(answered, &ledger, json).await,
        Args::Show { ticket, ledger } => return show_whole(&ticket, &ledger, json).await,
        Args::Approve(Answer { ticket, reason, acting }) => {
            acting.operator().await?.approve(&ticket, &reason.unwrap_or_default()).await
        }
        Args::Deny(Answer { ticket, reason, acting }) => {
            acting.operator().await?.deny(&ticket, &reason.unwrap_or_default()).await
        }
    };
    match approval {
        Ok(approval) if json => print_json(&approval)?,
        Ok(approval) => show(&mut anstream::stdout().lock(), &approval, true)?,
        Err(closed @ OperatorError::Closed { state, .. }) => {
            if json {
                print_json(
                    &serde_json::json!({"state": state, "error": {"code": "ticket_closed", "message": closed.to_string()}}),
                )?;
            } else {
                eprintln!("Your answer was not recorded: {closed}.");
            }
            return Ok(Status::Unmet);
        }
        Err(error) => return Err(error.into()),
    }
    Ok(Status::Fine)
}

async fn list(answered: bool, ledger: &LedgerArg, json: bool) -> Result<Status> {
    let operator = ledger.existing().await?.operator("");
    let mut all = if answered {
        operator.answered(None, MOST_ON_A_PAGE).await?
    } else {
        operator.approvals(None, MOST_ON_A_PAGE).await?
    };
    while let Some(cursor) = all.next.take().filter(|_| !answered) {
        let Approvals { approvals, next } = operator.approvals(Some(&cursor), MOST_ON_A_PAGE).await?;
        all.approvals.extend(approvals);
        all.next = next;
    }
    if json {
        print_json(&all)?;
        return Ok(Status::Fine);
    }
    let mut out = anstream::stdout().lock();
    for approval in &all.approvals {
        show(&mut out, approval, false)?;
        writeln!(out)?;
    }
    writeln!(out, "{} {}", count(all.approvals.len(), "call"), if answered { "answered" } else { "waiting" })?;
    Ok(Status::Fine)
}

async fn show_whole(ticket: &str, ledger: &LedgerArg, json: bool) -> Result<Status> {
    let operator = ledger.existing().await?.operator("");
    let approval = operator.approval(ticket).await?;
    if json {
        print_json(&approval)?;
        return Ok(Status::Fine);
    }
    let (batch, mut out) = (operator.held_batch(&approval).await?, anstream::stdout().lock());
    show(&mut out, &approval, true)?;
    if let Some(HeldBatch { effects, plan }) = batch {
        writeln!(out, "  {BOLD}Approving runs this whole batch{BOLD:#}")?;
        effects
            .iter()
            .try_for_each(|effect| writeln!(out, "    {} {}", Plain(&effect.tool), Plain(&effect.arguments)))?;
        if let Some(plan) = plan {
            writeln!(out, "  {BOLD}The plan that it came from{BOLD:#}")?;
            plan.lines().try_for_each(|line| writeln!(out, "    {}", Plain(line)))?;
        }
    }
    Ok(Status::Fine)
}

fn show(out: &mut impl Write, approval: &Approval, whole: bool) -> io::Result<()> {
    const ARGUMENTS_IN_A_LIST: usize = 200;
    let Approval { ticket, state, call, answer, .. } = approval;
    writeln!(out, "{BOLD}{ticket}{BOLD:#}  {}  {BOLD}{}{BOLD:#}", state.as_str(), Plain(&call.tool))?;
    match Plain(call.arguments.get()) {
        arguments if whole => writeln!(out, "  {arguments}")?,
        arguments => writeln!(out, "  {arguments:.ARGUMENTS_IN_A_LIST$}")?,
    }
    for unmet in &call.unmet {
        writeln!(out, "  {}: {}", Plain(&unmet.rule), Plain(&unmet.message))?;
        for saw in call.saw.iter().filter(|saw| whole && saw.rule == unmet.rule) {
            writeln!(out, "    saw {} = {}", Plain(&saw.name), Plain(saw.value.as_deref().unwrap_or("nothing")))?;
        }
    }
    let (conversation, held, expires) =
        (Plain(call.conversation.stream()), instant(call.at), instant(approval.expires));
    writeln!(out, "  {DIM}in {conversation}, held {held}, valid until {expires}{DIM:#}")?;
    if let Some(answer) = answer {
        let (verb, colon) =
            (if answer.approved { "approved" } else { "denied" }, if answer.reason.is_empty() { "" } else { ": " });
        writeln!(out, "  {verb} by {}, {}{colon}{}", Plain(&answer.by), instant(answer.at), Plain(&answer.reason))?;
    }
    Ok(())
}
