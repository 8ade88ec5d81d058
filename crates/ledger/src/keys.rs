//! The Ed25519 keys of checkpoints. The private one lives in a file of its own, never in the database.

use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;
use std::{fmt, fs};

use ed25519_dalek::{Signature, Signer, VerifyingKey};
use hex::FromHex;
use serde::{Deserialize, Serialize};

use crate::error::{LedgerError, Result};
use crate::{chain, files};

#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

/// Written as 64 hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PublicKey(#[serde(with = "hex")] [u8; 32]);

impl SigningKey {
    /// `None` if there is no such file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let text = match fs::read_to_string(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.map_err(|cause| files::failed("read", path, &cause))?,
        };
        let seed = FromHex::from_hex(files::trim(&text)).map_err(|_| {
            LedgerError::Invalid(format!("{} is not a signing key: expected 64 hexadecimal digits", path.display()))
        })?;
        Ok(Some(Self(ed25519_dalek::SigningKey::from_bytes(&seed))))
    }

    pub fn load_or_create(path: &Path) -> Result<Self> {
        if let Some(key) = Self::load(path)? {
            return Ok(key);
        }
        files::create_parents(path).map_err(|cause| files::failed("create", path, &cause))?;
        let seed = chain::random()?;
        let write = |mut file: &fs::File, _: &Path| {
            writeln!(file, "{}", hex::encode(seed)).map_err(|cause| files::failed("write", path, &cause))
        };
        match files::create_whole(path, write) {
            Ok(()) => Ok(Self(ed25519_dalek::SigningKey::from_bytes(&seed))),
            // Another process may have made it first.
            Err(error) => Self::load(path)?.ok_or(error),
        }
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl PublicKey {
    pub(crate) fn signed(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        let signature = Signature::from_bytes(signature);
        VerifyingKey::from_bytes(&self.0).and_then(|key| key.verify_strict(message, &signature)).is_ok()
    }
}

impl FromStr for PublicKey {
    type Err = LedgerError;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = FromHex::from_hex(files::trim(text));
        bytes.map(Self).map_err(|_| LedgerError::Invalid("a public key is 64 hexadecimal digits".into()))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(self.0))
    }
}
