//! The trained model: a lexicon, then one byte of weight for each bucket and head.

use crate::Scores;
use crate::features::{BUCKETS, Sink, extract};
use crate::lexicon::{self, Lexicon};

/// Hostile, warm and distressed.
pub const HEADS: usize = 3;
/// The size of the stored weights.
pub(crate) const WEIGHT_BYTES: usize = BUCKETS * HEADS;
/// What one step of a stored weight is worth, in log-odds.
pub const WEIGHT_STEP: f64 = 1.0 / 96.0;
/// The log-odds of a sentence about which nothing is known.
pub const PRIOR: f64 = -3.0;

/// A model, read in place.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    lexicon: Lexicon<'a>,
    weights: &'a [u8; WEIGHT_BYTES],
}

static LEXICON: &[u8; lexicon::BYTES] = include_bytes!("../model/lexicon.bin");
static WEIGHTS: &[u8; WEIGHT_BYTES] = include_bytes!("../model/weights.bin");

impl<'a> Model<'a> {
    /// The model inside this binary.
    pub(crate) const BUILT_IN: Self = Self::new(Lexicon::new(LEXICON), WEIGHTS);

    /// A model from the output of training.
    pub const fn new(lexicon: Lexicon<'a>, weights: &'a [u8; WEIGHT_BYTES]) -> Self {
        Self { lexicon, weights }
    }

    /// Each tone is as likely as in the sentence that has most of it, so calm sentences cannot dilute an insult.
    pub fn scores(self, text: &str) -> Scores {
        let mut strongest = Strongest { weights: self.weights, sums: [0; HEADS], best: [f64::NEG_INFINITY; HEADS] };
        extract(text, self.lexicon, &mut strongest);
        let [hostile, warm, distressed] = strongest.best.map(|sum| probability(PRIOR + sum * WEIGHT_STEP));
        Scores { hostile, warm, distressed }
    }
}

/// The logistic function.
pub fn probability(log_odds: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-log_odds))
}

struct Strongest<'a> {
    weights: &'a [u8; WEIGHT_BYTES],
    sums: [i32; HEADS],
    best: [f64; HEADS],
}

impl Sink for Strongest<'_> {
    #[inline]
    fn feature(&mut self, bucket: usize, count: i32) {
        for (sum, weight) in self.sums.iter_mut().zip(&self.weights.as_chunks::<HEADS>().0[bucket]) {
            // A sentence is too short to overflow, and this is the innermost loop.
            *sum = sum.wrapping_add(i32::from(weight.cast_signed()).wrapping_mul(count));
        }
    }

    fn sentence(&mut self, scale: f64) {
        for (best, sum) in self.best.iter_mut().zip(std::mem::take(&mut self.sums)) {
            *best = best.max(f64::from(sum) * scale);
        }
    }
}
