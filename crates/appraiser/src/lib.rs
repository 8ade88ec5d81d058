//! Scores the intensity and valence of a user's text.
//!
//! ```text
//! text → prose (no code, logs or quotations) → sentences → hashed features → three linear heads → appraisal
//! ```
//!
//! The model is read in place from the binary, so there is nothing to load, and it sums integers, so every machine
//! gives the same answer. `examples/train` makes it with this same featuriser.

mod appraisal;
pub mod features;
pub mod lexicon;
pub mod model;
mod prose;

pub use appraisal::{Appraisal, Emotion, Scores};
pub use prose::{is_from_host, prose};

/// Appraises one user turn with the built-in model.
pub fn appraise(text: &str) -> Appraisal {
    model::Model::BUILT_IN.scores(text).into()
}
