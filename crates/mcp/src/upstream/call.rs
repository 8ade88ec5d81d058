//! Sends one tool call, and sees it through the questions that the server asks on the way.

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, InputRequest, InputRequests, InputResponses, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleClient, ServiceError};

use super::{Listener, Upstream};
use crate::{Line, Reply};

const MOST_ROUNDS: usize = 16;

/// A request that was sent. If it is dropped unanswered, the server is told to give it up.
struct InFlight<'a> {
    listener: &'a Listener,
    handle: Option<RequestHandle<RoleClient>>,
    answered: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else { return };
        self.listener.lines.lock().remove(&handle.progress_token);
        if !self.answered {
            tokio::spawn(handle.cancel(None));
        }
    }
}

impl Upstream {
    pub(crate) async fn call(&self, mut call: CallToolRequestParams, line: &Line) -> Reply {
        let peer = match self.peer().await {
            Ok(peer) => peer,
            Err(error) => return Reply::failed(format!("The call was not run: {error}.")),
        };
        let rounds = async {
            for _ in 0..MOST_ROUNDS {
                let needed = match self.send(&peer, call.clone(), line).await {
                    Ok(ServerResult::CallToolResult(result)) => return result.into(),
                    Ok(ServerResult::InputRequiredResult(needed)) => needed,
                    Ok(_) => return Reply::unknown("the server's answer is not a tool's result"),
                    Err(ServiceError::McpError(error)) => return error.into(),
                    Err(error) => return Reply::unknown(error.to_string()),
                };
                let Some(answers) = answer(needed.input_requests.unwrap_or_default(), line).await else {
                    return Reply::failed("The server asked for sampling or roots, which Seamgate does not pass on.");
                };
                call.input_responses = Some(answers).filter(|answers| !answers.is_empty());
                call.request_state = needed.request_state;
            }
            Reply::failed(format!("The server was still asking for input after {MOST_ROUNDS} rounds."))
        };
        line.cancelled.run_until_cancelled(rounds).await.unwrap_or_else(|| Reply::unknown("the client gave it up"))
    }

    async fn send(
        &self,
        peer: &Peer<RoleClient>,
        call: CallToolRequestParams,
        line: &Line,
    ) -> Result<ServerResult, ServiceError> {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
        let handle = peer
            .send_cancellable_request(request, PeerRequestOptions::no_options().with_meta(line.meta.clone()))
            .await?;
        self.listener.lines.lock().insert(handle.progress_token.clone(), line.clone());
        let mut sent = InFlight { listener: &self.listener, handle: None, answered: false };
        let answer = (&mut sent.handle.insert(handle).rx).await;
        sent.answered = true;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

async fn answer(questions: InputRequests, line: &Line) -> Option<InputResponses> {
    let mut answers = InputResponses::new();
    for (key, question) in questions {
        let InputRequest::Elicitation(question) = question else { return None };
        answers.insert(key, serde_json::to_value(line.ask(question.params).await).ok()?);
    }
    Some(answers)
}
