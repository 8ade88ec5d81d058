//! What commands share: exit statuses, and finding the ledger and the rules.

use crate::terminal::stderr_has_colour;
use anyhow::{Context, Result, bail};
use kernel::Rules;
use ledger::Ledger;
use runtime::outbox::Seat;
use runtime::{LoadError, Refused, Runtime};
use sprout::Program;
use std::path::{Path, PathBuf};

pub(super) const OWN_FOLDER: &str = ".seamgate";
const DEFAULT_LEDGER: &str = ".seamgate/ledger.db";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Fine = 0,
    /// Something was refused, held or does not verify.
    Unmet = 1,
    CouldNotRun = 2,
}

impl Status {
    pub(super) fn fine_if(fine: bool) -> Self {
        if fine { Self::Fine } else { Self::Unmet }
    }
}

#[derive(Clone, clap::Args)]
pub(super) struct LedgerArg {
    /// The ledger
    #[arg(
        long = "ledger",
        value_name = "PATH|URL",
        env = "SEAMGATE_LEDGER",
        global = true,
        hide_env_values = true,
        default_value = DEFAULT_LEDGER
    )]
    pub(super) location: String,
}

impl LedgerArg {
    /// Creates the ledger if it is missing. The runtime has no rules until some are deployed.
    pub(super) async fn create(&self) -> Result<Runtime> {
        Ok(Runtime::new(Ledger::open(&self.location).await?, Rules::open()))
    }

    /// A mistyped path is an error, not an empty ledger.
    pub(super) async fn existing(&self) -> Result<Runtime> {
        Ok(Runtime::new(Ledger::open_existing(&self.location).await?, Rules::open()))
    }

    pub(super) fn is_default(&self) -> bool {
        self.location == DEFAULT_LEDGER
    }

    /// The name under which this process fires effects. The next process on this ledger inherits it.
    pub(super) fn seat(&self) -> Result<Seat> {
        let seats = self.beside("seats");
        Seat::take(&seats).with_context(|| format!("cannot lock a file in {}", seats.display()))
    }

    /// Where to keep a secret that belongs with the ledger but not in it.
    pub(super) fn beside(&self, name: &str) -> PathBuf {
        if self.location.contains("://") {
            Path::new(OWN_FOLDER).join(name)
        } else {
            format!("{}.{name}", self.location).into()
        }
    }
}

/// For an operator's act.
#[derive(clap::Args)]
pub(super) struct Acting {
    /// The name to record [default: your user name]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Acting {
    pub(super) async fn operator(&self) -> Result<runtime::operator::Operator> {
        Ok(self.ledger.existing().await?.operator(&self.name.clone().unwrap_or_else(os_user)))
    }
}

/// For a command that cannot run without the program. Its problems are shown with their source.
pub(super) fn program(file: &Path) -> Result<Program> {
    match runtime::load_program(file) {
        Err(LoadError::Refused(refused)) => {
            show_problems(&refused);
            bail!("{} does not check", file.display())
        }
        loaded => Ok(loaded?),
    }
}

pub(super) fn show_problems(refused: &Refused) {
    eprintln!("{}", sprout::render(&refused.sources, &refused.unmet, stderr_has_colour()));
}

/// Who is at the keyboard, for the record of an operator's act.
pub(super) fn os_user() -> String {
    std::env::var("USER").or_else(|_| std::env::var("USERNAME")).unwrap_or_else(|_| "operator".to_owned())
}

/// Reads `2027-01-04T12:00:00Z`, or a date, which is taken at midnight UTC.
pub(super) fn parse_time(text: &str) -> Result<kernel::Millis> {
    let instant = text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse());
    instant
        .map(|instant| instant.as_millisecond())
        .or_else(|_| bail!("expected a time such as 2027-01-04T12:00:00Z, or a date"))
}

/// Reads `500ms`, `90s`, `24h`, `7d` or `1h30m`.
pub(super) fn parse_duration(text: &str) -> Result<std::time::Duration> {
    let span = text.parse::<jiff::Span>().and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    span.and_then(TryInto::try_into).or_else(|_| bail!("expected a time such as 500ms, 90s, 24h or 7d"))
}

/// Resolves on Ctrl-C or, where there is one, SIGTERM. Call it early: the signals are caught from then on.
pub(super) fn interrupted() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        })
    }
    #[cfg(not(unix))]
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
