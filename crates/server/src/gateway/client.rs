//! The client's side of one request: a whole response, or a stream that stays alive while the gateway waits.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout};
use wire::{Api, Stream};

use super::failure::Failure;
use super::settings::Settings;

/// Chunks on their way to a slow client, before the provider is made to wait too.
const BACKLOG: usize = 16;
/// The longest silence on a stream that has opened.
const KEEP_ALIVE: Duration = Duration::from_millis(500);

enum Line {
    /// The status and headers wait as long as they can, so that errors keep their status and attempts are counted.
    Unanswered(oneshot::Sender<Response>),
    Streaming(mpsc::Sender<Bytes>),
    Closed,
}

pub(super) struct Client {
    api: Api,
    line: Line,
    pub(super) stream: Option<Stream>,
    /// The provider's latest headers.
    pub(super) relayed: HeaderMap,
    /// The `X-Seamgate-*` headers.
    pub(super) own: HeaderMap,
    patience: Duration,
    last_sent: Instant,
}

impl Client {
    pub(super) fn new(api: Api, settings: &Settings) -> (Self, oneshot::Receiver<Response>) {
        let (sender, response) = oneshot::channel();
        let client = Self {
            api,
            line: Line::Unanswered(sender),
            stream: None,
            relayed: HeaderMap::new(),
            own: HeaderMap::with_capacity(4),
            patience: settings.timeout,
            last_sent: Instant::now(),
        };
        (client, response)
    }

    /// Waits for `work` while keeping the stream alive, unless the client hangs up first.
    pub(super) async fn during<T>(&mut self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let mut work = std::pin::pin!(work);
        loop {
            let is_open = self.stream.as_ref().is_some_and(|stream| stream.id().is_some());
            let due = self.last_sent + KEEP_ALIVE;
            if is_open && due <= Instant::now() {
                self.stream.iter_mut().for_each(Stream::keep_alive);
                self.send().await?;
                continue;
            }
            tokio::select! {
                biased;
                outcome = &mut work => return outcome,
                () = self.line.hung_up() => return Err(Failure::ClientGone),
                () = async { sleep_until(due).await }, if is_open => {}
            }
        }
    }

    /// Sends what the stream has ready, once that is more than an opening.
    pub(super) async fn flush(&mut self) -> Result<(), Failure> {
        if self.stream.as_ref().is_some_and(Stream::has_content) { self.send().await } else { Ok(()) }
    }

    async fn send(&mut self) -> Result<(), Failure> {
        let ready = self.stream.as_mut().map(Stream::take).unwrap_or_default();
        if ready.is_empty() {
            return Ok(());
        }
        if matches!(self.line, Line::Unanswered(_)) {
            let (sender, mut chunks) = mpsc::channel(BACKLOG);
            let chunks = futures_util::stream::poll_fn(move |context| {
                chunks.poll_recv(context).map(|chunk| chunk.map(Ok::<Bytes, Infallible>))
            });
            self.answer(Body::from_stream(chunks));
            self.line = Line::Streaming(sender);
        }
        self.last_sent = Instant::now();
        match &self.line {
            Line::Streaming(chunks)
                if matches!(timeout(self.patience, chunks.send(ready.into())).await, Ok(Ok(()))) =>
            {
                Ok(())
            }
            _ => Err(Failure::ClientGone),
        }
    }

    fn answer(&mut self, body: Body) {
        let mut response = Response::new(body);
        let headers = response.headers_mut();
        *headers = std::mem::take(&mut self.relayed);
        if self.stream.is_some() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
            headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
            headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
        } else {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        self.respond(response);
    }

    fn respond(&mut self, mut response: Response) {
        response.headers_mut().extend(std::mem::take(&mut self.own));
        if let Line::Unanswered(sender) = std::mem::replace(&mut self.line, Line::Closed) {
            // The verdict is recorded whether or not the client is still there to hear it.
            let _ = sender.send(response);
        }
    }

    /// Ends the response with `whole`, or with the rest of the stream.
    pub(super) async fn finish(&mut self, whole: Bytes) {
        match (&self.line, &mut self.stream) {
            (Line::Streaming(_), _) => drop(self.send().await),
            (_, Some(stream)) => {
                let rest = stream.take();
                self.answer(rest.into());
            }
            (_, None) => self.answer(whole.into()),
        }
        self.line = Line::Closed;
    }

    pub(super) async fn fail(&mut self, failure: Failure) {
        let as_event = matches!(self.line, Line::Streaming(_)) || matches!(failure, Failure::Reported(_));
        match self.stream.as_mut().filter(|_| as_event) {
            Some(stream) => {
                stream.fail(&failure.problem());
                self.finish(Bytes::new()).await;
            }
            None => self.respond(failure.into_response(self.api)),
        }
    }
}

impl Line {
    async fn hung_up(&mut self) {
        match self {
            Self::Unanswered(sender) => sender.closed().await,
            Self::Streaming(chunks) => chunks.closed().await,
            Self::Closed => {}
        }
    }
}
