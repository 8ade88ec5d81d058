//! Going back: `restore` returns to a checkpoint, and `compensate` undoes what some tasks did. Both put the store
//! back, and run the `undo` of outside effects newest first, each judged and each once.

use super::batch::{Cursor, unmet_of};
use super::gate::call_of;
use super::hosted::Performed;
use super::store::Write;
use super::undo::{Logged, Outside};
use super::{is_under, refusal};
use crate::rows::Halt;
use crate::step::Step;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sprout::{Effect, Gate, Type, Unmet, Value};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Undoing {
    /// Entries of the log, with the newest last.
    remaining: Vec<String>,
    /// The entry that was tried last, and its tool.
    entry: String,
    tool: String,
    /// Whether an undo that fails keeps the older ones from running.
    in_order: bool,
    undone: Vec<String>,
    irreversible: Vec<String>,
    unmet: Vec<Unmet>,
}

impl Step<'_> {
    /// The value layer, facts and the ledger stay as they are.
    pub(super) fn restore(
        &mut self,
        batch: &str,
        effect: &Effect,
        name: Option<&str>,
        cursor: &mut Cursor,
    ) -> Result<Performed, Halt> {
        if cursor.undoing.is_none() {
            let Some((event, code)) = self.return_to(name)? else {
                return Ok(Performed::Done(refusal(Gate::Checkpoint, "restore", "There is no such checkpoint")));
            };
            if let Err(unmet) = self.restore_code(&code)? {
                return Ok(Performed::Done(Err(unmet)));
            }
            let mut remaining = Vec::new();
            for (id, logged) in self.log_since(event)? {
                match &*logged {
                    Logged::Outside(_) => remaining.push(id),
                    Logged::Write(Write { key, was, .. }) => {
                        self.store_put_back(key, was.clone());
                        self.rows.remove::<Logged>(&id);
                    }
                }
            }
            remaining.reverse();
            cursor.undoing = Some(Undoing { remaining, ..Undoing::default() });
        }
        self.undo_next(batch, effect, cursor)
    }

    /// With `waive`, the newest effect, whose undo kept failing, is taken as dealt with by other means.
    pub(super) fn compensate(
        &mut self,
        (batch, task): (&str, &str),
        effect: &Effect,
        tasks: &[String],
        waive: bool,
        cursor: &mut Cursor,
    ) -> Result<Performed, Halt> {
        if cursor.undoing.is_none() {
            let (log, is_theirs) = (self.log_since(0)?, |by: &str| tasks.iter().any(|task| is_under(by, task)));
            let writes = log.iter().filter_map(|(_, logged)| match &**logged {
                Logged::Write(write) if write.by.as_deref().is_some_and(is_theirs) => Some(write),
                _ => None,
            });
            self.store_undo(task, writes)?;
            self.store_unlink(&log, is_theirs);
            let theirs = |logged: &Logged| matches!(logged, Logged::Outside(outside) if is_theirs(&outside.task));
            let mut entries: Vec<_> = log.into_iter().rev().filter(|(_, logged)| theirs(logged)).collect();
            let is_stuck = |logged: &Logged| matches!(logged, Logged::Outside(outside) if outside.stuck);
            if let Some((waived, _)) = entries.pop_if(|(_, logged)| waive && is_stuck(logged)) {
                self.rows.remove::<Logged>(&waived);
            }
            let remaining = entries.into_iter().map(|(id, _)| id).collect();
            cursor.undoing = Some(Undoing { remaining, in_order: true, ..Undoing::default() });
        }
        self.undo_next(batch, effect, cursor)
    }

    fn undo_next(&mut self, batch: &str, cause: &Effect, cursor: &mut Cursor) -> Result<Performed, Halt> {
        let mut undoing = cursor.undoing.take().unwrap_or_default();
        match cursor.flight.take().map(|flight| flight.outcome(cause)) {
            Some(Ok(_)) => undoing.undone.push(std::mem::take(&mut undoing.tool)),
            Some(Err(unmet)) => undoing.unmet.extend(unmet),
            None => {}
        }
        while let Some(id) = undoing.remaining.pop_if(|_| !undoing.in_order || undoing.unmet.is_empty()) {
            let logged = self.rows.get::<Logged>(&id)?;
            let Some(Logged::Outside(outside)) = logged.as_deref() else { continue };
            let tool = &outside.effect.tool;
            (undoing.entry, undoing.tool) = (id.clone(), tool.clone());
            let Some(undo) = self.undo_of(outside, cause) else {
                undoing.irreversible.push(tool.clone());
                self.rows.remove::<Logged>(&id);
                continue;
            };
            if let Some(key) = &outside.in_doubt {
                let message = format!("The call to `{tool}` cannot be undone while the outcome of {key} is unknown");
                undoing.unmet.push(Unmet::new(Gate::Fault, "unknown", message).mismatch("an outcome", key));
                continue;
            }
            let undo = [undo];
            let number = self.seq();
            let turn = self.propose_effects(&undo, number)?;
            if !turn.released {
                undoing.unmet.extend(unmet_of(&turn, &undo));
            } else if let Performed::Fire(firing) = self.take_off(batch, &call_of(&undo[0], number, 0), cursor)? {
                self.log_undo(&id, outside, &firing.key);
                cursor.undoing = Some(undoing);
                return Ok(Performed::Fire(firing));
            }
        }
        if undoing.in_order
            && !undoing.unmet.is_empty()
            && let Some(Logged::Outside(outside)) = self.rows.get::<Logged>(&undoing.entry)?.as_deref()
        {
            self.rows
                .put(&undoing.entry, Logged::Outside(Box::new(Outside { stuck: true, ..Outside::clone(outside) })));
        }
        let report = json!({"undone": undoing.undone, "irreversible": undoing.irreversible});
        Ok(Performed::Done(if undoing.unmet.is_empty() { Ok(report.to_string()) } else { Err(undoing.unmet) }))
    }

    /// The compensating call takes the effect's arguments of the same names. It is enacted if its cause is.
    fn undo_of(&self, outside: &Outside, cause: &Effect) -> Option<Effect> {
        let program = self.rules.program();
        let name = program.tool(&outside.effect.tool)?.undo.as_ref()?;
        let undo = program.tool(name)?;
        let mut arguments = Value::decode(&Type::Json, &outside.effect.arguments).ok()?.as_map()?.clone();
        arguments.retain(|key, _| undo.params.iter().any(|param| key.as_str() == Some(&param.name)));
        let arguments = Value::map(arguments).to_json(&Type::Json);
        Some(Effect { tool: name.clone(), arguments, polarity: undo.polarity, ..cause.clone() })
    }
}
