//! A message's set of words in 64 bits, from which the overlap of two messages can be estimated.

use super::fingerprint::{ends, mix, word_hash, words};
use serde::{Deserialize, Serialize};

/// One bit of each of this many minimum hashes is kept. The other 16 bits stand for the message's numbers.
const LANES: usize = 48;
const END_BYTES: usize = 512;
/// Unrelated messages agree on half their bits by chance, so a lower estimate is noise.
const LEAST_OVERLAP: f64 = 0.5;

const MULTIPLIERS: [i16; LANES] = {
    let mut multipliers = [0; LANES];
    let (mut lane, mut state) = (0, 1u32);
    while lane < LANES {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        multipliers[lane] = (state >> 16) as i16 | 1;
        lane += 1;
    }
    multipliers
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Sketch(u64);

impl Sketch {
    /// The sketch, and how many words went into it.
    pub(super) fn of(text: &str) -> (Self, usize) {
        let mut least = [i16::MAX; LANES];
        let (mut numbers, mut count) = (0, 0);
        for word in ends(text, END_BYTES).into_iter().flat_map(words) {
            let hash = word_hash(word);
            if word.bytes().any(|byte| byte.is_ascii_digit()) {
                numbers = mix(numbers, hash);
            }
            for (least, &multiplier) in least.iter_mut().zip(&MULTIPLIERS) {
                *least = ((hash >> 16) as i16).wrapping_mul(multiplier).min(*least);
            }
            count += 1;
        }
        let bits =
            least.iter().fold(u64::from(numbers >> 16), |bits, least| bits << 1 | u64::from(least.count_ones() & 1));
        (Self(bits), count)
    }

    /// About the Jaccard overlap of the two sets of words. A changed number is a moved cursor, and scores 0.
    pub(super) fn overlap(self, other: Self) -> f64 {
        let differing = self.0 ^ other.0;
        let overlap = 1.0 - f64::from(2 * differing.count_ones()) / LANES as f64;
        if differing >> LANES == 0 && overlap >= LEAST_OVERLAP { overlap } else { 0.0 }
    }
}
