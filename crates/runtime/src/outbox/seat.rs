//! The name under which a process holds leases.

use kernel::Holder;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;

pub struct Seat {
    holder: Holder,
    _locked: Option<File>,
}

impl Seat {
    /// A seat that nobody inherits: if this process dies, its leases must run out.
    pub fn anonymous() -> io::Result<Self> {
        Ok(Self { holder: Holder { seat: random_name()?, life: random_name()? }, _locked: None })
    }

    /// Locks the first free seat in `folder`. The system frees it when the process dies, so the next process to take
    /// it carries on at once, without waiting for leases to run out.
    pub fn take(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let mut number = 0_u32;
        let mut file = loop {
            let path = folder.join(number.to_string());
            let file = File::options().read(true).append(true).create(true).open(path)?;
            match file.try_lock() {
                Ok(()) => break file,
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        };
        let mut seat = String::new();
        if file.read_to_string(&mut seat)? == 0 {
            seat = random_name()?;
            file.write_all(seat.as_bytes())?;
        }
        Ok(Self { holder: Holder { seat, life: random_name()? }, _locked: Some(file) })
    }

    pub(super) fn holder(&self) -> &Holder {
        &self.holder
    }
}

/// For a simulation, which names its processes itself.
impl From<Holder> for Seat {
    fn from(holder: Holder) -> Self {
        Self { holder, _locked: None }
    }
}

fn random_name() -> io::Result<String> {
    Ok(format!("{:016x}", getrandom::u64().map_err(io::Error::other)?))
}
