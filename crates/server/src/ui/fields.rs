//! JSON and text from users, models and tools. Keys keep their order and numbers their spelling, and nothing is cut.

use super::{Html, html};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

/// Below this depth, JSON is shown as it was written.
const DEEPEST: usize = 5;
const GIST_CHARS: usize = 200;

/// An object's members in order, with any that repeat a key.
struct Members<'j>(Vec<(String, &'j RawValue)>);

impl<'j> Deserialize<'j> for Members<'j> {
    fn deserialize<D: Deserializer<'j>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self(Vec::new()))
    }
}

impl<'j> Visitor<'j> for Members<'j> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Text with its line breaks.
pub fn prose(text: &str) -> Html {
    html!(r#"<div class="prose" dir="auto">{}</div>"#, text)
}

/// One of Seamgate's own messages, which put names in backticks.
pub fn quoting_code(message: &str) -> Html {
    let part = |(nth, part): (usize, &str)| if nth % 2 == 1 { html!("<code>{}</code>", part) } else { part.into() };
    message.split('`').enumerate().map(part).collect()
}

/// JSON as names and values. Anything else is shown as text.
pub fn fields(json: &str) -> Html {
    html!(r#"<div class="fields">{}</div>"#, value(json.trim(), 0))
}

fn value(json: &str, depth: usize) -> Html {
    if depth < DEEPEST {
        if let Ok(Members(members)) = serde_json::from_str(json)
            && !members.is_empty()
        {
            let member =
                |(key, held): (String, &RawValue)| html!("<dt>{}</dt><dd>{}</dd>", key, value(held.get(), depth + 1));
            return html!("<dl>{}</dl>", members.into_iter().map(member).collect::<Html>());
        }
        if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json)
            && !items.is_empty()
        {
            let item = |item: &RawValue| html!("<li>{}</li>", value(item.get(), depth + 1));
            return html!("<ul>{}</ul>", items.into_iter().map(item).collect::<Html>());
        }
    }
    match serde_json::from_str::<String>(json) {
        Ok(text) => html!(r#"<q>{}</q>"#, text),
        Err(_) if json.is_empty() => html!("<q></q>"),
        Err(_) => html!("<span>{}</span>", json),
    }
}

/// The start of it, for one line of a list.
pub fn gist(json: &str) -> Html {
    let member = |(key, held): (String, &RawValue)| format!("{key}: {}", held.get());
    let text = match serde_json::from_str(json) {
        Ok(Members(members)) => members.into_iter().map(member).collect::<Vec<_>>().join(", "),
        Err(_) => json.to_owned(),
    };
    html!(r#"<span class="gist">{}</span>"#, text.chars().take(GIST_CHARS).collect::<String>())
}
