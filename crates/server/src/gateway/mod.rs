//! The model gateway: no call in a model's reply reaches the client unjudged or unrecorded.
//!
//! A request is placed in its conversation (`recognise`), its new messages are recorded (`intake`), and the model is
//! asked until a reply passes or the retries run out (`exchange`, `judge`, `delivery`). Protocols differ only in `wire`.

mod body;
mod caller;
mod client;
mod delivery;
mod exchange;
mod failure;
mod hidden;
mod history;
mod intake;
mod judge;
mod recognise;
mod records;
mod relay;
mod routes;
mod settings;
mod upstream;
mod wording;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use http::request::Parts;
use runtime::Runtime;
use wire::{Api, Request, Stamp};

pub(crate) use records::Offered;
pub use records::{Ending, Exchanged, Noted};
pub use settings::{Origin, Settings, SetupError};

use crate::app::App;
use client::Client;
use failure::Failure;
use recognise::Claims;
use routes::Route;
use upstream::Upstreams;

pub struct Gateway {
    runtime: Runtime,
    settings: Settings,
    upstreams: Upstreams,
    /// Keys the hash of callers' provider keys.
    secret: [u8; 32],
    claims: Claims,
    /// A random prefix and a counter, for the ids of Seamgate's own replies.
    nonces: (u64, AtomicU64),
}

/// Answers any request that no other door takes.
pub(crate) async fn door(State(app): State<Arc<App>>, parts: Parts, body: Body) -> Response {
    let api = routes::dialect(&parts);
    let answer = async {
        let route = routes::classify(&parts)?;
        // Not as a bearer token, which goes on to the provider.
        let key = || parts.headers.get("x-seamgate-key").and_then(|key| key.to_str().ok());
        if app.gateway.settings.needs_agent_key && !key().is_some_and(|key| app.tokens.agent.matches(key)) {
            return Err(Failure::new(
                401,
                "unauthorized",
                "off loopback, Seamgate needs its agent key in X-Seamgate-Key",
            ));
        }
        app.gateway.clone().dispatch(api, parts, route, body).await
    };
    answer.await.unwrap_or_else(|failure| failure.into_response(api))
}

impl Gateway {
    pub async fn new(runtime: Runtime, settings: Settings) -> Result<Arc<Self>, SetupError> {
        let secret = runtime.ledger().secret("gateway-callers").await.map_err(runtime::Error::from)?;
        let upstreams = Upstreams::new(&settings)?;
        let nonces = (getrandom::u64().map_err(runtime::Error::from)?, AtomicU64::new(0));
        Ok(Arc::new(Self { runtime, settings, upstreams, secret, claims: Claims::default(), nonces }))
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    async fn dispatch(self: Arc<Self>, api: Api, parts: Parts, route: Route, body: Body) -> Result<Response, Failure> {
        self.upstreams.check(api, &parts)?;
        let body = body::read_request(&parts.headers, body, &self.settings).await?;
        match route {
            Route::Generate => {
                let (client, response) = Client::new(api, &self.settings);
                // A task of its own, so that a client that hangs up cannot stop its request from being recorded.
                tokio::spawn(async move { Box::pin(exchange::run(&self, api, &parts, &body, client)).await });
                response
                    .await
                    .map_err(|_| Failure::new(500, "gateway_failed", "the gateway failed; no call was released"))
            }
            // Boxed, or every request would carry room for these.
            Route::ReadHistory => Box::pin(relay::with_hidden(&self, api, &parts, body)).await,
            Route::Plain => Box::pin(relay::unchanged(&self, api, &parts, body)).await,
        }
    }

    /// Gives up on a provider that stays silent for too long.
    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let limit = self.settings.timeout;
        let late = |_| Err(Failure::new(504, "upstream_timeout", format!("the provider sent nothing for {limit:?}")));
        tokio::time::timeout(limit, work).await.unwrap_or_else(late)
    }

    fn stamp(&self, request: &Request) -> Stamp {
        let nonce = format!("{:016x}{:08x}", self.nonces.0, self.nonces.1.fetch_add(1, Ordering::Relaxed));
        Stamp { nonce, model: request.model().into_owned(), created: self.runtime.now() / 1000, ..Stamp::default() }
    }
}
