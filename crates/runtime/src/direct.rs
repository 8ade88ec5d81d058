//! The door for applications that call their own model and tools: over HTTP, from Rust and from Python.

use crate::agent::InvalidInput;
use crate::{Error, Runtime};
use kernel::{Call, Conversation, Halt, IdReused, Message, Mode, Offer, Outcome, Proposal, Role, Step, Turn, Verdict};

/// Everyone who comes through this door is one caller, so a conversation can move between its forms.
const CALLER: &str = "agent";

/// Why a [`Dialogue`] gave no answer. No call may be run on it.
#[derive(Debug, thiserror::Error)]
pub enum DialogueError {
    #[error(transparent)]
    Name(#[from] InvalidInput),
    #[error(transparent)]
    IdReused(#[from] IdReused),
    #[error(transparent)]
    Runtime(#[from] Error),
}

/// One conversation of an application that runs its own tools. Each answer is durable before it is given.
#[derive(Clone)]
pub struct Dialogue {
    runtime: Runtime,
    conversation: Conversation,
}

impl Runtime {
    pub fn dialogue(&self, name: &str) -> Result<Dialogue, DialogueError> {
        InvalidInput::check_name("`conversation`", name)?;
        Ok(Dialogue { runtime: self.clone(), conversation: Conversation::new(CALLER, name) })
    }
}

impl Dialogue {
    pub fn name(&self) -> &str {
        self.conversation.name()
    }

    /// Decides a call whose id names one execution. Run it only if the verdict allows it and is not a `repeat`.
    pub async fn decide(&self, call: Call) -> Result<Verdict, DialogueError> {
        self.decide_offered(call, None).await
    }

    /// As [`Dialogue::decide`], and the arguments must also fit the tool's JSON Schema.
    pub async fn decide_offered(&self, call: Call, schema: Option<&str>) -> Result<Verdict, DialogueError> {
        InvalidInput::check_name("`id`", &call.id)?;
        let offer = schema.map_or(Offer::Unknown, |schema| Offer::Schema(self.runtime.schema(schema)));
        let proposal = Proposal { call, offer };
        Ok(self.governed(|step| step.decide(&proposal)).await??)
    }

    /// Decides calls that a model proposed together: all are released, or none. Each asking is judged and charged.
    pub async fn propose(&self, calls: impl IntoIterator<Item = Call>) -> Result<Turn, DialogueError> {
        let turn: Vec<Proposal> = calls.into_iter().map(Proposal::from).collect();
        turn.iter().try_for_each(|proposal| InvalidInput::check_name("`id`", &proposal.call.id).map(drop))?;
        Ok(self.governed(|step| step.propose(&turn, Mode::Enforce)).await?)
    }

    async fn governed<T>(&self, work: impl Fn(&mut Step<'_>) -> Result<T, Halt>) -> Result<T, Error> {
        let on = self.runtime.governor().on;
        self.runtime.transact(&self.conversation, |step| step.set_governed(on).and_then(|()| work(step))).await
    }

    /// Reports how a call ended. Gives false if it was not let out, or already has its result.
    pub async fn result(&self, id: &str, outcome: Outcome, text: &str) -> Result<bool, DialogueError> {
        InvalidInput::check_name("`id`", id)?;
        Ok(self.runtime.transact(&self.conversation, |step| step.result(id, outcome, text)).await?.is_some())
    }

    /// Tells the rules what was said, which at this door they cannot otherwise know.
    pub async fn observe(&self, role: Role, text: &str) -> Result<(), DialogueError> {
        let mut message = Message::new(role, text);
        self.runtime.governor().appraise(&mut message).await;
        self.runtime.transact(&self.conversation, |step| step.observe(message.clone())).await?;
        Ok(())
    }
}
