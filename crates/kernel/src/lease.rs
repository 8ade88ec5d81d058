//! Who is at work on something, and for how long that is believed.

use crate::input::Millis;
use serde::{Deserialize, Serialize};

/// One life of one process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// Only one living process has a seat, so whoever has it knows that its earlier holders are gone.
    pub seat: String,
    pub life: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub holder: Holder,
    pub until: Millis,
}

impl Lease {
    /// Whether `asker` may take it that the holder is no longer at work.
    pub fn is_void(&self, now: Millis, asker: &Holder) -> bool {
        now >= self.until || (self.holder.seat == asker.seat && self.holder.life != asker.life)
    }
}
