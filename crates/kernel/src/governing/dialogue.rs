//! Repetition between a user and the model. It can change the posture, but never stops anything.

use super::sketch::Sketch;
use serde::{Deserialize, Serialize};

const TURNS_KEPT: usize = 8;
const REPLIES_KEPT: usize = 4;
/// A reply that overlaps an earlier one by this much says nothing new.
const SAME_REPLY: f64 = 0.9;
/// A shorter reply, such as "Done.", is fairly given many times.
const SUBSTANTIAL_WORDS: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Dialogue {
    #[serde(rename = "u", skip_serializing_if = "Vec::is_empty")]
    turns: Vec<Sketch>,
    #[serde(rename = "m", skip_serializing_if = "Vec::is_empty")]
    replies: Vec<Sketch>,
    #[serde(rename = "n")]
    news: News,
}

/// What has happened since the user last spoke. A later kind outranks an earlier one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum News {
    #[default]
    None,
    /// The model gave one substantial reply for at least the third time.
    Stuck,
    Some,
}

impl Dialogue {
    /// The repetition of a user's turn. A displeased user who asks again was not helped, whatever was new.
    pub(super) fn turn(&mut self, turn: Sketch, displeased: bool) -> f64 {
        let overlap = self.turns.iter().map(|earlier| earlier.overlap(turn)).fold(0.0, f64::max);
        keep(&mut self.turns, turn, TURNS_KEPT);
        match std::mem::take(&mut self.news) {
            News::Stuck => 1.0,
            News::Some if !displeased => 0.0,
            News::Some | News::None => overlap,
        }
    }

    pub(super) fn reply(&mut self, text: &str) {
        let (reply, words) = Sketch::of(text);
        let news = match self.replies.iter().filter(|earlier| earlier.overlap(reply) >= SAME_REPLY).count() {
            0 => News::Some,
            2.. if words >= SUBSTANTIAL_WORDS => News::Stuck,
            _ => News::None,
        };
        self.news = self.news.max(news);
        keep(&mut self.replies, reply, REPLIES_KEPT);
    }

    /// A tool gave a new result.
    pub(super) fn progress(&mut self) {
        self.news = News::Some;
    }
}

fn keep(latest: &mut Vec<Sketch>, sketch: Sketch, most: usize) {
    if latest.len() == most {
        latest.remove(0);
    }
    latest.push(sketch);
}
