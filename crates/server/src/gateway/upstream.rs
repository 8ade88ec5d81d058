//! Pooled connections to the providers.

use std::error::Error;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::request::Parts;
use http::uri::Scheme;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, header};
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::{Client, ResponseFuture};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use wire::Api;

use super::body::{self, MAX_REPLY_BYTES};
use super::failure::Failure;
use super::routes;
use super::settings::{Origin, Settings, SetupError};

pub(super) const UNREACHABLE: &str = "upstream_unreachable";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_CONNECTION_LIFETIME: Duration = Duration::from_secs(30);

enum Pool {
    Plain(Client<HttpConnector, Full<Bytes>>),
    Tls(Client<HttpsConnector<HttpConnector>, Full<Bytes>>),
    Proxied(Client<HttpsConnector<Tunnel<HttpConnector>>, Full<Bytes>>),
}

impl Pool {
    fn new(origin: &Origin) -> Result<Self, SetupError> {
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.enforce_http(false);
        let mut pool = Client::builder(TokioExecutor::new());
        pool.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_CONNECTION_LIFETIME);
        if origin.scheme == Scheme::HTTP {
            return Ok(Self::Plain(pool.build(tcp)));
        }
        let tls =
            HttpsConnectorBuilder::new().with_provider_and_native_roots(rustls::crypto::aws_lc_rs::default_provider());
        let tls = tls.map_err(SetupError::Certificates)?.https_only().enable_http1();
        Ok(match Matcher::from_env().intercept(&origin.join("/").map_err(|_| SetupError::Origin)?) {
            None => Self::Tls(pool.build(tls.wrap_connector(tcp))),
            Some(proxy) => {
                let tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                let tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
                Self::Proxied(pool.build(tls.wrap_connector(tunnel)))
            }
        })
    }

    fn request(&self, request: Request<Full<Bytes>>) -> ResponseFuture {
        match self {
            Self::Plain(pool) => pool.request(request),
            Self::Tls(pool) => pool.request(request),
            Self::Proxied(pool) => pool.request(request),
        }
    }
}

pub(super) struct Upstreams(Vec<(Api, Origin, Pool)>);

impl Upstreams {
    pub(super) fn new(settings: &Settings) -> Result<Self, SetupError> {
        let configured = Api::ALL.into_iter().filter_map(|api| Some((api, settings.origin(api)?)));
        configured
            .map(|(api, origin)| Ok((api, origin.clone(), Pool::new(origin)?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// OpenAI's routes that belong to neither of its protocols, such as the list of models, go to either upstream.
    fn find(&self, api: Api, request: &Parts) -> Result<(&Origin, &Pool), Failure> {
        let of = |wanted: Api| self.0.iter().find(|(api, ..)| *api == wanted);
        let shared = || api == Api::Chat && !routes::path(request).ends_with("/chat/completions");
        let found = of(api).or_else(|| of(Api::Responses).filter(|_| shared()));
        found.map(|(_, origin, pool)| (origin, pool)).ok_or_else(|| {
            let message = "Seamgate has no upstream for this API: start it with --upstream and the provider's origin";
            Failure::new(404, "no_upstream", message)
        })
    }

    pub(super) fn check(&self, api: Api, request: &Parts) -> Result<(), Failure> {
        self.find(api, request).map(drop)
    }

    /// Sends the client's request with this body. Any answer but a success is a failure.
    pub(super) async fn send(&self, api: Api, client: &Parts, body: Bytes) -> Result<Response<Body>, Failure> {
        let (origin, pool) = self.find(api, client)?;
        let target = client.uri.query().map(|query| [routes::path(client), "?", query].concat());
        let mut request = Request::new(Full::new(body));
        *request.method_mut() = client.method.clone();
        *request.uri_mut() = origin
            .join(target.as_deref().unwrap_or(routes::path(client)))
            .map_err(|cause| unreachable(origin, &cause))?;
        *request.headers_mut() = end_to_end(&client.headers);
        request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));

        let response = pool.request(request).await.map_err(|cause| unreachable(origin, &cause))?.map(Body::new);
        match response.status() {
            status if status.is_success() => Ok(response),
            // A client that followed it would be talking to the provider with nobody in between.
            status if status.is_redirection() => Err(Failure::upstream(format!(
                "{} answered with a redirect ({status}); give its final address",
                origin.authority
            ))),
            _ => Err(Failure::Provider(Box::new(whole(response).await?))),
        }
    }
}

/// Reads a response to its end, ready to be passed on.
pub(super) async fn whole(response: Response<Body>) -> Result<Response<Bytes>, Failure> {
    let (mut parts, body) = response.into_parts();
    let body = body::read(&parts.headers, body, MAX_REPLY_BYTES).await;
    let body =
        body.map_err(|cause| Failure::upstream(format!("Seamgate cannot read the provider's reply: {cause}")))?;
    parts.headers = end_to_end(&parts.headers);
    parts.version = http::Version::HTTP_11;
    Ok(Response::from_parts(parts, body))
}

/// The headers that belong to the message, and not to one connection or to Seamgate's own address.
pub(super) fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut kept = HeaderMap::with_capacity(headers.len() + 4);
    for (name, value) in headers.iter().filter(|(name, _)| !is_local(name)) {
        kept.append(name.clone(), value.clone());
    }
    kept
}

fn is_local(name: &HeaderName) -> bool {
    let name = name.as_str();
    name.starts_with("x-seamgate-")
        || name.starts_with("proxy-")
        || name.starts_with("access-control-")
        || matches!(
            name,
            "host"
                | "connection"
                | "keep-alive"
                | "te"
                | "trailer"
                | "transfer-encoding"
                | "upgrade"
                | "http2-settings"
                | "expect"
                | "content-length"
                | "content-encoding"
                | "accept-encoding"
                | "cookie"
                | "set-cookie"
                | "alt-svc"
                | "strict-transport-security"
        )
}

/// Names the innermost cause, which is the one that says what to fix. The URL is left out: its query may hold a key.
fn unreachable(origin: &Origin, cause: &(dyn Error + 'static)) -> Failure {
    let root = std::iter::successors(Some(cause), |cause| Error::source(*cause)).last().unwrap_or(cause);
    Failure::new(502, UNREACHABLE, format!("Seamgate got no answer from {}: {root}", origin.authority))
}
