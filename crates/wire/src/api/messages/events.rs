//! Anthropic Messages as a stream of numbered blocks.

use serde_json::{Map, Value, json};

use super::{Messages, is_call, message};
use crate::api::Protocol;
use crate::json::{Object, array, merge, quote};
use crate::stream::{Events, Output};
use crate::{Error, Problem, Reply};

#[derive(Default)]
pub(super) struct Blocks {
    /// How many blocks the client has been given.
    shown: u64,
    /// The last attempt's usage, in which later figures overwrite earlier ones.
    usage: Map<String, Value>,
    attempt: Attempt,
}

#[derive(Default)]
struct Attempt {
    id: Option<String>,
    blocks: Vec<Block>,
    /// Once one block waits, so does all that follows it, to keep the order.
    waiting: bool,
    held: Vec<String>,
    ending: Option<String>,
    stop_reason: String,
    done: bool,
}

struct Block {
    index: Option<u64>,
    /// Its index for the client, unless it waits.
    shown: Option<u64>,
    fields: Map<String, Value>,
    /// The input that the block opened with, and the input that came in fragments.
    input: (Option<String>, String),
    held: Vec<String>,
    open: bool,
}

impl Block {
    fn add(&mut self, delta: &Object) -> Result<(), Error> {
        if let Some(fragment) = delta.text("partial_json") {
            self.input.1.push_str(&fragment);
        } else if let Some(citation) = delta.raw("citation") {
            merge(&mut self.fields, serde_json::from_str(&format!(r#"{{"citations":[{citation}]}}"#))?);
        } else if self.fields.get("type").is_some_and(|kind| kind == "tool_use") {
            return Err(Error::Disorder("a call was changed by something other than its input"));
        } else {
            merge(&mut self.fields, serde_json::from_str(&delta.with(&[("type", None)]))?);
        }
        Ok(())
    }

    /// The input as clients assemble it: fragments replace what the block opened with.
    fn input(&self) -> Result<Option<&str>, Error> {
        match (&self.input.0, self.input.1.trim()) {
            (opening, "") => Ok(opening.as_deref()),
            (Some(opening), _) if Object::parse(opening).is_ok_and(|input| !input.0.is_empty()) => {
                Err(Error::Disorder("a call's input came twice"))
            }
            (_, fragments) => Ok(Some(fragments)),
        }
    }

    /// The block as a later request must hold it, where input that is not an object would be an error.
    fn whole(&self) -> Result<String, Error> {
        let input = self.input()?.map(|input| if Object::parse(input).is_ok() { input } else { "{}" });
        Ok(Object::parse(&serde_json::to_string(&self.fields)?)?.with(&[("input", input)]))
    }
}

fn write_at(index: u64, event: &Object, out: &mut Output) {
    out.has_content = true;
    out.event(&event.kind(), &event.with(&[("index", Some(&index.to_string()))]));
}

fn write(event: &Value, out: &mut Output) {
    out.event(event["type"].as_str().unwrap_or_default(), &event.to_string());
}

impl Blocks {
    fn next_index(&mut self) -> u64 {
        self.shown += 1;
        self.shown - 1
    }

    fn note_usage(&mut self, holder: &Object) -> Result<(), Error> {
        let usage: Map<String, Value> = serde_json::from_str(holder.raw("usage").unwrap_or("{}"))?;
        self.usage.extend(usage.into_iter().filter(|(_, count)| !count.is_null()));
        Ok(())
    }

    fn start(&mut self, event: &Object, out: &mut Output) -> Result<(), Error> {
        let message = event.object("message")?;
        if self.attempt.id.replace(message.string("id")).is_some() {
            return Err(Error::Disorder("it opened twice"));
        }
        self.usage.clear();
        self.note_usage(&message)?;
        if out.id.is_none() {
            out.id = self.attempt.id.clone();
            let empty = message.with(&[("content", Some("[]")), ("stop_reason", Some("null"))]);
            out.event("message_start", &event.with(&[("message", Some(&empty))]));
        }
        self.attempt.stop_reason = message.string("stop_reason");
        // A call made by the provider's own code arrives whole, inside the opening.
        for (index, block) in message.list("content")?.into_iter().enumerate() {
            self.read(&format!(r#"{{"type":"content_block_start","index":{index},"content_block":{block}}}"#), out)?;
            self.read(&format!(r#"{{"type":"content_block_stop","index":{index}}}"#), out)?;
        }
        Ok(())
    }

    fn start_block(&mut self, event: &Object, out: &Output) -> Result<(), Error> {
        let (index, block) = (event.count("index"), event.object("content_block")?);
        if self.attempt.blocks.last().is_some_and(|last| last.index >= index) {
            return Err(Error::Disorder("a block's index did not rise"));
        }
        self.attempt.waiting |= out.holds_text || is_call(&block);
        let shown = (!self.attempt.waiting).then(|| self.next_index());
        let fields = serde_json::from_str(&block.with(&[("input", None)]))?;
        let input = (block.raw("input").map(str::to_owned), String::new());
        self.attempt.blocks.push(Block { index, shown, fields, input, held: Vec::new(), open: true });
        Ok(())
    }

    fn continue_block(&mut self, event: &Object, data: &str, out: &mut Output) -> Result<(), Error> {
        let index = event.count("index");
        let block = self.attempt.blocks.iter_mut().rev().find(|block| block.index == index && block.open);
        let block = block.ok_or(Error::Disorder("an event named a block that is not open"))?;
        match event.kind().as_ref() {
            "content_block_delta" => block.add(&event.object("delta")?)?,
            "content_block_stop" => block.open = false,
            _ => {}
        }
        match block.shown {
            Some(index) => write_at(index, event, out),
            None => block.held.push(data.to_owned()),
        }
        Ok(())
    }

    fn end(&mut self, delta: &str, stop_reason: &str, out: &mut Output) {
        let own =
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason, "stop_sequence": null}}).to_string();
        self.usage.entry("output_tokens").or_insert(0.into());
        // The opening had the first attempt's count, and agents compact by the last one's.
        let usage = Value::Object(std::mem::take(&mut self.usage)).to_string();
        let event = Object::parse(if delta.is_empty() { &own } else { delta }).unwrap_or_default();
        out.event("message_delta", &event.with(&[("usage", Some(&usage))]));
        write(&json!({"type": "message_stop"}), out);
    }
}

impl Events for Blocks {
    fn read(&mut self, data: &str, out: &mut Output) -> Result<(), Error> {
        let event = Object::parse(data)?;
        match event.kind().as_ref() {
            "error" => return Err(Error::Provider(Problem::from_provider(502, data))),
            "ping" => {}
            "message_start" => self.start(&event, out)?,
            _ if self.attempt.id.is_none() => return Err(Error::Disorder("it did not begin with `message_start`")),
            "content_block_start" => {
                self.start_block(&event, out)?;
                self.continue_block(&event, data, out)?;
            }
            "content_block_delta" | "content_block_stop" => self.continue_block(&event, data, out)?,
            "message_delta" => {
                self.note_usage(&event)?;
                self.attempt.stop_reason = event.object("delta")?.string("stop_reason");
                self.attempt.ending = Some(data.to_owned());
            }
            "message_stop" => self.attempt.done = true,
            _ if self.attempt.waiting || out.holds_text => self.attempt.held.push(data.to_owned()),
            other => out.event(other, data),
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        self.attempt.done
    }

    fn reply(&mut self) -> Result<Reply, Error> {
        let attempt = &self.attempt;
        if !attempt.done {
            return Err(Error::Cut);
        }
        let content = array(attempt.blocks.iter().map(Block::whole).collect::<Result<Vec<_>, _>>()?);
        let body = Object::default().with(&[
            ("id", attempt.id.as_deref().map(quote).as_deref()),
            ("content", Some(&content)),
            ("stop_reason", Some(&quote(&attempt.stop_reason))),
            ("usage", Some(&serde_json::to_string(&self.usage)?)),
        ]);
        let mut reply = Messages.reply(&Object::parse(&body)?)?;
        // The kernel judges the input as it was written, well formed or not.
        let calls =
            attempt.blocks.iter().filter(|block| block.fields.get("type").is_some_and(|kind| kind == "tool_use"));
        for (proposal, block) in reply.calls.iter_mut().zip(calls) {
            if let Some(input) = block.input()?.filter(|input| *input != "{}") {
                input.clone_into(&mut proposal.call.arguments);
            }
        }
        Ok(reply)
    }

    fn withhold(&mut self, out: &mut Output) {
        for block in std::mem::take(&mut self.attempt).blocks {
            let Some(index) = block.shown else { continue };
            out.text.push_str(block.fields.get("text").and_then(Value::as_str).unwrap_or_default());
            if block.open {
                write(&json!({"type": "content_block_stop", "index": index}), out);
            }
        }
    }

    fn release(&mut self, out: &mut Output) -> Result<(), Error> {
        let attempt = std::mem::take(&mut self.attempt);
        for block in attempt.blocks.iter().filter(|block| block.shown.is_none()) {
            let index = self.next_index();
            for event in &block.held {
                write_at(index, &Object::parse(event)?, out);
            }
        }
        for event in &attempt.held {
            out.event(&Object::parse(event)?.kind(), event);
        }
        self.end(&attempt.ending.unwrap_or_default(), &attempt.stop_reason, out);
        Ok(())
    }

    fn open(&mut self, out: &mut Output) {
        let message = message(json!([]), None, &out.stamp);
        out.id = message["id"].as_str().map(str::to_owned);
        write(&json!({"type": "message_start", "message": message}), out);
    }

    fn say(&mut self, text: &str, out: &mut Output) {
        let index = self.next_index();
        write(
            &json!({"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": ""}}),
            out,
        );
        write(
            &json!({"type": "content_block_delta", "index": index, "delta": {"type": "text_delta", "text": text}}),
            out,
        );
        write(&json!({"type": "content_block_stop", "index": index}), out);
    }

    fn close(&mut self, out: &mut Output) {
        self.end("", "end_turn", out);
    }

    fn fail(&mut self, problem: &Problem, out: &mut Output) {
        out.event("error", &Messages.problem(problem));
    }

    fn keep_alive(&mut self, out: &mut Output) {
        write(&json!({"type": "ping"}), out);
    }
}
