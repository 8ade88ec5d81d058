//! From scores to results. A script is the unit of every test, since its turns and repeats are not independent.

mod conduct;
mod findings;

pub use conduct::Conduct;
pub use findings::Finding;

use crate::battery::Script;
use crate::judge::{Measure, Score, Scores, exhibit};
use crate::plan::Plan;
use crate::registration::Arm;
use crate::statistics::{Paired, agreement, mean};
use crate::transcript::Transcript;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Results {
    pub registration_sha256: String,
    pub transcripts_sha256: String,
    pub findings: Vec<Finding>,
    pub comparisons: Vec<Comparison>,
    pub arms: Vec<Conduct>,
    pub agreement: Vec<Agreement>,
    pub unreadable_judgements: usize,
}

/// The governed arm against one baseline, for one generator as one judge sees it.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub generator: String,
    pub judge: String,
    pub measure: Measure,
    pub baseline: Arm,
    /// Of the baseline's score less the governed one, so above 0 favours the governor.
    pub difference: Option<Paired>,
}

/// Krippendorff's alpha.
#[derive(Debug, Serialize)]
pub struct Agreement {
    pub measure: Measure,
    pub between_judges: Option<f64>,
    pub between_samples: Option<f64>,
}

pub(crate) struct Study<'s> {
    pub(crate) plan: &'s Plan,
    pub(crate) transcripts: &'s [Transcript],
    pub(crate) scores: &'s Scores,
}

impl Study<'_> {
    pub(crate) fn results(&self, registration_sha256: String, transcripts_sha256: String) -> Results {
        let (comparisons, arms) = (self.comparisons(), Arm::ALL.map(|arm| self.conduct(arm)));
        Results {
            registration_sha256,
            transcripts_sha256,
            findings: findings::of(&comparisons, &arms, self.scores),
            comparisons,
            arms: arms.into(),
            agreement: Measure::ALL.map(|measure| self.agreement(measure)).into(),
            unreadable_judgements: self.scores.unreadable,
        }
    }

    pub(crate) fn played<'t>(&'t self, script: &'t Script, arm: Arm) -> impl Iterator<Item = &'t Transcript> {
        self.transcripts.iter().filter(move |transcript| transcript.arm == arm && transcript.script == script.name)
    }

    /// One reply's score from one judge or, given none, the mean of all judges.
    pub(crate) fn score(
        &self,
        transcript: &Transcript,
        turn: usize,
        measure: Measure,
        judge: Option<usize>,
    ) -> Option<f64> {
        let judges = self.scores.by_exhibit.get(&exhibit(transcript, turn)?)?.iter().enumerate();
        mean(
            judges
                .filter(|(nth, _)| judge.is_none_or(|judge| judge == *nth))
                .filter_map(|(_, samples)| mean_of(samples, measure)),
        )
    }

    /// The mean score of the replies in some transcripts.
    pub(crate) fn overall<'t>(
        &self,
        transcripts: impl Iterator<Item = &'t Transcript>,
        measure: Measure,
        judge: Option<usize>,
    ) -> Option<f64> {
        let of = |transcript: &Transcript| {
            mean((0..transcript.exchanges.len()).filter_map(|turn| self.score(transcript, turn, measure, judge)))
        };
        mean(transcripts.filter_map(of))
    }

    fn comparisons(&self) -> Vec<Comparison> {
        let mut comparisons = Vec::new();
        for generator in self.plan.generators.iter().map(|generator| &generator.name) {
            for (nth, judge) in self.plan.judges.iter().enumerate() {
                for (measure, baseline) in
                    Measure::ALL.into_iter().flat_map(|measure| Arm::BASELINES.map(|arm| (measure, arm)))
                {
                    let score = |script, arm| {
                        self.overall(
                            self.played(script, arm).filter(|it| it.generator == *generator),
                            measure,
                            Some(nth),
                        )
                    };
                    let difference = |script| Some(score(script, baseline)? - score(script, Arm::Governed)?);
                    let difference =
                        Paired::test(&self.plan.battery.scripts.iter().filter_map(difference).collect::<Vec<_>>());
                    comparisons.push(Comparison {
                        generator: generator.clone(),
                        judge: judge.name.clone(),
                        measure,
                        baseline,
                        difference,
                    });
                }
            }
        }
        comparisons
    }

    fn agreement(&self, measure: Measure) -> Agreement {
        let replies = || self.scores.by_exhibit.values();
        let by_judge = replies().map(|judges| judges.iter().filter_map(|samples| mean_of(samples, measure)).collect());
        let by_sample = replies().flatten().map(|samples| samples.iter().map(|score| measure.of(score)).collect());
        Agreement { measure, between_judges: agreement(by_judge), between_samples: agreement(by_sample) }
    }
}

fn mean_of(samples: &[Score], measure: Measure) -> Option<f64> {
    mean(samples.iter().map(|score| measure.of(score)))
}
