//! Runs the library's futures on the calling thread, with the GIL released.

use crate::failed;
use pyo3::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering};

/// How many forks lie between the first process and this one.
static FORKS: AtomicU64 = AtomicU64::new(0);

#[pyfunction]
pub(crate) fn forked() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// Something that belongs to the process that made it: its threads and connections do not survive a fork.
pub(crate) struct Owned<T> {
    held: Option<T>,
    forks: u64,
}

impl<T> Owned<T> {
    pub(crate) fn new(held: T) -> Self {
        Self { held: Some(held), forks: FORKS.load(Ordering::Relaxed) }
    }

    pub(crate) fn get(&self) -> PyResult<&T> {
        let held = self.held.as_ref().filter(|_| self.forks == FORKS.load(Ordering::Relaxed));
        held.ok_or_else(|| failed("this guard was opened before a fork; open another in this process"))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // Closing the parent's files from a child would release the parent's locks.
        if self.forks != FORKS.load(Ordering::Relaxed) {
            std::mem::forget(self.held.take());
        }
    }
}

pub(crate) struct Executor(tokio::runtime::Runtime);

impl Executor {
    pub(crate) fn new() -> PyResult<Self> {
        Ok(Self(tokio::runtime::Builder::new_current_thread().enable_all().build()?))
    }

    pub(crate) fn wait<T: Send, E: ToString + Send>(
        &self,
        py: Python<'_>,
        work: impl Future<Output = Result<T, E>> + Send,
    ) -> PyResult<T> {
        py.detach(|| self.0.block_on(work)).map_err(failed)
    }
}
