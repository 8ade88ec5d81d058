//! The order of model steps, gates and commits. The pipelines run by it, and it is checked when a file is loaded.

use crate::config::Config;
use crate::mechanism::Mechanism;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Model,
    Schema,
    Kernel,
    Authorise,
    Commit,
}

const GATES: [Part; 3] = [Part::Schema, Part::Kernel, Part::Authorise];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Wiring {
    pub(crate) inbound: Vec<Part>,
    pub(crate) outbound: Vec<Part>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Miswired {
    #[error("one model step would feed another with no gate between them")]
    Ungated,
    #[error("a model step would have fewer than its three gates: schema, kernel and authorise")]
    TooFewGates,
    #[error("state would change before the last gate")]
    EarlyCommit,
}

impl Wiring {
    pub(crate) fn of(config: &Config) -> Self {
        let by = [Mechanism::Registry, Mechanism::PolicyKernel, Mechanism::Authority];
        let gates = GATES
            .into_iter()
            .zip(by)
            .filter(|(_, by)| config.on(*by) && config.on(Mechanism::GateInfluence))
            .map(|(gate, _)| gate);
        let outbound: Vec<_> = [Part::Model].into_iter().chain(gates).chain([Part::Commit]).collect();
        let mut inbound = outbound.clone();
        if !config.on(Mechanism::WritesLast) {
            inbound.swap(outbound.len() - 2, outbound.len() - 1);
        }
        Self { inbound, outbound }
    }

    pub(crate) fn check(&self, config: &Config) -> Result<(), Miswired> {
        let whole = [&self.inbound[..], &self.outbound].concat();
        let mut steps = whole.split(|part| *part == Part::Model).skip(1);
        if config.on(Mechanism::GatedModel) && steps.clone().any(|after| !after.iter().any(|part| GATES.contains(part)))
        {
            return Err(Miswired::Ungated);
        }
        if config.on(Mechanism::ThreeGates) && steps.clone().any(|after| !GATES.iter().all(|gate| after.contains(gate)))
        {
            return Err(Miswired::TooFewGates);
        }
        if steps.any(|after| after.iter().rev().skip(1).any(|part| *part == Part::Commit)) {
            return Err(Miswired::EarlyCommit);
        }
        Ok(())
    }

    pub(crate) fn gates_calls_by(&self, gate: Part) -> bool {
        self.outbound.contains(&gate)
    }
}
