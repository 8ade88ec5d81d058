//! Writes laid over the starting state, with marks to roll back to.

use crate::deployment::Deployed;
use crate::rows::{Halt, Key, Row, Rows, Scope, Stored};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Bound;
use std::sync::Arc;

/// Rows to put, or with `None` to delete.
pub type Writes = BTreeMap<Key, Option<Stored>>;

/// The rows that a step read and wrote.
#[derive(Clone, Default)]
pub struct Touched {
    pub own: Writes,
    pub shared: Writes,
    /// The version at which each shared row was read. The commit fails if one has moved.
    pub reads: BTreeMap<Key, u64>,
    /// The same in the order of reading, and how many of those a decision has listed.
    in_order: Vec<(Key, u64)>,
    listed: usize,
}

impl Touched {
    fn writes(&mut self, scope: Scope) -> &mut Writes {
        match scope {
            Scope::Conversation => &mut self.own,
            Scope::Shared => &mut self.shared,
        }
    }
}

/// The entries of `map` whose keys start with `prefix`.
pub fn under<'m, V>(map: &'m BTreeMap<Key, V>, prefix: &str) -> impl Iterator<Item = (&'m Key, &'m V)> {
    map.range::<str, _>((Bound::Included(prefix), Bound::Unbounded)).take_while(move |(key, _)| key.starts_with(prefix))
}

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    writes: usize,
    listed: usize,
}

struct Undo {
    scope: Scope,
    key: Key,
    previous: Option<Option<Stored>>,
}

pub(crate) struct Scratch<'a> {
    pub(crate) base: &'a dyn Rows,
    pub(crate) touched: Touched,
    undo: Vec<Undo>,
}

impl<'a> Scratch<'a> {
    pub(crate) fn new(base: &'a dyn Rows, touched: Touched) -> Self {
        Self { base, touched, undo: Vec::new() }
    }

    pub(crate) fn get<R: Row>(&mut self, id: &str) -> Result<Option<Arc<R>>, Halt> {
        self.get_in(R::SCOPE, id)
    }

    pub(crate) fn get_in<R: Row>(&mut self, scope: Scope, id: &str) -> Result<Option<Arc<R>>, Halt> {
        let key = R::key(id);
        let stored = match (self.touched.writes(scope).get(&key), scope) {
            (Some(written), _) => written.clone(),
            (None, Scope::Conversation) => self.base.own(&key),
            (None, Scope::Shared) => {
                let seen = self.base.shared(&key);
                if let Entry::Vacant(unread) = self.touched.reads.entry(key) {
                    self.touched.in_order.push((unread.key().clone(), seen.version));
                    unread.insert(seen.version);
                }
                seen.row
            }
        };
        stored.map(Stored::read).transpose()
    }

    /// The conversation's rows of one table whose ids start with `prefix`, by id.
    pub(crate) fn all<R: Row>(&self, prefix: &str) -> Result<Vec<(String, Arc<R>)>, Halt> {
        let prefix = [R::TABLE, "/", prefix].concat();
        let mut rows: Writes = self.base.own_under(&prefix).into_iter().map(|(key, row)| (key, Some(row))).collect();
        rows.extend(under(&self.touched.own, &prefix).map(|(key, row)| (key.clone(), row.clone())));
        let present = rows.into_iter().filter_map(|(key, row)| Some((key[R::TABLE.len() + 1..].to_owned(), row?)));
        present.map(|(id, row)| Ok((id, row.read()?))).collect()
    }

    pub(crate) fn put<R: Row>(&mut self, id: &str, row: R) {
        self.put_in(R::SCOPE, id, Some(row));
    }

    pub(crate) fn remove<R: Row>(&mut self, id: &str) {
        self.put_in::<R>(R::SCOPE, id, None);
    }

    pub(crate) fn remove_all<R: Row>(&mut self, prefix: &str) -> Result<(), Halt> {
        for (id, _) in self.all::<R>(prefix)? {
            self.remove::<R>(&id);
        }
        Ok(())
    }

    pub(crate) fn put_in<R: Row>(&mut self, scope: Scope, id: &str, row: Option<R>) {
        let key = R::key(id);
        let previous = self.touched.writes(scope).insert(key.clone(), row.map(Stored::new));
        self.undo.push(Undo { scope, key, previous });
    }

    /// See [`Decision::reads`](crate::Decision::reads).
    pub(crate) fn list_reads(&mut self) -> Vec<(Key, u64)> {
        let Touched { reads, in_order, listed, .. } = &mut self.touched;
        let deployments = under(reads, Deployed::TABLE).map(|(key, version)| (key.clone(), *version));
        let unlisted = &in_order[std::mem::replace(listed, in_order.len())..];
        deployments.chain(unlisted.iter().filter(|(key, _)| !key.starts_with(Deployed::TABLE)).cloned()).collect()
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { writes: self.undo.len(), listed: self.touched.listed }
    }

    /// Reads stay: what was read still decided the verdict.
    pub(crate) fn roll_back(&mut self, mark: Mark) {
        self.touched.listed = mark.listed;
        for Undo { scope, key, previous } in self.undo.drain(mark.writes..).rev() {
            let writes = self.touched.writes(scope);
            match previous {
                Some(row) => writes.insert(key, row),
                None => writes.remove(&key),
            };
        }
    }
}
