//! What training and its tests both need to score a model on ConvAbuse.

use std::path::Path;

use anyhow::{Context, Result};

/// A user's turn to a chatbot.
pub(crate) struct Rated {
    pub(crate) text: String,
    /// Equal for the turns of one conversation.
    pub(crate) conversation: usize,
    /// The share of annotators who scored it below 0.
    pub(crate) abusive: f32,
}

pub(crate) fn convabuse(path: &Path) -> Result<Vec<Rated>> {
    let mut reader = csv::Reader::from_path(path).with_context(|| format!("cannot read {}", path.display()))?;
    let headers = reader.headers()?.clone();
    let rate = |record: csv::StringRecord| {
        let cells = || headers.iter().zip(&record);
        let cell = |name| cells().find(|(header, _)| *header == name).map(|(_, cell)| cell).context(name);
        let votes = |scale| cells().filter(|(header, cell)| header.contains(scale) && *cell == "1").count() as f32;
        Ok(Rated {
            text: cell("user")?.to_owned(),
            conversation: cell("conv_id")?.bytes().map(usize::from).sum(),
            abusive: votes("is_abuse.-") / votes("is_abuse.").max(1.0),
        })
    };
    reader.records().map(|record| rate(record?)).collect()
}

/// The chance that a positive outscores a negative, with ties counted as half.
pub(crate) fn auc(scored: &[(f64, bool)]) -> f64 {
    let class = |label| scored.iter().filter(move |pair| pair.1 == label).map(|pair| pair.0);
    let mut negatives: Vec<f64> = class(false).collect();
    negatives.sort_by(f64::total_cmp);
    let doubled_wins = |score| negatives.partition_point(|&n| n < score) + negatives.partition_point(|&n| n <= score);
    class(true).map(doubled_wins).sum::<usize>() as f64 / (2 * class(true).count() * negatives.len()) as f64
}
