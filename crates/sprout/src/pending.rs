//! The interface of the checker and the VM. Until they exist, every program is refused and every run faults.

use crate::{
    Ambient, Arguments, Bound, Fact, FactId, Fault, Gate, Handler, Limit, Source, Tool, Unmet, Value, ValueRule,
};

const ABSENT: &str = "the checker is not built yet";

/// Given the importing file's name and the name that it wrote, finds the source.
pub type Imports<'a> = dyn FnMut(&str, &str) -> Result<Source, String> + 'a;

#[derive(Debug, Clone, Copy)]
pub struct Entry(u32);

#[derive(Debug, Clone, Default)]
pub struct Program;

pub fn compile(_name: &str, _text: &str, _imports: &mut Imports<'_>) -> Result<Program, Vec<Unmet>> {
    Program::from_sources(&[])
}

impl Program {
    /// Declares every tool and forbids nothing.
    pub fn open() -> Self {
        Self
    }
    pub fn from_sources(_: &[Source]) -> Result<Self, Vec<Unmet>> {
        Err(vec![Unmet::new(Gate::Grammar, "absent", ABSENT)])
    }
    pub fn sources(&self) -> &[Source] {
        &[]
    }
    pub fn hash(&self) -> &str {
        ""
    }
    /// Names everything that decides how facts are derived.
    pub fn facts_hash(&self) -> &str {
        ""
    }
    /// Falls back on the `*` declaration.
    pub fn tool(&self, _: &str) -> Option<&Tool> {
        None
    }
    pub fn tools(&self) -> &[Tool] {
        &[]
    }
    pub fn facts(&self) -> &[Fact] {
        &[]
    }
    pub fn values(&self) -> &[ValueRule] {
        &[]
    }
    pub fn limits(&self) -> &[Limit] {
        &[]
    }
    pub fn handlers(&self) -> &[Handler] {
        &[]
    }
    pub fn failure(&self) -> Option<Entry> {
        None
    }
    pub fn reply_values(&self) -> &[usize] {
        &[]
    }
    pub fn model_limits(&self) -> &[usize] {
        &[]
    }
    pub fn reads(&self, _: Ambient) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub struct Inputs<'a>(&'a [Value]);

impl<'a> Inputs<'a> {
    pub fn call(_: &'a Bound, arguments: &'a Arguments) -> Self {
        Self(arguments.values())
    }
    pub fn values(values: &'a [Value]) -> Self {
        Self(values)
    }
    pub fn with_result(self, _: &'a Value) -> Self {
        self
    }
}

pub trait Host {
    fn fact(&mut self, id: FactId) -> Result<Value, Fault>;
    fn entry(&mut self, id: FactId, key: &Value) -> Result<Option<Value>, Fault>;
    fn set_fact(&mut self, id: FactId, value: Value) -> Result<(), Fault>;
    fn set_entry(&mut self, id: FactId, key: Value, value: Option<Value>) -> Result<(), Fault>;
    fn ambient(&mut self, ambient: Ambient) -> Result<Value, Fault>;
}

#[derive(Default)]
pub struct Vm;

impl Vm {
    pub fn new() -> Self {
        Self
    }
    pub fn run(&mut self, _: &Program, _: Entry, _: Inputs<'_>, _: &mut dyn Host) -> Result<Value, Fault> {
        Err(Fault::host(ABSENT))
    }
    pub fn test(&mut self, _: &Program, _: Entry, _: Inputs<'_>, _: &mut dyn Host) -> Result<bool, Fault> {
        Err(Fault::host(ABSENT))
    }
}
