//! Accepts connections, and drains them on shutdown.

use crate::app::App;
use crate::front::Front;
use axum::http::Request;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

/// Also closes idle connections. It is longer than clients and load balancers keep theirs, so they close first.
const HEADER_TIME: Duration = Duration::from_secs(120);
/// Each connection keeps a buffer that grows to this, and a request's headers must fit in it.
const BUFFER_BYTES: usize = 64 << 10;
const DRAIN_TIME: Duration = Duration::from_secs(30);
const PAUSE_AFTER_ACCEPT_FAILS: Duration = Duration::from_millis(100);

/// Serves until `app.closing` is cancelled, then lets the requests in flight finish.
pub async fn serve(listener: TcpListener, app: Arc<App>) {
    // A stream takes two sockets, and most systems start a process with room for only 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let front = Front::new(app.clone(), listener.local_addr().map_or(true, |address| address.ip().is_loopback()));
    accept(listener, service_fn(move |request| front.clone().enter(request)), &app.closing).await;
}

pub(crate) async fn accept<S>(listener: TcpListener, service: S, closing: &CancellationToken)
where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send> + Clone + Send + 'static,
{
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(BUFFER_BYTES);

    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        match accepted.and_then(|(socket, _)| socket.set_nodelay(true).map(|()| socket)) {
            Ok(socket) => {
                drop(tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(socket), service.clone()))))
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(PAUSE_AFTER_ACCEPT_FAILS).await;
            }
        }
    }
    drop(listener);
    if timeout(DRAIN_TIME, connections.shutdown()).await.is_err() {
        tracing::warn!("cutting the requests still in flight after {DRAIN_TIME:?}; their calls are withheld");
    }
}
