//! The chain's format. Stored ledgers depend on every byte of it.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::error::{LedgerError, Result};

pub(crate) type Hash = [u8; 32];

/// The hash that a stream's first commit follows. It binds the chain to the stream's name.
pub(crate) fn origin(stream: &str) -> Hash {
    Sha256::new().chain_update("seamgate stream\n").chain_update(stream).finalize().into()
}

pub(crate) fn link(previous: &Hash, lines: &[u8]) -> Hash {
    Sha256::new().chain_update(previous).chain_update(lines).finalize().into()
}

pub(crate) fn body_hash(key: &Hash, body: &[u8]) -> Hash {
    blake3::keyed_hash(key, body).into()
}

pub(crate) fn random() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|cause| LedgerError::Io(format!("cannot get random bytes: {cause}")))?;
    Ok(bytes)
}

/// One event as the chain holds it: `AT KIND [HASH,HASH] DATA` and a line feed.
pub(crate) struct Line<'a> {
    pub at: i64,
    pub kind: &'a str,
    hashes: &'a str,
    pub data: &'a str,
}

impl<'a> Line<'a> {
    pub(crate) fn write(out: &mut String, at: i64, kind: &str, hashes: impl Iterator<Item = Hash>, data: &str) {
        let _ = write!(out, "{at} {kind} [");
        for (index, hash) in hashes.enumerate() {
            if index > 0 {
                out.push(',');
            }
            out.push_str(hex::Buffer::<32>::new().format(&hash));
        }
        out.push_str("] ");
        // In JSON a raw line feed is only ever white space.
        for piece in data.split('\n') {
            out.push_str(piece);
            out.push(' ');
        }
        out.pop();
        out.push('\n');
    }

    /// `None` if any line is malformed.
    pub(crate) fn parse_all(lines: &'a [u8]) -> Option<Vec<Self>> {
        str::from_utf8(lines).ok()?.strip_suffix('\n')?.split('\n').map(Self::parse).collect()
    }

    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.splitn(4, ' ');
        let (at, kind) = (fields.next()?.parse().ok()?, fields.next()?);
        let hashes = fields.next()?.strip_prefix('[')?.strip_suffix(']')?;
        Some(Self { at, kind, hashes, data: fields.next()? })
    }

    /// The hash of each body, in hex.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.hashes.as_bytes().chunks(2 * size_of::<Hash>() + 1).map(|hash| hash.strip_suffix(b",").unwrap_or(hash))
    }
}

/// A malformed hash reads as zeros, which no body has.
pub(crate) fn from_hex(hex: &[u8]) -> Hash {
    hex::decode_to_array(hex).unwrap_or_default()
}
