//! What Seamgate says to the model and to the user.

use kernel::{Ruling, Ticket, TicketState, Verdict};

pub(super) const REPEATED: &str =
    "\nThis exact call was already turned down a moment ago. Making it again will not help.";

pub(super) fn reply_withheld(verdict: &Verdict) -> String {
    let next = match verdict.ruling {
        Ruling::Hold => "It awaits a person's approval. Tell the user so, without repeating it.",
        _ => "Write it again so that it meets the rules.",
    };
    format!("[Seamgate] Your last reply was not shown to the user. {} {next}", verdict.reasons())
}

pub(super) fn withheld_with_reply(tool: &str) -> String {
    format!("The call to {tool} was not run, because the reply that held it was withheld.")
}

/// For a user who has already read what the model said it would do.
pub(super) fn interruption(tools: &[&str]) -> String {
    format!("\n\n[Seamgate] Not run: {}.\n\n", tools.join(", "))
}

fn pending(verdict: &Verdict) -> String {
    verdict.ticket.as_ref().map(|id| format!(" It awaits a person's approval (ticket {id}).")).unwrap_or_default()
}

/// For the user, when the model gets no further try.
pub(super) fn not_done(verdicts: &[Verdict]) -> String {
    let line = |verdict: &Verdict| match verdict.ruling {
        Ruling::Allow => format!("{} was not run, because it came with a call that was not allowed.", verdict.tool),
        _ => format!("{} was not run. {}{}", verdict.tool, verdict.reasons(), pending(verdict)),
    };
    let mut lines: Vec<String> = verdicts.iter().map(line).collect();
    lines.dedup();
    format!("[Seamgate] {}", lines.join("\n"))
}

/// A rule's message may quote the very text that it keeps from the user, so only its name is given.
pub(super) fn not_shown(verdict: &Verdict) -> String {
    let rules: Vec<&str> = verdict.unmet.iter().map(|unmet| unmet.rule.as_str()).collect();
    format!(
        "[Seamgate] The model's reply was withheld ({}), and nothing in it was run.{}",
        rules.join(", "),
        pending(verdict)
    )
}

pub(super) const UNREADABLE_CALL: &str =
    "[Seamgate] The model made a type of call that cannot be checked, so none of its calls was run.";

/// Tells the model how a ticket ended, or nothing if it has not.
pub(super) fn outcome(ticket: &Ticket, state: TicketState, reason: &str) -> Option<String> {
    let Ticket { id, tool, .. } = ticket;
    let news = match state {
        TicketState::Pending | TicketState::Spent | TicketState::Replaced => return None,
        TicketState::Approved => {
            "was approved. It has not run yet: make exactly the same call again, if it is still wanted."
        }
        TicketState::Denied => "was denied, and was not run. Do not make it again.",
        TicketState::Expired => "expired before it was used, and was not run.",
    };
    let reason = if reason.is_empty() { String::new() } else { format!(" The reason given: {reason}") };
    Some(format!("[Seamgate] The held call to {tool} (ticket {id}) {news}{reason}"))
}
