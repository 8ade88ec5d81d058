//! The kernel's verdict on one attempt.

use kernel::{Halt, Message, Mode, Offer, Proposal, Role, Ruling, Step, TicketState, Usage, Verdict};
use runtime::Runtime;
use wire::{Reply, Tool, fingerprint_call};

use super::intake::{Intake, thread};
use super::records::{Noted, Sent, Turn};
use super::wording;

/// An attempt, ready for the kernel.
pub(super) struct Case<'c> {
    pub(super) reply: &'c Reply,
    pub(super) proposals: Vec<Proposal>,
    pub(super) mode: Mode,
    /// Taken once it has been charged, since a held attempt is judged twice.
    pub(super) usage: Option<Usage>,
    /// Its text has passed and is recorded.
    pub(super) text_passed: bool,
    /// The hash of the request, if the client sent it before and may not have got the reply.
    pub(super) retry_of: Option<u64>,
}

pub(super) enum Judgement {
    Released,
    /// The calls are those of a reply that was lost on the way, whose verdicts and charges stand for them.
    Resent(Vec<Sent>),
    Withheld(Withheld),
}

pub(super) enum Withheld {
    Text(Verdict),
    Calls(Vec<Verdict>),
    Unreadable,
}

impl Withheld {
    fn verdicts(&self) -> &[Verdict] {
        match self {
            Self::Text(verdict) => std::slice::from_ref(verdict),
            Self::Calls(verdicts) => verdicts,
            Self::Unreadable => &[],
        }
    }

    pub(super) fn tickets(&self) -> Vec<String> {
        self.verdicts().iter().filter_map(|verdict| verdict.ticket.clone()).collect()
    }

    /// Whether people's answers alone could let it out.
    pub(super) fn is_only_held(&self) -> bool {
        self.verdicts().iter().map(|verdict| verdict.ruling).max() == Some(Ruling::Hold)
    }

    pub(super) fn for_user(&self) -> String {
        match self {
            Self::Text(verdict) => wording::not_shown(verdict),
            Self::Calls(verdicts) => wording::not_done(verdicts),
            Self::Unreadable => wording::UNREADABLE_CALL.to_owned(),
        }
    }
}

impl Case<'_> {
    pub(super) fn judge(&self, step: &mut Step, intake: &Intake) -> Result<Judgement, Halt> {
        let resent = self.lost_reply(step)?;
        if resent.is_none() {
            intake.leave_earlier_reply(step)?;
        }
        if let Some(usage) = &self.usage {
            step.charge_usage(usage.clone())?;
        }
        if !self.text_passed && !self.reply.text.is_empty() {
            if let Some(verdict) = step.judge_reply(&self.reply.text, self.mode)? {
                step.record(Noted { text: wording::reply_withheld(&verdict) })?;
                return Ok(Judgement::Withheld(Withheld::Text(verdict)));
            }
            step.observe(Message::new(Role::Model, &self.reply.text))?;
        }
        if !self.reply.unknown.is_empty() && self.mode == Mode::Enforce {
            return Ok(Judgement::Withheld(Withheld::Unreadable));
        }
        if let Some(sent) = resent {
            return Ok(Judgement::Resent(sent));
        }
        let turn = step.propose(&self.proposals, self.mode)?;
        if turn.released {
            return Ok(Judgement::Released);
        }
        let withheld = Withheld::Calls(turn.verdicts);
        await_answers(step, withheld.tickets())?;
        Ok(Judgement::Withheld(withheld))
    }

    /// The calls that this request was already given, if they are these same calls and none has been answered.
    fn lost_reply(&self, step: &mut Step) -> Result<Option<Vec<Sent>>, Halt> {
        let Some(request) = self.retry_of.filter(|_| !self.proposals.is_empty()) else { return Ok(None) };
        for proposal in &self.proposals {
            if step.stopped(Some(&proposal.call.tool))?.is_some() {
                return Ok(None);
            }
        }
        let fingerprints: Vec<u64> = self.proposals.iter().map(|proposal| fingerprint_call(&proposal.call)).collect();
        let turns = step.all::<Turn>("")?;
        let tries = || turns.iter().map(|(_, turn)| turn).filter(|turn| turn.request == request);
        let lost = tries().find(|turn| turn.calls.iter().map(|call| call.fingerprint).eq(fingerprints.iter().copied()));
        Ok(lost.filter(|_| tries().all(|turn| turn.next.is_none())).map(|turn| turn.calls.clone()))
    }
}

fn await_answers(step: &mut Step, mut tickets: Vec<String>) -> Result<(), Halt> {
    let mut thread = thread(step)?;
    tickets.retain(|ticket| !thread.awaited.contains(ticket));
    if !tickets.is_empty() {
        thread.awaited.extend(tickets);
        step.put("", thread);
    }
    Ok(())
}

/// The awaited tickets that have ended, and what to tell the model of them.
pub(super) fn outcomes(step: &mut Step) -> Result<(Vec<String>, Vec<String>), Halt> {
    let (mut ended, mut news) = (Vec::new(), Vec::new());
    for id in thread(step)?.awaited {
        let Some(ticket) = step.get::<kernel::Ticket>(&id)? else { continue };
        let state = ticket.state_at(step.now());
        if state != TicketState::Pending {
            news.extend(wording::outcome(&ticket, state, &step.reason_for(&id)?));
            ended.push(id);
        }
    }
    Ok((ended, news))
}

/// Each call of a reply, with what the request said of its tool.
pub(super) fn proposals(runtime: &Runtime, reply: &Reply, tools: &[Tool], lists_every_tool: bool) -> Vec<Proposal> {
    let offer = |proposed: &wire::Proposal| {
        let named = || tools.iter().filter(|tool| tool.name == proposed.call.tool && tool.hosted.is_none());
        match named().find(|tool| tool.namespace == proposed.namespace).or_else(|| named().next()) {
            _ if proposed.is_built_in() => Offer::Unknown,
            Some(tool) => tool.schema.map_or(Offer::Unknown, |schema| Offer::Schema(runtime.schema(schema))),
            None if lists_every_tool => Offer::Absent,
            None => Offer::Unknown,
        }
    };
    reply.calls.iter().map(|proposed| Proposal { call: proposed.call.clone(), offer: offer(proposed) }).collect()
}
