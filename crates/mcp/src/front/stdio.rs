//! A message to a line. The library's own reader passes over a line that it cannot parse, and its client then waits.

use std::io;
use std::sync::Arc;

use futures_util::SinkExt;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::transport::async_rw::JsonRpcMessageCodec;
use rmcp::transport::io::{StdioReader, StdioWriter};
use rmcp::transport::{Transport, stdio_pipes};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::Mutex;
use tokio_util::codec::FramedWrite;

use super::Front;
use super::calls::Written;
use crate::MOST_MESSAGE_BYTES;

const READ_BYTES: usize = 64 << 10;

pub(super) struct Stdio {
    front: Front,
    input: BufReader<StdioReader>,
    /// It outlives a read that is cancelled.
    line: Vec<u8>,
    oversized: Option<Outline>,
    output: Arc<Mutex<FramedWrite<StdioWriter, JsonRpcMessageCodec<ServerJsonRpcMessage>>>>,
}

/// What can be told of a message that cannot be read.
#[derive(Default, Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
}

impl Stdio {
    pub(super) fn new(front: Front) -> Self {
        let (input, output) = stdio_pipes();
        let output = Arc::new(Mutex::new(FramedWrite::new(output, JsonRpcMessageCodec::default())));
        Self { front, input: BufReader::with_capacity(READ_BYTES, input), line: Vec::new(), oversized: None, output }
    }

    /// `None` at the end of the input.
    async fn next_line(&mut self) -> Option<Vec<u8>> {
        loop {
            let room = MOST_MESSAGE_BYTES + 1 - self.line.len();
            (&mut self.input).take(room as u64).read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            if line.ends_with(b"\n") {
                return Some(line);
            } else if line.len() <= MOST_MESSAGE_BYTES {
                return None;
            }
            self.oversized.get_or_insert_default().extend(&line);
        }
    }

    fn read(&mut self, line: &[u8]) -> Option<ClientJsonRpcMessage> {
        if let Some(mut outline) = self.oversized.take() {
            outline.extend(line);
            return self.turn_away(&outline.kept, ErrorCode::INVALID_REQUEST, crate::too_large());
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.starts_with(b"[") {
            let guard = self.front.guard.clone();
            self.front.calls.tasks.spawn(async move { guard.rejected_batch(&None).await });
            return self.turn_away(b"", ErrorCode::INVALID_REQUEST, "a batch is not taken".into());
        }
        match serde_json::from_slice::<ClientJsonRpcMessage>(line) {
            Ok(mut message) => {
                message.insert_extension(Written::of(line));
                Some(message)
            }
            Err(_) if line.is_empty() => None,
            Err(cause) => {
                let code = if cause.is_data() { ErrorCode::INVALID_REQUEST } else { ErrorCode::PARSE_ERROR };
                self.turn_away(line, code, format!("the message cannot be read: {cause}"))
            }
        }
    }

    /// An answer that cannot be read becomes an error for whoever awaits it, and a notification is never answered.
    fn turn_away(&mut self, line: &[u8], code: ErrorCode, message: String) -> Option<ClientJsonRpcMessage> {
        tracing::warn!("{message}");
        let error = ErrorData::new(code, message, None);
        match serde_json::from_slice(line).unwrap_or_default() {
            Envelope { id: id @ Some(_), method: None } => return Some(ClientJsonRpcMessage::error(error, id)),
            Envelope { id: None, method: Some(_) } => {}
            Envelope { id, .. } => {
                let sending = self.send(ServerJsonRpcMessage::error(error, id));
                self.front.calls.tasks.spawn(sending);
            }
        }
        None
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        async move { Ok(output.lock().await.send(message).await?) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let line = self.next_line().await?;
            if let Some(message) = self.read(&line) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(self.output.lock().await.flush().await?)
    }
}

/// The outermost level of a message that is too large to keep. Clients put the id first or last.
#[derive(Default)]
struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_text: bool,
    escaped: bool,
}

impl Outline {
    fn extend(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_text = !self.in_text,
                _ if self.in_text => self.escaped = byte == b'\\',
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if before.min(self.depth) <= 1 && self.kept.len() < READ_BYTES {
                self.kept.push(byte);
            }
        }
    }
}
