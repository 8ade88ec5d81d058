//! Finished tasks, recalled by their likeness to the task at hand.

use crate::index::Index;
use crate::percept::Task;
use crate::vector::Vector;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

const MOST_EPISODES: usize = 5000;
/// Less alike than this, an episode would only distract.
const LEAST_SIMILARITY: f64 = 0.15;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Episodes {
    /// Stands for every episode in the state's hash, which therefore costs the same however many there are.
    digest: String,
    #[serde(skip)]
    by_id: BTreeMap<u64, Episode>,
    #[serde(skip)]
    ids: BTreeMap<Episode, u64>,
    #[serde(skip)]
    index: Index,
}

/// An owner and a text.
type Episode = Arc<(String, String)>;

impl Episodes {
    /// An episode that happens again is kept once, as the newer.
    pub(crate) fn keep(&mut self, id: u64, owner: &str, text: &str) {
        self.digest = crate::sha256(&(&self.digest, id, owner, text));
        self.file(id, owner, text);
    }

    /// Leaves the digest as it is, so it also puts back what a snapshot kept.
    pub(crate) fn file(&mut self, id: u64, owner: &str, text: &str) {
        let episode = Arc::new((owner.to_owned(), text.to_owned()));
        let oldest = self.by_id.keys().next().filter(|_| self.by_id.len() == MOST_EPISODES);
        if let Some(&dropped) = self.ids.get(&episode).or(oldest) {
            self.by_id.remove(&dropped).and_then(|episode| self.ids.remove(&episode));
            self.index.remove(dropped);
        }
        self.index.insert(id, Vector::embed(text));
        self.ids.insert(episode.clone(), id);
        self.by_id.insert(id, episode);
    }

    /// Each one's id, owner and text, the oldest first.
    pub(crate) fn all(&self) -> impl Iterator<Item = (u64, &str, &str)> {
        self.by_id.iter().map(|(id, episode)| (*id, episode.0.as_str(), episode.1.as_str()))
    }

    /// Each with its id and similarity.
    pub(crate) fn recall(&self, task: &Task, cue: &str, most: usize) -> impl Iterator<Item = (u64, f64, &str)> {
        let nearest = self.index.nearest(&Vector::embed(cue), |id| task.may_see(&self.by_id[&id].0));
        let alike = nearest.into_iter().take(most).filter(|(_, similarity)| *similarity >= LEAST_SIMILARITY);
        alike.map(|(id, similarity)| (id, similarity, self.by_id[&id].1.as_str()))
    }
}
