//! Classes of words, which let what is learnt about one insult carry over to the rest.

use crate::features::word_hash;

const SLOTS: usize = 1 << 13;
/// The size of a stored lexicon.
pub const BYTES: usize = SLOTS * 4;
/// A slot's low bits hold the class, and the others a part of the word's hash.
const CLASS_MASK: u32 = 31;

/// A class of words. Training names them; the featuriser relies on the first three.
pub(crate) type Class = u32;
pub(crate) const UNKNOWN: Class = 0;
pub(crate) const ADDRESSEE: Class = 1;
pub(crate) const NEGATOR: Class = 2;

/// An open-addressed table from word to class, read in place.
#[derive(Clone, Copy)]
pub struct Lexicon<'a>(&'a [[u8; 4]]);

impl<'a> Lexicon<'a> {
    /// Views what [`Lexicon::build`] made.
    pub const fn new(bytes: &'a [u8; BYTES]) -> Self {
        Self(bytes.as_chunks().0)
    }

    /// Stores up to 31 classes of space-separated words: addressees, negators, then any others.
    pub fn build(classes: &[&str]) -> [u8; BYTES] {
        let mut bytes = [0; BYTES];
        let slots = bytes.as_chunks_mut::<4>().0;
        for (class, words) in (ADDRESSEE..=CLASS_MASK).zip(classes) {
            for hash in words.split_whitespace().map(word_hash) {
                if let Some(free) = probe(hash).find(|&at| slots[at] == [0; 4]) {
                    slots[free] = (hash & !CLASS_MASK | class).to_le_bytes();
                }
            }
        }
        bytes
    }

    pub(crate) fn class(self, hash: u32) -> Class {
        let mut filled = probe(hash).map(|at| u32::from_le_bytes(self.0[at])).take_while(|&slot| slot != 0);
        filled.find(|slot| (slot ^ hash) & !CLASS_MASK == 0).map_or(UNKNOWN, |slot| slot & CLASS_MASK)
    }
}

fn probe(hash: u32) -> impl Iterator<Item = usize> {
    (0..SLOTS).map(move |step| (hash as usize + step) % SLOTS)
}
