//! The way back from a running call to the client that made it.

use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction, ProgressNotificationParam, RequestMetaObject};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::Session;

const WAITING_SIGNALS: usize = 64;

pub(crate) enum Signal {
    Progress(ProgressNotificationParam),
    /// Dropping the sender declines.
    Question(Box<ElicitRequestParams>, oneshot::Sender<ElicitResult>),
}

/// The default leads nowhere: progress is dropped and questions are declined.
#[derive(Clone, Default)]
pub struct Line {
    pub(crate) session: Session,
    /// What the client attached for the server, such as a trace's id.
    pub(crate) meta: RequestMetaObject,
    pub(crate) cancelled: CancellationToken,
    signals: Option<mpsc::Sender<Signal>>,
}

impl Line {
    pub(crate) fn open(session: Session, mut meta: RequestMetaObject) -> (Self, mpsc::Receiver<Signal>) {
        // These describe one hop, and the next may speak another revision.
        meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/") && key != "progressToken");
        let (signals, receiver) = mpsc::channel(WAITING_SIGNALS);
        (Self { session, meta, cancelled: CancellationToken::new(), signals: Some(signals) }, receiver)
    }

    /// Resolves once the client no longer wants an answer.
    pub async fn abandoned(&self) {
        self.cancelled.cancelled().await;
    }

    pub(crate) fn report(&self, progress: ProgressNotificationParam) {
        let _dropped_if_behind = self.signals.as_ref().map(|signals| signals.try_send(Signal::Progress(progress)));
    }

    pub(crate) async fn ask(&self, question: ElicitRequestParams) -> ElicitResult {
        let (answer, answered) = oneshot::channel();
        let signal = Signal::Question(Box::new(question), answer);
        match &self.signals {
            Some(signals) => drop(signals.send(signal).await),
            None => drop(signal),
        }
        answered.await.unwrap_or_else(|_| ElicitResult::new(ElicitationAction::Decline))
    }
}
