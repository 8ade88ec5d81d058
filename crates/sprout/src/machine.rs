//! Declared state machines. Each gives the program hosted tools, so values judge a move like any other call.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Machine {
    pub name: String,
    /// Every key starts in the first.
    pub states: Vec<String>,
    pub transitions: Vec<Transition>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transition {
    pub name: String,
    pub from: Vec<String>,
    pub to: String,
}

/// What one of a machine's tools does.
#[derive(Debug, Clone, Copy)]
pub enum MachineUse<'m> {
    /// `MACHINE`
    Read,
    /// `MACHINE-TRANSITION`
    Move(&'m Transition),
    /// `MACHINE-adopt` gives a key that has never moved its state.
    Adopt,
}

impl Machine {
    pub(crate) fn tools(&self) -> impl Iterator<Item = (String, MachineUse<'_>)> {
        let moves = self.transitions.iter().map(|transition| (transition.name.as_str(), MachineUse::Move(transition)));
        let suffixed =
            moves.chain([("adopt", MachineUse::Adopt)]).map(|(verb, used)| (format!("{}-{verb}", self.name), used));
        [(self.name.clone(), MachineUse::Read)].into_iter().chain(suffixed)
    }
}

impl crate::Program {
    pub fn machines(&self) -> &[Machine] {
        &self.machines
    }

    /// The machine that `tool` belongs to, if any.
    pub fn machine_tool(&self, tool: &str) -> Option<(&Machine, MachineUse<'_>)> {
        let mut candidates = self.machines.iter().filter(|machine| tool.starts_with(&machine.name));
        candidates.find_map(|machine| machine.tools().find(|(name, _)| name == tool).map(|(_, used)| (machine, used)))
    }
}
