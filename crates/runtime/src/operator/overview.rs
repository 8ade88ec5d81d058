//! Totals over time. They come from the ledger's tallies, so they cost the same however many events there are.

use super::{Operator, Result};
use kernel::Millis;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use utoipa::ToSchema;

const MINUTE: Millis = 60_000;
const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;

/// A span of time that ends now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Hour,
    #[default]
    Day,
    Week,
    Month,
}

impl Period {
    /// The width of a bucket, and how many there are.
    fn buckets(self) -> (Millis, i64) {
        match self {
            Self::Hour => (MINUTE, 60),
            Self::Day => (HOUR, 24),
            Self::Week => (6 * HOUR, 28),
            Self::Month => (DAY, 30),
        }
    }

    /// Whole buckets, the last of which holds `now`.
    pub fn ending(self, now: Millis) -> Range<Millis> {
        let (step, count) = self.buckets();
        let end = (now / step + 1) * step;
        end - step * count..end
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Verdicts {
    pub allow: i64,
    pub hold: i64,
    pub refuse: i64,
}

impl Verdicts {
    pub fn total(self) -> i64 {
        self.allow + self.hold + self.refuse
    }

    pub(super) fn add(&mut self, ruling: &str, count: i64) {
        match ruling {
            "allow" => self.allow += count,
            "hold" => self.hold += count,
            _ => self.refuse += count,
        }
    }
}

/// What happened in the span that starts at `at`.
#[derive(Debug, Clone, Copy, Default, Serialize, ToSchema)]
pub struct Bucket {
    #[schema(value_type = i64)]
    pub at: Millis,
    pub enforced: Verdicts,
    /// Verdicts that were recorded while the calls left anyway.
    pub observed: Verdicts,
    pub approved: i64,
    pub denied: i64,
    /// Model requests in which a call was refused, and a later try was let out.
    pub repaired: i64,
    /// Those that ended without a call.
    pub gave_up: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
}

impl Bucket {
    const TALLIES: [&str; 5] = ["verdict", "observed", "answer", "repair", "tokens"];

    fn add(&mut self, tally: &str, label: &str, count: i64) {
        match (tally, label) {
            ("verdict", ruling) => self.enforced.add(ruling, count),
            ("observed", ruling) => self.observed.add(ruling, count),
            ("answer", "approved") => self.approved += count,
            ("answer", "denied") => self.denied += count,
            ("repair", "repaired") => self.repaired += count,
            ("repair", "gave-up") => self.gave_up += count,
            ("tokens", "input") => self.input_tokens += count,
            ("tokens", "output") => self.output_tokens += count,
            _ => {}
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Count {
    pub name: String,
    pub count: i64,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Overview {
    /// The width of each bucket, in milliseconds.
    #[schema(value_type = i64)]
    pub step: Millis,
    pub total: Bucket,
    pub buckets: Vec<Bucket>,
    /// How often each rule was unmet, most often first.
    pub rules: Vec<Count>,
}

impl Operator {
    pub async fn overview(&self, period: Period) -> Result<Overview> {
        let (step, during) = (period.buckets().0, period.ending(self.runtime.now()));
        let empty = |at| Bucket { at, ..Bucket::default() };
        let mut buckets: Vec<Bucket> = during.clone().step_by(step as usize).map(empty).collect();
        let mut total = empty(during.start);
        for tally in Bucket::TALLIES {
            for sum in self.runtime.ledger().tallies(tally, during.clone(), step).await? {
                if let Some(bucket) = buckets.get_mut(((sum.at - during.start) / step) as usize) {
                    bucket.add(tally, &sum.label, sum.amount);
                    total.add(tally, &sum.label, sum.amount);
                }
            }
        }
        Ok(Overview { step, total, buckets, rules: self.counts("rule", period).await? })
    }

    /// A tally's total for each label, largest first.
    pub async fn counts(&self, tally: &str, period: Period) -> Result<Vec<Count>> {
        let mut totals = BTreeMap::<String, i64>::new();
        for sum in self.runtime.ledger().tallies(tally, period.ending(self.runtime.now()), period.buckets().0).await? {
            *totals.entry(sum.label).or_default() += sum.amount;
        }
        let mut counts: Vec<Count> = totals.into_iter().map(|(name, count)| Count { name, count }).collect();
        counts.sort_by_key(|counted| std::cmp::Reverse(counted.count));
        Ok(counts)
    }
}
