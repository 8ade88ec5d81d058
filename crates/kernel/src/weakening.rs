//! The ways in which one program may permit what another did not. Whether a changed rule is really weaker cannot be
//! decided in general, so every change to one is listed.

use sprout::{Bound, Program, Tool};
use std::collections::{BTreeMap, BTreeSet};

/// Each value and limit, by its kind and name, with the fingerprint of its code.
fn rules(program: &Program) -> BTreeMap<String, &str> {
    let values = program.values().iter().map(|value| (format!("value `{}`", value.name), value.fingerprint.as_str()));
    let limits = program.limits().iter().map(|limit| (format!("limit `{}`", limit.name), limit.fingerprint.as_str()));
    values.chain(limits).collect()
}

fn rules_on(program: &Program, tool: &Tool) -> BTreeSet<String> {
    let value = |bound: &Bound| format!("value `{}`", program.values()[bound.index].name);
    let limit = |bound: &Bound| format!("limit `{}`", program.limits()[bound.index].name);
    tool.values.iter().map(value).chain(tool.limits.iter().map(limit)).collect()
}

pub(crate) fn list(old: &Program, new: &Program) -> Vec<String> {
    let (old_rules, new_rules) = (rules(old), rules(new));
    let mut found = Vec::new();
    for (rule, code) in &old_rules {
        match new_rules.get(rule) {
            None => found.push(format!("{rule} is removed")),
            Some(new_code) if new_code != code => found.push(format!("{rule} is changed")),
            Some(_) => {}
        }
    }
    let names: BTreeSet<&str> = old.tools().iter().chain(new.tools()).map(|tool| tool.name.as_str()).collect();
    for name in names {
        match (old.tool(name), new.tool(name)) {
            (None, Some(_)) => found.push(format!("tool `{name}` is newly declared")),
            (Some(before), Some(after)) => {
                found.extend(loosened(before, after).map(|how| format!("tool `{name}` {how}")));
                let still_on = rules_on(new, after);
                let lifted = rules_on(old, before)
                    .into_iter()
                    .filter(|rule| new_rules.contains_key(rule) && !still_on.contains(rule));
                found.extend(lifted.map(|rule| format!("{rule} no longer judges `{name}`")));
            }
            (_, None) => {}
        }
    }
    let handlers =
        |program: &Program| program.handlers().iter().map(|handler| handler.fingerprint.clone()).collect::<Vec<_>>();
    if !old.facts().is_empty() && old.facts_hash() != new.facts_hash() {
        let what = if handlers(old) == handlers(new) { "declarations" } else { "handlers" };
        found.push(format!("the {what} that facts are derived by are changed"));
    }
    found.extend(unregulated(old, new));
    found
}

fn unregulated(old: &Program, new: &Program) -> Vec<String> {
    let (before, after) = (old.conduct(), new.conduct());
    let lowered =
        (new.stage() < old.stage()).then(|| format!("the stage falls from {} to {}", old.stage(), new.stage()));
    let names: BTreeSet<&str> =
        before.settings.iter().chain(&after.settings).map(|setting| setting.name.as_str()).collect();
    let settings = names.into_iter().filter(|name| old.setting(name) != new.setting(name));
    let clauses =
        before.clauses.iter().filter(|clause| after.clauses.iter().all(|kept| kept.spelling != clause.spelling));
    let settings = settings.map(|name| format!("the setting `{name}` is changed"));
    lowered
        .into_iter()
        .chain(settings)
        .chain(clauses.map(|clause| format!("`{}` is removed or changed", clause.spelling)))
        .collect()
}

fn loosened(before: &Tool, after: &Tool) -> impl Iterator<Item = &'static str> {
    [
        (after.params != before.params, "has other arguments"),
        (after.open && !before.open, "now admits undeclared arguments"),
        (after.polarity < before.polarity, "has a milder polarity"),
        (after.atomic && !before.atomic, "is now atomic, so its failures are refunded"),
        (after.idempotent && !before.idempotent, "is now idempotent, so it may be retried"),
        (after.polls && !before.polls, "now polls, so it may repeat for longer"),
        (after.trusted && !before.trusted, "is now trusted"),
    ]
    .into_iter()
    .filter_map(|(happened, how)| happened.then_some(how))
}
