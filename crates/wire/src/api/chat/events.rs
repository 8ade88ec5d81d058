//! Chat Completions as a stream. Calls are sent on as we assembled them, so the client can read no other.

use serde_json::{Map, Value, json};

use super::{Chat, ONE_CHOICE, assemble, holds_calls, is_blank, usage, usage_json};
use crate::api::Protocol;
use crate::json::{Change, Object, array, merge, quote};
use crate::stream::{Events, Output};
use crate::{Error, Problem, Reply, Usage};

pub(super) struct Chunks {
    wants_usage: bool,
    /// The opening's fields, which our own chunks repeat.
    envelope: String,
    attempt: Attempt,
}

#[derive(Default)]
struct Attempt {
    id: String,
    message: Map<String, Value>,
    /// Each call with the index that its fragments carry.
    calls: Vec<(Option<u64>, Map<String, Value>)>,
    held: Vec<String>,
    ending: Vec<String>,
    finish_reason: Option<String>,
    usage: Option<Usage>,
    done: bool,
}

impl Chunks {
    pub(super) fn new(wants_usage: bool) -> Self {
        Self { wants_usage, envelope: String::new(), attempt: Attempt::default() }
    }

    fn write(&self, fields: &[Change], out: &mut Output) {
        out.event("", &Object::parse(&self.envelope).unwrap_or_default().with(fields));
    }

    fn write_delta(&self, delta: &Value, finish_reason: Option<&str>, out: &mut Output) {
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]);
        self.write(&[("choices", Some(&choices.to_string()))], out);
    }

    fn open_with(&mut self, chunk: &Object, out: &mut Output) {
        out.id = Some(chunk.string("id"));
        self.envelope = chunk.with(&[("choices", None), ("usage", None)]);
        self.write_delta(&json!({"role": "assistant"}), None, out);
    }

    fn read_choice(&mut self, chunk: &Object, choice: &Object, out: &mut Output) -> Result<(), Error> {
        if out.id.is_none() {
            self.open_with(chunk, out);
        }
        let (delta, attempt) = (choice.object("delta")?, &mut self.attempt);
        attempt.id = chunk.string("id");
        attempt.add(&delta)?;
        let id = quote(out.id.as_deref().unwrap_or_default());
        // Some servers repeat the message so far beside each delta.
        let rewrite = |delta: &str, also: Change, usage: Option<&str>| {
            let choices = array([choice.with(&[("delta", Some(delta)), ("message", None), also])]);
            chunk.with(&[("id", Some(&id)), ("choices", Some(&choices)), ("usage", usage)])
        };
        let mut visible = delta;
        visible.0.retain(|(key, _)| key != "role" && !holds_calls(key));
        if visible.0.iter().any(|(_, raw)| !is_blank(raw)) {
            let text = rewrite(&visible.with(&[]), ("finish_reason", Some("null")), None);
            if out.holds_text {
                attempt.held.push(text);
            } else {
                out.has_content = true;
                out.event("", &text);
            }
        }
        if let Some(reason) = choice.text("finish_reason").filter(|reason| !reason.is_empty()) {
            attempt.finish_reason = Some(reason.into_owned());
            attempt.ending.push(rewrite("{}", ("logprobs", None), chunk.raw("usage")));
        } else if attempt.finish_reason.is_some() && chunk.has("usage") {
            attempt.ending.push(rewrite("{}", ("logprobs", None), chunk.raw("usage")));
        }
        Ok(())
    }
}

impl Attempt {
    fn add(&mut self, delta: &Object) -> Result<(), Error> {
        for fragment in delta.list("tool_calls")? {
            self.add_call(serde_json::from_str(fragment)?);
        }
        merge(&mut self.message, serde_json::from_str(&delta.with(&[("tool_calls", None), ("role", None)]))?);
        Ok(())
    }

    /// Gemini's fragments may have no index, or all the same one, so a new id also starts a new call.
    fn add_call(&mut self, mut fragment: Map<String, Value>) {
        let index = fragment.remove("index").and_then(|index| index.as_u64());
        let filled =
            |value: Option<&Value>| value.and_then(Value::as_str).filter(|text| !text.is_empty()).map(str::to_owned);
        let id = filled(fragment.get("id"));
        let named = filled(fragment.get("function").and_then(|function| function.get("name"))).is_some();
        let open = self.calls.iter_mut().rev().find(|(at, _)| index.is_none() || *at == index);
        let continues = |call: &Map<String, Value>| match (&id, filled(call.get("id"))) {
            (Some(id), Some(known)) => *id == known,
            _ => index.is_some() || !named,
        };
        match open.filter(|(_, call)| continues(call)) {
            Some((_, call)) => merge(call, fragment),
            None => self.calls.push((index, fragment)),
        }
    }
}

impl Events for Chunks {
    fn read(&mut self, data: &str, out: &mut Output) -> Result<(), Error> {
        if data == "[DONE]" {
            self.attempt.done = true;
            return Ok(());
        }
        let chunk = Object::parse(data)?;
        if chunk.has("error") {
            return Err(Error::Provider(Problem::from_provider(502, data)));
        }
        self.attempt.usage = usage(&chunk)?.or(self.attempt.usage);
        match chunk.objects("choices")?.as_slice() {
            [choice] if choice.count("index").unwrap_or_default() == 0 => self.read_choice(&chunk, choice, out)?,
            [] if chunk.has("usage") && !self.wants_usage => {}
            [] => match &out.id {
                Some(id) => self.attempt.ending.push(chunk.with(&[("id", Some(&quote(id)))])),
                // Azure reports on the prompt before the reply opens.
                None => out.event("", data),
            },
            _ => return Err(ONE_CHOICE),
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.attempt.done
    }

    fn reply(&mut self) -> Result<Reply, Error> {
        let attempt = &self.attempt;
        if self.envelope.is_empty() || (!attempt.done && attempt.finish_reason.is_none()) {
            return Err(Error::Cut);
        }
        let mut message = attempt.message.clone();
        message.insert("role".into(), "assistant".into());
        message.entry("content").or_insert(Value::Null);
        if !attempt.calls.is_empty() {
            message.insert("tool_calls".into(), attempt.calls.iter().map(|(_, call)| call.clone()).collect());
        }
        let reply = assemble(Value::Object(message).to_string(), attempt.finish_reason.as_deref() == Some("length"))?;
        Ok(Reply { id: attempt.id.clone(), usage: attempt.usage, ..reply })
    }

    fn withhold(&mut self, out: &mut Output) {
        let attempt = std::mem::take(&mut self.attempt);
        if !out.holds_text {
            out.text.extend(["content", "refusal"].iter().filter_map(|key| attempt.message.get(*key)?.as_str()));
        }
    }

    fn release(&mut self, out: &mut Output) -> Result<(), Error> {
        let mut attempt = std::mem::take(&mut self.attempt);
        attempt.held.iter().for_each(|chunk| out.event("", chunk));
        let has_calls = !attempt.calls.is_empty();
        for (index, (_, mut call)) in attempt.calls.into_iter().enumerate() {
            call.insert("index".into(), index.into());
            self.write_delta(&json!({"tool_calls": [call]}), None, out);
        }
        attempt.message.retain(|key, value| holds_calls(key) && !value.is_null());
        if !attempt.message.is_empty() {
            self.write_delta(&Value::Object(attempt.message), None, out);
        }
        if attempt.finish_reason.is_none() {
            self.write_delta(&json!({}), Some(if has_calls { "tool_calls" } else { "stop" }), out);
        }
        attempt.ending.iter().for_each(|chunk| out.event("", chunk));
        out.event("", "[DONE]");
        Ok(())
    }

    fn open(&mut self, out: &mut Output) {
        let (stamp, id) = (&out.stamp, format!("{}{}", Chat.id_prefix(), out.stamp.nonce));
        let fields =
            json!({"id": id, "object": "chat.completion.chunk", "created": stamp.created, "model": stamp.model});
        self.open_with(&Object::parse(&fields.to_string()).unwrap_or_default(), out);
    }

    fn say(&mut self, text: &str, out: &mut Output) {
        self.write_delta(&json!({"content": text}), None, out);
    }

    fn close(&mut self, out: &mut Output) {
        self.write_delta(&json!({}), Some("stop"), out);
        if self.wants_usage {
            self.write(&[("choices", Some("[]")), ("usage", Some(&usage_json(out.stamp.usage).to_string()))], out);
        }
        out.event("", "[DONE]");
    }

    fn fail(&mut self, problem: &Problem, out: &mut Output) {
        out.event("", &Chat.problem(problem));
    }

    fn keep_alive(&mut self, out: &mut Output) {
        out.comment();
    }
}
