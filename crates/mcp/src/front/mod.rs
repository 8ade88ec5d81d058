//! The one server that clients see.

mod calls;
mod handler;
mod notices;
mod stdio;
mod transports;

use std::sync::Arc;

use crate::{Guard, Servers};

/// Clones share everything.
#[derive(Clone)]
pub struct Front {
    servers: Arc<Servers>,
    guard: Arc<dyn Guard>,
    calls: Arc<calls::Calls>,
}

impl Front {
    pub fn new(servers: Arc<Servers>, guard: Arc<dyn Guard>) -> Self {
        Self { servers, guard, calls: Arc::default() }
    }
}
