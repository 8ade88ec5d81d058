//! Recording what is new in a request.

use kernel::{Call, Halt, Message, Mode, Outcome, Position, Proposal, Role, Rules, SUMMARY_OPENINGS, Step};
use sprout::Ambient;
use wire::{ToolResult, digest};

use super::caller::Caller;
use super::history::{History, Landmark};
use super::recognise::Place;
use super::records::{Next, Offered, Preamble, Thread, Turn};

/// How far back the latest words of the user and the model are looked for. Past that they stay stale after a fork.
const SAID_LOOKBACK: usize = 256;

enum Input {
    Said(Message),
    Result(ToolResult),
    /// Calls in a history that we never saw. They have run, whatever the rules say of them.
    Ran(Vec<Proposal>),
}

/// What a request adds to its conversation.
pub(super) struct Intake {
    parent: Option<String>,
    /// Each with its fingerprint, if there is a parent to compare it with.
    inputs: Vec<(u32, Input)>,
    first: u32,
    streamed: bool,
    /// The operator's text, if it is new.
    instructions: Vec<String>,
    /// The declared tools, if they are new.
    offered: Option<Offered>,
    pub(super) preamble: Preamble,
    /// The latest messages, for rules that read them on a new branch.
    reminders: Vec<Message>,
    /// The last reply that we never saw, and how many inputs lead up to it. A named conversation keeps it as a turn,
    /// so that a client which rewrites our replies does not have its history recorded again and again.
    adopted: Option<(usize, String, Turn)>,
}

impl Intake {
    pub(super) fn new(
        rules: &Rules,
        caller: &Caller,
        place: &Place,
        history: &mut History,
    ) -> Result<Self, wire::Error> {
        let request = history.request;
        let parent = place.parent.as_ref();
        let count = parent.and_then(|parent| parent.in_request).map(|(count, _)| count);
        // Without a parent in the request, its leading instructions are among the new entries.
        let leading = request.leading_instructions()?;
        let preamble = Preamble {
            instructions: request.instructions_hash() ^ request.history_hash(leading),
            tools: request.tools_hash(),
        };
        let known = parent.map(|parent| parent.turn.preamble).unwrap_or_default();
        let tools = (known.tools != preamble.tools).then(|| request.tools_to_keep()).transpose()?;
        let mut instructions = Vec::new();
        if known.instructions != preamble.instructions {
            instructions.push(request.instructions()?);
            for index in 0..count.map_or(0, |_| leading) {
                instructions.push(request.message(index)?.text);
            }
        }

        let (mut inputs, mut first, mut last_reply, mut entries) = (Vec::new(), None, None, 0);
        for entry in history.last(count) {
            first.get_or_insert(entry.fingerprint);
            split(entry.message.clone(), caller, &mut inputs);
            entries += 1;
            if entry.message.role == Role::Model {
                last_reply = Some((entries, inputs.len()));
            }
        }
        let adopted = last_reply.filter(|_| place.is_named).map(|(nth, inputs)| {
            let landmark = history.landmark(entries - nth);
            (inputs, landmark.turn_id(), Turn { preamble, ..turn_at(&landmark, place) })
        });
        let reminders = if parent.is_some() { reminders(rules, caller, history) } else { Vec::new() };
        history.check()?;
        Ok(Self {
            parent: parent.map(|parent| parent.id.clone()),
            inputs: inputs.into_iter().map(|input| (parent.map_or(0, |_| input.fingerprint()), input)).collect(),
            first: first.unwrap_or_default(),
            streamed: request.streams(),
            instructions,
            offered: tools.map(|tools| Offered { api: request.api(), tools }),
            preamble,
            reminders,
            adopted,
        })
    }

    /// The user's new messages, latest first.
    pub(super) fn said_by_user(&mut self) -> impl Iterator<Item = &mut Message> {
        self.inputs.iter_mut().rev().filter_map(|(_, input)| match input {
            Input::Said(message) if message.role == Role::User => Some(message),
            _ => None,
        })
    }

    pub(super) fn parent(&self, step: &mut Step) -> Result<Option<(&str, Turn)>, Halt> {
        let Some(id) = &self.parent else { return Ok(None) };
        Ok(step.get::<Turn>(id)?.map(|turn| (id.as_str(), Turn::clone(&turn))))
    }

    /// Records the inputs that the conversation does not have yet, on a new branch if the history has gone another way.
    pub(super) fn record(&self, step: &mut Step) -> Result<(), Halt> {
        let parent = self.parent(step)?;
        let mut next = match &parent {
            Some((_, turn)) => self.resume(step, turn)?,
            None => Next::default(),
        };
        if let Some(offered) = &self.offered {
            step.record(offered.clone())?;
        }
        for text in self.instructions.iter().filter(|text| !text.is_empty()) {
            step.observe(Message::new(Role::Operator, text))?;
        }
        let mut turn = parent.as_ref().map(|(_, turn)| turn);
        for (nth, (fingerprint, input)) in self.inputs.iter().enumerate().skip(next.marks.len()) {
            input.record(step, turn)?;
            turn = turn.filter(|_| !matches!(input, Input::Ran(_)));
            if parent.is_some() {
                next.marks.push((*fingerprint, step.position()?));
            }
            if let Some((_, id, adopted)) = self.adopted.as_ref().filter(|(count, ..)| *count == nth + 1) {
                self.adopt(step, id, adopted, nth + 1)?;
            }
        }
        if let Some((id, turn)) = parent {
            let next =
                Next { first: self.first, streamed: next.streamed || self.streamed, branch: branch(step)?, ..next };
            step.put(id, Turn { next: Some(next), ..turn });
        }
        Ok(())
    }

    /// An adopted turn has no record of what followed it, so a later request from it forks.
    fn adopt(&self, step: &mut Step, id: &str, turn: &Turn, inputs: usize) -> Result<(), Halt> {
        let marks = Vec::new();
        let next = (inputs < self.inputs.len()).then_some(Next { marks, answered: true, ..Next::default() });
        let turn = Turn { position: step.position()?, branch: branch(step)?, next, ..turn.clone() };
        step.put(id, turn);
        Ok(())
    }

    /// Moves to the point where this request parts from what is recorded, and gives what it shares with the last one.
    fn resume(&self, step: &mut Step, turn: &Turn) -> Result<Next, Halt> {
        let Some(mut next) = turn.next.clone() else {
            if turn.branch != branch(step)? {
                self.fork(step, &turn.position)?;
            }
            let is_answered = |id: &str| {
                self.inputs.iter().any(|(_, input)| matches!(input, Input::Result(result) if result.id == id))
            };
            for call in turn.calls.iter().filter(|call| !is_answered(&call.id)) {
                step.result(call.judged_id(), Outcome::Unknown, "")?;
            }
            return Ok(Next::default());
        };
        let shared = next.marks.iter().zip(&self.inputs).take_while(|((theirs, _), (ours, _))| theirs == ours).count();
        // The very same request forks only once its reply is known, since it may be a transport retry.
        let goes_on = shared == next.marks.len() && (!next.answered || shared == self.inputs.len());
        if goes_on && next.branch == branch(step)? {
            return Ok(next);
        }
        next.marks.truncate(shared);
        self.fork(step, next.marks.last().map_or(&turn.position, |(_, position)| position))?;
        Ok(Next { marks: next.marks, ..Next::default() })
    }

    /// Forks if this same request already has a reply, since the two cannot both be in one history.
    pub(super) fn leave_earlier_reply(&self, step: &mut Step) -> Result<(), Halt> {
        let Some((id, mut turn)) = self.parent(step)? else { return Ok(()) };
        let Some(next) = turn.next.as_mut().filter(|next| next.answered) else { return Ok(()) };
        let shared = next.marks.iter().zip(&self.inputs).take_while(|((theirs, _), (ours, _))| theirs == ours);
        self.fork(step, shared.last().map_or(&turn.position, |((_, position), _)| position))?;
        (next.answered, next.branch) = (false, branch(step)?);
        step.put(id, turn);
        Ok(())
    }

    fn fork(&self, step: &mut Step, from: &Position) -> Result<(), Halt> {
        step.fork(from)?;
        let thread = Thread { branch: step.seq(), ..thread(step)? };
        step.put("", thread);
        self.reminders.iter().try_for_each(|message| step.observe(message.clone()).map(drop))
    }
}

impl Input {
    fn fingerprint(&self) -> u32 {
        (match self {
            Self::Said(message) => digest([[message.role as u8].as_slice(), message.text.trim().as_bytes()]),
            Self::Result(result) => digest([result.id.as_bytes(), result.text.trim().as_bytes()]),
            Self::Ran(calls) => digest(calls.iter().map(|proposal| proposal.call.id.as_bytes())),
        }) as u32
    }

    /// `turn` is the delivered reply that this input follows, if no other has come between.
    fn record(&self, step: &mut Step, turn: Option<&Turn>) -> Result<(), Halt> {
        match self {
            Self::Said(message) => step.observe(message.clone()).map(drop),
            Self::Ran(calls) => step.propose(calls, Mode::Recorded).map(drop),
            // Its calls have their results already, and their ids may have been given to other calls since.
            Self::Result(_) if turn.is_some_and(|turn| turn.next.is_some() && !turn.calls.is_empty()) => Ok(()),
            Self::Result(result) => {
                let sent = turn.and_then(|turn| turn.calls.iter().find(|call| call.id == result.id));
                step.overhear(sent.map_or(&result.id, |call| call.judged_id()), result.outcome, &result.text)
            }
        }
    }
}

fn split(message: wire::Message, caller: &Caller, inputs: &mut Vec<Input>) {
    let role = author(&message, caller);
    inputs.extend(message.results.into_iter().map(Input::Result));
    inputs.extend((!message.text.is_empty()).then(|| Input::Said(Message::new(role, message.text))));
    let calls: Vec<Proposal> = message.calls.into_iter().map(Call::into).collect();
    inputs.extend((!calls.is_empty()).then_some(Input::Ran(calls)));
}

/// Text in the user's place is not the user's if a model wrote it.
fn author(message: &wire::Message, caller: &Caller) -> Role {
    let is_summary = || {
        message.text.lines().any(|line| SUMMARY_OPENINGS.iter().any(|opening| line.trim_start().starts_with(opening)))
    };
    match message.role {
        Role::User if caller.is_sub_agent => Role::Model,
        Role::User | Role::Operator if is_summary() => Role::Model,
        role => role,
    }
}

fn reminders(rules: &Rules, caller: &Caller, history: &mut History) -> Vec<Message> {
    let read = [(Ambient::ModelSaid, Role::Model), (Ambient::UserSaid, Role::User)];
    let mut latest = |role| {
        (0..SAID_LOOKBACK).find_map(|back| {
            let message = &history.get(back)?.message;
            (!message.text.is_empty() && author(message, caller) == role)
                .then(|| Message { reminder: true, ..Message::new(role, &message.text) })
        })
    };
    read.into_iter().filter(|(name, _)| rules.program().reads(*name)).filter_map(|(_, role)| latest(role)).collect()
}

/// A turn for the reply at a landmark, on its parent's branch of hidden exchanges.
pub(super) fn turn_at(landmark: &Landmark, place: &Place) -> Turn {
    Turn {
        trail: landmark.trail.clone(),
        request: landmark.request,
        depth: landmark.index.saturating_add_signed(place.shift()),
        hidden: place.parent.as_ref().and_then(|parent| parent.turn.hidden),
        ..Turn::default()
    }
}

pub(super) fn thread(step: &mut Step) -> Result<Thread, Halt> {
    Ok(step.get::<Thread>("")?.as_deref().cloned().unwrap_or_default())
}

pub(super) fn branch(step: &mut Step) -> Result<u64, Halt> {
    Ok(step.get::<Thread>("")?.map_or(0, |thread| thread.branch))
}
