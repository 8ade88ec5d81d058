//! The code that an agent has enacted. It is kept as text, and laid over the operator's program at every step.

use super::act::Act;
use super::{Met, refusal};
use crate::decision::plain_name;
use crate::event::Event;
use crate::rows::{Halt, Row, Rows, Scope, Stored};
use crate::rules::Rules;
use crate::step::Step;
use serde::{Deserialize, Serialize};
use sprout::{Definition, DefinitionKind, Gate, Program, Unmet};
use std::sync::{Arc, Mutex, PoisonError};

const MOST_DEFINITIONS: usize = 1024;
const MOST_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Addition {
    pub definition: Definition,
    /// The cycle that enacted it.
    pub cycle: u64,
    pub standing: Standing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Not a rule, so the agent may change it.
    Policy,
    /// It binds, and lapses unless the next cycle enacts it again.
    Provisional,
    /// Provisional, and a model has written it again unprompted.
    Witnessed,
    /// Enacted again from a source that counts. The audit makes it permanent.
    Seconded,
    Permanent,
}

impl Standing {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Policy => "policy",
            Self::Provisional | Self::Witnessed | Self::Seconded => "provisional",
            Self::Permanent => "permanent",
        }
    }

    pub(crate) fn is_provisional(self) -> bool {
        matches!(self, Self::Provisional | Self::Witnessed | Self::Seconded)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Code {
    /// Changes whenever a definition does.
    pub version: u64,
    pub additions: Vec<Addition>,
    #[serde(skip)]
    laid: Mutex<Option<Laid>>,
}

/// What the additions made when last laid over an operator's program.
#[derive(Clone)]
struct Laid {
    program: Arc<Program>,
    misfit: Option<Arc<Unmet>>,
}

impl Laid {
    fn new(operators: &Program, definitions: &[Definition]) -> Self {
        let (program, left_out) = operators.with_installed(definitions);
        // If the operator took the name of a function that a rule uses, the rule checks but means something else.
        let rules = definitions.iter().filter(|definition| definition.kind.is_rule() && !left_out.is_empty());
        let needed: Vec<Definition> = rules.flat_map(|rule| program.used_by(rule)).collect();
        let matters = |left: &Definition| left.kind.is_rule() || needed.iter().any(|used| same_name(used, left));
        let misfit = left_out.iter().find(|(left, _)| matters(left)).map(|(Definition { name, .. }, unmet)| {
            let cause = unmet.first().map_or("", |unmet| &unmet.message);
            let message =
                format!("The agent's own `{name}` protects something, and no longer fits the program: {cause}");
            let help = format!("change the program back, or give it up with `seamgate programs discard AGENT {name}`");
            Arc::new(Unmet::new(Gate::Stop, "misfit", message).help(help))
        });
        Self { program: Arc::new(program), misfit }
    }
}

impl Row for Code {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "code";
}

impl Code {
    pub fn definitions(&self) -> Vec<Definition> {
        definitions(&self.additions)
    }

    fn over(&self, operators: &Program) -> Laid {
        let mut laid = self.laid.lock().unwrap_or_else(PoisonError::into_inner);
        laid.take_if(|laid| laid.program.hash() != operators.hash());
        laid.get_or_insert_with(|| Laid::new(operators, &self.definitions())).clone()
    }
}

pub(super) fn definitions(additions: &[Addition]) -> Vec<Definition> {
    additions.iter().map(|addition| addition.definition.clone()).collect()
}

pub(super) fn same_name(one: &Definition, other: &Definition) -> bool {
    one.kind == other.kind && one.name == other.name
}

impl Rules {
    /// These rules with what the conversation has enacted, if it has. Every step is made on this, so an addition binds
    /// at every door and in replay.
    pub fn with_additions(&self, rows: &dyn Rows) -> Result<Option<Self>, Halt> {
        let code = rows.own(&Code::key("")).map(Stored::read::<Code>).transpose()?;
        let laid = code.filter(|code| !code.additions.is_empty()).map(|code| code.over(self.operators()));
        Ok(laid.map(|Laid { program, misfit }| self.extended_to(program, misfit)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewrite {
    Enacted,
    Confirmed,
    Lapsed,
    Restored,
    /// An operator took it out.
    Discarded,
    /// The operator's file now has it.
    Promoted,
}

impl Rewrite {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enacted => "enacted",
            Self::Confirmed => "confirmed",
            Self::Lapsed => "lapsed",
            Self::Restored => "restored",
            Self::Discarded => "discarded",
            Self::Promoted => "promoted",
        }
    }
}

/// One definition changed. Its text is empty where there was, or is, none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rewritten {
    pub how: Rewrite,
    pub kind: DefinitionKind,
    pub name: String,
    #[serde(skip)]
    pub before: String,
    #[serde(skip)]
    pub after: String,
}

impl Event for Rewritten {
    const KIND: &'static str = "rewritten";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.before, &mut self.after]
    }
}

impl Step<'_> {
    pub fn code(&mut self) -> Result<Arc<Code>, Halt> {
        Ok(self.rows.get("")?.unwrap_or_default())
    }

    /// The additions that do not check beside the operator's present program. If one is a rule, the agent is stopped.
    pub fn dormant(&mut self) -> Result<Vec<(Definition, Vec<Unmet>)>, Halt> {
        let definitions = self.code()?.definitions();
        Ok(if definitions.is_empty() { Vec::new() } else { self.rules.operators().with_installed(&definitions).1 })
    }

    /// Takes definitions that passed the checker and the lock against `version` of the code. Gives the new version.
    pub(super) fn install(&mut self, enacted: &[Definition], version: u64) -> Result<Met<u64>, Halt> {
        let (code, cycle) = (self.code()?, self.cycle_number()?);
        if code.version != version {
            return Ok(refusal(
                Gate::Lock,
                "changed",
                "The agent's code changed while this was checked. Enact it again",
            ));
        }
        if self.rules.operators().stage() >= 3 && enacted.iter().any(|definition| !definition.kind.is_rule()) {
            let message = "From stage 3 code is installed only by the change protocol, which `seamgate agent` runs";
            return Ok(refusal(Gate::Regulation, "change-protocol", message));
        }
        if let Some(frozen) = self.freeze()?.filter(|_| enacted.iter().any(|definition| !definition.kind.is_rule())) {
            return Ok(Err(vec![frozen]));
        }
        let mut additions = code.additions.clone();
        for definition in enacted {
            let standing = if definition.kind.is_rule() { Standing::Provisional } else { Standing::Policy };
            let addition = Addition { definition: definition.clone(), cycle, standing };
            match additions.iter_mut().find(|earlier| same_name(&earlier.definition, definition)) {
                Some(earlier) if earlier.definition.same_tokens(definition) => self.second(earlier, cycle),
                // A dormant rule is not in the program that the checker saw.
                Some(earlier) if earlier.standing != Standing::Policy => {
                    return Ok(refusal(
                        Gate::Lock,
                        "redefinition",
                        format!("The rule `{}` cannot be redefined", definition.name),
                    ));
                }
                Some(earlier) => *earlier = addition,
                None if self.rules.operators().defines(definition) => {}
                None => additions.push(addition),
            }
        }
        let bytes: usize = additions.iter().map(|addition| addition.definition.text.len()).sum();
        if additions.len() > MOST_DEFINITIONS || bytes > MOST_BYTES {
            return Ok(refusal(
                Gate::Limit,
                "code-size",
                format!("An agent may keep {MOST_DEFINITIONS} definitions, and 1 MiB of them"),
            ));
        }
        // The cycle may be running an older deployment's code, against which the checker tried them.
        if let Err(unmet) = self.check_code(&additions, enacted)? {
            return Ok(Err(unmet));
        }
        self.set_code(additions, Rewrite::Enacted).map(Ok)
    }

    /// Refuses additions under which one of `needed`, or a rule that binds now, would not check.
    fn check_code(&mut self, additions: &[Addition], needed: &[Definition]) -> Result<Met<()>, Halt> {
        let mut left_out = self.rules.operators().with_installed(&definitions(additions)).1;
        if !left_out.is_empty() {
            let dormant = self.dormant()?;
            let binds =
                |rule: &Definition| rule.kind.is_rule() && dormant.iter().all(|(other, _)| !same_name(rule, other));
            left_out.retain(|(definition, _)| needed.contains(definition) || binds(definition));
        }
        Ok(if left_out.is_empty() { Ok(()) } else { Err(left_out.into_iter().flat_map(|(_, unmet)| unmet).collect()) })
    }

    /// Returns policy code to a checkpoint's. Rules, and what they reach, stay as they are.
    pub(super) fn restore_code(&mut self, then: &[Definition]) -> Result<Met<()>, Halt> {
        let (code, cycle) = (self.code()?, self.cycle_number()?);
        if code.definitions() == then {
            return Ok(Ok(()));
        }
        let (rules, policy): (Vec<_>, Vec<_>) =
            code.additions.iter().cloned().partition(|old| old.standing != Standing::Policy);
        let restored =
            code.over(self.rules.operators()).program.restored(then).into_iter().filter(|old| !old.kind.is_rule());
        let restored = restored.map(|definition| {
            let unchanged = policy.iter().find(|addition| addition.definition == definition).cloned();
            unchanged.unwrap_or(Addition { definition, cycle, standing: Standing::Policy })
        });
        let additions: Vec<Addition> = restored.chain(rules).collect();
        let checked = self.check_code(&additions, &[])?;
        if checked.is_ok() {
            self.set_code(additions, Rewrite::Restored)?;
        }
        Ok(checked)
    }

    /// An operator takes out an addition, even a permanent rule: the lock binds the agent alone.
    pub fn discard(&mut self, name: &str, by: &str) -> Result<bool, Halt> {
        let code = self.code()?;
        let kept: Vec<Addition> =
            code.additions.iter().filter(|addition| addition.definition.name != name).cloned().collect();
        if kept.len() == code.additions.len() {
            return Ok(false);
        }
        self.note(Act::Discard, Some(by), &name)?;
        self.set_code(kept, Rewrite::Discarded).map(|_| true)
    }

    /// What the operator's file now says word for word is no longer the agent's.
    /// Its rules and what they use stay, since the file may change again.
    pub(super) fn drop_promoted(&mut self) -> Result<(), Halt> {
        let (mut kept, rules) = (self.code()?.additions.clone(), self.rules);
        let own_rules = kept.iter().map(|addition| &addition.definition).filter(|definition| definition.kind.is_rule());
        let needed: Vec<Definition> = own_rules.flat_map(|rule| rules.program().used_by(rule)).collect();
        kept.retain(|Addition { definition, .. }| {
            definition.kind.is_rule()
                || needed.iter().any(|used| same_name(used, definition))
                || !rules.operators().defines(definition)
        });
        self.set_code(kept, Rewrite::Promoted).map(drop)
    }

    /// Stores the additions, records each definition that differs, and gives the version.
    pub(super) fn set_code(&mut self, additions: Vec<Addition>, how: Rewrite) -> Result<u64, Halt> {
        let earlier = self.code()?;
        if earlier.additions == additions {
            return Ok(earlier.version);
        }
        let find = |within: &[Addition], wanted: &Definition| {
            within
                .iter()
                .find(|addition| same_name(&addition.definition, wanted))
                .map(|found| found.definition.text.clone())
        };
        let gone = earlier.additions.iter().filter(|old| find(&additions, &old.definition).is_none());
        let mut version = earlier.version;
        for Addition { definition, .. } in additions.iter().chain(gone) {
            let (before, after) = (find(&earlier.additions, definition), find(&additions, definition));
            if before != after {
                version = self.record_rewrite(how, definition, before, after)?;
            }
        }
        self.rows.put("", Code { version, additions, laid: Mutex::default() });
        Ok(version)
    }

    /// Where the agent had, or has, no text of its own, the operator's stands.
    pub(super) fn record_rewrite(
        &mut self,
        how: Rewrite,
        of: &Definition,
        before: Option<String>,
        after: Option<String>,
    ) -> Result<u64, Halt> {
        let operators =
            || self.rules.operators().definition(of.kind, &of.name).map(|theirs| theirs.text).unwrap_or_default();
        let (before, after) = (before.unwrap_or_else(operators), after.unwrap_or_else(operators));
        let name = of
            .name
            .strip_prefix('#')
            .map_or_else(|| plain_name(&of.name).into_owned(), |verb| format!("#{}", plain_name(verb)));
        self.tally("rewrite", how.as_str(), 1);
        self.record(Rewritten { how, kind: of.kind, name, before, after })
    }

    /// The name that a limit is counted under. An enacted one is counted apart from every other agent's and file's of
    /// the same name, whose charges a shorter window would otherwise expire.
    pub(crate) fn counter<'n>(&self, limit: &'n str) -> std::borrow::Cow<'n, str> {
        if !self.rules.is_extended() || self.rules.operators().limits().iter().any(|theirs| theirs.name == limit) {
            return limit.into();
        }
        format!("enacted/{}", crate::digest(&[self.conversation.stream(), limit])).into()
    }
}
