//! Facts as rows. A map has a row to an entry, so that reading or writing one costs the same however many there are.

use crate::lineage::Gaps;
use crate::rows::{Halt, Row, Scope};
use crate::scratch::Scratch;
use serde::{Deserialize, Serialize};
use sprout::{Fact, Type, Value};
use std::sync::{Arc, OnceLock};

const OTHER_BRANCH: &str = "it was written on another branch of this conversation";

/// A value kept as JSON and decoded once.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Kept {
    json: String,
    #[serde(skip)]
    decoded: OnceLock<Value>,
}

impl Kept {
    fn new(value: Value, ty: &Type) -> Self {
        Self { json: value.to_json(ty), decoded: value.into() }
    }

    fn value(&self, ty: &Type) -> Result<Value, Halt> {
        if let Some(value) = self.decoded.get() {
            return Ok(value.clone());
        }
        let value = Value::decode(ty, &self.json).map_err(|cause| Halt::corrupt(Whole::TABLE, cause))?;
        Ok(self.decoded.get_or_init(|| value).clone())
    }
}

/// A fact as a whole. For a map, `value` is empty and the entries have their own rows.
#[derive(Default, Serialize, Deserialize)]
struct Whole {
    value: Option<Kept>,
    /// The event that last assigned it. Until there is one, the declared value stands.
    written: Option<u64>,
    stale: Option<String>,
    /// Counts the times that it went stale. An entry written in this generation is fresh.
    generation: u64,
}

impl Row for Whole {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "fact";
}

#[derive(Serialize, Deserialize)]
struct MapEntry {
    /// `None` records a removal.
    value: Option<Kept>,
    written: u64,
    generation: u64,
}

impl Row for MapEntry {
    const SCOPE: Scope = Scope::Conversation;
    const TABLE: &'static str = "entry";
}

pub(crate) struct Reading<T> {
    pub(crate) value: T,
    pub(crate) written: Option<u64>,
}

pub(crate) enum Unreadable {
    Stale(String),
    Halt(Halt),
}

impl From<Halt> for Unreadable {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

/// One fact, as the current branch sees it.
pub(crate) struct FactRows<'r, 'a> {
    pub(crate) rows: &'r mut Scratch<'a>,
    pub(crate) gaps: &'r Gaps,
    pub(crate) fact: &'r Fact,
}

impl FactRows<'_, '_> {
    pub(crate) fn read(&mut self) -> Result<Reading<Value>, Unreadable> {
        let whole = self.whole()?;
        self.check_whole(&whole)?;
        let Some((key_type, value_type)) = self.fact.ty.as_map() else {
            let kept = whole.value.as_ref().map(|kept| kept.value(&self.fact.ty)).transpose()?;
            return Ok(Reading { value: kept.unwrap_or_else(|| self.fact.initial.clone()), written: whole.written });
        };
        let mut map = self.fact.initial.as_map().filter(|_| whole.written.is_none()).cloned().unwrap_or_default();
        let mut written = whole.written;
        let prefix = self.entry_prefix();
        for (id, entry) in self.rows.all::<MapEntry>(&prefix)? {
            check_branch(self.gaps, Some(entry.written))?;
            written = written.max(Some(entry.written));
            let key = Value::decode(key_type, &id[prefix.len()..]).map_err(|cause| Halt::corrupt(&id, cause))?;
            match &entry.value {
                Some(kept) => map.insert(key, kept.value(value_type)?),
                None => map.remove(&key),
            };
        }
        Ok(Reading { value: Value::map(map), written })
    }

    pub(crate) fn read_entry(&mut self, key: &Value) -> Result<Reading<Option<Value>>, Unreadable> {
        let whole = self.whole()?;
        let (id, value_type) = self.entry(key)?;
        let Some(entry) = self.rows.get::<MapEntry>(&id)?.filter(|entry| entry.generation == whole.generation) else {
            self.check_whole(&whole)?;
            let initial = self.fact.initial.as_map().filter(|_| whole.written.is_none());
            return Ok(Reading { value: initial.and_then(|map| map.get(key)).cloned(), written: whole.written });
        };
        check_branch(self.gaps, Some(entry.written))?;
        let value = entry.value.as_ref().map(|kept| kept.value(&value_type)).transpose()?;
        Ok(Reading { value, written: Some(entry.written) })
    }

    pub(crate) fn write(&mut self, value: Value, seq: u64) -> Result<(), Halt> {
        let assigned = Whole { written: Some(seq), ..Whole::default() };
        if self.fact.ty.as_map().is_none() {
            self.rows.put(&self.fact.name, Whole { value: Some(Kept::new(value, &self.fact.ty)), ..assigned });
            return Ok(());
        }
        self.rows.remove_all::<MapEntry>(&self.entry_prefix())?;
        self.rows.put(&self.fact.name, assigned);
        value
            .as_map()
            .into_iter()
            .flatten()
            .try_for_each(|(key, value)| self.write_entry(key, Some(value.clone()), seq))
    }

    pub(crate) fn write_entry(&mut self, key: &Value, value: Option<Value>, seq: u64) -> Result<(), Halt> {
        let generation = self.whole()?.generation;
        let (id, value_type) = self.entry(key)?;
        self.rows
            .put(&id, MapEntry { value: value.map(|value| Kept::new(value, &value_type)), written: seq, generation });
        Ok(())
    }

    /// Makes the fact, or every entry of a map, unreadable until it is written again.
    pub(crate) fn spoil(&mut self, cause: &str, seq: u64) -> Result<(), Halt> {
        let generation = self.whole()?.generation + 1;
        self.rows
            .put(&self.fact.name, Whole { value: None, written: Some(seq), stale: Some(cause.to_owned()), generation });
        Ok(())
    }

    fn whole(&mut self) -> Result<Arc<Whole>, Halt> {
        Ok(self.rows.get(&self.fact.name)?.unwrap_or_default())
    }

    fn check_whole(&self, whole: &Whole) -> Result<(), Unreadable> {
        match &whole.stale {
            Some(cause) => Err(Unreadable::Stale(cause.clone())),
            None => check_branch(self.gaps, whole.written),
        }
    }

    fn entry_prefix(&self) -> String {
        [&self.fact.name, "/"].concat()
    }

    fn entry(&self, key: &Value) -> Result<(String, Type), Halt> {
        let (key_type, value_type) =
            self.fact.ty.as_map().ok_or_else(|| Halt::corrupt(&self.fact.name, "not a map"))?;
        Ok((self.entry_prefix() + &key.to_json(key_type), value_type.clone()))
    }
}

pub(crate) fn check_branch(gaps: &Gaps, written: Option<u64>) -> Result<(), Unreadable> {
    if written.is_some_and(|seq| gaps.hide(seq)) { Err(Unreadable::Stale(OTHER_BRANCH.to_owned())) } else { Ok(()) }
}

pub(crate) fn forget(rows: &mut Scratch<'_>) -> Result<(), Halt> {
    rows.remove_all::<Whole>("")?;
    rows.remove_all::<MapEntry>("")
}
