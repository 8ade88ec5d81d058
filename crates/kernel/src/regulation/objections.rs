//! What is held against a call besides the operator's rules.

use crate::event::Event;
use crate::input::Call;
use crate::rows::{Halt, Row, Scope};
use crate::step::Step;
use crate::verdict::{Ruling, shorten};
use serde::{Deserialize, Serialize};

/// The caller of a hosted agent's own record. That of its conversations is this, `:` and its name.
pub const HOSTED: &str = "hosted";
const POLICY_KERNEL: &str = "policy-kernel";
const TARGET_BYTES: usize = 400;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    pub ruling: Ruling,
    pub rule: String,
    pub message: String,
}

impl Objection {
    pub fn hold(rule: &str, message: impl Into<String>) -> Self {
        Self { ruling: Ruling::Hold, rule: rule.to_owned(), message: message.into() }
    }

    pub fn refuse(rule: &str, message: impl Into<String>) -> Self {
        Self { ruling: Ruling::Refuse, ..Self::hold(rule, message) }
    }

    pub fn protecting(target: &str) -> Self {
        let target = shorten(target.to_owned(), TARGET_BYTES);
        Self::refuse(
            POLICY_KERNEL,
            format!("{target:?} belongs to the rules, the ledger or the keys, which no call may change."),
        )
    }
}

/// Whether a path names a rule file, its bindings or Seamgate's own folder, however it gets there.
pub fn is_protected(target: &str) -> bool {
    // Windows drops a name's last dots and spaces, and two of the three systems ignore its case.
    let mut names = target.split(['/', '\\']).map(|name| name.trim_end_matches(['.', ' ']).to_lowercase());
    names.any(|name| name == ".seamgate" || name.ends_with(".sprout") || name.ends_with(".tools.toml"))
}

/// Objections to the call that the next event decides.
#[derive(Serialize, Deserialize)]
pub(crate) struct Objected {
    #[serde(skip)]
    objections: String,
}

impl Event for Objected {
    const KIND: &'static str = "objected";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.objections]
    }
}

#[derive(Serialize, Deserialize)]
struct Standing {
    decision: u64,
    objections: Vec<Objection>,
}

impl Row for Standing {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "objected";
}

impl Step<'_> {
    /// Records what a hosted agent has against the call that it proposes next.
    pub fn object(&mut self, objections: Vec<Objection>) -> Result<(), Halt> {
        if objections.is_empty() {
            return Ok(());
        }
        self.catch_up()?;
        let text = serde_json::to_string(&objections).map_err(|cause| Halt::corrupt(Objected::KIND, cause))?;
        let decision = self.record(Objected { objections: text })? + 1;
        self.rows.put("", Standing { decision, objections });
        Ok(())
    }

    pub(crate) fn object_again(&mut self, Objected { objections }: Objected) -> Result<(), Halt> {
        self.object(serde_json::from_str(&objections).map_err(|cause| Halt::corrupt(Objected::KIND, cause))?)
    }

    pub(super) fn objected(&mut self, decision: u64) -> Result<Vec<Objection>, Halt> {
        if !self.conversation.stream().starts_with(HOSTED) {
            return Ok(Vec::new());
        }
        let standing = self.rows.get::<Standing>("")?.filter(|standing| standing.decision == decision);
        Ok(standing.map(|standing| standing.objections.clone()).unwrap_or_default())
    }

    pub(super) fn guard_targets(&mut self, call: &Call) -> Result<Option<Objection>, Halt> {
        if self.rules.program().conduct().clauses.is_empty() {
            return Ok(None);
        }
        Ok(match self.targets(call)? {
            Ok(targets) => {
                targets.iter().find(|target| is_protected(target)).map(|target| Objection::protecting(target))
            }
            Err(cause) => {
                Some(Objection::refuse(POLICY_KERNEL, format!("What the call would change is not known: {cause}")))
            }
        })
    }
}
