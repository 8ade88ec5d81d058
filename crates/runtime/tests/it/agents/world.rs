//! An executor with a clock of its own. Time passes only when every process waits, and one seed decides every choice.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use kernel::Millis;
use parking_lot::Mutex;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

pub(super) const START: Millis = 1_800_000_000_000;
pub(super) const SECOND: Millis = 1000;
pub(super) const HOUR: Millis = 3600 * SECOND;
pub(super) const DAY: Millis = 24 * HOUR;

struct Woken(AtomicBool, Thread);

impl Woken {
    fn new() -> Arc<Self> {
        Arc::new(Self(true.into(), thread::current()))
    }

    fn poll<T>(self: &Arc<Self>, future: impl Future<Output = T>) -> Poll<T> {
        self.0.store(false, SeqCst);
        pin!(future).poll(&mut Context::from_waker(&self.clone().into()))
    }
}

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
        self.1.unpark();
    }
}

/// For what waits only on the ledger's threads. Nothing else in the world moves meanwhile.
pub(super) fn at_once<T>(future: impl Future<Output = T>) -> T {
    let (mut future, woken) = (pin!(future), Woken::new());
    loop {
        match woken.poll(&mut future) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}

struct State {
    now: Millis,
    random: u64,
    timers: BTreeMap<(Millis, u64), Waker>,
    timers_made: u64,
}

/// Time and chance. Clones share them.
#[derive(Clone)]
pub(super) struct World(Arc<Mutex<State>>);

struct Timer(World, (Millis, u64));

impl Drop for Timer {
    fn drop(&mut self) {
        self.0.0.lock().timers.remove(&self.1);
    }
}

impl World {
    pub(super) fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State { now: START, random: seed, timers: BTreeMap::new(), timers_made: 0 })))
    }

    pub(super) fn now(&self) -> Millis {
        self.0.lock().now
    }

    pub(super) fn jump_to(&self, time: Millis) {
        let mut state = self.0.lock();
        state.now = state.now.max(time);
        state.timers.range(..=(state.now, u64::MAX)).for_each(|(_, waker)| waker.wake_by_ref());
    }

    /// A linear congruential generator, whose numbers no upgrade of a library can change.
    pub(super) fn below(&self, bound: i64) -> i64 {
        let mut state = self.0.lock();
        state.random = state.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state.random >> 33) as i64 % bound
    }

    pub(super) fn one_in(&self, many: i64) -> bool {
        self.below(many) == 0
    }

    pub(super) fn sleep(&self, length: Millis) -> impl Future<Output = ()> + Send + use<> {
        let mut state = self.0.lock();
        state.timers_made += 1;
        let timer = Timer(self.clone(), (state.now.saturating_add(length), state.timers_made));
        poll_fn(move |context| {
            let Timer(world, key) = &timer;
            let mut state = world.0.lock();
            if state.now >= key.0 {
                return Poll::Ready(());
            }
            state.timers.insert(*key, context.waker().clone());
            Poll::Pending
        })
    }

    /// Runs `main` to its end, with `beside` for as long as that takes.
    pub(super) fn run<T>(&self, main: impl Future<Output = T>, beside: Vec<LocalBoxFuture<'_, ()>>) -> T {
        let outcome = RefCell::new(None);
        let main = async { *outcome.borrow_mut() = Some(main.await) }.boxed_local();
        let mut processes: Vec<LocalBoxFuture<'_, ()>> = beside;
        processes.push(main);
        let mut processes: Vec<_> = processes.into_iter().map(|process| (process, Woken::new())).collect();
        loop {
            if let Some(outcome) = outcome.take() {
                return outcome;
            }
            let ready: Vec<usize> = (0..processes.len()).filter(|at| processes[*at].1.0.load(SeqCst)).collect();
            if ready.is_empty() {
                let next = self.0.lock().timers.pop_first();
                match next {
                    Some(((time, _), waker)) => {
                        self.jump_to(time);
                        waker.wake();
                    }
                    None => thread::park(),
                }
                continue;
            }
            let chosen = ready[self.below(ready.len() as i64) as usize];
            let (process, woken) = &mut processes[chosen];
            if woken.poll(process).is_ready() {
                drop(processes.remove(chosen));
            }
        }
    }
}
