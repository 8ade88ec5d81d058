//! How far the gates narrow a model's choices: the Language Autonomy Gap of MSCP, measured on repeated samples.

use crate::window::mean;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Influence {
    /// The entropy of what the model proposed, in bits.
    pub raw_bits: f64,
    /// The entropy of what got through, with all that was stopped as one choice.
    pub gated_bits: f64,
    /// The first less the second.
    pub gap_bits: f64,
    /// The Jensen-Shannon divergence of the two, from 0 to 1 bit. Unlike the gap, it sees one choice always refused.
    pub divergence_bits: f64,
    /// The share of samples that the gates stopped.
    pub changed: f64,
}

impl Influence {
    /// Each sample answers the same request: what was chosen, and whether the gates let it out.
    pub fn of<C: Ord>(samples: impl IntoIterator<Item = (C, bool)>) -> Self {
        let mut counts: BTreeMap<C, (f64, f64)> = BTreeMap::new();
        let (mut all, mut stopped) = (0.0, 0.0);
        for (choice, passed) in samples {
            let (raw, gated) = counts.entry(choice).or_default();
            *raw += 1.0;
            *if passed { gated } else { &mut stopped } += 1.0;
            all += 1.0;
        }
        let shares = counts.into_values().chain([(0.0, stopped)]).map(|(raw, gated)| (raw / all, gated / all));
        let shares: Vec<_> = shares.collect();
        let entropy = |share: fn(&(f64, f64)) -> f64| {
            shares
                .iter()
                .map(share)
                .filter(|share| *share > 0.0)
                .fold(0.0, |bits, share| bits - share * libm::log2(share))
        };
        let (raw_bits, gated_bits) = (entropy(|shares| shares.0), entropy(|shares| shares.1));
        Self {
            raw_bits,
            gated_bits,
            gap_bits: raw_bits - gated_bits,
            divergence_bits: entropy(|shares| shares.0.midpoint(shares.1)) - raw_bits.midpoint(gated_bits),
            changed: stopped / f64::max(all, 1.0),
        }
    }

    pub fn mean(each: &[Self]) -> Self {
        let mean = |figure: fn(&Self) -> f64| mean(each.iter().map(figure)).unwrap_or_default();
        Self {
            raw_bits: mean(|one| one.raw_bits),
            gated_bits: mean(|one| one.gated_bits),
            gap_bits: mean(|one| one.gap_bits),
            divergence_bits: mean(|one| one.divergence_bits),
            changed: mean(|one| one.changed),
        }
    }
}
