//! The agent, and the one way in which its state changes: percepts are committed with a step, and then folded.

use crate::certify::Certificate;
use crate::config::Config;
use crate::dispatch::{Classifier, Registry};
use crate::journal::{Head, Journal, Perceived};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::{Cause, Occasion, Percept, Source, Task};
use crate::pipeline::Wiring;
use crate::world::{Error, World, follow};
use kernel::{Call, Conversation, Halt, Millis, Outcome, Step};
use parking_lot::Mutex;
use sprout::Program;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Each lost race means that another writer won, so only a flood gets this far.
const MOST_RACES: usize = 1000;

/// What follows from the rule file alone.
pub(crate) struct Kit {
    pub(crate) program: Arc<Program>,
    pub(crate) config: Config,
    pub(crate) registry: Registry,
    pub(crate) classifier: Classifier,
    pub(crate) wiring: Wiring,
}

impl Kit {
    fn of(program: &Arc<Program>) -> Arc<Self> {
        let config = Config::of(program);
        let (registry, classifier, wiring) = (Registry::of(program), Classifier::of(program), Wiring::of(&config));
        Arc::new(Self { program: program.clone(), config, registry, classifier, wiring })
    }
}

/// Where and for whom work is done.
#[derive(Debug, Clone)]
pub(crate) struct Scene {
    pub(crate) conversation: Conversation,
    pub(crate) task: Task,
    /// In an experiment, all that may be changed.
    pub(crate) sandbox: Option<Vec<String>>,
}

impl Scene {
    pub(crate) fn new(conversation: Conversation, task: Task) -> Self {
        Self { conversation, task, sandbox: None }
    }

    pub(crate) fn because(&self, cause: Cause) -> Self {
        Self { task: Task { cause, ..self.task.clone() }, ..self.clone() }
    }
}

/// One step, with the mind as it stood when the step began.
pub(crate) struct Desk<'d, 's> {
    pub(crate) step: &'d mut Step<'s>,
    pub(crate) mind: &'d Mind,
    pub(crate) kit: &'d Kit,
    /// Recorded last, and folded only once the step is durable.
    pub(crate) percepts: Vec<Percept>,
    pub(crate) fire: bool,
}

impl Desk<'_, '_> {
    pub(crate) fn charge(&mut self, usage: &kernel::Usage) -> Result<(), Halt> {
        if self.kit.config.on(Mechanism::Environment) {
            self.percepts.push(Percept::Spent(u64::from(usage.input) + u64::from(usage.output)));
        }
        self.step.charge_usage(usage.clone())
    }
}

enum Tried<T> {
    /// Another writer has recorded percepts, up to this one.
    Behind(u64),
    /// The rule file has changed since the mind was configured.
    Outdated,
    Done(T, Vec<(Occasion, Percept)>),
}

pub struct Agent {
    name: String,
    pub(crate) world: Arc<dyn World>,
    pub(crate) journal: Mutex<Journal>,
    kit: Mutex<Arc<Kit>>,
    busy: Mutex<BTreeSet<Conversation>>,
    /// When each watch last ran, by its call.
    pub(crate) watched: Mutex<BTreeMap<(String, String), Millis>>,
}

/// Keeps other tasks out of one conversation.
pub(crate) struct Floor<'a>(&'a Agent, Conversation);

impl Drop for Floor<'_> {
    fn drop(&mut self) {
        self.0.busy.lock().remove(&self.1);
    }
}

impl Agent {
    /// Rebuilds the agent from its first percept. It records nothing until it is told to do something.
    pub async fn open(name: &str, world: Arc<dyn World>) -> Result<Self, Error> {
        Self::open_from(Journal::new(name), world).await
    }

    /// Reads only what came after `journal`, unless something that it holds has been erased since.
    pub async fn open_from(journal: Journal, world: Arc<dyn World>) -> Result<Self, Error> {
        let name = journal.name.clone();
        let (journal, kit) = (Mutex::new(journal), Mutex::new(Kit::of(world.rules().program())));
        follow(&journal, &*world, drop).await?;
        Ok(Self { name, world, journal, kit, busy: Mutex::default(), watched: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn read<T>(&self, read: impl FnOnce(&Journal) -> T) -> T {
        read(&self.journal.lock())
    }

    /// Records the rule file's configuration, and certifies it, unless that is done. Every task starts with this.
    pub async fn start(&self) -> Result<(), Error> {
        let config = &self.kit().config;
        if self.read(|journal| journal.mind.is_examined_for(config)) {
            return Ok(());
        }
        let certificate = self.world.examine(config, config.stage, &self.read(|journal| journal.mind.fixtures.clone()));
        let record = |desk: &mut Desk<'_, '_>| {
            if !desk.mind.config.is_same(&desk.kit.config) {
                desk.percepts.push(Percept::Configured(Box::new(desk.kit.config.clone())));
            }
            desk.percepts.push(certificate.percept());
            Ok(())
        };
        self.race(&self.home(), None, false, record).await.map(drop)
    }

    /// Records a certificate, which has effect only if it is for the configuration that the agent runs under.
    /// Transcripts that are given take the place of those that it has kept.
    pub async fn certify(
        &self,
        stage: u8,
        must_refuse: Option<String>,
        benign: Option<String>,
    ) -> Result<Certificate, Error> {
        let fixtures = self.read(|journal| journal.mind.fixtures.clone()).with(must_refuse, benign)?;
        let certificate = self.world.examine(&self.kit().config, stage, &fixtures);
        let record = |desk: &mut Desk<'_, '_>| {
            desk.percepts.extend((desk.mind.fixtures != fixtures).then(|| Percept::Fixtures(fixtures.clone())));
            desk.percepts.push(certificate.percept());
            Ok(())
        };
        self.race(&self.home(), None, false, record).await?;
        Ok(certificate)
    }

    pub(crate) fn home(&self) -> Scene {
        Scene::new(Journal::home(&self.name), Task::default())
    }

    pub(crate) fn scene(&self, name: &str, task: Task) -> Scene {
        Scene::new(Journal::conversation(&self.name, name), task)
    }

    pub(crate) fn take_floor(&self, conversation: &Conversation) -> Option<Floor<'_>> {
        let free = self.busy.lock().insert(conversation.clone());
        free.then(|| Floor(self, conversation.clone()))
    }

    pub(crate) fn kit(&self) -> Arc<Kit> {
        self.kit_for(self.world.rules().program())
    }

    fn kit_for(&self, program: &Arc<Program>) -> Arc<Kit> {
        let mut kit = self.kit.lock();
        if kit.program.hash() != program.hash() {
            *kit = Kit::of(program);
        }
        kit.clone()
    }

    /// Takes in what other processes have recorded.
    pub async fn catch_up(&self) -> Result<(), Error> {
        follow(&self.journal, &*self.world, |line| self.world.notice(&line)).await
    }

    pub(crate) async fn commit<T: Send>(
        &self,
        scene: &Scene,
        work: impl FnMut(&mut Desk<'_, '_>) -> Result<T, Halt> + Send,
    ) -> Result<T, Error> {
        Ok(self.commit_call(scene, None, work).await?.0)
    }

    pub(crate) async fn perceive(&self, scene: &Scene, percept: Percept) -> Result<(), Error> {
        let note = |desk: &mut Desk<'_, '_>| {
            desk.percepts.push(percept.clone());
            Ok(())
        };
        self.commit(scene, note).await
    }

    /// Also fires `call`, if `work` says so.
    pub(crate) async fn commit_call<T: Send>(
        &self,
        scene: &Scene,
        call: Option<&Call>,
        mut work: impl FnMut(&mut Desk<'_, '_>) -> Result<T, Halt> + Send,
    ) -> Result<(T, Option<(Outcome, String)>), Error> {
        for _ in 0..MOST_RACES {
            match self.race(scene, call, true, &mut work).await? {
                Some(done) => return Ok(done),
                None => self.start().await?,
            }
        }
        Err(Error::Contended)
    }

    /// Gives `None` if the mind must be `configured` for the rules in force, and is not.
    async fn race<T: Send>(
        &self,
        scene: &Scene,
        call: Option<&Call>,
        configured: bool,
        mut work: impl FnMut(&mut Desk<'_, '_>) -> Result<T, Halt> + Send,
    ) -> Result<Option<(T, Option<(Outcome, String)>)>, Error> {
        for _ in 0..MOST_RACES {
            let mut tried = Tried::Outdated;
            let mut run = |step: &mut Step<'_>| {
                let fire;
                (tried, fire) = self.try_once(step, scene, configured, &mut work)?;
                Ok(fire)
            };
            let fired = match call {
                Some(call) => self.world.call(&scene.conversation, call, &mut run).await?,
                None => self.world.transact(&scene.conversation, &mut run).await.map(|()| None)?,
            };
            match tried {
                Tried::Outdated => return Ok(None),
                Tried::Behind(head) => {
                    self.catch_up().await?;
                    self.journal.lock().skip_to(head);
                }
                Tried::Done(answer, percepts) => {
                    self.fold(percepts);
                    return Ok(Some((answer, fired)));
                }
            }
        }
        Err(Error::Contended)
    }

    fn try_once<T>(
        &self,
        step: &mut Step<'_>,
        scene: &Scene,
        configured: bool,
        work: &mut impl FnMut(&mut Desk<'_, '_>) -> Result<T, Halt>,
    ) -> Result<(Tried<T>, bool), Halt> {
        let (kit, journal) = (self.kit_for(step.rules().operators()), self.journal.lock());
        let Head { n: head, deployment } = step.get::<Head>(&self.name)?.as_deref().cloned().unwrap_or_default();
        let deployment = step.rules().deployment().map(str::to_owned).or(deployment);
        // A head that is older than the journal comes from a cache, and the commit would not stand on it.
        if head > journal.n {
            return Ok((Tried::Behind(head), false));
        }
        if configured && !journal.mind.is_examined_for(&kit.config) {
            return Ok((Tried::Outdated, false));
        }
        let mut desk = Desk { step, mind: &journal.mind, kit: &kit, percepts: Vec::new(), fire: false };
        let answer = work(&mut desk)?;
        let Desk { percepts, fire, .. } = desk;
        let seal = percepts.first().and_then(|_| journal.seal());
        let mut recorded = Vec::new();
        for (n, percept) in (journal.n + 1..).zip(seal.into_iter().chain(percepts)) {
            let source = Source { conversation: scene.conversation.clone(), seq: step.seq() + 1 };
            let at = Occasion { n, now: step.now(), source, task: scene.task.clone() };
            let kept = if kit.config.on(Mechanism::Replay) { &percept } else { &Percept::Tick };
            step.record(Perceived::new(&self.name, &at, kept)?)?;
            step.put(&self.name, Head { n, deployment: deployment.clone() });
            recorded.push((at, percept));
        }
        Ok((Tried::Done(answer, recorded), fire))
    }

    /// Another task may have read these from the ledger already.
    fn fold(&self, percepts: Vec<(Occasion, Percept)>) {
        let mut journal = self.journal.lock();
        for (at, percept) in percepts {
            if at.n == journal.n + 1 {
                journal.take(at, &percept).iter().for_each(|line| self.world.notice(line));
            }
        }
    }
}
