//! A batch is judged whole, written down, and only then fired, in order. A single call is a batch of one.

use super::agenda::Ready;
use super::asking::Rejected;
use super::fate::Fate;
use super::flight::Flight;
use super::gate::call_of;
use super::hosted::Performed;
use super::restore::Undoing;
use super::{Met, is_under, ordinal};
use crate::effects::Firing;
use crate::input::{Millis, Outcome};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use crate::verdict::{Ruling, Turn};
use serde::{Deserialize, Serialize};
use sprout::{Effect, Unmet};
use std::borrow::Cow;
use std::sync::Arc;

/// A batch under way. Its id is its task's, if one waits for it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Batch {
    pub(super) effects: Vec<Effect>,
    pub(super) task: String,
    /// Whether a hold parks it. A read is only ever wanted at once.
    pub(super) parks: bool,
    /// The tickets by which a task may be waiting to hear of it.
    pub(super) awaited: Vec<String>,
}

impl Row for Batch {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "batch";
}

/// How far a released batch has got. Without one, the batch has yet to be judged.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Cursor {
    turn: u64,
    since: Millis,
    next: usize,
    /// The results since it was last stored. Earlier ones are in [`Results`] rows, so none is written twice.
    #[serde(skip)]
    results: Vec<String>,
    pub(super) flight: Option<Flight>,
    pub(super) undoing: Option<Undoing>,
}

impl Row for Cursor {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "cursor";
}

#[derive(Serialize, Deserialize)]
struct Results(Vec<String>);

impl Row for Results {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "results";
}

pub(super) enum Advanced {
    Fire(Firing),
    Ask(Vec<Rejected>),
    Wait,
    Done(Met<Vec<String>>),
}

pub(super) enum Judged {
    /// With the number for [`call_of`].
    Released(u64),
    Held(Vec<String>, Vec<Unmet>),
    Refused(Fate, Vec<Unmet>),
}

/// What a turn's verdicts tell the code that proposed it. A hold names its ticket in `actual`.
pub(super) fn unmet_of(turn: &Turn, effects: &[Effect]) -> Vec<Unmet> {
    let mut all = Vec::new();
    for (verdict, effect) in turn.verdicts.iter().zip(effects) {
        for unmet in &verdict.unmet {
            let mut unmet = Unmet { at: unmet.at.clone().or_else(|| Some(effect.at.clone())), ..unmet.clone() };
            if let Some(ticket) = verdict.ticket.as_ref().filter(|_| turn.strictest() == Ruling::Hold) {
                unmet =
                    unmet.mismatch("approval", ticket).help(format!("it awaits a person's answer to ticket {ticket}"));
            }
            if !all.contains(&unmet) {
                all.push(unmet);
            }
        }
    }
    all
}

impl Step<'_> {
    pub(super) fn submit(&mut self, task: &str, effects: Vec<Effect>, parks: bool) -> Result<Advanced, Halt> {
        self.advance(task, &Batch { effects, task: task.to_owned(), parks, awaited: Vec::new() }, false)
    }

    pub(super) fn advance_job(&mut self, id: &str) -> Result<Advanced, Halt> {
        match self.rows.get::<Batch>(id)? {
            Some(batch) => self.advance(id, &batch, true),
            None => self.attend_pending(id).map(|()| Advanced::Done(Ok(Vec::new()))),
        }
    }

    pub(super) fn judge_batch(&mut self, effects: &[Effect], number: u64) -> Result<Judged, Halt> {
        if let Err(stale) = self.check_moves(effects)? {
            return Ok(Judged::Refused(Fate::Stale, stale));
        }
        let turn = self.propose_effects(effects, number)?;
        if turn.released {
            return Ok(Judged::Released(number));
        }
        let (unmet, held) = (unmet_of(&turn, effects), turn.strictest() == Ruling::Hold);
        let tickets: Vec<String> = turn.verdicts.into_iter().filter_map(|verdict| verdict.ticket).collect();
        Ok(if held { Judged::Held(tickets, unmet) } else { Judged::Refused(Fate::Refused, unmet) })
    }

    /// The store's calls end in the commit that judges them, so they can reuse their ids.
    fn turn_number(&self, effects: &[Effect]) -> u64 {
        let is_instant = |effect: &Effect| effect.tool.starts_with("cap-store-") && self.is_hosted(effect);
        if effects.iter().all(is_instant) { 0 } else { self.seq() }
    }

    /// Stores a batch that was released outside any task. The agenda then has it fired.
    pub(super) fn launch(&mut self, batch: Batch, turn: u64) {
        let id = format!("b{turn}");
        self.rows.put(&id, batch);
        self.rows.put(&id, Cursor { turn, since: self.now, ..Cursor::default() });
    }

    fn advance(&mut self, id: &str, batch: &Batch, stored: bool) -> Result<Advanced, Halt> {
        let cursor = if stored { self.rows.get::<Cursor>(id)? } else { None };
        let mut batch = Cow::Borrowed(batch);
        let mut cursor = match cursor {
            Some(cursor) => Cursor::clone(&cursor),
            None if self.unless_stopped(&batch.effects)? != Ready::Now => {
                self.rows.put(id, batch.into_owned());
                return Ok(Advanced::Wait);
            }
            None => match self.judge_batch(&batch.effects, self.turn_number(&batch.effects))? {
                Judged::Released(turn) => {
                    if let Some(awaited) = self.unpark(&batch)? {
                        batch.to_mut().awaited = awaited;
                    }
                    Cursor { turn, since: self.now, ..Cursor::default() }
                }
                Judged::Held(tickets, unmet) if batch.parks => {
                    let parked = self.park(&batch, tickets)?;
                    return self.close(id, stored, Vec::new(), parked.and(Err(unmet)));
                }
                Judged::Held(_, unmet) | Judged::Refused(_, unmet) => {
                    return self.close(id, stored, Vec::new(), Err(unmet));
                }
            },
        };
        let ended = loop {
            let Some(effect) = batch.effects.get(cursor.next) else { break Ok(()) };
            let paused = match self.carry_out(id, &batch, effect, &mut cursor)? {
                Performed::Done(Ok(text)) => {
                    cursor.results.push(text);
                    cursor.next += 1;
                    continue;
                }
                Performed::Done(Err(unmet)) => break Err(unmet),
                Performed::Fire(firing) => Advanced::Fire(firing),
                Performed::Wait => Advanced::Wait,
            };
            if !cursor.results.is_empty() {
                self.rows.put(
                    &format!("{id}/{}", ordinal(cursor.next as u64)),
                    Results(std::mem::take(&mut cursor.results)),
                );
            }
            if !stored || matches!(batch, Cow::Owned(_)) {
                self.rows.put(id, batch.into_owned());
            }
            self.rows.put(id, cursor);
            return Ok(paused);
        };
        self.skip(&batch, cursor.turn, cursor.next + 1)?;
        let fate = if ended.is_ok() { Fate::Fired } else { Fate::Halted };
        self.tell_fate(&batch.awaited, fate, ended.as_ref().err().map_or(&[], Vec::as_slice))?;
        if id != batch.task || !self.is_live(id)? {
            self.record_fate(&batch.task, &batch.effects, fate)?;
        }
        self.close(id, stored, cursor.results, ended)
    }

    /// Takes the batch's next effect as far as it can go.
    fn carry_out(&mut self, id: &str, batch: &Batch, effect: &Effect, cursor: &mut Cursor) -> Result<Performed, Halt> {
        if self.effect_ready(&batch.task, effect, cursor)? != Ready::Now {
            return Ok(Performed::Wait);
        }
        if let Some(again) = self.recover(cursor)? {
            return Ok(Performed::Fire(again));
        }
        let call = call_of(effect, cursor.turn, cursor.next);
        if !self.is_hosted(effect) {
            return match cursor.flight.take() {
                Some(flight) => Ok(Performed::Done(flight.outcome(effect))),
                None => {
                    let performed = self.take_off(id, &call, cursor)?;
                    if let Performed::Fire(firing) = &performed {
                        self.log_effect(&batch.task, effect, firing)?;
                    }
                    Ok(performed)
                }
            };
        }
        let performed = self.perform(id, &batch.task, effect, cursor)?;
        match &performed {
            Performed::Done(Ok(text)) => self.result(&call.id, Outcome::Ok, text).map(drop)?,
            Performed::Done(Err(unmet)) => {
                self.result(&call.id, Outcome::Failed, unmet.first().map_or("", |unmet| &unmet.message)).map(drop)?;
            }
            Performed::Fire(_) | Performed::Wait => {}
        }
        Ok(performed)
    }

    /// Effects that were released and will never run give back what they were charged.
    fn skip(&mut self, batch: &Batch, turn: u64, from: usize) -> Result<(), Halt> {
        let mut rest = batch.effects.iter().enumerate().skip(from);
        rest.try_for_each(|(nth, effect)| self.never_ran(&call_of(effect, turn, nth).id))
    }

    fn close(&mut self, id: &str, stored: bool, latest: Vec<String>, ended: Met<()>) -> Result<Advanced, Halt> {
        let mut results = Vec::new();
        if stored {
            for (part, earlier) in self.rows.all::<Results>(&format!("{id}/"))? {
                results.extend(earlier.0.iter().cloned());
                self.rows.remove::<Results>(&part);
            }
            self.rows.remove::<Batch>(id);
            self.rows.remove::<Cursor>(id);
        }
        results.extend(latest);
        Ok(Advanced::Done(ended.map(|()| results)))
    }

    /// A task has ended. Its batch goes on without it if it was released, unless it only waits.
    pub(super) fn abandon_batch(&mut self, task: &str) -> Result<(), Halt> {
        let Some(batch) = self.rows.get::<Batch>(task)? else { return Ok(()) };
        match self.rows.get::<Cursor>(task)? {
            Some(cursor) if batch.parks || cursor.flight.is_some() => return Ok(()),
            Some(cursor) => self.skip(&batch, cursor.turn, 0)?,
            None => self.record_fate(task, &batch.effects, Fate::Withdrawn)?,
        }
        self.close(task, true, Vec::new(), Ok(())).map(drop)
    }

    pub(super) fn batch_ready(&mut self, id: &str) -> Result<Ready, Halt> {
        let Some(batch) = self.rows.get::<Batch>(id)? else { return Ok(Ready::Now) };
        let Some(cursor) = self.rows.get::<Cursor>(id)? else { return self.unless_stopped(&batch.effects) };
        batch.effects.get(cursor.next).map_or(Ok(Ready::Now), |effect| self.effect_ready(&batch.task, effect, &cursor))
    }

    fn effect_ready(&mut self, task: &str, effect: &Effect, cursor: &Cursor) -> Result<Ready, Halt> {
        if let Some(until) = self.in_flight_until(cursor)? {
            return Ok(Ready::At(until));
        }
        match self.unless_stopped(std::slice::from_ref(effect))? {
            Ready::Now if self.is_hosted(effect) => self.hosted_ready(task, effect, cursor.since),
            ready => Ok(ready),
        }
    }

    pub(super) fn has_batch(&mut self, id: &str) -> Result<bool, Halt> {
        Ok(self.rows.get::<Batch>(id)?.is_some())
    }

    pub(super) fn is_firing(&mut self, id: &str) -> Result<bool, Halt> {
        Ok(self.rows.get::<Cursor>(id)?.is_some_and(|cursor| cursor.flight.is_some()))
    }

    pub(super) fn batch_ids(&self) -> Result<Vec<String>, Halt> {
        Ok(self.rows.all::<Batch>("")?.into_iter().map(|(id, _)| id).collect())
    }

    /// Whether a batch of one of `tasks`, or of a task under them, is still under way.
    pub(super) fn has_batch_under(&self, tasks: &[String]) -> Result<bool, Halt> {
        let batches: Vec<(String, Arc<Batch>)> = self.rows.all("")?;
        Ok(batches.iter().any(|(_, batch)| tasks.iter().any(|task| is_under(&batch.task, task))))
    }

    pub(super) fn calling(&mut self, task: &str) -> Result<Option<Effect>, Halt> {
        let next = self.rows.get::<Cursor>(task)?.map_or(0, |cursor| cursor.next);
        let batch = self.rows.get::<Batch>(task)?;
        Ok(batch.and_then(|batch| batch.effects.get(next).cloned()))
    }
}
