//! A checked program: its value layer as tables, and all of its code as bytecode.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use crate::bytecode::Code;
use crate::check::{self, Proof};
use crate::load::{Imports, load};
use crate::scope::Scope;
use crate::source::{Files, Span};
use crate::{Ambient, Entry, Fact, Handler, Limit, Place, Source, Tool, Type, Unmet, ValueRule};

/// Code with no parameters, and the type of its value.
#[derive(Debug, Clone)]
pub(crate) struct Script {
    pub(crate) entry: Entry,
    pub(crate) ty: Type,
}

#[derive(Debug, Clone, Default)]
pub struct Program {
    pub(crate) sources: Arc<[Source]>,
    pub(crate) hash: OnceLock<String>,
    pub(crate) facts_hash: String,
    /// The sources, then every piece of enacted code.
    pub(crate) files: Files,
    pub(crate) code: Code,
    pub(crate) scope: Scope,
    /// The predeclared tools come first.
    pub(crate) tools: Vec<Tool>,
    pub(crate) machines: Vec<crate::Machine>,
    pub(crate) facts: Vec<Fact>,
    pub(crate) values: Vec<ValueRule>,
    pub(crate) limits: Vec<Limit>,
    pub(crate) handlers: Vec<Handler>,
    pub(crate) failure: Option<Entry>,
    pub(crate) reply_values: Vec<usize>,
    pub(crate) model_limits: Vec<usize>,
    pub(crate) ambients: BTreeSet<Ambient>,
    pub(crate) asks_origin: bool,
    pub(crate) top_level: Option<Script>,
    pub(crate) proofs: Vec<Proof>,
    pub(crate) stage: u8,
    pub(crate) conduct: Arc<crate::Conduct>,
    /// The operator's program, if this one holds enacted code as well.
    pub(crate) beneath: Option<Arc<Program>>,
}

/// Checks a file and those that it uses, and reports every problem in them.
pub fn compile(name: &str, text: &str, imports: &mut Imports<'_>) -> Result<Program, Vec<Unmet>> {
    check::program(load(vec![Source::cleaned(name, text)], Some(imports))?)
}

impl Program {
    /// Declares every tool and forbids nothing.
    pub fn open() -> Self {
        Self::from_sources(&[Source::cleaned("(no rules)", "tool * (..) -> json : -\n")]).unwrap_or_default()
    }

    /// Compiles what [`Program::sources`] gave.
    pub fn from_sources(sources: &[Source]) -> Result<Self, Vec<Unmet>> {
        check::program(load(sources.iter().map(|source| Source::cleaned(&source.name, &source.text)).collect(), None)?)
    }

    /// The main file, then those that it uses. Standard modules are among them, so an upgrade changes no old verdict.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Of the sources. Enacted code does not change it.
    pub fn hash(&self) -> &str {
        self.hash.get_or_init(|| digest(self.sources.iter().flat_map(|source| [&source.name, &source.text])))
    }

    /// Names everything that decides how facts are derived.
    pub fn facts_hash(&self) -> &str {
        &self.facts_hash
    }

    /// Falls back on the `*` declaration.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tool_index(name).map(|index| &self.tools[index])
    }

    pub(crate) fn tool_index(&self, name: &str) -> Option<usize> {
        self.scope.tools.get(name).or_else(|| self.scope.tools.get("*")).copied()
    }

    /// The tools that the sources declare.
    pub fn tools(&self) -> &[Tool] {
        self.tools.get(check::PREDECLARED_TOOLS..).unwrap_or_default()
    }

    pub fn facts(&self) -> &[Fact] {
        &self.facts
    }

    pub fn values(&self) -> &[ValueRule] {
        &self.values
    }

    pub fn limits(&self) -> &[Limit] {
        &self.limits
    }

    pub fn handlers(&self) -> &[Handler] {
        &self.handlers
    }

    pub fn failure(&self) -> Option<Entry> {
        self.failure
    }

    pub fn reply_values(&self) -> &[usize] {
        &self.reply_values
    }

    pub fn model_limits(&self) -> &[usize] {
        &self.model_limits
    }

    /// Whether any rule or handler reads this name.
    pub fn reads(&self, ambient: Ambient) -> bool {
        self.ambients.contains(&ambient)
    }

    /// Whether any rule or handler asks where a text came from.
    pub fn asks_origin(&self) -> bool {
        self.asks_origin
    }

    /// What was shown of each function and verb in a proven module.
    pub fn proofs(&self) -> &[Proof] {
        &self.proofs
    }

    /// The stage of autonomy that the file asks for.
    pub fn stage(&self) -> u8 {
        self.stage
    }

    pub(crate) fn place_of(&self, instruction: usize) -> Place {
        self.code.spans.get(instruction).map(|span| self.files.place(*span)).unwrap_or_default()
    }

    pub(crate) fn is_enacted(&self, span: Span) -> bool {
        span.file as usize >= self.sources.len()
    }
}

/// A hash of the parts that also fixes where each ends.
pub(crate) fn digest(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref().as_bytes());
    }
    hasher.finalize().to_hex().to_string()
}
