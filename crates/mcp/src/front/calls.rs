//! A client's tool calls. Each runs as a task of its own, so that its ending is recorded whatever the client does.
//!
//! A question from the server goes to an older client as a request. A current client gets it as `input_required` and
//! repeats the call; the task waits meanwhile, so the call is judged, charged and run once.

use std::collections::HashMap;
use std::time::Duration;

use axum::http::request::Parts;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult,
    InputRequest, InputRequiredResult, ServerRequest,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;
use tokio_util::task::TaskTracker;

use super::Front;
use crate::exact::check_arguments;
use crate::line::Signal;
use crate::{Line, Reply, Request, Session};

const ANSWER_TIME: Duration = Duration::from_secs(600);
const MOST_PAUSED: usize = 1024;
const QUESTION: &str = "question";

type Context = RequestContext<RoleServer>;

#[derive(Default)]
pub(super) struct Calls {
    pub(super) tasks: TaskTracker,
    /// By the random state that their client was given.
    paused: Mutex<HashMap<String, (Running, oneshot::Sender<ElicitResult>)>>,
}

struct Running {
    /// Its session, tool and arguments.
    asked: (Session, String, String),
    task: JoinHandle<Reply>,
    signals: mpsc::Receiver<Signal>,
    _cancels: DropGuard,
}

/// A request's arguments as its client wrote them. Each transport attaches it, before the library parses them.
#[derive(Clone)]
pub(super) struct Written(Option<Box<str>>);

impl Written {
    pub(super) fn of(message: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Message<'m> {
            #[serde(borrow)]
            params: Params<'m>,
        }
        #[derive(Deserialize)]
        struct Params<'m> {
            #[serde(borrow)]
            arguments: Option<&'m RawValue>,
        }
        let message = serde_json::from_slice::<Message>(message).ok();
        Self(message.and_then(|message| message.params.arguments).map(|arguments| arguments.get().into()))
    }

    fn attached(context: &Context) -> &str {
        let over_http = || context.extensions.get::<Parts>()?.extensions.get::<Self>();
        context.extensions.get::<Self>().or_else(over_http).and_then(|written| written.0.as_deref()).unwrap_or("{}")
    }
}

impl Front {
    /// Gives up the calls that wait for a client, and waits until the ending of every call is recorded.
    pub fn drain(&self) -> BoxFuture<'_, ()> {
        self.calls.paused.lock().clear();
        self.calls.tasks.close();
        Box::pin(self.calls.tasks.wait())
    }

    pub(super) async fn call(
        &self,
        session: Session,
        call: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = serde_json::Value::Object(call.arguments.unwrap_or_default()).to_string();
        if let Err(reason) = check_arguments(Written::attached(&context), &arguments) {
            return Reply::failed(reason).answer.map(CallToolResponse::Complete);
        }
        let asked = (session, call.name.into_owned(), arguments);
        let Some(state) = call.request_state else { return self.attend(self.start(asked, &context), &context).await };

        let paused = self.calls.paused.lock().remove(&state).filter(|(running, _)| running.asked == asked);
        let (running, question) = paused
            .ok_or_else(|| ErrorData::invalid_params("this requestState is spent, expired or another call's", None))?;
        if let Err(reason) = self.guard.proceed(&asked.0, Some(&asked.1)).await {
            return Reply::failed(reason).answer.map(CallToolResponse::Complete);
        }
        let answer =
            call.input_responses.and_then(|mut answers| serde_json::from_value(answers.remove(QUESTION)?).ok());
        let _declined_without_one = answer.map(|answer| question.send(answer));
        self.attend(running, &context).await
    }

    fn start(&self, asked: (Session, String, String), context: &Context) -> Running {
        let (session, tool, arguments) = asked.clone();
        let (line, signals) = Line::open(session.clone(), context.meta.clone());
        let (guard, cancels) = (self.guard.clone(), line.cancelled.clone().drop_guard());
        let task = self.calls.tasks.spawn(async move { guard.call(Request { session, tool, arguments, line }).await });
        Running { asked, task, signals, _cancels: cancels }
    }

    /// Carries progress and questions to the client until there is something to answer its request with.
    async fn attend(&self, mut running: Running, context: &Context) -> Result<CallToolResponse, ErrorData> {
        loop {
            let signal = tokio::select! {
                biased;
                Some(signal) = running.signals.recv() => signal,
                reply = &mut running.task => {
                    let reply = reply.unwrap_or_else(|_| Reply::unknown("Seamgate failed, and the call may or may not have run."));
                    return reply.answer.map(CallToolResponse::Complete);
                }
                () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
            };
            match signal {
                Signal::Progress(mut progress) => {
                    let Some(token) = context.meta.get_progress_token() else { continue };
                    progress.progress_token = token;
                    let _client_has_gone = context.peer.notify_progress(progress).await;
                }
                Signal::Question(question, _) if !can_answer(context, &question) => {}
                Signal::Question(question, answer)
                    if context.protocol_version().is_none_or(|version| version.has_initialize()) =>
                {
                    let asking = context.peer.send_request(ServerRequest::ElicitRequest(ElicitRequest::new(*question)));
                    if let Some(Ok(ClientResult::ElicitResult(given))) = context.ct.run_until_cancelled(asking).await
                        && self.guard.proceed(&running.asked.0, Some(&running.asked.1)).await.is_ok()
                    {
                        let _call_has_ended = answer.send(given);
                    }
                }
                Signal::Question(question, answer) => return self.pause(running, *question, answer),
            }
        }
    }

    fn pause(
        &self,
        running: Running,
        question: ElicitRequestParams,
        answer: oneshot::Sender<ElicitResult>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
        let state = format!("{:032x}", u128::from_le_bytes(random));
        let mut paused = self.calls.paused.lock();
        if paused.len() >= MOST_PAUSED {
            return Err(ErrorData::internal_error("too many calls are waiting for answers", None));
        }
        paused.insert(state.clone(), (running, answer));
        let (calls, expired) = (self.calls.clone(), state.clone());
        tokio::spawn(async move {
            tokio::time::sleep(ANSWER_TIME).await;
            calls.paused.lock().remove(&expired);
        });
        let questions = [(QUESTION.to_owned(), InputRequest::Elicitation(ElicitRequest::new(question)))];
        Ok(CallToolResponse::InputRequired(InputRequiredResult::new(Some(questions.into()), Some(state))))
    }
}

fn can_answer(context: &Context, question: &ElicitRequestParams) -> bool {
    context.client_capabilities().and_then(|offered| offered.elicitation).is_some_and(|offered| match question {
        ElicitRequestParams::FormElicitationParams { .. } => offered.supports_form(),
        _ => offered.supports_url(),
    })
}
