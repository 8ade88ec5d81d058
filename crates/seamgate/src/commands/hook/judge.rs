//! What one run of a hook does to its conversation.

use kernel::{Call, Halt, Message, Mode, Role, Row, Ruling, Scope, Step, Verdict};
use serde::{Deserialize, Serialize};
use sprout::Workspace;
use wire::hooks::{Answer, Hook, Host, Moment};

/// A held call that the host is putting to its user. If a result comes for it, they said yes.
#[derive(Serialize, Deserialize)]
struct Asked {
    call: Call,
    ticket: String,
}

impl Row for Asked {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "asked";
}

/// `approve` is the command that answers a ticket, up to the ticket's id.
pub(super) fn take(step: &mut Step<'_>, hook: &Hook, workspace: &Workspace, approve: &str) -> Result<Answer, Halt> {
    match &hook.moment {
        Moment::Before { call, can_ask } => {
            step.locate(workspace)?;
            return before(step, call, *can_ask, approve);
        }
        Moment::After { id, outcome, text } => {
            if let Some(asked) = step.get::<Asked>(id)? {
                step.remove::<Asked>(id);
                record_yes(step, &asked, hook.host)?;
            }
            step.overhear(id, *outcome, text)?;
        }
        Moment::Prompt(text) => drop(step.observe(Message::new(Role::User, text))?),
        Moment::Other => {}
    }
    Ok(Answer::Pass)
}

fn propose(step: &mut Step<'_>, call: &Call, mode: Mode) -> Result<Verdict, Halt> {
    Ok(step.propose(&[call.clone().into()], mode)?.verdicts.remove(0))
}

fn before(step: &mut Step<'_>, call: &Call, can_ask: bool, approve: &str) -> Result<Answer, Halt> {
    let verdict = propose(step, call, Mode::Enforce)?;
    // Some hosts' ids repeat, so an old question must not be answered by this call's result.
    if step.get::<Asked>(&call.id)?.is_some() {
        step.remove::<Asked>(&call.id);
    }
    Ok(match (verdict.ruling, verdict.ticket.clone()) {
        (Ruling::Allow, _) => Answer::Pass,
        (Ruling::Hold, Some(ticket)) if can_ask => {
            step.put(&call.id, Asked { call: call.clone(), ticket });
            Answer::Ask(format!("Seamgate: {}", verdict.reasons()))
        }
        (Ruling::Hold, Some(ticket)) => Answer::Deny(format!(
            "{}\nThe user can allow it once, by running this in a terminal of their own: {approve} {ticket}",
            verdict.feedback()
        )),
        _ => Answer::Deny(verdict.feedback()),
    })
}

/// The call has run, so it is charged and its handlers run even if the rules would now say no.
fn record_yes(step: &mut Step<'_>, Asked { call, ticket }: &Asked, host: Host) -> Result<(), Halt> {
    let by = format!("the user, asked by {host}");
    let _answered_elsewhere =
        step.answer(kernel::Answered { ticket: ticket.clone(), approved: true, by, reason: String::new() })?;
    if !propose(step, call, Mode::Enforce)?.is_allowed() {
        propose(step, call, Mode::Recorded)?;
    }
    Ok(())
}
