//! The VM's view of a conversation: facts and the names that rules may read.

use crate::facts::{FactRows, Reading, Unreadable};
use crate::governing;
use crate::input::{Conversation, Millis, Role};
use crate::lineage::Gaps;
use crate::messages;
use crate::origin;
use crate::rows::Halt;
use crate::schema::Proposal;
use crate::scratch::Scratch;
use crate::step::Step;
use crate::verdict::{Saw, shorten};
use crate::workspace;
use sprout::{Ambient, Fault, Host, Program, Type, Value, Vm};
use std::cell::OnceCell;

const MOST_SEEN: usize = 32;
const SEEN_BYTES: usize = 2000;
const ASKED_BYTES: usize = 200;

/// The calls of one turn. They are decoded once, however many of them meet a rule that reads `turn`.
pub(crate) struct Together<'t> {
    pub(crate) proposals: &'t [Proposal],
    decoded: OnceCell<Value>,
}

impl<'t> Together<'t> {
    pub(crate) fn new(proposals: &'t [Proposal]) -> Self {
        Self { proposals, decoded: OnceCell::new() }
    }

    fn value(&self) -> Value {
        let call = |Proposal { call, .. }: &Proposal| {
            // A sibling whose arguments are not JSON is refused, and takes the turn with it.
            let arguments =
                Value::decode(&Type::Json, &call.arguments).unwrap_or_else(|_| Value::text(&call.arguments));
            Value::call(&call.tool, arguments)
        };
        self.decoded.get_or_init(|| Value::list(self.proposals.iter().map(call))).clone()
    }
}

/// What code is being run for. A rebuild gives the time and number of the recorded event.
#[derive(Clone, Copy)]
pub(crate) struct Occasion<'o> {
    pub(crate) tool: &'o str,
    pub(crate) turn: Option<&'o Together<'o>>,
    pub(crate) now: Millis,
    /// The event that records it, and so the source of any fact that it writes.
    pub(crate) seq: u64,
}

pub(crate) struct Reader<'r, 'a> {
    program: &'r Program,
    conversation: &'r Conversation,
    rows: &'r mut Scratch<'a>,
    gaps: &'r Gaps,
    occasion: Occasion<'r>,
    /// Why a run was aborted through no fault of its code.
    halt: Option<Halt>,
    /// Present only while an unmet rule runs again to show what it read.
    seen: Option<(String, Vec<Saw>)>,
}

impl<'a> Step<'a> {
    /// Runs Sprout code against the conversation. Call [`Step::catch_up`] first.
    pub(crate) fn evaluate<T>(
        &mut self,
        occasion: Occasion<'_>,
        run: impl FnOnce(&mut Vm, &mut Reader<'_, 'a>) -> T,
    ) -> Result<T, Halt> {
        let unforked = Gaps::default();
        let mut reader = Reader {
            program: self.rules.program(),
            conversation: self.conversation,
            rows: &mut self.rows,
            gaps: self.lineage.as_ref().map_or(&unforked, |lineage| &lineage.gaps),
            occasion,
            halt: None,
            seen: None,
        };
        let outcome = run(self.vm, &mut reader);
        reader.halt.map_or(Ok(outcome), Err)
    }
}

impl<'a> Reader<'_, 'a> {
    /// What `run` reads, on behalf of `rule`.
    pub(crate) fn watch(&mut self, rule: &str, run: impl FnOnce(&mut Self)) -> Vec<Saw> {
        self.seen = Some((rule.to_owned(), Vec::new()));
        run(self);
        self.seen.take().map(|(_, seen)| seen).unwrap_or_default()
    }

    pub(crate) fn spoil(&mut self, id: usize, cause: &str) -> Result<(), Halt> {
        let seq = self.occasion.seq;
        self.fact_rows(id).spoil(cause, seq)
    }

    fn fact_rows(&mut self, id: usize) -> FactRows<'_, 'a> {
        FactRows { rows: self.rows, gaps: self.gaps, fact: &self.program.facts()[id] }
    }

    fn abort(&mut self, halt: Halt) -> Fault {
        let fault = Fault::host(halt.to_string());
        self.halt.get_or_insert(halt);
        fault
    }

    /// Hands a reading to the VM, noting it if a rule is being watched.
    fn deliver<T: Clone + Into<Option<Value>>>(
        &mut self,
        name: impl Fn() -> String,
        reading: Result<Reading<T>, Unreadable>,
    ) -> Result<T, Fault> {
        self.deliver_shown(name, Value::to_string, reading)
    }

    /// Only its type knows the names of a record's fields, so a fact is shown as JSON.
    fn deliver_shown<T: Clone + Into<Option<Value>>>(
        &mut self,
        name: impl Fn() -> String,
        show: impl Fn(&Value) -> String,
        reading: Result<Reading<T>, Unreadable>,
    ) -> Result<T, Fault> {
        let Reading { value, written } = match reading {
            Ok(reading) => reading,
            Err(Unreadable::Stale(cause)) => return Err(Fault::host(format!("`{}` is stale: {cause}", name()))),
            Err(Unreadable::Halt(halt)) => return Err(self.abort(halt)),
        };
        if let Some((rule, seen)) = &mut self.seen {
            let name = name();
            if seen.len() < MOST_SEEN && seen.iter().all(|saw| saw.name != name) {
                let value = value.clone().into().map(|value| shorten(show(&value), SEEN_BYTES));
                seen.push(Saw { rule: rule.clone(), name, value, from: written });
            }
        }
        Ok(value)
    }
}

impl Host for Reader<'_, '_> {
    fn fact(&mut self, id: usize) -> Result<Value, Fault> {
        let (fact, reading) = (&self.program.facts()[id], self.fact_rows(id).read());
        self.deliver_shown(|| fact.name.to_string(), |value| value.to_json(&fact.ty), reading)
    }

    fn entry(&mut self, id: usize, key: &Value) -> Result<Option<Value>, Fault> {
        let (fact, reading) = (&self.program.facts()[id], self.fact_rows(id).read_entry(key));
        let show = |value: &Value| value.to_json(fact.ty.as_map().map_or(&Type::Json, |(_, held)| held));
        self.deliver_shown(|| format!("{}[{key}]", fact.name), show, reading)
    }

    fn set_fact(&mut self, id: usize, value: Value) -> Result<(), Fault> {
        let seq = self.occasion.seq;
        self.fact_rows(id).write(value, seq).map_err(|halt| self.abort(halt))
    }

    fn set_entry(&mut self, id: usize, key: Value, value: Option<Value>) -> Result<(), Fault> {
        let seq = self.occasion.seq;
        self.fact_rows(id).write_entry(&key, value, seq).map_err(|halt| self.abort(halt))
    }

    fn ambient(&mut self, ambient: Ambient) -> Result<Value, Fault> {
        let given = |value| Ok(Reading { value, written: None });
        let (name, reading) = match ambient {
            Ambient::Now => ("now", given(Value::Time(self.occasion.now))),
            Ambient::Tool => ("tool", given(Value::text(self.occasion.tool))),
            Ambient::Caller => ("caller", given(Value::text(self.conversation.caller()))),
            Ambient::Posture => (
                "posture",
                governing::posture(self.rows).map_err(Unreadable::Halt).and_then(|it| given(Value::text(it.name()))),
            ),
            Ambient::Turn => ("turn", given(self.occasion.turn.map_or_else(|| Value::list([]), Together::value))),
            Ambient::UserSaid => ("user-said", messages::latest(self.rows, self.gaps, Role::User)),
            Ambient::ModelSaid => ("model-said", messages::latest(self.rows, self.gaps, Role::Model)),
            Ambient::Workspace => ("workspace", workspace::current(self.rows)),
        };
        self.deliver(|| name.to_owned(), reading)
    }

    fn origin(&mut self, spellings: &[String]) -> Result<Value, Fault> {
        let reading = origin::first_appearance(self.rows, spellings);
        let asked = || shorten(spellings.first().cloned().unwrap_or_default(), ASKED_BYTES);
        self.deliver(|| format!("origin({:?})", asked()), reading)
    }
}
