//! Reliability over time, repairs and tokens, from one pass over the events without their text.

use super::statistics::{Estimate, Sums, Trend};
use super::timeline::{Point, Timeline};
use super::traffic::{Commit, Selection, Traffic, acts};
use crate::error::Error;
use kernel::{Decision, Deployment, Halt, Message, Millis, Recorded, Role, Ruling, Subject, Usage};
use ledger::Ledger;
use quick_cache::unsync::Cache;
use serde::Serialize;
use sprout::Gate;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Conversations are hashed into this many groups, which are as independent as the conversations are.
const GROUPS: usize = 4096;
/// How many conversations may be under way at once before one's model or refusal is forgotten.
const UNDER_WAY: usize = 65_536;
const MOST_MARKS: usize = 200;
const MOST_MODELS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub total: Counts,
    /// `None` with too few calls to say.
    pub reliability: Option<Trend>,
    /// Of the turns that were refused, the share whose next try was allowed before the user spoke again.
    pub repair_rate: Option<Estimate>,
    pub marks: Vec<Mark>,
    pub models: BTreeMap<String, Counts>,
    /// Refused calls by rule.
    pub rules: BTreeMap<String, u64>,
    /// The length of each point's period.
    pub step_ms: Millis,
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Without repeats, and without those that a stop refused, which say nothing of the model.
    pub calls: u64,
    pub refused: u64,
    pub held: u64,
    pub refused_turns: u64,
    pub repaired_turns: u64,
    pub model_requests: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Counts {
    pub(super) fn add(&mut self, more: Self) {
        self.calls += more.calls;
        self.refused += more.refused;
        self.held += more.held;
        self.refused_turns += more.refused_turns;
        self.repaired_turns += more.repaired_turns;
        self.model_requests += more.model_requests;
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
    }

    /// The share of calls that were not refused.
    pub fn reliability(&self) -> Option<Estimate> {
        Estimate::share(self.calls - self.refused, self.calls)
    }
}

/// A deployment, or a model's first answer.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Mark {
    pub at: Millis,
    pub kind: MarkKind,
    pub name: String,
    /// From here to the next mark.
    pub after: Counts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    Model,
    Rules,
}

#[derive(Clone, Default)]
struct UnderWay {
    model: Option<String>,
    /// When its latest turn was refused, and under which mark and model, so that a repair is counted beside it.
    refused: Option<Place>,
}

#[derive(Clone)]
struct Place {
    at: Millis,
    mark: Option<usize>,
    model: Option<String>,
}

struct Reporter<'s> {
    selection: &'s Selection,
    report: Report,
    timeline: Timeline,
    groups: Vec<Sums>,
    under_way: Cache<u64, UnderWay>,
}

/// `progress` hears how many of how many events are done.
pub async fn report(
    ledger: &Ledger,
    selection: &Selection,
    mut progress: impl FnMut(u64, u64),
) -> Result<Report, Error> {
    let mut traffic = Traffic::outline(ledger, selection.since).await?;
    let (groups, under_way) = (vec![Sums::default(); GROUPS], Cache::new(UNDER_WAY));
    let mut reporter =
        Reporter { selection, report: Report::default(), timeline: Timeline::default(), groups, under_way };
    while let Some(page) = traffic.next_page().await? {
        page.iter()
            .filter(|commit| selection.covers(&commit.conversation))
            .try_for_each(|commit| reporter.commit(commit))?;
        progress(traffic.read, traffic.until);
    }
    let Reporter { report, timeline, mut groups, .. } = reporter;
    groups.retain(|group| group.count > 0.0);
    let reliability = Trend::fit(&[groups, timeline.groups()]);
    let repair_rate = Estimate::share(report.total.repaired_turns, report.total.refused_turns);
    Ok(Report {
        reliability,
        repair_rate,
        step_ms: timeline.step(),
        points: timeline.points(reliability.as_ref()),
        ..report
    })
}

impl Reporter<'_> {
    fn commit(&mut self, Commit { conversation, events }: &Commit) -> Result<(), Halt> {
        let mut hasher = DefaultHasher::new();
        conversation.stream().hash(&mut hasher);
        let key = hasher.finish();
        let mut state = self.under_way.get(&key).cloned().unwrap_or_default();
        for act in acts(events).filter(|act| self.selection.reports(&act[0])) {
            let event = &act[0];
            if let Some(usage) = event.read::<Usage>()? {
                self.usage(event.at, usage, &mut state);
            } else if let Some(Deployment { name, program, .. }) = event.read()? {
                self.mark(event.at, MarkKind::Rules, format!("{name} ({program:.12})"));
            } else if event.read::<Message>()?.is_some_and(|message| message.role == Role::User) {
                state.refused = None;
            } else {
                self.turn(act, key as usize % GROUPS, &mut state)?;
            }
        }
        self.under_way.insert(key, state);
        Ok(())
    }

    fn usage(&mut self, at: Millis, Usage { model, input, output, .. }: Usage, state: &mut UnderWay) {
        if !self.report.models.contains_key(&model) && self.report.models.len() < MOST_MODELS {
            self.report.models.insert(model.clone(), Counts::default());
            self.mark(at, MarkKind::Model, model.clone());
        }
        state.model = Some(model);
        let counts =
            Counts { model_requests: 1, input_tokens: input.into(), output_tokens: output.into(), ..Counts::default() };
        self.count(&self.place(at, state), counts);
    }

    fn turn(&mut self, act: &[Recorded], group: usize, state: &mut UnderWay) -> Result<(), Halt> {
        let (mut counts, at) = (Counts::default(), act[0].at);
        for event in act {
            let Some(decision) = event.read::<Decision>()?.filter(is_the_models_choice) else { continue };
            let refused = decision.verdict == Ruling::Refuse;
            self.groups[group] += self.timeline.outcome(at, !refused);
            let held = u64::from(decision.verdict == Ruling::Hold);
            counts.add(Counts { calls: 1, refused: refused.into(), held, ..Counts::default() });
            for (_, rule) in decision.unmet.into_iter().filter(|_| refused) {
                *self.report.rules.entry(rule).or_default() += 1;
            }
        }
        if counts.calls == 0 {
            return Ok(());
        }
        if let Some(refusal) = state.refused.take().filter(|_| counts.refused + counts.held == 0) {
            self.count(&refusal, Counts { repaired_turns: 1, ..Counts::default() });
        }
        let place = self.place(at, state);
        self.count(&place, Counts { refused_turns: counts.refused.min(1), ..counts });
        state.refused = (counts.refused > 0).then_some(place);
        Ok(())
    }

    fn place(&self, at: Millis, state: &UnderWay) -> Place {
        Place { at, mark: self.report.marks.len().checked_sub(1), model: state.model.clone() }
    }

    fn count(&mut self, place: &Place, counts: Counts) {
        self.report.total.add(counts);
        self.timeline.count(place.at, counts);
        if let Some(mark) = place.mark {
            self.report.marks[mark].after.add(counts);
        }
        if let Some(model) = place.model.as_ref().and_then(|model| self.report.models.get_mut(model)) {
            model.add(counts);
        }
    }

    fn mark(&mut self, at: Millis, kind: MarkKind, name: String) {
        if self.report.marks.len() < MOST_MARKS {
            self.report.marks.push(Mark { at, kind, name, after: Counts::default() });
        }
    }
}

/// A call that comes back with its ticket was counted when it was held.
fn is_the_models_choice(decision: &Decision) -> bool {
    let approved = decision.verdict == Ruling::Allow && decision.ticket.is_some();
    decision.subject == Subject::Call
        && !decision.repeat
        && !approved
        && decision.unmet.iter().all(|(gate, _)| *gate != Gate::Stop)
}
