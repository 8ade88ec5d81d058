//! A tool that is a program. No shell is involved: the call's arguments reach it as JSON on standard input.

use super::{Binding, Fired, Firing};
use crate::http::{MOST_ANSWER_BYTES, too_long};
use futures_util::future::BoxFuture;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

pub(super) struct Command {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<String>,
    pub(super) folder: PathBuf,
    pub(super) timeout: Duration,
}

impl Binding for Command {
    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn fire<'a>(&'a self, firing: &'a Firing) -> BoxFuture<'a, Fired> {
        Box::pin(async move {
            match self.spawn(firing) {
                Ok(child) => {
                    hear(child, &firing.call.arguments).await.unwrap_or_else(|cause| Fired::unknown(cause.to_string()))
                }
                Err(cause) => Fired::failed(format!("{} did not start: {cause}", self.program.display())),
            }
        })
    }
}

impl Command {
    fn spawn(&self, firing: &Firing) -> io::Result<Child> {
        let mut command = tokio::process::Command::new(&self.program);
        // Seamgate's own variables hold the operator's token, the model's key and the way to the ledger.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SEAMGATE_")) {
            command.env_remove(name);
        }
        command.env("SEAMGATE_TOOL", &firing.call.tool).env("SEAMGATE_IDEMPOTENCY_KEY", &firing.key);
        command.args(&self.arguments).current_dir(&self.folder).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    }
}

async fn hear(mut child: Child, arguments: &str) -> io::Result<Fired> {
    let input = child.stdin.take();
    let tell = async {
        if let Some(mut input) = input {
            let _may_not_read_it = input.write_all(format!("{arguments}\n").as_bytes()).await;
        }
        Ok(())
    };
    let ((), out, errors) = tokio::try_join!(tell, read(child.stdout.take()), read(child.stderr.take()))?;
    let status = child.wait().await?;
    Ok(match status.code() {
        Some(0) => Fired::ok(out),
        Some(_) => Fired::failed(format!("{status}: {}", if errors.is_empty() { out } else { errors })),
        None => Fired::unknown(format!("it was ended by {status}")),
    })
}

/// All of a pipe, without its last line end.
async fn read(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(MOST_ANSWER_BYTES as u64 + 1).read_to_end(&mut bytes).await? > MOST_ANSWER_BYTES
    {
        return Err(io::Error::other(too_long()));
    }
    let line = bytes.strip_suffix(b"\r\n").or_else(|| bytes.strip_suffix(b"\n")).unwrap_or(&bytes);
    Ok(String::from_utf8_lossy(line).into_owned())
}
