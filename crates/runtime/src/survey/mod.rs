//! Learns what tools there are, from their definitions or from their use, and drafts a rule file for them.

mod declare;
mod shape;
mod starter;

pub use declare::declaration;

use crate::evidence::TOOLS;
use crate::{Error, recorded};
use kernel::{Call, Decision, Event, Finished, Outcome, Subject};
use ledger::{Ledger, Scan};
use serde_json::Value;
use shape::Shape;
use sprout::Polarity;
use std::collections::BTreeMap;
use wire::Transcript;

/// How failed results begin where a protocol has no flag for them.
const FAILURE: &str = "Error";

#[derive(Default)]
pub struct Survey {
    tools: BTreeMap<String, Surveyed>,
    saw_failure_text: bool,
}

#[derive(Default)]
struct Surveyed {
    description: String,
    schema: Option<Value>,
    /// Only what a definition states. A name is no evidence.
    polarity: Option<Polarity>,
    arguments: Shape,
    result: Shape,
}

#[derive(Debug, thiserror::Error)]
#[error("a tool's definition needs a `name`")]
pub struct Unnamed;

/// A provider's own tool has only a type, by which the gateway names it.
fn built_in_name(definition: &Value) -> Option<&str> {
    match definition["type"].as_str()? {
        "function" | "custom" | "object" => None,
        kind if kind.starts_with("web_search") => Some("web_search"),
        kind => Some(kind),
    }
}

impl Survey {
    pub fn tools(&self) -> usize {
        self.tools.len()
    }

    /// Takes one tool as OpenAI's APIs, Anthropic's or MCP define it.
    pub fn offer(&mut self, definition: &Value) -> Result<(), Unnamed> {
        let definition = definition.get("function").or(definition.get("custom")).unwrap_or(definition);
        let tool = self.tool(definition["name"].as_str().or_else(|| built_in_name(definition)).ok_or(Unnamed)?);
        tool.description = definition["description"].as_str().unwrap_or_default().to_owned();
        tool.schema = ["parameters", "input_schema", "inputSchema"].iter().find_map(|key| definition.get(key)).cloned();
        let hints = &definition["annotations"];
        tool.polarity = match (hints["readOnlyHint"].as_bool(), hints["destructiveHint"].as_bool()) {
            (Some(true), _) => Some(Polarity::Neutral),
            (_, Some(false)) => Some(Polarity::Constructive),
            (_, Some(true)) => Some(Polarity::Destructive),
            (_, None) => None,
        };
        Ok(())
    }

    pub fn read_transcript(&mut self, transcript: &Transcript) {
        transcript.schemas.iter().for_each(|(tool, schema)| self.saw_schema(tool, schema));
        let mut awaited = BTreeMap::new();
        for message in &transcript.messages {
            for result in &message.results {
                if let Some(tool) = awaited.remove(result.id.as_str()) {
                    self.saw_result(tool, result.outcome, &result.text);
                }
            }
            for call in &message.calls {
                self.saw_call(call);
                awaited.insert(call.id.as_str(), call.tool.as_str());
            }
        }
    }

    /// Reads the tools that requests offered, the calls that were let out and their results.
    /// What was refused may be a model's invention.
    pub async fn read_ledger(&mut self, ledger: &Ledger) -> Result<(), Error> {
        let kinds = vec![Decision::KIND.to_owned(), Finished::KIND.to_owned(), TOOLS.to_owned()];
        let mut scan = Scan { kinds, bodies: true, ..Scan::default() };
        let mut awaited = BTreeMap::new();
        loop {
            let page = ledger.scan(&scan).await?;
            for event in page.events {
                let (stream, event) = (event.stream.clone(), recorded(event));
                if event.is_erased() {
                } else if event.kind == TOOLS {
                    let lists = event
                        .bodies
                        .iter()
                        .flatten()
                        .filter_map(|list| serde_json::from_slice::<Vec<Value>>(list).ok());
                    for tool in lists.flatten() {
                        let _no_call_could_name_it = self.offer(&tool);
                    }
                } else if let Some(result) = event.read::<Finished>()? {
                    let tool: Option<String> = awaited.remove(&(stream, result.call));
                    tool.inspect(|tool| self.saw_result(tool, result.reported, &result.text));
                } else if let Some(decision) = event.read::<Decision>()?
                    && decision.released
                    && decision.subject == Subject::Call
                {
                    let call = decision.call()?;
                    self.saw_call(&call);
                    self.saw_schema(&call.tool, &decision.offer);
                    awaited.insert((stream, event.seq), call.tool);
                }
            }
            scan.cursor = page.next;
            if scan.cursor.is_none() {
                return Ok(());
            }
        }
    }

    fn tool(&mut self, name: &str) -> &mut Surveyed {
        self.tools.entry(name.to_owned()).or_default()
    }

    fn saw_schema(&mut self, tool: &str, schema: &str) {
        let tool = self.tool(tool);
        if tool.schema.is_none() {
            tool.schema = serde_json::from_str(schema).ok().filter(Value::is_object);
        }
    }

    fn saw_call(&mut self, call: &Call) {
        let tool = self.tool(&call.tool);
        if let Ok(arguments @ Value::Object(_)) = serde_json::from_str(&call.arguments) {
            tool.arguments = std::mem::take(&mut tool.arguments).join(Shape::of_value(&arguments));
        }
    }

    fn saw_result(&mut self, tool: &str, outcome: Outcome, text: &str) {
        if text.starts_with(FAILURE) {
            self.saw_failure_text = true;
        } else if outcome == Outcome::Ok {
            let structured = serde_json::from_str(text).ok().filter(|json: &Value| json.is_object() || json.is_array());
            let tool = self.tool(tool);
            tool.result =
                std::mem::take(&mut tool.result).join(Shape::of_value(&structured.unwrap_or_else(|| "".into())));
        }
    }
}
