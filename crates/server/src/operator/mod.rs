//! The operator's HTTP API, and who may use it. `docs/operating.md` describes both.

mod openapi;
mod people;
mod routes;
mod site;

pub(crate) use people::{Acting, Reading};
pub use people::{Person, Role};
pub(crate) use routes::routes;
pub use site::Site;

use crate::tokens::{TokenError, Tokens};

/// Who may oversee this server, and under which names it is reached.
#[derive(Default)]
pub struct Access {
    pub people: Vec<Person>,
    pub site: Site,
}

impl Access {
    /// `people` are in addition to the holder of the operator's token.
    pub fn new(tokens: &Tokens, people: Vec<Person>, site: Site) -> Result<Self, TokenError> {
        people::check_distinct(tokens, &people)?;
        Ok(Self { people, site })
    }
}
