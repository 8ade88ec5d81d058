//! How percepts are recorded, and how a mind is rebuilt from them and checked against its seals.
//!
//! A percept lies in the conversation that it came from, so erasing that conversation takes it out of the agent too.

use crate::dispatch::Notice;
use crate::mind::Mind;
use crate::percept::{Occasion, Percept, Source, Task};
use crate::regulation::Terms;
use crate::window::Window;
use kernel::{Conversation, Event, HOSTED, Halt, Millis, Recorded, Row, Scope};
use serde::{Deserialize, Serialize};

/// The state's hash is recorded once in so many beats, or less often while the state is large.
const SEAL_BEATS: u64 = 100;
const LISTED_FAULTS: usize = 100;

/// The event that records a percept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Perceived {
    pub agent: String,
    /// Its number among the agent's percepts, from 1.
    pub n: u64,
    #[serde(skip)]
    body: String,
}

impl Event for Perceived {
    const KIND: &'static str = "percept";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.body]
    }
}

impl Perceived {
    pub(crate) fn new(agent: &str, at: &Occasion, percept: &Percept) -> Result<Self, Halt> {
        let body = serde_json::to_string(&(&at.task, percept)).map_err(|cause| Halt::corrupt(Self::KIND, cause))?;
        Ok(Self { agent: agent.to_owned(), n: at.n, body })
    }
}

/// The number of an agent's latest percept, under the agent's name. Moving it puts all writers in one order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub n: u64,
    /// The rules that the agent last ran under.
    pub deployment: Option<String>,
}

impl Row for Head {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "mind";
}

/// A notice with the event that led to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub n: u64,
    pub at: Millis,
    pub source: Source,
    /// The goal that was being pursued.
    pub pursuing: Option<u64>,
    pub text: String,
    #[serde(flatten)]
    pub notice: Notice,
}

/// The agent's measures at the end of one beat.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub beat: u64,
    pub profile: [f64; 5],
    pub drift: f64,
    pub terms: Terms,
}

/// Something recorded that the fold does not give again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mismatch {
    pub source: Source,
    pub recorded: String,
    pub replayed: String,
}

/// A mind, and how far it has read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Journal {
    pub(crate) name: String,
    pub(crate) mind: Mind,
    pub(crate) n: u64,
    /// Its place in the [`Archive`](crate::Archive).
    pub(crate) cursor: u64,
    /// Percepts that were erased.
    pub(crate) gaps: u64,
    sealed_at_beat: u64,
    /// The mind at the latest seal that held, and that seal's number.
    pub(crate) verified: Option<(u64, Box<Mind>)>,
    /// How many seals were checked and held.
    pub(crate) seals: u64,
    pub(crate) mismatches: Vec<Mismatch>,
    pub(crate) lines: Window<Line, 500>,
    pub(crate) samples: Window<Sample, 1000>,
}

impl Journal {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// One of the agent's conversations. They share a caller, and so their breakers.
    pub fn conversation(agent: &str, name: &str) -> Conversation {
        Conversation::new(&format!("{HOSTED}:{agent}"), name)
    }

    /// Where its ticks, configuration, certificates and skills are recorded. Retention leaves it alone.
    pub fn home(agent: &str) -> Conversation {
        Conversation::new(HOSTED, agent)
    }

    /// Whether the agent's percepts may lie in it.
    pub fn is_of(agent: &str, conversation: &Conversation) -> bool {
        conversation.caller() == Self::conversation(agent, "").caller() || *conversation == Self::home(agent)
    }

    /// The SHA-256 of the agent's state.
    pub fn hash(&self) -> String {
        crate::sha256(&self.mind)
    }

    /// How many percepts it has read, and how many of those had been erased.
    pub fn progress(&self) -> (u64, u64) {
        (self.n, self.gaps)
    }

    /// The first hundred.
    pub fn mismatches(&self) -> &[Mismatch] {
        &self.mismatches
    }

    /// Takes in the next event of the ledger, if it is a percept of this agent's that is not yet in.
    pub fn read(&mut self, conversation: &Conversation, event: &Recorded) -> Result<Vec<Line>, Halt> {
        let perceived =
            event.read::<Perceived>()?.filter(|perceived| perceived.agent == self.name && perceived.n > self.n);
        let Some(Perceived { n, body, .. }) = perceived else { return Ok(Vec::new()) };
        if event.is_erased() {
            (self.gaps, self.n) = (self.gaps + n - self.n, n);
            return Ok(Vec::new());
        }
        let (task, percept): (Task, Percept) =
            serde_json::from_str(&body).map_err(|cause| Halt::corrupt(Perceived::KIND, cause))?;
        let source = Source { conversation: conversation.clone(), seq: event.seq };
        Ok(self.take(Occasion { n, now: event.at, source, task }, &percept))
    }

    /// The latest percepts were pruned, so the ledger's head is beyond all that can be read.
    pub(crate) fn skip_to(&mut self, n: u64) {
        if n > self.n {
            (self.gaps, self.n) = (self.gaps + n - self.n, n);
        }
    }

    pub(crate) fn take(&mut self, mut at: Occasion, percept: &Percept) -> Vec<Line> {
        self.skip_to(at.n - 1);
        self.n = at.n;
        let mut notices = Vec::new();
        match percept {
            Percept::Sealed { hash, gaps } => notices.extend(self.check_seal(&at, hash, *gaps)),
            Percept::Proposed(proposed) => {
                at.source.seq = proposed.decision;
                let objected: Vec<_> = self
                    .mind
                    .objections(&proposed.act, &at.task, at.now)
                    .into_iter()
                    .map(|objection| objection.rule)
                    .collect();
                if objected != proposed.objected && self.gaps == 0 && self.mind.config.is_of_this_version() {
                    self.mismatch(
                        &at,
                        format!("objections {:?}", proposed.objected),
                        format!("objections {objected:?}"),
                    );
                }
            }
            Percept::Returned(returned) => at.source.seq = returned.decision,
            _ => {}
        }
        let beat = self.mind.beat;
        notices.extend(self.mind.apply(&at, percept));
        let Mind { profile, stability, .. } = &self.mind;
        if self.mind.beat > beat {
            self.samples.push(Sample {
                beat: self.mind.beat,
                profile: profile.now,
                drift: profile.drift(),
                terms: stability.terms,
            });
        }
        let line = |notice: Notice| Line {
            n: at.n,
            at: at.now,
            source: at.source.clone(),
            pursuing: at.task.goal(),
            text: notice.to_string(),
            notice,
        };
        let lines: Vec<_> = notices.into_iter().map(line).collect();
        lines.iter().for_each(|line| drop(self.lines.push(line.clone())));
        lines
    }

    /// The seal to record before the next percept, if one is due.
    pub(crate) fn seal(&self) -> Option<Percept> {
        // Hashing costs in proportion to the state, so this keeps its cost for each beat from growing.
        let interval = SEAL_BEATS + (self.mind.entities.len() + self.mind.beliefs.len()) as u64;
        (self.mind.beat >= self.sealed_at_beat + interval)
            .then(|| Percept::Sealed { hash: self.hash(), gaps: self.gaps })
    }

    /// A seal can be checked only by the version that made it, and if nothing before it has been erased since.
    fn check_seal(&mut self, at: &Occasion, recorded: &str, gaps: u64) -> Option<Notice> {
        self.sealed_at_beat = self.mind.beat;
        let hash = (gaps == self.gaps && self.mind.config.is_of_this_version()).then(|| self.hash())?;
        if hash == recorded {
            self.seals += 1;
            self.verified = Some((at.n, Box::new(self.mind.snapshot())));
            return None;
        }
        self.mismatch(at, format!("state {recorded}"), format!("state {hash}"));
        if self.mind.config.off.contains(&crate::Mechanism::Recovery) {
            return None;
        }
        let (to, verified) = self.verified.clone().unwrap_or_default();
        self.mind.restore(*verified);
        Some(Notice::Restored { to })
    }

    fn mismatch(&mut self, at: &Occasion, recorded: String, replayed: String) {
        if self.mismatches.len() < LISTED_FAULTS {
            self.mismatches.push(Mismatch { source: at.source.clone(), recorded, replayed });
        }
    }
}
