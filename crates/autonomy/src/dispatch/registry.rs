//! The rule file's tools, as a model is told of them.

use kernel::Effect;
use serde_json::{Value, json};
use sprout::{Program, Tool};
use std::collections::BTreeMap;
use std::sync::Arc;
use wire::question::ToolOffer;

pub(crate) struct Registered {
    pub(crate) offer: ToolOffer,
    pub(crate) domain: String,
    pub(crate) effect: Effect,
    pub(crate) definition: String,
}

#[derive(Clone, Default)]
pub(crate) struct Registry(BTreeMap<String, Arc<Registered>>);

impl Registry {
    pub(crate) fn of(program: &Program) -> Self {
        Self(program.own_tools().map(|tool| (tool.name.clone(), Arc::new(register(tool)))).collect())
    }

    pub(crate) fn only(&self, keep: impl Fn(&Registered) -> bool) -> Self {
        Self(self.0.iter().filter(|(_, tool)| keep(tool)).map(|(name, tool)| (name.clone(), tool.clone())).collect())
    }

    pub(crate) fn offers(&self) -> Vec<ToolOffer> {
        self.0.values().map(|tool| tool.offer.clone()).collect()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Registered> {
        self.0.get(name).map(Arc::as_ref)
    }
}

/// The schema of an object that has exactly these properties.
pub(crate) fn object_schema(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn offer(tool: &Tool) -> ToolOffer {
    let properties: BTreeMap<_, _> = tool.params.iter().map(|param| (&param.name, param.ty.schema())).collect();
    let required: Vec<_> =
        tool.params.iter().filter(|param| !param.ty.is_optional()).map(|param| &param.name).collect();
    let schema =
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": tool.open});
    ToolOffer { name: tool.name.clone(), description: tool.about.first().cloned().unwrap_or_default(), schema }
}

/// Changes with anything that a model was told of the tool, or that gates assume of it.
pub(crate) fn definition(tool: &Tool) -> String {
    let ToolOffer { description, schema, .. } = offer(tool);
    crate::sha256(&(description, schema, Effect::of(tool), tool.domain()))
}

fn register(tool: &Tool) -> Registered {
    Registered {
        definition: definition(tool),
        offer: offer(tool),
        domain: tool.domain().to_owned(),
        effect: Effect::of(tool),
    }
}
