//! The judge-and-repair loop, for every protocol.

mod admit;
mod ask;
mod deliver;
mod govern;

use std::pin::Pin;

use bytes::Bytes;
use http::HeaderValue;
use http::request::Parts;
use kernel::{Directive, Halt, Step, Stop, TicketState};
use runtime::Draft;
use wire::{Api, Edits, Memory, Reply, Request, Splice, Stamp, Stream, Tool, fingerprint_call};

use super::caller::{CONVERSATION, Caller};
use super::client::Client;
use super::failure::Failure;
use super::history::History;
use super::intake::Intake;
use super::judge::{Case, Judgement, Withheld, proposals};
use super::recognise::{Claim, Place};
use super::{Gateway, wording};
use govern::Course;

/// Serves one request to its end.
pub(super) async fn run(gateway: &Gateway, api: Api, parts: &Parts, body: &Bytes, mut client: Client) {
    let request = match Request::parse(api, body) {
        Ok(request) => request,
        Err(cause) => return client.fail(Failure::bad_request(cause)).await,
    };
    let arrival = Arrival { gateway, api, parts, body, request: &request };
    let failure = match Exchange::open(arrival, &mut client).await {
        Ok(mut exchange) => {
            let Err(failure) = exchange.converse().await else { return };
            exchange.record_failure(&failure).await;
            failure
        }
        Err(failure) => failure,
    };
    client.fail(failure).await;
}

/// A request as it came.
#[derive(Clone, Copy)]
struct Arrival<'x> {
    gateway: &'x Gateway,
    api: Api,
    parts: &'x Parts,
    body: &'x Bytes,
    request: &'x Request<'x>,
}

struct Exchange<'x> {
    arrival: Arrival<'x>,
    client: &'x mut Client,
    caller: Caller,
    history: History<'x>,
    tools: Vec<Tool<'x>>,
    place: Place,
    _claim: Option<Claim<'x>>,
    stopped: Pin<Box<dyn Future<Output = Stop> + Send + 'x>>,
    stamp: Stamp,
    intake: Intake,
    course: Course,
    /// What the governor has told the model, this request included.
    directive: Option<Directive>,
    /// The intake, until it is committed with the first verdict.
    draft: Option<Draft>,
    /// How the next attempt's request differs from the client's.
    edits: Edits,
    /// Tickets whose outcome this request tells the model.
    told: Vec<String>,
    attempts: u32,
    /// The provider is working on a request that has not been charged.
    unpaid: bool,
    unchecked: usize,
    /// Fingerprints of the calls that were turned down so far.
    turned_down: Vec<u64>,
    /// One of them was refused, and not only held.
    was_refused: bool,
    /// The last withheld attempt that the provider stored, and the answers that it has not had.
    stored: Option<(String, Vec<String>)>,
    /// The client has seen part of a withheld attempt.
    is_mixed: bool,
}

impl<'x> Exchange<'x> {
    async fn open(arrival: Arrival<'x>, client: &'x mut Client) -> Result<Self, Failure> {
        let Arrival { gateway, api, parts, request, .. } = arrival;
        let (runtime, rules) = (&gateway.runtime, gateway.runtime.rules());
        let caller = Caller::new(&gateway.secret, parts)?;
        let tools = request.tools().map_err(Failure::bad_request)?;
        let mut history = History::new(request);
        let (place, claim) = gateway.recognise(&caller, &mut history).await?;
        let mut intake = Intake::new(&rules, &caller, &place, &mut history).map_err(Failure::bad_request)?;
        let course = Course::set(arrival, &place, &mut intake, &mut history).await;

        client.own.extend(
            HeaderValue::from_str(place.conversation.name())
                .map(|name| (http::HeaderName::from_static(CONVERSATION), name)),
        );
        client.own.insert("x-seamgate-attempts", 0.into());
        if gateway.settings.observe {
            client.own.insert("x-seamgate-mode", HeaderValue::from_static("observe"));
        }
        let stamp = gateway.stamp(request);
        let holds_text = !gateway.settings.observe && !rules.program().reply_values().is_empty();
        client.stream = request.streams().then(|| Stream::new(api, request, holds_text, stamp.clone()));
        let conversation = place.conversation.clone();
        Ok(Self {
            arrival,
            client,
            caller,
            history,
            tools,
            place,
            _claim: claim,
            stopped: Box::pin(async move { runtime.until_stopped(&conversation).await }),
            stamp,
            intake,
            course,
            directive: None,
            draft: None,
            edits: Edits::default(),
            told: Vec::new(),
            attempts: 0,
            unpaid: false,
            unchecked: 0,
            turned_down: Vec::new(),
            was_refused: false,
            stored: None,
            is_mixed: false,
        })
    }

    async fn converse(&mut self) -> Result<(), Failure> {
        if let Some(stop) = self.admit().await? {
            return self.end_loop(&stop).await;
        }
        loop {
            let (reply, whole) = self.ask_within_ceiling().await?;
            let Some(withheld) = self.settle(&reply).await? else { return self.release(whole).await };
            self.was_refused |= matches!(withheld, Withheld::Calls(_)) && !withheld.is_only_held();
            let announced = self.withhold();
            if !self.answer(&reply, &withheld) || !self.may_retry().await? {
                return self.conclude(&withheld.for_user()).await;
            }
            if let Some(stream) = self.client.stream.as_mut().filter(|_| announced && !reply.calls.is_empty()) {
                let tools: Vec<&str> = reply.calls.iter().map(|proposal| proposal.call.tool.as_str()).collect();
                stream.say(&wording::interruption(&tools));
            }
            self.client.flush().await?;
        }
    }

    /// Runs one step, together with the intake if that is not yet committed.
    async fn commit<T>(&mut self, mut work: impl FnMut(&mut Step, &Intake) -> Result<T, Halt>) -> Result<T, Failure> {
        let (runtime, intake) = (&self.arrival.gateway.runtime, &self.intake);
        let redo = |step: &mut Step| {
            intake.record(step)?;
            self.course.steer(step).map(drop)
        };
        Ok(runtime.finish(&self.place.conversation, self.draft.take(), redo, |step| work(step, intake)).await?)
    }

    /// Judges an attempt, and again if people answer its holds in time. `None` means that it is released and recorded.
    async fn settle(&mut self, reply: &Reply) -> Result<Option<Withheld>, Failure> {
        let Arrival { gateway, request, .. } = self.arrival;
        let finds_tools =
            request.memory() != Memory::Request && self.tools.iter().any(|tool| tool.name == "tool_search");
        self.unchecked = reply.unknown.len();
        let mut case = Case {
            reply,
            proposals: proposals(&gateway.runtime, reply, &self.tools, !self.tools.is_empty() && !finds_tools),
            mode: gateway.settings.mode(),
            usage: Some(self.take_usage(Some(reply))),
            text_passed: false,
            retry_of: self.is_retry().then_some(self.history.hash),
        };
        let mut deadline = None;
        loop {
            let delivery = self.delivery_of(reply).await?;
            let judged = self.commit(|step, intake| match case.judge(step, intake)? {
                Judgement::Released => delivery.record(step, intake, None).map(|()| None),
                Judgement::Resent(sent) => delivery.record(step, intake, Some(&sent)).map(|()| None),
                Judgement::Withheld(withheld) => Ok(Some(withheld)),
            });
            let Some(withheld) = judged.await? else { return Ok(None) };
            let deadline = *deadline.get_or_insert_with(|| tokio::time::Instant::now() + gateway.settings.hold_wait);
            if !withheld.is_only_held() || !self.await_answers(withheld.tickets(), deadline).await? {
                return Ok(Some(withheld));
            }
            (case.usage, case.text_passed) = (None, matches!(withheld, Withheld::Calls(_)));
        }
    }

    /// Claude Code marks no retry, but asks again without streaming when a stream breaks.
    fn is_retry(&self) -> bool {
        let last_try = self.place.parent.as_ref().and_then(|parent| parent.turn.next.as_ref());
        self.caller.is_retrying || (!self.arrival.request.streams() && last_try.is_some_and(|next| next.streamed))
    }

    /// Whether every ticket was approved, or one denied, before the deadline.
    async fn await_answers(&mut self, tickets: Vec<String>, deadline: tokio::time::Instant) -> Result<bool, Failure> {
        if deadline <= tokio::time::Instant::now() {
            return Ok(false);
        }
        let runtime = &self.arrival.gateway.runtime;
        let answers = async {
            for id in &tickets {
                if runtime
                    .until_answered(id)
                    .await?
                    .is_none_or(|ticket| ticket.state_at(runtime.now()) != TicketState::Approved)
                {
                    break;
                }
            }
            Ok::<_, Failure>(true)
        };
        self.wait(Box::pin(async { tokio::time::timeout_at(deadline, answers).await.unwrap_or(Ok(false)) }).as_mut())
            .await
    }

    /// Drops what the stream held back. Gives whether the client has already read some of the attempt's text.
    fn withhold(&mut self) -> bool {
        let Some(stream) = &mut self.client.stream else { return false };
        let before = stream.earlier_text().len();
        stream.withhold();
        self.is_mixed |= stream.has_content();
        !stream.earlier_text()[before..].trim().is_empty()
    }

    /// Adds a withheld attempt and Seamgate's answer to what the provider is sent next, if it can be answered.
    fn answer(&mut self, reply: &Reply, withheld: &Withheld) -> bool {
        let Arrival { api, request, .. } = self.arrival;
        let (texts, note): (Vec<String>, _) = match withheld {
            Withheld::Unreadable => return false,
            Withheld::Calls(verdicts) => (
                reply
                    .calls
                    .iter()
                    .zip(verdicts)
                    .map(|(proposal, verdict)| self.feedback(&proposal.call, verdict))
                    .collect(),
                None,
            ),
            Withheld::Text(verdict) => {
                let texts = reply.calls.iter().map(|proposal| wording::withheld_with_reply(&proposal.call.tool));
                (texts.collect(), Some(api.message("user", &wording::reply_withheld(verdict))))
            }
        };
        let Some((replay, mut answers)) = api.withheld(request, reply, &texts) else { return false };
        answers.extend(note);
        if request.is_stored() {
            self.stored = Some((reply.id.clone(), answers.clone()));
        }
        match request.memory() {
            Memory::Previous(_) if request.is_stored() => self.edits.previous = Some(Some(reply.id.clone())),
            Memory::Named(_) => {}
            Memory::Request | Memory::Previous(_) => {
                self.edits.appended.extend(replay.into_iter().chain(answers));
                return true;
            }
        }
        // The provider has the request and the attempt, so it needs only the answers.
        self.edits.splices = vec![Splice { range: 0..request.messages().len(), items: Vec::new() }];
        self.edits.appended = answers;
        true
    }

    fn feedback(&mut self, call: &kernel::Call, verdict: &kernel::Verdict) -> String {
        if verdict.is_allowed() {
            return verdict.feedback();
        }
        let fingerprint = fingerprint_call(call);
        let repeated = self.turned_down.contains(&fingerprint);
        self.turned_down.push(fingerprint);
        verdict.feedback() + if repeated { wording::REPEATED } else { "" }
    }

    async fn may_retry(&mut self) -> Result<bool, Failure> {
        let settings = &self.arrival.gateway.settings;
        Ok(self.attempts <= settings.retries
            && self.commit(|step, _| step.admit_model(settings.mode())).await?.is_none())
    }
}
