//! Lists, maps and sets.

use std::collections::BTreeSet;

use super::{BuiltIn, Call};
use crate::{Budget, Fault, Value};

pub(super) const BUILT_INS: &[BuiltIn] = &[
    BuiltIn::new("len(items: list[T]) -> int", "How many items it has.", len).uncharged(),
    BuiltIn::new("len(entries: map[K, V]) -> int", "How many entries it has.", len).uncharged(),
    BuiltIn::new("len(members: set[K]) -> int", "How many members it has.", len).uncharged(),
    BuiltIn::new("has(entries: map[K, V], key: K) -> bool", "Whether the key is there.", has).uncharged(),
    BuiltIn::new("has(members: set[K], member: K) -> bool", "Whether the member is there.", has).uncharged(),
    BuiltIn::new("get(items: list[T], index: int) -> T?", "The item at an index, counted from 0.", get).uncharged(),
    BuiltIn::new("get(entries: map[K, V], key: K) -> V?", "The value at a key.", get).uncharged(),
    BuiltIn::new("first(items: list[T]) -> T?", "The first item.", |call| Ok(call.list(0)?.first().cloned().into()))
        .uncharged(),
    BuiltIn::new("last(items: list[T]) -> T?", "The last item.", |call| Ok(call.list(0)?.last().cloned().into()))
        .uncharged(),
    BuiltIn::new("push(items: list[T], item: T) -> list[T]", "The list with one more item at its end.", |call| {
        Ok(Value::list(call.list(0)?.iter().chain([call.value(1)]).cloned()))
    })
    .shallow(),
    BuiltIn::new("take(items: list[T], count: int) -> list[T]", "The first so many items.", |call| {
        Ok(Value::list(call.list(0)?.iter().take(call.count(1)?).cloned()))
    })
    .shallow(),
    BuiltIn::new("skip(items: list[T], count: int) -> list[T]", "All but the first so many items.", |call| {
        Ok(Value::list(call.list(0)?.iter().skip(call.count(1)?).cloned()))
    })
    .shallow(),
    BuiltIn::new("reverse(items: list[T]) -> list[T]", "The items, last first.", |call| {
        Ok(Value::list(call.list(0)?.iter().rev().cloned()))
    })
    .shallow(),
    BuiltIn::new(
        "sort(items: list[T]) -> list[T]",
        "The items in order. Records sort by their fields in turn.",
        |call| {
            let mut items = call.list(0)?.to_vec();
            call.meter.burn(items.len() * items.len().max(1).ilog2() as usize)?;
            items.sort();
            Ok(Value::list(items))
        },
    ),
    BuiltIn::new("unique(items: list[T]) -> list[T]", "The items without repeats.", |call| {
        let mut seen = BTreeSet::new();
        Ok(Value::list(call.list(0)?.iter().filter(|item| seen.insert(*item)).cloned()))
    }),
    BuiltIn::new("flatten(lists: list[list[T]]) -> list[T]", "The lists, end to end.", |call| {
        let lists = call.list(0)?.iter().filter_map(Value::as_list);
        call.meter.allocate_slots(lists.clone().map(<[Value]>::len).sum())?;
        Ok(Value::list(lists.flatten().cloned()))
    }),
    BuiltIn::new("present(items: list[T?]) -> list[T]", "The items that are not `none`.", |call| {
        call.meter.burn(call.list(0)?.len())?;
        Ok(Value::list(call.list(0)?.iter().filter(|item| !item.is_nil()).cloned()))
    })
    .shallow(),
    BuiltIn::new("index-of(items: list[T], item: T) -> int?", "Where the item first stands.", |call| {
        Ok(call.list(0)?.iter().position(|item| item == call.value(1)).map(|at| at as i64).into())
    }),
    BuiltIn::new(
        "range(from: int, below: int) -> list[int]",
        "The numbers from one up to, but without, the other.",
        |call| {
            let (from, below) = (call.int(0)?, call.int(1)?);
            Budget { ..*call.meter }.allocate_slots(usize::try_from(below.saturating_sub(from)).unwrap_or(0))?;
            Ok(Value::list((from..below).map(Value::Int)))
        },
    )
    .shallow(),
    BuiltIn::new("keys(entries: map[K, V]) -> list[K]", "The keys, in order.", keys).shallow(),
    BuiltIn::new("values(entries: map[K, V]) -> list[V]", "The values, in the order of their keys.", |call| {
        Ok(Value::list(call.map(0)?.values().cloned()))
    })
    .shallow(),
    BuiltIn::new("put(entries: map[K, V], key: K, value: V) -> map[K, V]", "The map with this entry.", put).shallow(),
    BuiltIn::new("add(members: set[K], member: K) -> set[K]", "The set with this member.", put).shallow(),
    BuiltIn::new("remove(entries: map[K, V], key: K) -> map[K, V]", "The map without this key.", remove).shallow(),
    BuiltIn::new("remove(members: set[K], member: K) -> set[K]", "The set without this member.", remove).shallow(),
    BuiltIn::new("merge(a: map[K, V], b: map[K, V]) -> map[K, V]", "The entries of both; `b` wins.", merge),
    BuiltIn::new("union(a: set[K], b: set[K]) -> set[K]", "The members of either.", merge),
    BuiltIn::new("intersection(a: set[K], b: set[K]) -> set[K]", "The members of both.", |call| sift(call, true)),
    BuiltIn::new("difference(a: set[K], b: set[K]) -> set[K]", "The members of `a` alone.", |call| sift(call, false)),
    BuiltIn::new("to-set(items: list[K]) -> set[K]", "The items as a set.", |call| {
        Ok(Value::set(call.list(0)?.iter().cloned()))
    }),
    BuiltIn::new("to-list(members: set[K]) -> list[K]", "The members, in order.", keys).shallow(),
];

pub(super) fn len(call: &mut Call<'_>) -> Result<Value, Fault> {
    let length = match call.value(0) {
        Value::List(items) => items.len(),
        Value::Map(entries) => entries.len(),
        Value::Str(text) => call.meter.scan(text.len()).map(|()| text.chars().count())?,
        other => return Err(Fault::invalid(format!("{} has no length", super::data::kind(other)))),
    };
    Ok(Value::Int(length as i64))
}

pub(super) fn has(call: &mut Call<'_>) -> Result<Value, Fault> {
    call.meter.weigh(call.value(1))?;
    Ok(call.value(0).as_map().is_some_and(|entries| entries.contains_key(call.value(1))).into())
}

pub(super) fn get(call: &mut Call<'_>) -> Result<Value, Fault> {
    call.meter.weigh(call.value(1))?;
    let found = match (call.value(0), call.value(1)) {
        (Value::List(items), Value::Int(index)) => usize::try_from(*index).ok().and_then(|index| items.get(index)),
        (Value::Map(entries), key) => entries.get(key),
        _ => None,
    };
    Ok(found.cloned().into())
}

pub(super) fn keys(call: &mut Call<'_>) -> Result<Value, Fault> {
    Ok(Value::list(call.value(0).as_map().into_iter().flat_map(|entries| entries.keys().cloned())))
}

fn put(call: &mut Call<'_>) -> Result<Value, Fault> {
    call.meter.weigh(call.value(1))?;
    let mut entries = call.map(0)?.clone();
    entries.insert(call.value(1).clone(), call.arguments.get(2).map_or(Value::Nil, |value| (*value).clone()));
    Ok(Value::map(entries))
}

fn remove(call: &mut Call<'_>) -> Result<Value, Fault> {
    call.meter.weigh(call.value(1))?;
    let mut entries = call.map(0)?.clone();
    entries.remove(call.value(1));
    Ok(Value::map(entries))
}

fn merge(call: &mut Call<'_>) -> Result<Value, Fault> {
    let mut entries = call.map(0)?.clone();
    entries.append(&mut call.map(1)?.clone());
    Ok(Value::map(entries))
}

fn sift(call: &Call<'_>, shared: bool) -> Result<Value, Fault> {
    let other = call.map(1)?;
    Ok(Value::set(call.map(0)?.keys().filter(|member| other.contains_key(member) == shared).cloned()))
}
