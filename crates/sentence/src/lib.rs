//! Appraises text with a multilingual sentence model: an encoder that is downloaded, and a linear head that is built in.
#![cfg(feature = "model")]

mod download;
mod encoder;
mod head;

pub use download::download;
pub use encoder::{Encoder, MODEL};
pub use head::Head;

use anyhow::{Result, ensure};
use appraiser::Scores;
use std::path::Path;

/// A longer turn is read for half this many sentences from each end.
const MOST_SENTENCES: usize = 12;

pub struct SentenceModel {
    encoder: Encoder,
    head: Head,
}

impl SentenceModel {
    /// Loads [`MODEL`] from a folder, such as the one that [`download`] gives.
    pub fn load(folder: &Path) -> Result<Self> {
        let (encoder, head): (_, Head) =
            (Encoder::load(folder)?, serde_json::from_str(include_str!("../model/head.json"))?);
        ensure!(head.fits(&encoder)?, "these are not the weights of {MODEL}, which the appraiser was trained on");
        Ok(Self { encoder, head })
    }

    /// Each tone is as likely as in the sentence that has most of it. Code, logs and quotations are not read.
    pub fn scores(&self, text: &str) -> Result<Scores> {
        let mut sentences: Vec<&str> = appraiser::prose(text).flat_map(sentences).collect();
        if sentences.len() > MOST_SENTENCES {
            sentences.drain(MOST_SENTENCES / 2..sentences.len() - MOST_SENTENCES / 2);
        }
        let tones: Vec<_> =
            self.encoder.embed(&sentences)?.iter().map(|embedding| self.head.tones(embedding)).collect();
        let [hostile, warm, distressed] =
            std::array::from_fn(|tone| tones.iter().map(|tones| tones[tone]).fold(0.0, f64::max));
        Ok(Scores { hostile, warm, distressed })
    }
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let sentences = line.split_inclusive(". ").flat_map(|part| part.split_inclusive(['!', '?', '。', '！', '？']));
    sentences.map(str::trim).filter(|sentence| sentence.chars().any(char::is_alphabetic))
}
