//! A first rule file: the declarations, and rules that any agent can start from.

use super::declare::{is_plain, label, listed, quoted, type_of};
use super::shape::{Kind, Shape, referred};
use super::{FAILURE, Survey, Surveyed};
use serde_json::Value;
use sprout::Polarity;

const HEADING: &str = "\
;; A draft. Read each tool's polarity first: 0 only reads, + builds, - destroys.
;; A tool whose definition does not say is marked -. A tool that is not declared here is refused.
";

const DESTRUCTIVE_CALLS: &str = "\
limit destructive-calls on - () =
  spend 1 upto 20 per conversation
  else hold \"More than 20 destructive calls in one conversation need approval.\"
";

const TOKENS: &str = "\
limit daily-tokens on model (tokens: int) =
  spend tokens upto 20000000 by caller per 1d
  else hold \"This caller has used 20 million tokens in a day.\"
";

impl Survey {
    /// A whole rule file, which checks.
    pub fn starter(&self) -> String {
        let mut parts = vec![HEADING.to_owned(), self.declarations()];
        if self.saw_failure_text {
            parts.push(format!("failure (text: str) = starts-with(text, \"{FAILURE}\")\n"));
        }
        let mut names = Vec::new();
        for (name, tool) in &self.tools {
            for (argument, shape) in tool.parameters().0 {
                parts.extend(known_values(name, tool, &argument, &shape, &mut names));
            }
        }
        if self.tools.values().any(|tool| tool.assumed_polarity() == Polarity::Destructive) {
            parts.push(DESTRUCTIVE_CALLS.to_owned());
        }
        parts.push(TOKENS.to_owned());
        parts.join("\n")
    }
}

/// The strings that a schema admits, if it lists them all.
fn choices<'s>(schema: &'s Value, root: &'s Value) -> Option<Vec<&'s str>> {
    let schema = referred(schema, root);
    if let Some(listed) = schema["enum"].as_array() {
        return Some(listed.iter().filter_map(Value::as_str).collect());
    }
    let branches = schema["anyOf"].as_array()?.iter().filter(|branch| branch["type"] != "null");
    Some(branches.map(|branch| choices(branch, root)).collect::<Option<Vec<_>>>()?.concat())
}

/// A schema's `enum` as a value, so that it also binds at doors that are sent no schema.
fn known_values(name: &str, tool: &Surveyed, argument: &str, shape: &Shape, taken: &mut Vec<String>) -> Option<String> {
    let root = tool.schema.as_ref()?;
    let choices = choices(&root["properties"][argument], root)?;
    let first = choices.first().filter(|_| shape.kind == Kind::Str && is_plain(argument))?;
    let stem = format!("known-{argument}");
    let earlier = taken.iter().filter(|rule| **rule == stem).count();
    let rule = if earlier == 0 { stem.clone() } else { format!("{stem}-{}", earlier + 1) };
    taken.push(stem);
    let given = if shape.optional { format!("({argument} ?? {})", quoted(first)) } else { argument.to_owned() };
    let literals: Vec<String> = choices.iter().map(|choice| quoted(choice)).collect();
    Some(format!(
        "value {rule} on {} ({argument}: {}) =\n{}  else refuse {}\n",
        label(name),
        type_of(shape, &mut |_| None),
        listed(&format!("  {given} in ["), &literals, "]\n"),
        quoted(&format!("The {argument} must be one of: {}.", choices.join(", ")))
    ))
}
