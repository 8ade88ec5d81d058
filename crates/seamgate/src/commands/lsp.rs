//! `seamgate lsp`

use super::common::Status;
use anyhow::Result;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Changes nothing; some editors always pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

pub(super) fn run(_: Args) -> Result<Status> {
    ::lsp::serve(runtime::read_text).map(|()| Status::Fine)
}
