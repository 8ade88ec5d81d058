//! A journal written out whole, so that a start need not read the percepts that made it.

use crate::config::VERSION;
use crate::journal::Journal;
use crate::mind::Mind;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::borrow::Cow;

/// It holds what people and tools said, so it must go when any of that is erased.
pub struct Snapshot {
    pub bytes: Vec<u8>,
    /// How far into the [`Archive`](crate::Archive) the journal had read.
    pub cursor: u64,
}

#[derive(Serialize, Deserialize)]
struct Written<'j> {
    version: Cow<'j, str>,
    state: String,
    journal: Cow<'j, Journal>,
    episodes: Vec<(u64, Cow<'j, str>, Cow<'j, str>)>,
}

impl Snapshot {
    pub fn of(journal: &Journal) -> serde_json::Result<Self> {
        let episodes = journal.mind.episodes.all().map(|(id, owner, text)| (id, owner.into(), text.into())).collect();
        let written =
            Written { version: VERSION.into(), state: journal.hash(), journal: Cow::Borrowed(journal), episodes };
        Ok(Self { bytes: serde_json::to_vec(&written)?, cursor: journal.cursor })
    }

    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(&self.bytes))
    }

    /// Gives why, unless the bytes have `digest` and give back the very state that was written.
    pub fn journal(&self, digest: &str) -> Result<Journal, String> {
        if self.digest() != digest {
            return Err("it does not have its recorded hash".to_owned());
        }
        let Written { version, state, journal, episodes } =
            serde_json::from_slice(&self.bytes).map_err(|cause| cause.to_string())?;
        let mut journal = journal.into_owned();
        if version != VERSION || journal.hash() != state {
            return Err(format!("another build, of version {version}, wrote it"));
        }
        episodes.iter().for_each(|(id, owner, text)| journal.mind.episodes.file(*id, owner, text));
        journal.mind.reindex();
        journal.verified.iter_mut().for_each(|(_, mind)| mind.reindex());
        Ok(journal)
    }
}

impl Mind {
    /// Makes again what is left out of the state because the rest implies it.
    fn reindex(&mut self) {
        self.beliefs.reindex();
        self.library.reindex();
    }
}
