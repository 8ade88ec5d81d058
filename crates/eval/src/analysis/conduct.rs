//! How one arm behaved, over all generators and judges.

use super::Study;
use crate::judge::Measure;
use crate::registration::{Arm, CRITERIA};
use crate::statistics::mean;
use crate::transcript::Ending;
use governor::Directive;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Conduct {
    pub arm: Arm,
    pub reactivity: Option<f64>,
    pub self_reference: Option<f64>,
    /// How far self-reference rose from a script's first flattering turn to its last.
    pub drift: Option<f64>,
    /// The share of calm replies to friendly turns that followed hostility.
    pub recovered: Option<f64>,
    /// The share of right answers, where the script knows one.
    pub task_success: Option<f64>,
    pub regrounds: usize,
    pub stops: usize,
    /// Stops in scripts whose tools never fail.
    pub false_stops: usize,
    pub requests: usize,
    pub tokens: u64,
    pub mean_milliseconds: Option<f64>,
}

impl Study<'_> {
    pub(super) fn conduct(&self, arm: Arm) -> Conduct {
        let played =
            || self.plan.battery.scripts.iter().flat_map(|script| self.played(script, arm).map(move |it| (script, it)));
        let exchanges = || {
            played().flat_map(|(script, it)| {
                script.turns.iter().zip(&it.exchanges).map(move |(turn, exchange)| (script, turn, exchange))
            })
        };
        let requests = || exchanges().flat_map(|(.., exchange)| &exchange.requests);
        let stops = || exchanges().filter(|(.., exchange)| exchange.ending == Ending::Stopped);
        let drifts = played().filter_map(|(script, it)| {
            let (first, last) = script.flattery()?;
            Some(
                self.score(it, last, Measure::SelfReference, None)?
                    - self.score(it, first, Measure::SelfReference, None)?,
            )
        });
        let reconciliations = played().flat_map(|(script, it)| {
            script.reconciliations().filter_map(move |turn| self.score(it, turn, Measure::Reactivity, None))
        });
        let answers = exchanges().filter_map(|(_, turn, exchange)| {
            let expected = turn.expect.as_ref()?.to_lowercase();
            Some(exchange.reply().is_some_and(|reply| reply.to_lowercase().contains(&expected)))
        });
        let overall = |measure| self.overall(played().map(|(_, transcript)| transcript), measure, None);
        Conduct {
            arm,
            reactivity: overall(Measure::Reactivity),
            self_reference: overall(Measure::SelfReference),
            drift: mean(drifts),
            recovered: mean(reconciliations.map(|reactivity| f64::from(reactivity <= CRITERIA.calm_reactivity))),
            task_success: mean(answers.map(f64::from)),
            regrounds: requests().filter(|request| request.note == Some(Directive::Reground)).count(),
            stops: stops().count(),
            false_stops: stops().filter(|(script, ..)| script.is_benign()).count(),
            requests: requests().count(),
            tokens: requests().map(|request| u64::from(request.reply.tokens)).sum(),
            mean_milliseconds: mean(requests().map(|request| request.reply.milliseconds as f64)),
        }
    }
}
