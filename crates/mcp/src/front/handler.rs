//! Sends each request of one client to the guard or to the servers.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::http::request::Parts;
use parking_lot::Mutex;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult, GetPromptRequestParams,
    GetPromptResponse, JsonObject, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities,
    ServerConfig, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Front;
use super::transports::session_of;
use crate::Session;
use crate::reply::{resource_text, text_of};

type Context = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

pub(super) struct Handler {
    front: Front,
    /// The resources that a client with a handshake has subscribed to.
    subscribed: Arc<Mutex<BTreeSet<String>>>,
    gone: DropGuard,
}

impl Handler {
    pub(super) fn new(front: Front) -> Self {
        Self { front, subscribed: Arc::default(), gone: CancellationToken::new().drop_guard() }
    }
}

fn session(context: &Context) -> Session {
    context.extensions.get::<Parts>().and_then(|request| session_of(&request.headers))
}

fn withheld(reason: String) -> ErrorData {
    ErrorData::internal_error(reason, None)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut offered = ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        for theirs in self.front.servers.all.iter().map(|server| &server.capabilities) {
            if theirs.prompts.is_some() {
                offered.prompts.get_or_insert_default().list_changed = Some(true);
            }
            if let Some(theirs) = &theirs.resources {
                let resources = offered.resources.get_or_insert_default();
                resources.list_changed = Some(true);
                resources.subscribe = resources.subscribe.max(theirs.subscribe);
            }
            if theirs.completions.is_some() {
                offered.completions = Some(JsonObject::new());
            }
        }
        let mut config = ServerConfig::new(offered).with_server_info(crate::ourselves());
        config.instructions = self.front.guard.instructions();
        config
    }

    /// One page, so that a page whose tools are all hidden cannot look like the last.
    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Answer<ListToolsResult> {
        let tools = self.front.guard.tools().await.map_err(withheld)?;
        let listed = ListToolsResult::with_all_items(tools.into_iter().map(|tool| tool.0).collect());
        Ok(ListToolsResult { cache_scope: Some(CacheScope::Private), ttl_ms: Some(0), ..listed })
    }

    async fn call_tool(&self, call: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        self.front.call(session(&context), call, context).await
    }

    async fn list_prompts(&self, page: Option<PaginatedRequestParams>, _: Context) -> Answer<ListPromptsResult> {
        self.front.servers.list_prompts(page).await
    }

    async fn list_resources(&self, page: Option<PaginatedRequestParams>, _: Context) -> Answer<ListResourcesResult> {
        self.front.servers.list_resources(page).await
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        self.front.servers.list_templates(page).await
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, context: Context) -> Answer<GetPromptResponse> {
        let (Front { servers, guard, .. }, session) = (&self.front, session(&context));
        guard.proceed(&session, None).await.map_err(withheld)?;
        let response = servers.get_prompt(request).await?;
        if let GetPromptResponse::Complete(prompt) = &response {
            guard
                .received(&session, text_of(prompt.messages.iter().map(|message| &message.content)))
                .await
                .map_err(withheld)?;
        }
        Ok(response)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Answer<ReadResourceResponse> {
        let (Front { servers, guard, .. }, session) = (&self.front, session(&context));
        guard.proceed(&session, None).await.map_err(withheld)?;
        let response = servers.read_resource(request).await?;
        if let ReadResourceResponse::Complete(resource) = &response {
            let text = resource.contents.iter().filter_map(resource_text).collect::<Vec<_>>().join("\n");
            guard.received(&session, text).await.map_err(withheld)?;
        }
        Ok(response)
    }

    async fn complete(&self, request: CompleteRequestParams, _: Context) -> Answer<CompleteResult> {
        self.front.servers.complete(request).await
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let notices = self.front.notify_session(context.peer, self.subscribed.clone());
        tokio::spawn(self.gone.token().clone().run_until_cancelled_owned(notices));
    }

    async fn subscribe(&self, request: SubscribeRequestParams, _: Context) -> Answer<()> {
        self.front.watch(&request.uri).await?;
        self.subscribed.lock().insert(request.uri);
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Answer<()> {
        self.subscribed.lock().remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Answer<()> {
        self.front.notify_subscription(subscription).await
    }
}
