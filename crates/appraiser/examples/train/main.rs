//! Trains the built-in model: `cargo run --release -p seamgate-appraiser --example train -- DATA`.
//!
//! `DATA` holds `convabuse/`, `goemotions/` and `korean_curse/`. The same data gives the same bytes. With
//! `--holdout`, a fifth of each source is set aside and scored, and nothing is written: tune with that, never with
//! ConvAbuse's validation set. With `--check`, it fails unless the committed model is what training gives.
#![expect(clippy::disallowed_methods, reason = "training reads and writes files")]

mod corpus;
mod fit;
mod measure;
mod templates;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use appraiser::lexicon::Lexicon;
use appraiser::model::Model;

use corpus::Example;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (data, mode) = match arguments.as_slice() {
        [data] => (data, ""),
        [data, mode] if mode == "--holdout" || mode == "--check" => (data, mode.as_str()),
        _ => bail!("usage: train DATA [--holdout | --check]"),
    };
    let home = Path::new(env!("CARGO_MANIFEST_DIR"));
    let classes = corpus::read(&home.join("training/lexicon.txt"))?;
    let classes: Vec<_> = templates::definitions(&classes).map(|(_, words)| words).collect();
    let lexicon = Lexicon::build(&classes);
    let (held, examples): (Vec<_>, Vec<_>) = corpus::load(Path::new(data), &home.join("training"))?
        .into_iter()
        .partition(|example| mode == "--holdout" && example.group % 5 == 0);
    let weights = fit::fit(&examples, Lexicon::new(&lexicon));
    if mode == "--holdout" {
        report(Model::new(Lexicon::new(&lexicon), weights.as_slice().try_into()?), &held);
        return Ok(());
    }
    for (name, bytes) in [("lexicon.bin", lexicon.as_slice()), ("weights.bin", &weights)] {
        let path = home.join("model").join(name);
        if mode == "--check" {
            ensure!(std::fs::read(&path)? == bytes, "{} is not what training gives", path.display());
        } else {
            std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    println!("trained on {} examples", examples.len());
    Ok(())
}

fn report(model: Model<'_>, held: &[Example]) {
    for source in held.chunk_by(|a, b| a.source == b.source) {
        let scored: Vec<_> = source
            .iter()
            .filter_map(|example| Some((model.scores(&example.text).hostile, example.targets[0]? > 0.5)))
            .collect();
        let flagged = |hostile| {
            let class = || scored.iter().filter(move |(_, label)| *label == hostile);
            format!("{}/{}", class().filter(|(score, _)| *score >= 0.5).count(), class().count())
        };
        let auc = measure::auc(&scored);
        println!("{:12} AUC {auc:.3}  hits {}  false alarms {}", source[0].source, flagged(true), flagged(false));
    }
}
