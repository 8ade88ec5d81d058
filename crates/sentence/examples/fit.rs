//! Trains the head: `cargo run --release -p seamgate-sentence --features model --example fit -- DATA CACHE`.
//!
//! `DATA` is the built-in appraiser's. `CACHE` is a file that keeps the embeddings, so a second run is quick.

#[path = "../../appraiser/examples/train/corpus.rs"]
#[expect(dead_code, reason = "nothing is held out by group")]
mod corpus;
#[path = "../../appraiser/examples/train/measure.rs"]
#[expect(dead_code, reason = "scoring is left to the tests")]
mod measure;
#[path = "../../appraiser/examples/train/templates.rs"]
mod templates;

use anyhow::{Result, bail};
use corpus::Example;
use sentence::{Encoder, Head};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

const BATCH: usize = 32;
const EPOCHS: usize = 30;
const RATE: f32 = 0.4;
/// What a weight keeps of itself in each epoch.
const KEPT: f32 = 0.93;

#[tokio::main]
async fn main() -> Result<()> {
    let [_, data, cache] = &std::env::args().collect::<Vec<_>>()[..] else { bail!("usage: fit DATA CACHE") };
    let home = Path::new(env!("CARGO_MANIFEST_DIR"));
    let all = corpus::load(Path::new(data), &home.join("../appraiser/training"))?;
    let mut examples: Vec<Example> = all.into_iter().enumerate().filter_map(sample).collect();
    let encoder = Encoder::load(&sentence::download().await?)?;
    let embeddings = embed(&encoder, &examples, Path::new(cache))?;

    let (mut head, mut random) = (Head::untrained(&encoder)?, templates::Random::default());
    for epoch in 0..EPOCHS {
        (1..examples.len()).for_each(|at| examples.swap(at, random.below(at + 1)));
        let slowing = 1.0 - epoch as f32 / EPOCHS as f32;
        head.weights.iter_mut().flatten().for_each(|weight| *weight *= 1.0 - (1.0 - KEPT) * slowing);
        examples.iter().for_each(|example| learn(&mut head, example, &embeddings[&example.text], RATE * slowing));
    }
    fs::write(home.join("model/head.json"), serde_json::to_string(&head)?)?;
    println!("trained on {} examples", examples.len());
    Ok(())
}

/// A head this small needs only some of each source.
fn sample((nth, example): (usize, Example)) -> Option<Example> {
    let (one_in, weight) = match example.source {
        "convabuse" => (2, 1.5),
        "goemotions" => (48, 0.7),
        "korean" => (16, 0.5),
        _ => (2, 1.0),
    };
    nth.is_multiple_of(one_in).then_some(Example { weight, ..example })
}

fn embed(encoder: &Encoder, examples: &[Example], cache: &Path) -> Result<BTreeMap<String, Vec<f32>>> {
    let mut file = File::options().create(true).append(true).open(cache)?;
    let mut known: BTreeMap<String, Vec<f32>> =
        corpus::read(cache)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let mut texts: Vec<&str> =
        examples.iter().map(|example| example.text.as_str()).filter(|text| !known.contains_key(*text)).collect();
    // Texts of one length need no padding.
    texts.sort_by_key(|text| (text.len(), *text));
    texts.dedup();
    for batch in texts.chunks(BATCH) {
        for (text, embedding) in batch.iter().zip(encoder.embed(batch)?) {
            file.write_all((serde_json::to_string(&(text, &embedding))? + "\n").as_bytes())?;
            known.insert((*text).to_owned(), embedding);
        }
    }
    Ok(known)
}

fn learn(head: &mut Head, example: &Example, embedding: &[f32], rate: f32) {
    let tones = head.tones(embedding);
    for ((weights, tone), target) in head.weights.iter_mut().zip(tones).zip(example.targets) {
        let step = target.map_or(0.0, |target| (target - tone as f32) * rate * example.weight);
        weights.iter_mut().zip(embedding).for_each(|(weight, value)| *weight += step * value);
    }
}
