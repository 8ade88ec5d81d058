//! The handle that every door holds: a ledger, the rules in force, and what is cached of both.

use crate::appraising::Governor;
use crate::cache::{Loaded, SharedRows};
use crate::error::Error;
use crate::locks::RowLocks;
use crate::schemas::Schemas;
use crate::stored::versioned;
use crate::watch::Watch;
use kernel::{Conversation, Key, Millis, Row, Rules, Schema, Stored, Versioned, Writes};
use ledger::Ledger;
use parking_lot::RwLock;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};
use tokio::sync::Mutex;

const CONVERSATION_BYTES: usize = 32 << 20;
const CONVERSATIONS: usize = 2048;
const SHARED_ROWS: usize = 4096;

/// Where time comes from. Simulations bring their own.
pub type Clock = Arc<dyn Fn() -> Millis + Send + Sync>;

pub fn system_time() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// One conversation's place in the cache. Its lock queues this process's steps on that conversation.
#[derive(Default)]
pub(crate) struct Slot {
    pub(crate) loaded: Mutex<Option<Loaded>>,
    weighed: AtomicUsize,
}

/// A small conversation takes a whole share, so that the room which long ones need is not filled with short ones.
fn weight(bytes: usize) -> usize {
    bytes.max(CONVERSATION_BYTES / CONVERSATIONS)
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Arc<str>, (Arc<Slot>, usize)> for ByBytes {
    fn weight(&self, _: &Arc<str>, (_, bytes): &(Arc<Slot>, usize)) -> u64 {
        weight(*bytes) as u64
    }
}

type Conversations = Cache<Arc<str>, (Arc<Slot>, usize), ByBytes>;

/// The cache takes nothing larger than one of its shards, and has a shard for every 32 items that it is told to expect.
fn conversations() -> Conversations {
    Cache::with_weighter(32, CONVERSATION_BYTES as u64, ByBytes)
}

/// Clones share everything.
#[derive(Clone)]
pub struct Runtime {
    state: Arc<State>,
    rules: Arc<RwLock<Arc<Rules>>>,
}

struct State {
    ledger: Ledger,
    clock: Clock,
    conversations: Conversations,
    shared: SharedRows,
    schemas: Schemas,
    row_locks: RowLocks,
    watch: Watch,
    governor: OnceLock<Governor>,
    opened: crate::hosted::Opened,
}

impl Runtime {
    /// Judges by `rules` as they stand. [`Runtime::deploy`] records rules before it uses them.
    pub fn new(ledger: Ledger, rules: Rules) -> Self {
        Self::with_clock(ledger, rules, Arc::new(system_time))
    }

    pub fn with_clock(ledger: Ledger, rules: Rules, clock: Clock) -> Self {
        let state = State {
            ledger,
            clock,
            conversations: conversations(),
            shared: Cache::new(SHARED_ROWS),
            schemas: Schemas::default(),
            row_locks: RowLocks::default(),
            watch: Watch::default(),
            governor: OnceLock::new(),
            opened: Default::default(),
        };
        Self { state: Arc::new(state), rules: Arc::new(RwLock::new(Arc::new(rules))) }
    }

    /// A handle on the same ledger and caches that judges by other rules.
    pub fn under(&self, rules: Rules) -> Self {
        Self { state: self.state.clone(), rules: Arc::new(RwLock::new(Arc::new(rules))) }
    }

    /// Call it before the runtime is used: the governor is chosen once.
    pub fn with_governor(self, governor: Governor) -> Self {
        self.state.governor.get_or_init(|| governor);
        self
    }

    pub fn governor(&self) -> &Governor {
        self.state.governor.get_or_init(Governor::default)
    }

    pub fn ledger(&self) -> &Ledger {
        &self.state.ledger
    }

    pub fn rules(&self) -> Arc<Rules> {
        self.rules.read().clone()
    }

    pub fn now(&self) -> Millis {
        (self.state.clock)()
    }

    /// A conversation with a new random name. Its first step needs no read.
    pub fn begin(&self, caller: &str) -> Result<Conversation, Error> {
        // The time comes first so that new streams lie together in the ledger's index.
        let conversation = Conversation::new(caller, &format!("c_{:011x}{:016x}", self.now(), getrandom::u64()?));
        let slot = Slot { loaded: Mutex::new(Some(Loaded::empty())), ..Slot::default() };
        self.state.conversations.insert(conversation.stream().clone(), (Arc::new(slot), 0));
        Ok(conversation)
    }

    /// A tool's JSON Schema, compiled once however many requests carry it.
    pub fn schema(&self, text: &str) -> Arc<Schema> {
        self.state.schemas.get(text)
    }

    /// A shared row as the ledger has it now.
    pub async fn shared<R: Row>(&self, id: &str) -> Result<Option<Arc<R>>, Error> {
        Ok(self.fetch_shared(&R::key(id)).await?.row.map(Stored::read).transpose()?)
    }

    /// Up to `limit` shared rows of one table, in order of id, starting after the id `after`.
    pub async fn shared_page<R: Row>(&self, after: Option<&str>, limit: usize) -> Result<Vec<(String, Arc<R>)>, Error> {
        let prefix = format!("{}/", R::TABLE);
        let rows = self.ledger().shared_rows(&prefix, after.map(R::key).as_deref(), limit).await?;
        rows.into_iter()
            .map(|(key, row)| Ok((key[prefix.len()..].to_owned(), Stored::from_bytes(row.bytes).read()?)))
            .collect()
    }

    /// Drops what is cached of a conversation.
    pub fn forget(&self, conversation: &Conversation) {
        self.state.conversations.remove(conversation.stream());
    }

    pub(crate) fn set_rules(&self, rules: Rules) {
        *self.rules.write() = Arc::new(rules);
    }

    pub(crate) fn slot(&self, conversation: &Conversation) -> Arc<Slot> {
        let unread = || Ok::<_, std::convert::Infallible>((Arc::default(), 0));
        let Ok((slot, _)) = self.state.conversations.get_or_insert_with(conversation.stream(), unread);
        slot
    }

    /// Tells the cache a conversation's size whenever that has moved by a quarter.
    pub(crate) fn reweigh(&self, conversation: &Conversation, slot: &Arc<Slot>, bytes: usize) {
        let weighed = weight(slot.weighed.load(Ordering::Relaxed));
        if weight(bytes).abs_diff(weighed) > weighed / 4 {
            slot.weighed.store(bytes, Ordering::Relaxed);
            self.state.conversations.insert(conversation.stream().clone(), (slot.clone(), bytes));
        }
    }

    pub(crate) async fn fetch_shared(&self, key: &Key) -> Result<Versioned, Error> {
        let row = versioned(self.ledger().shared(key).await?);
        self.state.shared.insert(key.clone(), row.clone());
        Ok(row)
    }

    pub(crate) fn committed(&self, rows: Writes, version: u64) {
        for (key, row) in rows {
            let version = if row.is_some() { version } else { 0 };
            self.state.shared.insert(key.clone(), Versioned { version, row });
            self.state.watch.moved(&key);
        }
    }

    pub(crate) fn shared_rows(&self) -> &SharedRows {
        &self.state.shared
    }

    pub(crate) fn row_locks(&self) -> &RowLocks {
        &self.state.row_locks
    }

    pub(crate) fn opened(&self) -> &crate::hosted::Opened {
        &self.state.opened
    }

    pub(crate) fn watch(&self) -> &Watch {
        &self.state.watch
    }
}
