//! State machines: every state is declared once and can be reached, and every transition becomes a tool.

use std::collections::BTreeSet;

use super::Checker;
use crate::library::RECORD_TYPES;
use crate::source::Span;
use crate::syntax::ast::{MachineDecl, Name, TransitionDecl};
use crate::{Gate, Machine, MachineUse, Param, Polarity, Tool, Transition, Type};

const MAX_PARTS: usize = 256;

impl<'a> Checker<'a> {
    pub(super) fn declare_machine(&mut self, declared: &'a MachineDecl<'a>, span: Span) {
        let MachineDecl { name, states, transitions } = declared;
        if states.is_empty() || states.len().max(transitions.len()) > MAX_PARTS {
            let message = format!("a machine has 1 to {MAX_PARTS} states, and at most {MAX_PARTS} transitions");
            return drop(self.refuse(name.span, Gate::Grammar, "machine", message));
        }
        self.check_states(declared);
        let text = |name: &Name<'_>| name.text.to_string();
        let transition = |TransitionDecl { name, from, to }: &TransitionDecl<'_>| Transition {
            name: text(name),
            from: from.iter().map(text).collect(),
            to: text(to),
        };
        let (states, transitions) = (states.iter().map(text).collect(), transitions.iter().map(transition).collect());
        let machine = Machine { name: text(name), states, transitions };
        self.declare_machine_tools(&machine, declared, span);
        self.program.machines.push(machine);
    }

    fn check_states(&mut self, MachineDecl { states, transitions, .. }: &MachineDecl<'_>) {
        let (mut known, problems) = (BTreeSet::new(), self.problems.len());
        for again in states.iter().filter(|state| !known.insert(&*state.text)) {
            self.duplicate(again.span, &again.text);
        }
        let named = transitions.iter().flat_map(|transition| transition.from.iter().chain([&transition.to]));
        for stray in named.filter(|state| !known.contains(&*state.text)) {
            self.report(stray.span, self.unknown("state", &stray.text, known.iter().copied()));
        }
        if self.problems.len() > problems {
            return;
        }
        let (mut reached, mut waiting) = (BTreeSet::new(), vec![&*states[0].text]);
        while let Some(state) = waiting.pop() {
            if reached.insert(state) {
                let out = transitions.iter().filter(|transition| transition.from.iter().any(|from| from.text == state));
                waiting.extend(out.map(|transition| &*transition.to.text));
            }
        }
        for state in states.iter().filter(|state| !reached.contains(&*state.text)) {
            let message = format!("no transitions lead from `{}` to `{}`", states[0].text, state.text);
            self.refuse(state.span, Gate::Name, "unreachable-state", message);
        }
    }

    fn declare_machine_tools(&mut self, machine: &Machine, declared: &MachineDecl<'_>, span: Span) {
        let (param, state) = (|name: &str, ty| Param { name: name.to_owned(), ty }, &RECORD_TYPES["State"]);
        for (name, used) in machine.tools() {
            let (params, returns, polarity) = match used {
                MachineUse::Read => (vec![param("key", Type::Str)], state.clone(), Polarity::Neutral),
                MachineUse::Move(_) => (vec![param("seen", state.clone())], Type::Nil, Polarity::Constructive),
                MachineUse::Adopt => {
                    (vec![param("key", Type::Str), param("state", Type::Str)], Type::Nil, Polarity::Constructive)
                }
            };
            if self.program.scope.tools.contains_key(&name) {
                self.duplicate(declared.name.span, &name);
            } else {
                let at = self.program.files.place(span);
                self.add_tool(Tool { hosted: true, ..Tool::new(&name, at, params, returns, polarity) });
            }
        }
    }
}
