//! What the commands that read and look after a ledger share.

use super::common::{LedgerArg, parse_time};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::{Span, SpanRelativeTo, Timestamp};
use kernel::Millis;
use ledger::{Retention, SigningKey};
use runtime::Runtime;
use runtime::evidence::{Selection, Upkeep};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, clap::Args)]
pub(super) struct KeyArg {
    /// The key that signs checkpoints [default: LEDGER.key]
    #[arg(long, value_name = "FILE", env = "SEAMGATE_SIGNING_KEY")]
    signing_key: Option<PathBuf>,
}

impl KeyArg {
    pub(super) fn create(&self, ledger: &LedgerArg) -> Result<SigningKey> {
        Ok(SigningKey::load_or_create(&self.signing_key.clone().unwrap_or_else(|| ledger.beside("key")))?)
    }

    /// A key that was asked for by name must exist.
    pub(super) fn existing(&self, ledger: &LedgerArg) -> Result<Option<SigningKey>> {
        match &self.signing_key {
            Some(path) => SigningKey::load(path)?
                .with_context(|| format!("there is no signing key at {}", path.display()))
                .map(Some),
            None => Ok(SigningKey::load(&ledger.beside("key"))?),
        }
    }
}

#[derive(Clone, clap::Args)]
pub(super) struct RetentionArgs {
    /// Erase a conversation's text this long after its last event, such as 30d [default: never]
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    keep_content: Option<Duration>,
    /// Remove its events too after this long [default: never]
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    keep_events: Option<Duration>,
}

impl RetentionArgs {
    pub(super) fn retention(&self) -> Retention {
        Retention { content: self.keep_content, events: self.keep_events }
    }
}

#[derive(Clone, clap::Args)]
pub(super) struct UpkeepArgs {
    #[command(flatten)]
    key: KeyArg,
    #[command(flatten)]
    retention: RetentionArgs,
}

impl UpkeepArgs {
    pub(super) fn upkeep(&self, ledger: &LedgerArg, runtime: &Runtime) -> Result<Upkeep> {
        Ok(Upkeep { runtime: runtime.clone(), key: self.key.create(ledger)?, retention: self.retention.retention() })
    }
}

#[derive(Clone, clap::Args)]
pub(super) struct SelectionArgs {
    /// Only this caller's conversations
    #[arg(long)]
    caller: Option<String>,
    /// Only from this time on
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Millis>,
}

impl SelectionArgs {
    pub(super) fn selection(&self) -> Selection {
        Selection { caller: self.caller.clone(), since: self.since }
    }
}

fn parse_age(text: &str) -> Result<Duration> {
    let length = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length.and_then(Duration::try_from).ok().context("expected an age in days or hours, such as 30d or 12h")
}

/// To the second, in UTC.
pub(super) fn time(at: Millis) -> String {
    Timestamp::from_second(at.div_euclid(1000)).map_or_else(|_| at.to_string(), |time| time.to_string())
}

/// Shown only on a terminal.
pub(super) fn progress(things: &str) -> Result<ProgressBar> {
    let style =
        ProgressStyle::with_template(&format!("{{bar:40}} {{human_pos}} of {{human_len}} {things}, {{eta}} left"))?;
    Ok(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
}

pub(super) fn advance(progress: &ProgressBar, done: u64, all: u64) {
    progress.set_length(all);
    progress.set_position(done);
}
