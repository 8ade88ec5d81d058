//! One server. A connection that has ended is made again before the next request, and no request is sent twice.

mod call;
mod listener;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderName, HeaderValue};
use rmcp::model::{ProtocolVersion, ServerCapabilities, SubscribeRequestParams, SubscriptionFilter};
use rmcp::service::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::process::Command;
use tokio::sync::Mutex;

pub(crate) use listener::{Change, Changes};

use crate::{Error, Launch, Route};
use listener::Listener;

/// A server may be downloaded when it is first started.
const CONNECT_TIME: Duration = Duration::from_secs(120);

type Connection = RunningService<RoleClient, Listener>;
type Cause = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct Upstream {
    pub(crate) launch: Launch,
    pub(crate) capabilities: ServerCapabilities,
    pub(crate) instructions: Option<String>,
    listener: Listener,
    connection: Mutex<Connection>,
    watched: Mutex<BTreeSet<String>>,
}

impl Upstream {
    pub(crate) async fn connect(launch: Launch, changes: Arc<Changes>) -> Result<Self, Error> {
        let listener = Listener::new(changes);
        let connection = connect(&launch, &listener).await?;
        let info = connection.peer_info();
        Ok(Self {
            capabilities: info.as_ref().map(|info| info.capabilities.clone()).unwrap_or_default(),
            instructions: info.and_then(|info| info.instructions.clone()),
            launch,
            listener,
            connection: connection.into(),
            watched: Mutex::default(),
        })
    }

    pub(crate) async fn peer(&self) -> Result<Peer<RoleClient>, Error> {
        let mut connection = self.connection.lock().await;
        if connection.is_transport_closed() {
            *connection = connect(&self.launch, &self.listener).await?;
            self.listener.changes.announce(Change::Tools);
            for uri in self.watched.lock().await.iter() {
                let _no_longer_offered = watch(connection.peer(), &self.listener, uri).await;
            }
        }
        Ok(connection.peer().clone())
    }

    /// Asks to be told whenever a resource changes.
    pub(crate) async fn watch(&self, uri: &str) -> Result<(), Error> {
        let peer = self.peer().await?;
        let mut watched = self.watched.lock().await;
        if !watched.contains(uri) {
            watch(&peer, &self.listener, uri).await.map_err(|cause| unreachable(&self.launch, &cause))?;
            watched.insert(uri.to_owned());
        }
        Ok(())
    }

    pub(crate) async fn close(&self) {
        let _already_gone = self.connection.lock().await.close().await;
    }
}

pub(crate) fn unreachable(launch: &Launch, cause: &dyn std::fmt::Display) -> Error {
    Error::Unreachable { server: launch.name.clone(), cause: cause.to_string() }
}

async fn connect(launch: &Launch, listener: &Listener) -> Result<Connection, Error> {
    let opened = tokio::time::timeout(CONNECT_TIME, open(&launch.route, listener.clone())).await;
    let connection = opened.unwrap_or_else(|_| Err(format!("it did not answer within {CONNECT_TIME:?}").into()));
    let connection = connection.map_err(|cause| unreachable(launch, &cause))?;
    // A cached list would hide a changed tool from the guard.
    connection.set_response_cache_config(ClientCacheConfig::disabled()).await;
    if let Some(info) = connection.peer_info().filter(|info| !info.protocol_version.has_initialize()) {
        let lists = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed();
        let lists = lists.build().supported_by(&info.capabilities);
        let (peer, listener) = (connection.peer().clone(), listener.clone());
        if lists != SubscriptionFilter::new() {
            tokio::spawn(async move { listener.follow(peer.listen(lists).await.ok()?).await });
        }
    }
    Ok(connection)
}

async fn open(route: &Route, listener: Listener) -> Result<Connection, Cause> {
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    match route {
        Route::Command { program, arguments, environment, directory } => {
            let mut command = Command::new(program);
            // A server that held the operator's token could approve its own calls.
            let ours = std::env::vars_os()
                .map(|(name, _)| name)
                .filter(|name| name.to_string_lossy().starts_with("SEAMGATE_"));
            ours.for_each(|name| _ = command.env_remove(name));
            command.args(arguments).envs(environment).current_dir(directory.as_deref().unwrap_or("."));
            let child = TokioChildProcess::new(command).map_err(|cause| format!("cannot start {program}: {cause}"))?;
            Ok(listener.serve_with_lifecycle(child, lifecycle).await?)
        }
        Route::Url { url, headers } => {
            let header =
                |(name, value): (&String, &String)| Ok((HeaderName::try_from(name)?, HeaderValue::try_from(value)?));
            let headers = headers.iter().map(header).collect::<Result<_, Cause>>()?;
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
            Ok(listener.serve_with_lifecycle(StreamableHttpClientTransport::from_config(config), lifecycle).await?)
        }
    }
}

#[expect(deprecated, reason = "it is how the revisions with a handshake subscribe")]
async fn watch(peer: &Peer<RoleClient>, listener: &Listener, uri: &str) -> Result<(), ServiceError> {
    if peer.peer_info().is_none_or(|info| info.protocol_version.has_initialize()) {
        return peer.subscribe(SubscribeRequestParams::new(uri)).await;
    }
    let subscription = peer.listen(SubscriptionFilter::builder().resource_subscription(uri).build()).await?;
    tokio::spawn(listener.clone().follow(subscription));
    Ok(())
}
