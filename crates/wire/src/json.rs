//! Reading JSON one level at a time, so that what we do not read is forwarded byte for byte.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Error;

/// How deeply a request may nest arrays and objects.
pub(crate) const MAX_DEPTH: usize = 256;

/// A change to one field: its new JSON text, or `None` to remove it.
pub(crate) type Change<'a> = (&'a str, Option<&'a str>);

/// An object whose values are still JSON text. A repeated key is an error, because parsers disagree on which one wins.
#[derive(Debug, Clone, Default)]
pub(crate) struct Object<'a>(pub(crate) Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Object<'a> {
    pub(crate) fn parse(json: &'a str) -> Result<Self, Error> {
        serde_json::from_str::<Self>(json)?.without_repeats()
    }

    pub(crate) fn without_repeats(self) -> Result<Self, Error> {
        let keys = || self.0.iter().map(|(key, _)| key);
        let repeated = if self.0.len() <= 16 {
            keys().enumerate().find(|(at, key)| keys().take(*at).any(|earlier| earlier == *key)).map(|(_, key)| key)
        } else {
            let mut seen = BTreeSet::new();
            keys().find(|key| !seen.insert(*key))
        };
        match repeated {
            Some(key) => Err(Error::RepeatedKey(key.to_string())),
            None => Ok(self),
        }
    }

    /// The JSON text of a field; null counts as absent.
    pub(crate) fn raw(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, raw)| *raw).filter(|raw| *raw != "null")
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    pub(crate) fn text(&self, key: &str) -> Option<Cow<'a, str>> {
        self.raw(key).and_then(text)
    }

    pub(crate) fn string(&self, key: &str) -> String {
        self.text(key).unwrap_or_default().into_owned()
    }

    pub(crate) fn kind(&self) -> Cow<'a, str> {
        self.text("type").unwrap_or_default()
    }

    pub(crate) fn is(&self, key: &str, value: &str) -> bool {
        self.text(key).is_some_and(|text| text == value)
    }

    pub(crate) fn flag(&self, key: &str) -> bool {
        self.raw(key) == Some("true")
    }

    pub(crate) fn count(&self, key: &str) -> Option<u64> {
        self.raw(key)?.parse().ok()
    }

    /// A nested object; an absent one is empty.
    pub(crate) fn object(&self, key: &'static str) -> Result<Object<'a>, Error> {
        match self.raw(key) {
            None => Ok(Object::default()),
            Some(raw) if raw.starts_with('{') => Object::parse(raw),
            Some(_) => Err(Error::Shape { field: key, expected: "an object" }),
        }
    }

    /// The JSON text of each element of a nested list; an absent one is empty.
    pub(crate) fn list(&self, key: &'static str) -> Result<Vec<&'a str>, Error> {
        let Some(raw) = self.raw(key) else { return Ok(Vec::new()) };
        let items: Vec<&RawValue> =
            serde_json::from_str(raw).map_err(|_| Error::Shape { field: key, expected: "a list" })?;
        Ok(items.into_iter().map(RawValue::get).collect())
    }

    pub(crate) fn objects(&self, key: &'static str) -> Result<Vec<Object<'a>>, Error> {
        let Some(raw) = self.raw(key) else { return Ok(Vec::new()) };
        let expected = if raw.starts_with('[') { "a list of objects" } else { "a list" };
        let items: Vec<Object> = serde_json::from_str(raw).map_err(|_| Error::Shape { field: key, expected })?;
        items.into_iter().map(Object::without_repeats).collect()
    }

    /// The text of a field that is either a string or a list of parts. Images and the like have none.
    pub(crate) fn content(&self, key: &'static str) -> Result<String, Error> {
        let Some(raw) = self.raw(key) else { return Ok(String::new()) };
        if let Some(text) = text(raw) {
            return Ok(text.into_owned());
        }
        if raw.starts_with('{') {
            return Ok(raw.to_owned());
        }
        let mut joined = String::new();
        for part in self.objects(key)? {
            join(&mut joined, &part.text("text").or_else(|| part.text("refusal")).unwrap_or_default());
        }
        Ok(joined)
    }

    /// The object's JSON text with some fields replaced, removed or added.
    pub(crate) fn with(&self, changes: &[Change]) -> String {
        let changed = |key: &str| changes.iter().find(|(name, _)| *name == key).map(|(_, raw)| *raw);
        let kept = self.0.iter().filter_map(|(key, raw)| Some((key.as_ref(), changed(key).unwrap_or(Some(raw))?)));
        let added = changes.iter().filter(|(key, _)| self.0.iter().all(|(name, _)| name != key));
        let fields: Vec<_> = kept.chain(added.filter_map(|(key, raw)| Some((*key, (*raw)?)))).collect();
        let mut json =
            String::with_capacity(2 + fields.iter().map(|(key, raw)| key.len() + raw.len() + 4).sum::<usize>());
        json.push('{');
        for (at, (key, raw)) in fields.into_iter().enumerate() {
            json.extend([if at == 0 { "" } else { "," }, &quote(key), ":", raw]);
        }
        json.push('}');
        json
    }
}

/// A string that borrows from the document unless it has escapes.
pub(crate) struct Text<'a>(pub(crate) Cow<'a, str>);

impl<'de> Deserialize<'de> for Text<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl<'de> Visitor<'de> for Bytes {
            type Value = Text<'de>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string")
            }
            fn visit_borrowed_bytes<E: de::Error>(self, bytes: &'de [u8]) -> Result<Text<'de>, E> {
                Ok(Text(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)))
            }
            fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Text<'de>, E> {
                let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
                Ok(Text(Cow::Owned(text.into_owned())))
            }
        }
        // As bytes, because JavaScript clients that shorten text leave half a surrogate pair, which `str` rejects.
        deserializer.deserialize_bytes(Bytes)
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;
        impl<'de> Visitor<'de> for Fields {
            type Value = Object<'de>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                let mut fields = Vec::with_capacity(8);
                while let Some((Text(key), raw)) = map.next_entry::<Text, &RawValue>()? {
                    fields.push((key, raw.get()));
                }
                Ok(Object(fields))
            }
        }
        deserializer.deserialize_map(Fields)
    }
}

/// Reads an object in a single pass, with one field decoded as a `T`. That field keeps its place, with a null.
pub(crate) fn skim<'de, T: Deserialize<'de>, A: MapAccess<'de>>(
    mut map: A,
    field: &str,
) -> Result<(Object<'de>, Option<T>), A::Error> {
    let (mut fields, mut decoded) = (Vec::with_capacity(8), None);
    while let Some(Text(key)) = map.next_key()? {
        if key == field {
            decoded = map.next_value()?;
            fields.push((key, "null"));
        } else {
            fields.push((key, map.next_value::<&RawValue>()?.get()));
        }
    }
    Ok((Object(fields), decoded))
}

/// The text of a JSON string, or `None` for any other value.
pub(crate) fn text(raw: &str) -> Option<Cow<'_, str>> {
    let inner = raw.strip_prefix('"')?.strip_suffix('"')?;
    if memchr::memchr(b'\\', inner.as_bytes()).is_none() {
        return Some(Cow::Borrowed(inner));
    }
    // The strict reading is the quicker, and fails only on half a surrogate pair.
    serde_json::from_str(raw).map(Cow::Owned).or_else(|_| serde_json::from_str(raw).map(|Text(text)| text)).ok()
}

pub(crate) fn quote(text: &str) -> String {
    // Writing a string to memory cannot fail.
    serde_json::to_string(text).unwrap_or_default()
}

pub(crate) fn array<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let mut json = String::from("[");
    for item in items {
        json.extend([if json.len() == 1 { "" } else { "," }, item.as_ref()]);
    }
    json.push(']');
    json
}

/// Adds a part to a text, on a line of its own.
pub(crate) fn join(text: &mut String, part: &str) {
    if !text.is_empty() && !part.is_empty() {
        text.push('\n');
    }
    text.push_str(part);
}

/// Refuses valid JSON text that nests too deeply.
pub(crate) fn check_depth(json: &str) -> Result<(), Error> {
    let bytes = json.as_bytes();
    if json.starts_with('"') || memchr::memchr2_iter(b'[', b'{', bytes).nth(MAX_DEPTH).is_none() {
        return Ok(());
    }
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(bytes, at),
            b'[' | b'{' if depth == MAX_DEPTH => return Err(Error::TooDeep),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    Ok(())
}

fn closing_quote(bytes: &[u8], opening: usize) -> usize {
    let mut at = opening + 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    bytes.len()
}

/// Adds one streamed fragment to what came before it: text is joined, labels are kept, lists meet by `index`.
pub(crate) fn merge(whole: &mut Map<String, Value>, fragment: Map<String, Value>) {
    for (key, new) in fragment {
        let label = matches!(key.as_str(), "id" | "type" | "role" | "name" | "format");
        match (whole.entry(key).or_insert(Value::Null), new) {
            (_, Value::Null) => {}
            (Value::String(old), Value::String(new)) if label && *old == new => {}
            (Value::String(old), Value::String(new)) => old.push_str(&new),
            (Value::Object(old), Value::Object(new)) => merge(old, new),
            (Value::Array(old), Value::Array(new)) => new.into_iter().for_each(|item| merge_item(old, item)),
            (old, new) => *old = new,
        }
    }
}

fn merge_item(items: &mut Vec<Value>, item: Value) {
    let continues = |last: &Value| {
        item.get("index").is_some() && ["index", "type"].iter().all(|key| last.get(key) == item.get(key))
    };
    match (items.last_mut().filter(|last| continues(last)), item) {
        (Some(Value::Object(last)), Value::Object(fragment)) => merge(last, fragment),
        (_, item) => items.push(item),
    }
}
