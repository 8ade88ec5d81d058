//! Vectors to tones.

use crate::Encoder;
use anyhow::Result;
use appraiser::model::{HEADS, PRIOR, probability};
use serde::{Deserialize, Serialize};

const WITNESS: &str = "The model proposes, and code decides.";
const SAME_DIRECTION: f32 = 0.99;

/// A logistic regression for each of hostile, warm and distressed.
#[derive(Serialize, Deserialize)]
pub struct Head {
    pub weights: [Vec<f32>; HEADS],
    /// How the encoder that it was trained on embeds a fixed sentence. With any other, the weights mean nothing.
    witness: Vec<f32>,
}

impl Head {
    pub fn untrained(encoder: &Encoder) -> Result<Self> {
        let witness = encoder.embed(&[WITNESS])?.concat();
        Ok(Self { weights: std::array::from_fn(|_| vec![0.0; witness.len()]), witness })
    }

    pub fn tones(&self, embedding: &[f32]) -> [f64; HEADS] {
        self.weights.each_ref().map(|weights| probability(PRIOR + f64::from(dot(weights, embedding))))
    }

    pub(crate) fn fits(&self, encoder: &Encoder) -> Result<bool> {
        Ok(dot(&self.witness, &Self::untrained(encoder)?.witness) >= SAME_DIRECTION)
    }
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
