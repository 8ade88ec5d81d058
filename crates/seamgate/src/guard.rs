//! The library's handle on a set of rules and a ledger.

use crate::{Approval, Dialogue, Error, Operator};
use kernel::Millis;
use ledger::Ledger;
use runtime::{Audit, Audited, Runtime};
use sprout::Program;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use wire::Transcripts;

/// A Sprout program that has passed the checker.
#[derive(Clone)]
pub struct Rules {
    /// What it is deployed as. Rules of one name replace each other, in every process that shares the ledger.
    name: String,
    program: Arc<Program>,
}

impl Rules {
    /// Reads a file, and the files that it uses.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let program = runtime::load_program(path.as_ref())?;
        Ok(Self { name: runtime::deployment_name(path.as_ref()), program: program.into() })
    }

    /// Checks text, which may use the standard modules but no file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let program = runtime::parse_program(text)?;
        Ok(Self { name: format!("(text {})", program.hash()), program: program.into() })
    }

    /// Judges recorded conversations as `seamgate audit` does, with the clock pinned to `now`. No ledger is used.
    pub fn audit(&self, transcripts: impl Read, now: Millis) -> impl Iterator<Item = Result<Audited, Error>> {
        let mut audit = Audit::new(kernel::Rules::new(self.program.clone()), now, false);
        Transcripts::new(transcripts).flat_map(move |transcript| {
            let judged =
                transcript.map_err(Error::from).and_then(|read| Ok(audit.judge(read).map_err(runtime::Error::from)?));
            judged.map_or_else(|error| vec![Err(error)], |calls| calls.into_iter().map(Ok).collect())
        })
    }
}

/// Judges calls by one set of rules, and records every verdict. Clones share everything.
#[derive(Clone)]
pub struct Guard {
    runtime: Runtime,
}

impl Guard {
    /// `ledger` is the path of an SQLite file, which is created if it is missing, or a PostgreSQL URL.
    /// Servers, commands and other guards may use it at the same time.
    pub async fn open(rules: Rules, ledger: &str) -> Result<Self, Error> {
        Self::on(rules, Ledger::open(ledger).await?).await
    }

    /// A guard whose ledger, and with it every limit and ticket, ends with the process.
    pub async fn in_memory(rules: Rules) -> Result<Self, Error> {
        Self::on(rules, Ledger::in_memory()?).await
    }

    async fn on(rules: Rules, ledger: Ledger) -> Result<Self, Error> {
        let guard = Self { runtime: Runtime::new(ledger, kernel::Rules::open()) };
        guard.deploy(rules).await.map(|()| guard)
    }

    /// Records other rules and judges by them from now on. Conversations carry on under them.
    pub async fn deploy(&self, rules: Rules) -> Result<(), Error> {
        Ok(self.runtime.deploy(&rules.name, rules.program, "library").await.map(drop)?)
    }

    /// The conversation of that name, new or continued. Facts belong to it, so give each user's their own.
    pub fn conversation(&self, name: &str) -> Result<Dialogue, Error> {
        Ok(self.runtime.dialogue(name)?)
    }

    /// Approves, denies, stops and resumes. `name` is recorded with each act.
    pub fn operator(&self, name: &str) -> Operator {
        self.runtime.operator(name)
    }

    /// Every held call that awaits an answer, soonest to expire first.
    pub async fn approvals(&self) -> Result<Vec<Approval>, Error> {
        let (operator, mut all, mut cursor) = (self.operator("library"), Vec::new(), None::<String>);
        loop {
            let page = operator.approvals(cursor.as_deref(), usize::MAX).await?;
            all.extend(page.approvals);
            cursor = page.next;
            if cursor.is_none() {
                return Ok(all);
            }
        }
    }

    /// Releases the ledger, for every clone. Nothing is lost without this: each verdict was already durable.
    pub async fn close(&self) -> Result<(), Error> {
        Ok(self.runtime.ledger().close().await?)
    }
}
