//! What a server says without being asked.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability,
    FormElicitationCapability, ProgressNotificationParam, ProgressToken, ResourceUpdatedNotificationParam,
    ServerNotification, UrlElicitationCapability,
};
use rmcp::service::{NotificationContext, RequestContext, Subscription};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::broadcast;

use crate::Line;

const WAITING_CHANGES: usize = 256;

#[derive(Clone)]
pub(crate) enum Change {
    Tools,
    Prompts,
    Resources,
    Resource(String),
}

pub(crate) struct Changes {
    pub(crate) sender: broadcast::Sender<Change>,
    /// How often tools may have changed.
    pub(crate) tools: AtomicU64,
}

impl Default for Changes {
    fn default() -> Self {
        Self { sender: broadcast::Sender::new(WAITING_CHANGES), tools: AtomicU64::new(0) }
    }
}

impl Changes {
    pub(crate) fn announce(&self, change: Change) {
        self.tools.fetch_add(u64::from(matches!(change, Change::Tools)), Ordering::SeqCst);
        let _nobody_listens = self.sender.send(change);
    }
}

#[derive(Clone)]
pub(super) struct Listener {
    pub(super) changes: Arc<Changes>,
    /// The calls in flight.
    pub(super) lines: Arc<Mutex<HashMap<ProgressToken, Line>>>,
}

impl Listener {
    pub(super) fn new(changes: Arc<Changes>) -> Self {
        Self { changes, lines: Arc::default() }
    }

    /// Passes on what a subscription brings, until it ends.
    pub(super) async fn follow(self, mut subscription: Subscription) -> Option<()> {
        loop {
            self.changes.announce(match subscription.next().await.ok()?? {
                ServerNotification::ToolListChangedNotification(_) => Change::Tools,
                ServerNotification::PromptListChangedNotification(_) => Change::Prompts,
                ServerNotification::ResourceListChangedNotification(_) => Change::Resources,
                ServerNotification::ResourceUpdatedNotification(updated) => Change::Resource(updated.params.uri),
                _ => continue,
            });
        }
    }

    /// A question does not name its call, so it is put only when every call in flight is one client's.
    fn only_caller(&self) -> Option<Line> {
        let lines = self.lines.lock();
        lines.values().next().filter(|first| lines.values().all(|line| line.session == first.session)).cloned()
    }
}

impl ClientHandler for Listener {
    /// Sampling is not offered: it would let a server use the client's model where no rule sees it.
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        let elicitation = ElicitationCapability::new().with_form(FormElicitationCapability::new());
        capabilities.elicitation = Some(elicitation.with_url(UrlElicitationCapability::new()));
        ClientConfig::new(capabilities, crate::ourselves())
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(self.only_caller().unwrap_or_default().ask(question).await)
    }

    async fn on_progress(&self, progress: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(line) = self.lines.lock().get(&progress.progress_token) {
            line.report(progress);
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.announce(Change::Tools);
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.announce(Change::Prompts);
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.announce(Change::Resources);
    }

    async fn on_resource_updated(&self, updated: ResourceUpdatedNotificationParam, _: NotificationContext<RoleClient>) {
        self.changes.announce(Change::Resource(updated.uri));
    }
}
