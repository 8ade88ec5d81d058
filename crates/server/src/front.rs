//! What every request passes first: the Host and Origin checks, then a timer.

use crate::app::App;
use crate::failure::Failure;
use crate::telemetry::{Door, Traffic};
use axum::Router;
use axum::http::{HeaderMap, Request};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

pub(crate) struct Front {
    app: Arc<App>,
    routes: TowerToHyperService<Router>,
    traffic: Traffic,
    on_loopback: bool,
}

impl Front {
    pub(crate) fn new(app: Arc<App>, on_loopback: bool) -> Arc<Self> {
        let traffic = Traffic::default();
        let routes = crate::app::router(app.clone()).merge(traffic.routes().with_state(app.clone()));
        Arc::new(Self { app, routes: TowerToHyperService::new(routes), traffic, on_loopback })
    }

    pub(crate) async fn enter(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, Infallible> {
        let (door, began) = (Door::of(request.uri().path()), Instant::now());
        // The query is left out of the log: some providers take their key there.
        let logged =
            tracing::enabled!(tracing::Level::DEBUG).then(|| format!("{} {}", request.method(), request.uri().path()));
        let response = match self.check(door, request.headers()) {
            Ok(()) => self.routes.call(request).await?,
            Err(refusal) => refusal.into_response(),
        };
        let (status, took) = (response.status(), began.elapsed());
        self.traffic.count(door, status, took);
        tracing::debug!(request = logged, status = status.as_u16(), micros = took.as_micros() as u64, "answered");
        Ok(response)
    }

    /// Off loopback the agent's doors all need its key, so any name may lead to them.
    fn check(&self, door: Door, headers: &HeaderMap) -> Result<(), Failure> {
        let site = &self.app.access.site;
        match door {
            Door::Health => {}
            Door::Model | Door::Decide if !self.on_loopback => {}
            _ => site.check_host(headers)?,
        }
        site.check_origin(headers)
    }
}
