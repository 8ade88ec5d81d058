//! Tells clients what has changed, in the way of their revision.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{ResourceUpdatedNotification, ResourceUpdatedNotificationParam, ServerNotification};
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, Peer, RoleServer};
use tokio::sync::broadcast::Receiver;

use super::Front;
use crate::upstream::Change;

/// A client that fell behind has missed something, and tools matter most.
async fn next(changes: &mut Receiver<Change>) -> Change {
    changes.recv().await.unwrap_or(Change::Tools)
}

fn notification(change: Change) -> ServerNotification {
    match change {
        Change::Tools => ServerNotification::ToolListChangedNotification(Default::default()),
        Change::Prompts => ServerNotification::PromptListChangedNotification(Default::default()),
        Change::Resources => ServerNotification::ResourceListChangedNotification(Default::default()),
        Change::Resource(uri) => ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into(),
    }
}

impl Front {
    pub(super) async fn watch(&self, uri: &str) -> Result<(), ErrorData> {
        let mut holders = self.servers.holders(uri);
        holders.retain(|server| {
            server.capabilities.resources.as_ref().is_some_and(|offered| offered.subscribe == Some(true))
        });
        let server = holders
            .first()
            .ok_or_else(|| ErrorData::invalid_params("no server reports changes to this resource", None))?;
        Ok(server.watch(uri).await?)
    }

    /// Runs for as long as the session does.
    pub(super) fn notify_session(
        &self,
        client: Peer<RoleServer>,
        subscribed: Arc<Mutex<BTreeSet<String>>>,
    ) -> impl Future<Output = ()> + use<> {
        let (servers, mut changes) = (self.servers.clone(), self.servers.changes.sender.subscribe());
        async move {
            let _keeps_the_channel_open = servers;
            while !client.is_transport_closed() {
                let change = next(&mut changes).await;
                if !matches!(&change, Change::Resource(uri) if !subscribed.lock().contains(uri)) {
                    let _client_has_no_stream = client.send_notification(notification(change)).await;
                }
            }
        }
    }

    pub(super) async fn notify_subscription(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.servers.changes.sender.subscribe();
        for uri in subscription.accepted().resource_subscriptions.iter().flatten() {
            self.watch(uri).await?;
        }
        while let Some(change) = subscription.request_context().ct.run_until_cancelled(next(&mut changes)).await {
            let _not_asked_for = subscription.sink().send(notification(change)).await;
        }
        Ok(())
    }
}
