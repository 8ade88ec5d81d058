//! Tasks that a task starts. They run in its conversation, so its values, facts and limits are theirs.

use super::cycle::Ended;
use super::hosted::{NIL, time_json};
use super::task::{Live, Start, TaskStart};
use super::{Met, is_under, refusal};
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sprout::{Effect, Gate, Task, Unmet};

const MOST_LIVE: usize = 256;
const MOST_IN_A_CYCLE: u64 = 10_000;
const MOST_DEPTH: usize = 16;

/// How many tasks this cycle has started.
#[derive(Serialize, Deserialize)]
struct Spawned(u64);

impl Row for Spawned {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "spawned";
}

/// Unmet records as Sprout's `Unmet` reads them, with the place as text.
pub(super) fn unmet_json(unmet: &[Unmet]) -> serde_json::Value {
    let one = |unmet: &Unmet| {
        let mut record = json!(unmet);
        record["at"] = json!(unmet.at.as_ref().map(ToString::to_string));
        record
    };
    unmet.iter().map(one).collect()
}

impl Step<'_> {
    /// Gives the child's id as JSON. It is its parent's and one more number.
    pub(super) fn spawn(&mut self, parent: &str, work: Task, effect: &Effect) -> Result<Met<String>, Halt> {
        let number = self.rows.get::<Spawned>("")?.map_or(0, |spawned| spawned.0) + 1;
        if number > MOST_IN_A_CYCLE || self.live()?.len() > MOST_LIVE || parent.split('.').count() > MOST_DEPTH {
            let message =
                format!("A cycle may start {MOST_IN_A_CYCLE} tasks, {MOST_LIVE} at once and {MOST_DEPTH} deep");
            return Ok(refusal(Gate::Limit, "tasks", message));
        }
        let id = format!("{parent}.{number}");
        self.rows.put("", Spawned(number));
        self.start_task(&id, Start::Verb(Task { enacted: work.enacted || effect.enacted, ..work }))?;
        Ok(Ok(json!(id).to_string()))
    }

    /// Starts a child's work again from its beginning, as a new task. The old one is cancelled if it has not ended.
    pub(super) fn restart(&mut self, parent: &str, child: &str, effect: &Effect) -> Result<Met<String>, Halt> {
        let start = self.rows.get::<TaskStart>(child)?;
        let work = match start.as_deref().map(|start| &start.start) {
            // The checker cannot see which verb an id stands for, so it could not hold enacted code to its polarity.
            Some(Start::Verb(work)) if effect.enacted && !work.enacted => {
                return Ok(refusal(
                    Gate::Polarity,
                    "restart",
                    "Enacted code may restart only tasks that enacted code started",
                ));
            }
            Some(Start::Verb(work)) => work.clone(),
            _ => return Ok(not_a_child(child)),
        };
        match self.cancel(parent, child.to_owned())? {
            Ok(()) => self.spawn(parent, work, effect),
            Err(unmet) => Ok(Err(unmet)),
        }
    }

    pub(super) fn cancel(&mut self, parent: &str, child: String) -> Result<Met<()>, Halt> {
        let checked = self.check_children(parent, std::slice::from_ref(&child))?;
        if checked.is_ok() {
            self.withdraw_pending(&child)?;
            if self.is_live(&child)? {
                self.end_task(&child, refusal(Gate::Stop, "cancelled", "The task was cancelled").into())?;
            }
        }
        Ok(checked)
    }

    pub(super) fn heartbeat(&mut self, task: &str) -> Result<(), Halt> {
        if self.is_live(task)? {
            self.rows.put(task, Live { heard: self.now });
        }
        Ok(())
    }

    pub(super) fn check_children(&mut self, parent: &str, tasks: &[String]) -> Result<Met<()>, Halt> {
        for task in tasks {
            if task == parent || !is_under(task, parent) || self.rows.get::<TaskStart>(task)?.is_none() {
                return Ok(not_a_child(task));
            }
        }
        Ok(Ok(()))
    }

    /// Whether `wanted` of the tasks have ended, or all of them.
    pub(super) fn have_ended(&mut self, tasks: &[String], wanted: i64) -> Result<bool, Halt> {
        let ended =
            tasks.iter().try_fold(0, |ended, task| self.is_live(task).map(|live| ended + usize::from(!live)))?;
        Ok(ended == tasks.len() || ended as i64 >= wanted)
    }

    /// How each of `tasks` stands, in the order given, whatever the order in which they ended.
    pub(super) fn children(&mut self, parent: &str, tasks: &[String]) -> Result<Met<String>, Halt> {
        if let Err(unmet) = self.check_children(parent, tasks)? {
            return Ok(Err(unmet));
        }
        let mut children = Vec::new();
        for task in tasks {
            let heard = time_json(self.rows.get::<Live>(task)?.map_or(self.now, |live| live.heard));
            let ended = self.rows.get::<Ended>(task)?;
            let (state, value, unmet) = match ended.as_deref() {
                None => ("running", NIL, json!([])),
                Some(Ended::Value(value)) => ("done", value.as_str(), json!([])),
                Some(Ended::Unmet(unmet)) => ("refused", NIL, unmet_json(unmet)),
            };
            children.push(format!(
                r#"{{"task":"{task}","state":"{state}","value":{value},"unmet":{unmet},"heard":{heard}}}"#
            ));
        }
        Ok(Ok(format!("[{}]", children.join(","))))
    }

    pub(super) fn forget_spawned(&mut self) -> Result<(), Halt> {
        if self.rows.get::<Spawned>("")?.is_some() {
            self.rows.remove::<Spawned>("");
        }
        Ok(())
    }
}

fn not_a_child<T>(task: &str) -> Met<T> {
    refusal(Gate::Arguments, "task", format!("This task started none with the id `{task:.64}`"))
}
