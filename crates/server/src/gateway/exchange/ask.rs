//! One attempt: asking the model, and reading its reply while the client waits.

use std::pin::{Pin, pin};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::FutureExt;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use kernel::Usage;
use wire::{Reply, Stream};

use super::{Arrival, Exchange};
use crate::gateway::body::MAX_REPLY_BYTES;
use crate::gateway::failure::Failure;
use crate::gateway::upstream;

/// A rough rule for providers that report no usage, and for attempts that were cut off.
const BYTES_PER_TOKEN: usize = 4;
/// How long a finished stream's connection may take to become reusable.
const DRAIN_TIME: Duration = Duration::from_secs(1);

impl Exchange<'_> {
    /// Gives the reply, and its body if it was not streamed.
    pub(super) async fn ask(&mut self) -> Result<(Reply, Bytes), Failure> {
        let Arrival { gateway, api, parts, body, request } = self.arrival;
        self.attempts += 1;
        self.client.own.insert("x-seamgate-attempts", self.attempts.into());
        let body = request.edited(&self.edits).map_or_else(|| body.clone(), Bytes::from);
        let response = pin!(gateway.upstreams.send(api, parts, body));
        self.unpaid = true;
        if request.streams() {
            let response = self.wait(pin!(gateway.in_time(response))).await?;
            self.client.relayed = upstream::end_to_end(response.headers());
            return Ok((self.read_stream(response.into_body()).await?, Bytes::new()));
        }
        let whole = pin!(async { upstream::whole(response.await?).await });
        let response = self.wait(pin!(gateway.in_time(whole))).await?;
        let (head, body) = response.into_parts();
        self.client.relayed = head.headers;
        Ok((api.reply(&body).map_err(Failure::bad_reply)?, body))
    }

    async fn read_stream(&mut self, mut body: Body) -> Result<Reply, Failure> {
        let (gateway, mut received) = (self.arrival.gateway, 0);
        while !self.client.stream.as_ref().is_some_and(Stream::is_finished) {
            let frame = self.wait(pin!(gateway.in_time(body.frame().map(Ok)))).await?;
            let Some(frame) = frame.transpose().map_err(|_| Failure::bad_reply(wire::Error::Cut))? else { break };
            let bytes = frame.into_data().unwrap_or_default();
            received += bytes.len();
            if received > MAX_REPLY_BYTES {
                return Err(Failure::upstream(format!("the provider's reply is larger than {MAX_REPLY_BYTES} bytes")));
            }
            self.client.stream.iter_mut().try_for_each(|stream| stream.feed(&bytes)).map_err(Failure::bad_reply)?;
            self.client.flush().await?;
        }
        if !body.is_end_stream() {
            tokio::spawn(tokio::time::timeout(
                DRAIN_TIME,
                async move { while let Some(Ok(_)) = body.frame().await {} },
            ));
        }
        self.client.stream.as_mut().map_or(Err(wire::Error::Cut), Stream::finish).map_err(Failure::bad_reply)
    }

    /// Waits for `work`, and drops it if the operator stops the conversation or the client hangs up.
    /// It comes pinned, since each layer that took it by value would hold another copy.
    pub(super) async fn wait<T>(
        &mut self,
        work: Pin<&mut impl Future<Output = Result<T, Failure>>>,
    ) -> Result<T, Failure> {
        let stopped = &mut self.stopped;
        let unless_stopped = async {
            tokio::select! {
                biased;
                stop = stopped => Err(Failure::new(403, "stopped", format!("{}, so Seamgate cancelled the request.", stop.unmet().message))),
                outcome = work => outcome,
            }
        };
        self.client.during(unless_stopped).await
    }

    /// What the latest attempt cost. A limit on tokens must hold even where the provider reports none.
    pub(super) fn take_usage(&mut self, reply: Option<&Reply>) -> Usage {
        self.unpaid = false;
        let estimate = |bytes: usize| if self.edits.meter { bytes.div_ceil(BYTES_PER_TOKEN) as u64 } else { 0 };
        self.stamp.usage = reply.and_then(|reply| reply.usage).unwrap_or_else(|| wire::Usage {
            input: estimate(self.arrival.body.len()),
            output: estimate(reply.iter().flat_map(|reply| &reply.items).map(String::len).sum()),
        });
        let narrow = |tokens: u64| u32::try_from(tokens).unwrap_or(u32::MAX);
        Usage {
            model: self.stamp.model.clone(),
            input: narrow(self.stamp.usage.input),
            output: narrow(self.stamp.usage.output),
        }
    }
}
