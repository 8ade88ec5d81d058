//! The log of a command that keeps running. It goes to standard error.

use crate::terminal::stderr_has_colour;
use anyhow::{Context, Result};
use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// One object a line
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub(super) struct LogArgs {
    /// How much to log: error, warn, info or debug. `info,events=debug` adds each recorded event
    #[arg(long, value_name = "FILTER", default_value = "info")]
    log: String,
    /// How to write each line
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

impl LogArgs {
    pub(super) fn start(&self) -> Result<()> {
        // A mistyped level would read as a module's name, and silence even errors.
        let is_level =
            |part: &str| part.contains('=') || part.trim().parse::<tracing::level_filters::LevelFilter>().is_ok();
        // The MCP library narrates every connection.
        let filter =
            EnvFilter::try_new(format!("rmcp=error,{}", self.log)).ok().filter(|_| self.log.split(',').all(is_level));
        let filter = filter.with_context(|| format!("--log takes error, warn, info or debug, not {:?}", self.log))?;
        // Reporting that the log cannot be written, as on a full disk, would panic.
        let log =
            tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).log_internal_errors(false);
        // A program that embeds the command may have a log of its own.
        let _already_started = match self.log_format {
            Format::Text => log.with_ansi(stderr_has_colour()).try_init(),
            Format::Json => log.json().flatten_event(true).try_init(),
        };
        Ok(())
    }
}
