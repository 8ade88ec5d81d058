//! Bloom filters over blocks of old text, so that a search reads only the blocks that may hold a match.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::words::{stem, words};

const BLOCK_BYTES: usize = 8 << 10;
/// A search is guided by the words that start this near its beginning, so a block also covers as much after its end.
const REACH_BYTES: usize = 96;
/// About eight bits for each word and each pair of words.
const TEXT_BYTES_PER_FILTER_BYTE: usize = 3;

#[derive(Serialize, Deserialize)]
pub(super) struct Block {
    pub(super) page: usize,
    /// Matches that start here are this block's.
    pub(super) starts: Range<usize>,
    #[serde(with = "hex")]
    filter: Vec<u8>,
}

/// Each word's start, with a key for the word and one for it together with the word before.
fn keys(text: &str) -> impl Iterator<Item = (usize, [u64; 2])> {
    words(text, 0).scan(0_u64, |previous, word| {
        let key = xxh3_64(stem(&text[word.clone()]).as_bytes());
        let pair = key ^ std::mem::replace(previous, key).rotate_left(21);
        Some((word.start, [key, pair]))
    })
}

/// The keys that a block must have if `needle` starts in it.
pub(super) fn probe(needle: &str) -> Vec<u64> {
    // The first word's pair is the word alone, since nothing comes before it.
    keys(needle).take_while(|(start, _)| *start < REACH_BYTES).flat_map(|(_, keys)| keys).collect()
}

/// Cuts a page into blocks, each of which starts at a word.
pub(super) fn blocks(page: usize, text: &str) -> Vec<Block> {
    let keys: Vec<_> = keys(text).collect();
    let from = |at: usize| keys.partition_point(|(start, _)| *start < at);
    let mut blocks = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let next_word = from(start + BLOCK_BYTES);
        let end = keys.get(next_word).map_or(text.len(), |(start, _)| *start);
        let size = 8 + (end - start).min(2 * BLOCK_BYTES) / TEXT_BYTES_PER_FILTER_BYTE;
        let mut block = Block { page, starts: start..end, filter: vec![0; size] };
        for key in keys[from(start)..from(end + REACH_BYTES)].iter().flat_map(|(_, keys)| keys) {
            block.bits(*key).into_iter().for_each(|(byte, bit)| block.filter[byte] |= bit);
        }
        blocks.push(block);
        start = end;
    }
    blocks
}

impl Block {
    pub(super) fn may_hold(&self, probe: &[u64]) -> bool {
        let is_set = |(byte, bit): (usize, u8)| self.filter.get(byte).is_none_or(|held| held & bit != 0);
        probe.iter().all(|key| self.bits(*key).into_iter().all(is_set))
    }

    fn bits(&self, key: u64) -> [(usize, u8); 4] {
        [0, 16, 32, 48].map(|shift| {
            let place = (usize::from((key >> shift) as u16) * self.filter.len() * 8) >> 16;
            (place / 8, 1 << (place % 8))
        })
    }
}
