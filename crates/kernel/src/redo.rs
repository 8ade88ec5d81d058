//! Feeds recorded events back in as the inputs that caused them, for `replay`, `backtest` and `explain`.
//!
//! A kind of event that moves rows which gates read needs an entry in [`INPUTS`].

use crate::agent::Acted;
use crate::decision::{Decision, Mode, Subject};
use crate::deployment::{self, Deployed, Deployment};
use crate::effects::{EffectEnded, EffectStarted};
use crate::event::{Entry, Event, Recorded};
use crate::gates::claim;
use crate::governing::Governing;
use crate::lineage::Forked;
use crate::messages::Message;
use crate::model::Usage;
use crate::reader::{Occasion, Together};
use crate::rebuild::Rebuilt;
use crate::regulation::Objected;
use crate::results::{Finished, Received};
use crate::rows::{Halt, Row};
use crate::rules::Rules;
use crate::schema::{Offer, Proposal, Schema};
use crate::step::Step;
use crate::stop::{Resumed, Stop};
use crate::tickets::Answered;
use crate::verdict::{Ruling, Saw};
use crate::workspace::Located;
use sprout::Inputs;
use std::borrow::Cow;
use std::sync::Arc;

/// How the data of an event begins if it names its program.
const STAMP: &str = r#"{"program":""#;
const TABLES_OF_DECISIONS: &[&str] = &[
    "charges",
    "entry",
    "execution",
    "fact",
    "forecast",
    "governor",
    "held",
    "out",
    "slide",
    "spent",
    "ticket",
    "waiting",
];

/// A kind of event, other than a decision, that can be taken in again.
pub struct Input {
    pub kind: &'static str,
    /// The tables that it moves, beyond those that decisions do.
    pub tables: &'static [&'static str],
    pub needs: Needs,
    /// Records the event again, with any that followed from it.
    pub redo: fn(&mut Step<'_>, &Recorded) -> Result<(), Halt>,
}

/// The rules under which an input can be taken in again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// It reads no rules.
    Nothing,
    /// Any rules can take it in, though what follows depends on which.
    SomeRules,
    /// It is an act of one program. Other rules see only the decisions and results that followed from it.
    ItsRules,
}

const INPUTS: &[Input] = &[
    Input {
        kind: Message::KIND,
        tables: &["said"],
        needs: Needs::SomeRules,
        redo: |step, event| step.observe(event.read_as()?).map(drop),
    },
    Input {
        kind: Finished::KIND,
        tables: &[],
        needs: Needs::SomeRules,
        redo: |step, event| {
            let Finished { id, reported, text, .. } = event.read_as()?;
            step.result(&id, reported, &text).map(drop)
        },
    },
    Input {
        kind: Received::KIND,
        tables: &["origin-index", "origin-page", "origin-shelf"],
        needs: Needs::SomeRules,
        redo: |step, event| step.receive(&event.read_as::<Received>()?.text),
    },
    Input {
        kind: Located::KIND,
        tables: &["workspace"],
        needs: Needs::SomeRules,
        redo: |step, event| step.locate(&event.read_as::<Located>()?.workspace()?),
    },
    Input {
        kind: Usage::KIND,
        tables: &[],
        needs: Needs::SomeRules,
        redo: |step, event| step.charge_usage(event.read_as()?),
    },
    Input {
        kind: Forked::KIND,
        tables: &["lineage"],
        needs: Needs::SomeRules,
        redo: |step, event| step.fork(&event.read_as::<Forked>()?.from),
    },
    Input { kind: Rebuilt::KIND, tables: &[], needs: Needs::SomeRules, redo: |step, _| step.catch_up().map(drop) },
    Input {
        kind: Governing::KIND,
        tables: &[],
        needs: Needs::Nothing,
        redo: |step, event| step.set_governed(event.read_as::<Governing>()?.on),
    },
    Input {
        kind: Objected::KIND,
        tables: &["objected"],
        needs: Needs::SomeRules,
        redo: |step, event| step.object_again(event.read_as()?),
    },
    Input {
        kind: Answered::KIND,
        tables: &["reason"],
        needs: Needs::Nothing,
        redo: |step, event| step.answer(event.read_as()?).map(drop),
    },
    Input {
        kind: Stop::KIND,
        tables: &["stops"],
        needs: Needs::Nothing,
        redo: |step, event| {
            let Stop { target, by, reason, .. } = event.read_as()?;
            step.stop(&target, &by, &reason).map(drop)
        },
    },
    Input {
        kind: Resumed::KIND,
        tables: &[],
        needs: Needs::Nothing,
        redo: |step, event| {
            let Resumed { target, by, .. } = event.read_as()?;
            step.resume(&target, &by).map(drop)
        },
    },
    Input {
        kind: Deployment::KIND,
        tables: &["deployed"],
        needs: Needs::Nothing,
        redo: |step, event| {
            let deployment: Deployment = event.read_as()?;
            let (name, program) = (deployment.name.clone(), deployment.program.clone());
            let event = step.record(deployment)?;
            step.put(&deployment::id(&name), Deployed { name, program, event });
            Ok(())
        },
    },
    Input {
        kind: EffectStarted::KIND,
        tables: &["effect", "sent"],
        needs: Needs::ItsRules,
        redo: |step, event| match event.read_as()? {
            EffectStarted { attempt: 1, call, lease, .. } => step.start_effect(&call, lease).map(drop),
            again => step.retry_effect(&again.key, again.attempt.saturating_sub(1), again.lease).map(drop),
        },
    },
    Input {
        kind: EffectEnded::KIND,
        tables: &[],
        needs: Needs::ItsRules,
        redo: |step, event| step.end_effect(event.read_as()?).map(drop),
    },
    Input {
        kind: Acted::KIND,
        tables: crate::agent::TABLES,
        needs: Needs::ItsRules,
        redo: |step, event| step.act_again(&event.read_as()?),
    },
];

impl Input {
    pub fn of_kind(kind: &str) -> Option<&'static Self> {
        INPUTS.iter().find(|input| input.kind == kind)
    }

    /// Whether a row, by its key, follows from decisions and inputs. Doors keep other rows of their own.
    pub fn derives(key: &str) -> bool {
        let table = key.split_once('/').map_or(key, |(table, _)| table);
        TABLES_OF_DECISIONS.contains(&table) || INPUTS.iter().any(|input| input.tables.contains(&table))
    }
}

impl Entry {
    /// Names the program in the first event of a step that depends on it, so that replay knows which to run.
    pub(crate) fn stamp(&mut self, earlier: &[Self], rules: &Rules) {
        let named = |entry: &Self| entry.data.starts_with(STAMP);
        if Input::of_kind(self.kind).is_some_and(|input| input.needs != Needs::Nothing)
            && !named(self)
            && !earlier.iter().any(named)
        {
            self.data = [STAMP, rules.operators().hash(), "\",", &self.data[1..]].concat();
        }
    }
}

impl Recorded {
    fn read_as<E: Event>(&self) -> Result<E, Halt> {
        self.read()?.ok_or_else(|| Halt::corrupt(E::KIND, "the event is of another kind"))
    }

    /// The hash of the program that its step ran under, if this is the event that says.
    pub fn program(&self) -> Option<&str> {
        let program = self.data.strip_prefix(STAMP)?.split_once('"')?.0;
        (self.kind == Decision::KIND || Input::of_kind(&self.kind).is_some()).then_some(program)
    }

    /// Whether redoing this event made the same event again.
    pub fn agrees_with(&self, entry: &Entry) -> bool {
        self.kind == entry.kind
            && essence(&self.kind, &self.data) == essence(entry.kind, &entry.data)
            && self.bodies.iter().map(Option::as_ref).eq(entry.bodies.iter().map(Some))
    }
}

/// A decision ends with rows that its step had read, a door's own among them.
fn essence<'d>(kind: &str, data: &'d str) -> &'d str {
    data.rsplit_once(r#""reads":["#).filter(|_| kind == Decision::KIND).map_or(data, |(verdict, _)| verdict)
}

/// The decisions of one turn, and what was proposed in it. It is never empty.
pub struct RecordedTurn {
    decisions: Vec<Decision>,
    proposals: Vec<Proposal>,
}

impl RecordedTurn {
    /// `None` unless the events are decisions.
    pub fn read(events: &[Recorded], compile: impl Fn(&str) -> Arc<Schema>) -> Result<Option<Self>, Halt> {
        if events.first().is_none_or(|event| event.kind != Decision::KIND) {
            return Ok(None);
        }
        let decisions: Vec<Decision> =
            events.iter().filter_map(|event| event.read().transpose()).collect::<Result<_, _>>()?;
        let propose = |decision: &Decision| {
            Ok(Proposal { call: decision.call()?, offer: Offer::from_text(&decision.offer, &compile) })
        };
        let proposals = decisions.iter().map(propose).collect::<Result<_, Halt>>()?;
        Ok(Some(Self { decisions, proposals }))
    }

    /// It holds what the decisions have in common.
    pub fn first(&self) -> &Decision {
        &self.decisions[0]
    }

    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    pub fn proposals(&self) -> &[Proposal] {
        &self.proposals
    }

    /// `rules` with the settings that the turn was decided under.
    pub fn settings<'r>(&self, mut rules: Cow<'r, Rules>) -> Cow<'r, Rules> {
        let lifetime = self.decisions.iter().find_map(|decision| decision.ticket_lifetime);
        if let Some(lifetime) = lifetime.filter(|&lifetime| lifetime != rules.ticket_lifetime) {
            rules.to_mut().ticket_lifetime = lifetime;
        }
        let mut read =
            self.first().reads.iter().filter_map(|(key, _)| key.strip_prefix(Deployed::TABLE)?.strip_prefix('/'));
        if read.clone().all(|id| Some(id) != rules.deployment()) {
            rules.to_mut().deployment = read.next().map(String::from);
        }
        rules
    }
}

impl Step<'_> {
    /// Decides a recorded turn again, by the way it first came in.
    pub fn redo_turn(&mut self, turn: &RecordedTurn) -> Result<(), Halt> {
        match turn.first() {
            first if first.by_id => self.decide(&turn.proposals[0]).map(drop),
            first => self.settle(first.subject, &turn.proposals, first.mode).map(drop),
        }
    }

    /// What each value and limit on one call of a turn reads. A decision records this only for the rules it did not meet.
    pub fn readings(&mut self, turn: &RecordedTurn, nth: usize) -> Result<Vec<Saw>, Halt> {
        self.catch_up()?;
        let (now, seq, together) = (self.now, self.seq() + 1, Together::new(&turn.proposals));
        let occasion =
            |n: usize| Occasion { tool: &turn.proposals[n].call.tool, turn: Some(&together), now, seq: seq + n as u64 };
        for (n, earlier) in turn.decisions[..nth].iter().enumerate() {
            if earlier.verdict == Ruling::Allow || earlier.mode != Mode::Enforce {
                self.run_on_allow(occasion(n), &turn.proposals[n].call)?;
            }
        }
        let (program, call) = (self.rules.program(), &turn.proposals[nth].call);
        let Some(tool) = program.tool(&call.tool).filter(|_| turn.first().subject == Subject::Call) else {
            return Ok(Vec::new());
        };
        let Ok(arguments) = tool.arguments(&call.arguments) else { return Ok(Vec::new()) };
        self.evaluate(occasion(nth), |vm, reader| {
            let mut saw = Vec::new();
            for bound in &tool.values {
                let (value, inputs) = (&program.values()[bound.index], Inputs::call(bound, &arguments));
                saw.extend(reader.watch(&value.name, |reader| drop(vm.test(program, value.condition, inputs, reader))));
            }
            for bound in &tool.limits {
                let (limit, inputs) = (&program.limits()[bound.index], Inputs::call(bound, &arguments));
                saw.extend(reader.watch(&limit.name, |reader| drop(claim(vm, reader, program, limit, inputs))));
            }
            saw
        })
    }
}
