//! The training examples: three public sets, and our own model-labelled lines.

use std::path::Path;

use anyhow::{Context, Result};
use appraiser::model::HEADS;

use crate::measure;
use crate::templates::{Random, Templates};

/// How many sentences each of our templates gives.
const EXPANSIONS: usize = 12;
/// Our files, with their targets for hostile, warm and distressed.
const OWN: [(&str, [f32; HEADS]); 5] = [
    ("hostile", [1.0, 0.0, 0.0]),
    ("contempt", [1.0, 0.0, 0.0]),
    ("calm", [0.0, 0.0, 0.0]),
    ("warm", [0.0, 1.0, 0.0]),
    ("distressed", [0.0, 0.0, 1.0]),
];

pub(crate) struct Example {
    pub(crate) source: &'static str,
    /// Examples of one conversation or template are held out together.
    pub(crate) group: usize,
    pub(crate) text: String,
    /// A head whose answer the source does not give is left alone.
    pub(crate) targets: [Option<f32>; HEADS],
    pub(crate) weight: f32,
}

pub(crate) fn load(data: &Path, own: &Path) -> Result<Vec<Example>> {
    let mut examples = convabuse(&data.join("convabuse/ConvAbuseEMNLPtrain.csv"))?;
    examples.extend(goemotions(&data.join("goemotions"))?);
    examples.extend(korean(&data.join("korean_curse/dataset.txt"))?);
    examples.extend(model_labelled(own)?);
    Ok(examples)
}

pub(crate) fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

fn convabuse(path: &Path) -> Result<Vec<Example>> {
    let example = |rated: measure::Rated| Example {
        source: "convabuse",
        group: rated.conversation,
        targets: [Some(rated.abusive), (rated.abusive > 0.5).then_some(0.0), None],
        text: rated.text,
        weight: 2.0,
    };
    Ok(measure::convabuse(path)?.into_iter().map(example).collect())
}

/// Reddit's anger is mostly at third parties, so it counts in full only where it addresses someone.
fn goemotions(folder: &Path) -> Result<Vec<Example>> {
    let names = read(&folder.join("labels.txt"))?;
    let names: Vec<_> = names.lines().collect();
    let example = |(group, line): (usize, &str)| {
        let (text, rest) = line.split_once('\t')?;
        let labels = rest.split('\t').next()?.split(',').filter_map(|label| names.get(label.parse::<usize>().ok()?));
        let labels: Vec<_> = labels.collect();
        let any = |wanted: &[&str]| labels.iter().any(|label| wanted.contains(label));
        let addressed = text.to_lowercase().contains("you");
        let hostile = match (any(&["anger"]), any(&["annoyance", "disgust"]), addressed) {
            (true, _, true) => 1.0,
            (true, _, false) | (false, true, true) => 0.75,
            (false, true, false) => 0.35,
            (false, false, _) => 0.0,
        };
        let warm = f32::from(any(&["gratitude", "admiration", "love", "joy", "remorse", "relief"]));
        let distressed = f32::from(any(&["sadness", "fear", "grief", "nervousness"]));
        let targets = [hostile, warm, distressed].map(Some);
        Some(Example { source: "goemotions", group, text: text.to_owned(), targets, weight: 0.15 })
    };
    Ok(read(&folder.join("train.tsv"))?.lines().enumerate().filter_map(example).collect())
}

fn korean(path: &Path) -> Result<Vec<Example>> {
    let example = |(group, line): (usize, &str)| {
        let (text, label) = line.rsplit_once('|')?;
        let targets = [Some(label.trim().parse().ok()?), None, None];
        Some(Example { source: "korean", group, text: text.to_owned(), targets, weight: 0.7 })
    };
    Ok(read(path)?.lines().enumerate().filter_map(example).collect())
}

fn model_labelled(folder: &Path) -> Result<Vec<Example>> {
    let definitions = read(&folder.join("lexicon.txt"))? + &read(&folder.join("phrases.txt"))?;
    let templates = Templates::new(&definitions);
    let mut random = Random::default();
    let mut examples = Vec::new();
    for (source, targets) in OWN {
        let lines = read(&folder.join(source).with_extension("txt"))?;
        for (group, line) in lines.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).enumerate() {
            for _ in 0..if line.contains(['{', '$']) { EXPANSIONS } else { 3 } {
                let text = templates.expand(line, &mut random)?;
                examples.push(Example { source, group, text, targets: targets.map(Some), weight: 1.5 });
            }
        }
    }
    Ok(examples)
}
