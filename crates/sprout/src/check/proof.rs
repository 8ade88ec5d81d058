//! Proven modules: a bound on the instructions that a call can run, and on the destructive effects that it can queue.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Checker;
use crate::bytecode::{Action, Callee};
use crate::ir::{Expr, Function, Node};
use crate::source::Span;
use crate::syntax::ast::LoopKind;
use crate::unmet::Problem;
use crate::{Budget, DefinitionKind, Gate, Polarity, Tool, Unmet, Value};

/// No node becomes more instructions than this.
const FUEL_PER_NODE: i64 = 4;
/// How deeply the proof follows nested code and calls.
const MAX_DEPTH: usize = 400;

/// The most that one call of a function or verb can do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Proof {
    pub name: String,
    pub fuel: i64,
    pub destructive: i64,
}

#[derive(Clone, Copy, Default)]
struct Most {
    fuel: i64,
    destructive: i64,
}

impl Most {
    fn with(self, other: Most, join: fn(i64, i64) -> i64) -> Most {
        Most { fuel: join(self.fuel, other.fuel), destructive: join(self.destructive, other.destructive) }
    }
}

struct Prover<'p> {
    functions: BTreeMap<u32, &'p Function>,
    tools: &'p [Tool],
    /// `None` while a function is being followed.
    known: BTreeMap<u32, Option<Most>>,
}

impl Checker<'_> {
    pub(super) fn prove(&mut self) {
        if self.proven_files.is_empty() {
            return;
        }
        let functions = self.functions.iter().map(|(function, _)| (function.slot, function)).collect();
        let mut prover = Prover { functions, tools: &self.program.tools, known: BTreeMap::new() };
        let (scope, mut bounds) = (&mut self.program.scope, BTreeMap::new());
        for (key @ (kind, name), defined) in
            scope.definitions.iter().filter(|(_, it)| self.proven_files.contains(&it.span.file))
        {
            scope.anchored.insert(key.clone());
            let Some(callable) =
                scope.callables.get(name).filter(|_| matches!(kind, DefinitionKind::Function | DefinitionKind::Verb))
            else {
                continue;
            };
            let proven = prover.call(callable.slot, defined.span, 0).and_then(|most| match most.fuel {
                fuel if fuel <= Budget::CYCLE.fuel => Ok(most),
                fuel => Err(unproven(
                    defined.span,
                    "too-costly",
                    &format!("it may take {fuel} steps, which no cycle can pay for"),
                )),
            });
            match proven {
                Ok(Most { fuel, destructive }) => {
                    bounds.insert(callable.slot, fuel);
                    self.program.proofs.push(Proof { name: name.clone(), fuel, destructive });
                }
                Err(problem) => {
                    prover.known.retain(|_, most| most.is_some());
                    self.problems.push(problem);
                    if self.problems.len() >= super::MAX_PROBLEMS {
                        break;
                    }
                }
            }
        }
        for (function, _) in &mut self.functions {
            function.bound = bounds.get(&function.slot).copied();
        }
    }
}

impl Prover<'_> {
    fn call(&mut self, slot: u32, span: Span, depth: usize) -> Result<Most, Problem> {
        match (self.known.get(&slot), self.functions.get(&slot)) {
            (Some(Some(most)), _) => Ok(*most),
            (None, Some(&function)) => {
                self.known.insert(slot, None);
                let most = self.most(&function.body, depth + 1)?;
                self.known.insert(slot, Some(most));
                Ok(most)
            }
            _ => Err(unproven(span, "recursion", "this call is recursive")),
        }
    }

    fn most(&mut self, expr: &Expr, depth: usize) -> Result<Most, Problem> {
        if depth > MAX_DEPTH {
            return Err(unproven(expr.span, "too-deep", "its calls nest too deeply to follow"));
        }
        let mut parts = Vec::with_capacity(expr.operands.len());
        for operand in &expr.operands {
            parts.push(self.most(operand, depth + 1)?);
        }
        let sum = |parts: &[Most]| {
            parts.iter().fold(Most { fuel: FUEL_PER_NODE, destructive: 0 }, |a, b| a.with(*b, i64::saturating_add))
        };
        Ok(match (&expr.node, &parts[..]) {
            (Node::While, _) => return Err(unproven(expr.span, "unbounded", "a `while` loop has no bound")),
            (Node::If, [condition, then, otherwise]) => sum(&[*condition, then.with(*otherwise, i64::max)]),
            (Node::Loop(..), [head @ .., body]) => {
                let turns = turns(&expr.operands[..head.len()]).ok_or_else(|| unbounded_loop(expr))?;
                sum(&[sum(head), sum(&[*body]).with(Most { fuel: turns, destructive: turns }, i64::saturating_mul)])
            }
            (Node::Call { slot, .. }, _) => sum(&[sum(&parts), self.call(*slot, expr.span, depth)?]),
            (Node::Site(Callee::Action(Action::Enact { .. } | Action::Task)), _) => {
                return Err(unproven(expr.span, "open-ended", "this runs code that is not known here"));
            }
            (Node::Site(Callee::Action(Action::Effect { tool })), _) => sum(&[
                sum(&parts),
                Most { fuel: 0, destructive: (self.tools[*tool].polarity == Polarity::Destructive).into() },
            ]),
            _ => sum(&parts),
        })
    }
}

/// The most items in a list, or between the two ends of a range.
fn turns(over: &[Expr]) -> Option<i64> {
    let int = |expr: &Expr| expr.as_constant()?.as_int();
    let list = match over {
        [from, to] => return Some(int(to)?.saturating_sub(int(from)?).max(0)),
        _ => over.first()?,
    };
    match (&list.node, &list.operands[..]) {
        (Node::Constant(Value::List(items)), _) => Some(items.len() as i64),
        (Node::List, items) => Some(items.len() as i64),
        (Node::Loop(LoopKind::Filter | LoopKind::Each, _), [head @ .., _]) => turns(head),
        (Node::Site(Callee::Library(built_in, _)), [_, count]) if built_in.name() == "take" => Some(int(count)?.max(0)),
        _ => None,
    }
}

fn unbounded_loop(expr: &Expr) -> Problem {
    let mut problem = unproven(expr.span, "unbounded", "the length of this loop is not known");
    problem.unmet.help =
        Some("loop over `take(items, 100)`, a range of numbers, or a list that is written out".to_owned());
    problem
}

fn unproven(span: Span, rule: &str, why: &str) -> Problem {
    Problem::new(span, Unmet::new(Gate::Proof, rule, format!("a proven module must show that it ends, but {why}")))
}
