//! Responses as a stream of numbered items. A call's events and the closing summary are written from the finished
//! item that was judged, so the client can read no other.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::items::is_call;
use super::{assemble, response, text_item, text_part, usage_json};
use crate::json::{Change, Object, array, quote};
use crate::stream::{Events, Output};
use crate::{Error, Problem, Reply};

#[derive(Default)]
pub(super) struct Items {
    sequence: u64,
    /// The response as it was announced.
    opening: String,
    /// The finished items that the client has been given, by its index.
    output: Vec<String>,
    attempt: Attempt,
}

#[derive(Default)]
struct Attempt {
    items: Vec<Item>,
    /// Once one item waits, so does all that follows it, to keep the order.
    waiting: bool,
    held: Vec<String>,
    ending: Option<String>,
}

struct Item {
    index: Option<u64>,
    /// Its index for the client, unless it waits.
    shown: Option<usize>,
    is_call: bool,
    /// As it was added, then as it was finished.
    json: String,
    done: bool,
    held: Vec<String>,
}

impl Items {
    fn write(&mut self, event: &Object, changes: &[Change], out: &mut Output) {
        let sequence = self.sequence.to_string();
        self.sequence += 1;
        out.event(&event.kind(), &event.with(&[changes, &[("sequence_number", Some(&sequence))]].concat()));
    }

    fn write_own(&mut self, kind: &str, fields: &[Change], out: &mut Output) {
        let kind = quote(kind);
        self.write(&Object(vec![("type".into(), &kind)]), fields, out);
    }

    fn write_at(&mut self, index: usize, event: &Object, out: &mut Output) {
        out.has_content = true;
        self.write(event, &[("output_index", Some(&index.to_string()))], out);
    }

    /// Writes an event that carries the response, under the announced id and with the items that the client has.
    fn write_response(&mut self, kind: &str, response: &str, changes: &[Change], out: &mut Output) {
        let (id, output) = (quote(out.id.as_deref().unwrap_or_default()), array(&self.output));
        let own = [("id", Some(id.as_str())), ("output_text", None), ("output", Some(&output))];
        let response = Object::parse(response).unwrap_or_default().with(&[changes, &own].concat());
        self.write_own(kind, &[("response", Some(&response))], out);
    }

    fn open_with(&mut self, response: &Object, out: &mut Output) {
        out.id = Some(response.string("id"));
        self.opening = response.with(&[("output", Some("[]"))]);
        for kind in ["response.created", "response.in_progress"] {
            self.write_response(kind, &self.opening.clone(), &[], out);
        }
    }

    fn show(&mut self, json: &str) -> usize {
        self.output.push(json.to_owned());
        self.output.len() - 1
    }

    fn add_item(&mut self, index: Option<u64>, json: &str, out: &Output) -> Result<usize, Error> {
        let is_call = is_call(&Object::parse(json)?);
        self.attempt.waiting |= out.holds_text || is_call;
        let shown = (!self.attempt.waiting).then(|| self.show(json));
        self.attempt.items.push(Item { index, shown, is_call, json: json.to_owned(), done: false, held: Vec::new() });
        Ok(self.attempt.items.len() - 1)
    }

    fn finish_item(&mut self, at: usize, json: &str) -> Result<(), Error> {
        let item = &mut self.attempt.items[at];
        item.is_call = is_call(&Object::parse(json)?);
        if item.is_call && item.shown.is_some() {
            return Err(Error::Disorder("an item turned into a call"));
        }
        (item.json, item.done) = (json.to_owned(), true);
        if let Some(index) = item.shown {
            json.clone_into(&mut self.output[index]);
        }
        Ok(())
    }

    fn read_item_event(&mut self, event: &Object, data: &str, out: &mut Output) -> Result<(), Error> {
        let (kind, index) = (event.kind(), event.count("output_index"));
        let open = self.attempt.items.iter().rposition(|item| !item.done && (index.is_none() || item.index == index));
        let at = match (kind.as_ref(), event.raw("item"), open) {
            ("response.output_item.added", Some(json), _) => self.add_item(index, json, out)?,
            ("response.output_item.done", Some(json), open) => {
                let at = open.map_or_else(|| self.add_item(index, json, out), Ok)?;
                self.finish_item(at, json)?;
                at
            }
            (_, _, Some(at)) if !is_call_event(&kind) => at,
            _ if is_call_event(&kind) || index.is_some() => return Ok(()),
            _ => {
                match self.attempt.waiting || out.holds_text {
                    true => self.attempt.held.push(data.to_owned()),
                    false => self.write(event, &[], out),
                }
                return Ok(());
            }
        };
        match self.attempt.items[at].shown {
            Some(index) => self.write_at(index, event, out),
            None => self.attempt.items[at].held.push(data.to_owned()),
        }
        Ok(())
    }

    /// Some servers finish an item, or mention it at all, only in the closing summary.
    fn read_summary(&mut self, response: &Object, out: &mut Output) -> Result<(), Error> {
        let identity = |json: &str| {
            let item = Object::parse(json).unwrap_or_default();
            (item.kind().into_owned(), item.text("call_id").or_else(|| item.text("id")).map(String::from))
        };
        let (mut by_index, mut by_identity) = (BTreeMap::new(), BTreeMap::new());
        for (at, item) in self.attempt.items.iter().enumerate() {
            by_index.entry(item.index).or_insert(at);
            by_identity.entry(identity(&item.json)).or_insert(at);
        }
        for (index, json) in response.list("output")?.into_iter().enumerate() {
            let matches = [by_index.get(&Some(index as u64)), by_identity.get(&identity(json))];
            let known = matches.into_iter().flatten().min().copied();
            if known.is_none_or(|at| !self.attempt.items[at].done) {
                let index = known.and_then(|at| self.attempt.items[at].index).unwrap_or(index as u64);
                let kinds = if known.is_none() { ["added", "done"].as_slice() } else { &["done"] };
                for kind in kinds {
                    self.read(
                        &format!(r#"{{"type":"response.output_item.{kind}","output_index":{index},"item":{json}}}"#),
                        out,
                    )?;
                }
            }
        }
        match self.attempt.items.iter().any(|item| item.is_call && !item.done) {
            true => Err(Error::Cut),
            false => Ok(()),
        }
    }

    fn write_call(&mut self, json: &str, out: &mut Output) -> Result<(), Error> {
        let (item, index) = (Object::parse(json)?, self.show(json).to_string());
        let at = ("output_index", Some(index.as_str()));
        let streamed = match item.kind().as_ref() {
            "function_call" => Some(("arguments", "response.function_call_arguments")),
            "custom_tool_call" => Some(("input", "response.custom_tool_call_input")),
            _ => None,
        };
        let empty = streamed.map(|(field, _)| item.with(&[(field, Some("\"\"")), ("status", Some("\"in_progress\""))]));
        self.write_own("response.output_item.added", &[at, ("item", Some(empty.as_deref().unwrap_or(json)))], out);
        if let Some((field, events)) = streamed {
            let (id, value) = (("item_id", item.raw("id")), item.raw(field));
            self.write_own(&format!("{events}.delta"), &[at, id, ("delta", value)], out);
            self.write_own(&format!("{events}.done"), &[at, id, ("name", item.raw("name")), (field, value)], out);
        }
        self.write_own("response.output_item.done", &[at, ("item", Some(json))], out);
        Ok(())
    }
}

fn is_call_event(kind: &str) -> bool {
    kind.starts_with("response.function_call_arguments.") || kind.starts_with("response.custom_tool_call_input.")
}

impl Events for Items {
    fn read(&mut self, data: &str, out: &mut Output) -> Result<(), Error> {
        let event = Object::parse(data)?;
        let kind = event.kind();
        if kind == "error" || event.has("error") {
            return Err(Error::Provider(Problem::from_provider(502, data)));
        }
        let Some(raw) = event.raw("response") else {
            return match out.id {
                Some(_) => self.read_item_event(&event, data, out),
                None if kind == "keepalive" => Ok(()),
                None => Err(Error::Disorder("it did not begin with `response.created`")),
            };
        };
        let response = event.object("response")?;
        if out.id.is_none() {
            self.open_with(&response, out);
        }
        match kind.as_ref() {
            "response.failed" => {
                return Err(Error::Provider(Problem::from_provider(502, &response.with(&[("output", None)]))));
            }
            "response.completed" | "response.incomplete" => {
                self.read_summary(&response, out)?;
                self.attempt.ending = Some(raw.to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.attempt.ending.is_some()
    }

    fn reply(&mut self) -> Result<Reply, Error> {
        let response = Object::parse(self.attempt.ending.as_deref().ok_or(Error::Cut)?)?;
        assemble(&response, self.attempt.items.iter().map(|item| item.json.clone()).collect())
    }

    fn withhold(&mut self, out: &mut Output) {
        for item in std::mem::take(&mut self.attempt).items.iter().filter(|item| item.shown.is_some()) {
            let message = Object::parse(&item.json).ok().filter(|item| item.is("type", "message"));
            out.text.extend(message.and_then(|message| message.content("content").ok()));
        }
    }

    fn release(&mut self, out: &mut Output) -> Result<(), Error> {
        let attempt = std::mem::take(&mut self.attempt);
        for item in attempt.items.iter().filter(|item| item.shown.is_none()) {
            if item.is_call {
                self.write_call(&item.json, out)?;
                continue;
            }
            let index = self.show(&item.json);
            for event in &item.held {
                self.write_at(index, &Object::parse(event)?, out);
            }
        }
        for event in &attempt.held {
            self.write(&Object::parse(event)?, &[], out);
        }
        let ending = attempt.ending.ok_or(Error::Cut)?;
        let incomplete = Object::parse(&ending)?.is("status", "incomplete");
        self.write_response(if incomplete { "response.incomplete" } else { "response.completed" }, &ending, &[], out);
        Ok(())
    }

    fn open(&mut self, out: &mut Output) {
        let response = response("in_progress", json!([]), &out.stamp).to_string();
        self.open_with(&Object::parse(&response).unwrap_or_default(), out);
    }

    fn say(&mut self, text: &str, out: &mut Output) {
        let id = format!("msg_{}{}", out.stamp.nonce, self.output.len());
        let done = text_item(&id, "completed", json!([text_part(text)]));
        let index = self.show(&done.to_string());
        let part = |kind: &str, field: &str, value: Value| json!({"type": kind, "item_id": id, "content_index": 0, "logprobs": [], field: value});
        for event in [
            json!({"type": "response.output_item.added", "item": text_item(&id, "in_progress", json!([]))}),
            part("response.content_part.added", "part", text_part("")),
            part("response.output_text.delta", "delta", text.into()),
            part("response.output_text.done", "text", text.into()),
            part("response.content_part.done", "part", text_part(text)),
            json!({"type": "response.output_item.done", "item": done}),
        ] {
            self.write_at(index, &Object::parse(&event.to_string()).unwrap_or_default(), out);
        }
    }

    fn close(&mut self, out: &mut Output) {
        let usage = usage_json(out.stamp.usage).to_string();
        let changes = [("status", Some("\"completed\"")), ("usage", Some(usage.as_str()))];
        self.write_response("response.completed", &self.opening.clone(), &changes, out);
    }

    /// The SDKs raise on `error`, while Codex only reads `response.failed`.
    fn fail(&mut self, problem: &Problem, out: &mut Output) {
        let (code, message, error) = (quote(&problem.code), quote(&problem.message), problem.openai());
        self.write_own("error", &[("code", Some(&code)), ("message", Some(&message)), ("error", Some(&error))], out);
        if out.id.is_some() {
            let changes = [("status", Some("\"failed\"")), ("error", Some(error.as_str()))];
            self.write_response("response.failed", &self.opening.clone(), &changes, out);
        }
    }

    /// Codex counts only real events. This one leaves out the two fields that can be long.
    fn keep_alive(&mut self, out: &mut Output) {
        let brief =
            Object::parse(&self.opening).unwrap_or_default().with(&[("instructions", None), ("tools", Some("[]"))]);
        self.write_own("response.in_progress", &[("response", Some(&brief))], out);
    }
}
