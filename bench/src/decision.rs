//! One decision from JSON bytes, beside `cel` with its rules split by tool and joined into one expression each.

use crate::timing::{report, side_by_side};
use anyhow::{Context as _, Result, anyhow, ensure};
use kernel::{Call, Conversation, Memory, Proposal, Rules, Thread};
use serde::Deserialize;
use std::collections::HashMap;
use std::sync::Arc;

const TOOLS: usize = 10;

fn recipients(rule: usize) -> String {
    format!("{:?}", (0..5).map(|n| format!("account-{rule}-{n}")).collect::<Vec<_>>())
}

fn our_rules(count: usize) -> Result<Rules> {
    let tools =
        (0..TOOLS).map(|tool| format!("tool tool{tool} (amount: dec, currency: str, recipient: str) -> json : -\n"));
    let values = (0..count).map(|rule| {
        format!(
            "value rule{rule} on tool{} (amount: dec, currency: str, recipient: str) =
               not (amount > {} and currency == \"USD\" and not (recipient in {})) else refuse \"no\"\n",
            rule % TOOLS,
            1000 + rule,
            recipients(rule)
        )
    });
    Ok(Rules::new(crate::compile(&tools.chain(values).collect::<String>())?))
}

struct Cel {
    root: cel::Context<'static, 'static>,
    by_tool: HashMap<String, cel::Program>,
}

#[derive(Deserialize)]
struct Arguments {
    amount: i64,
    currency: String,
    recipient: String,
}

impl Cel {
    fn new(count: usize) -> Result<Self> {
        let env = Arc::new(cel::Env::stdlib());
        let mut by_tool = HashMap::new();
        for tool in 0..TOOLS {
            let rule = |rule| {
                format!("(amount > {} && currency == 'USD' && !(recipient in {}))", 1000 + rule, recipients(rule))
            };
            let any = (tool..count).step_by(TOOLS).map(rule).collect::<Vec<_>>().join(" || ");
            by_tool.insert(format!("tool{tool}"), env.compile(&any).map_err(|error| anyhow!("{error}"))?);
        }
        Ok(Self { root: cel::Context::with_env(env), by_tool })
    }

    fn allows(&self, call: &Call) -> Result<bool> {
        let Arguments { amount, currency, recipient } = serde_json::from_str(&call.arguments)?;
        let mut scope = self.root.new_inner_scope();
        scope.add_variable_from_value("amount", amount);
        scope.add_variable_from_value("currency", currency);
        scope.add_variable_from_value("recipient", recipient);
        let refused = self.by_tool.get(&call.tool).context("no such tool")?.execute(&scope);
        Ok(refused.map_err(|error| anyhow!("{error}"))? == false.into())
    }
}

pub fn run() -> Result<()> {
    let call = |amount, currency| -> Proposal {
        Call::new("1", "tool3", format!(r#"{{"amount": {amount}, "currency": "{currency}", "recipient": "stranger"}}"#))
            .into()
    };
    let cases = [
        ("small amount", call(500, "USD"), true),
        ("other currency", call(5000, "EUR"), true),
        ("refused by one rule", call(1004, "USD"), false),
    ];
    for count in [10, 100, 1000] {
        let (rules, cel) = (our_rules(count)?, Cel::new(count)?);
        let (memory, conversation, thread) =
            (&mut Memory::default(), Conversation::new("bench", "1"), Thread::default());
        for (case, proposal, allowed) in &cases {
            let mut ours =
                || Ok(memory.try_out(&rules, &conversation, &thread, 0, |step| step.judge(proposal))?.0.is_allowed());
            let theirs = || cel.allows(&proposal.call);
            ensure!(ours()? == *allowed && theirs()? == *allowed, "wrong verdict for {case}");
            report(&format!("Decision, {count} rules, {case}"), "cel", side_by_side(ours, theirs)?);
        }
    }
    Ok(())
}
