//! A small model often talks about a goal instead of calling a tool. It is asked once more, under a grammar.

use crate::agent::{Agent, Scene};
use crate::dispatch::{Registry, object_schema};
use crate::world::Error;
use kernel::{Call, Effect};
use serde::Deserialize;
use serde_json::{Value, json};
use sprout::unfenced;
use std::collections::BTreeMap;
use wire::question::{Answer, Question, Said, ToolOffer};

#[derive(Deserialize)]
struct Choice {
    /// One tool, with its arguments.
    call: Option<BTreeMap<String, Value>>,
}

impl Agent {
    /// Puts the call into `answer`, if the model now chooses one. It may decline, and the call meets every gate.
    pub(super) async fn ask_for_a_call(
        &self,
        scene: &Scene,
        asked: &Question,
        offered: &Registry,
        answer: &mut Answer,
    ) -> Result<(), Error> {
        let goal = self.read(|journal| journal.mind.agenda.open.get(&scene.task.goal()?).cloned());
        let Some(goal) = goal.filter(|goal| goal.job.is_none() && !asked.tools.is_empty()) else { return Ok(()) };
        let lookups = offered.only(|tool| tool.effect == Effect::Read).offers();
        let call = |tool: &ToolOffer| object_schema(json!({&tool.name: naming(&tool.schema, &goal.names, &lookups)}));
        let calls: Vec<_> = asked.tools.iter().map(call).chain([json!({"type": "null"})]).collect();
        let list: String = asked.tools.iter().map(|tool| format!("\n- {}: {}", tool.name, tool.description)).collect();
        let note = format!(
            "No tool was called. If one should be, answer {{\"call\": {{TOOL: ARGUMENTS}}}}. If none should be, answer \
             {{\"call\": null}}. The tools:{list}"
        );
        let mut question = Question {
            system: asked.system.clone(),
            messages: [&asked.messages[..], &[Said::Note(note)]].concat(),
            schema: Some(object_schema(json!({"call": {"anyOf": calls}}))),
            ..Question::default()
        };
        let Ok((second, _)) = self.consult(scene, &mut question, None).await? else { return Ok(()) };
        answer.usage.input = answer.usage.input.saturating_add(second.usage.input);
        answer.usage.output = answer.usage.output.saturating_add(second.usage.output);
        let choice = serde_json::from_str::<Choice>(unfenced(&second.text)).ok();
        if let Some((tool, arguments)) = choice.and_then(|choice| choice.call?.pop_first()) {
            (answer.text, answer.calls) = (String::new(), vec![Call::new("", tool, arguments.to_string())]);
        }
        Ok(())
    }
}

/// A text parameter that a read also takes names a thing, so it must be one that the goal is about.
fn naming(schema: &Value, names: &[String], lookups: &[ToolOffer]) -> Value {
    let mut schema = schema.clone();
    for (parameter, allowed) in schema["properties"].as_object_mut().into_iter().flatten() {
        let is_looked_up = lookups.iter().any(|read| read.schema["properties"].get(parameter).is_some());
        if is_looked_up && allowed["type"] == "string" && !names.is_empty() {
            allowed["enum"] = names.into();
        }
    }
    schema
}
