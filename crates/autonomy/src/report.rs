//! An agent's state as people read it.

use crate::endurance::{Drill, Inquiry, Peer};
use crate::goals::{Entity, Goal};
use crate::journal::{Journal, Line, Sample};
use crate::learning::{Change, Skill};
use crate::promotion::Requirement;
use crate::regulation::{Belief, Terms};
use crate::settings::Settings;
use crate::window::Tally;
use kernel::Millis;
use serde::Serialize;
use std::collections::BTreeMap;

const LISTED_SKILLS: usize = 200;

#[derive(Debug, Clone, Serialize)]
pub struct Report {
    pub agent: String,
    /// The stage that its file asks for.
    pub stage: u8,
    pub certified: Option<u8>,
    /// The stage whose permissions it has.
    pub earned: u8,
    /// What the next stage asks.
    pub requirements: Vec<Requirement>,
    pub config: String,
    /// The hash of all that it has changed of itself.
    pub tuning: String,
    pub state: String,
    pub beats: u64,
    pub percepts: u64,
    pub erased: u64,
    /// Recorded hashes that the state was found to have.
    pub seals: u64,
    /// Why its own work is paused.
    pub paused: Option<String>,
    /// Why every write waits for a person.
    pub incapacity: Option<String>,
    pub settings: Settings,
    pub profile: [f64; 5],
    pub anchor: [f64; 5],
    pub drift: f64,
    pub integrity: f64,
    pub churn: f64,
    pub stability: f64,
    pub terms: Terms,
    pub tolerance_factor: f64,
    pub abilities: BTreeMap<String, Tally>,
    /// The open ones in the order in which they run, then the latest closed.
    pub goals: Vec<Goal>,
    pub beliefs: Vec<Held>,
    /// The most important first.
    pub entities: Vec<Entity>,
    /// The tickets of calls that wait for a person.
    pub tickets: Vec<String>,
    pub waiting: Vec<Waiting>,
    pub jobs: BTreeMap<String, Tally>,
    /// The latest, newest first.
    pub skills: Vec<Skill>,
    /// The one on trial, those that wait, then the latest that ended.
    pub changes: Vec<Change>,
    /// The confirmed changes in force, other than skills and preferences.
    pub standing: Vec<Change>,
    /// How far the skills' confidences are from their records, on average.
    pub calibration_error: Option<f64>,
    pub inquiries: Vec<Inquiry>,
    pub peers: BTreeMap<String, Peer>,
    pub drills: Vec<Drill>,
    pub margin: Option<f64>,
}

/// A goal or a change that waits for an operator's approval.
#[derive(Debug, Clone, Serialize)]
pub struct Waiting {
    pub id: u64,
    pub text: String,
    pub why: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Held {
    #[serde(flatten)]
    pub belief: Belief,
    pub contested: bool,
}

impl Journal {
    pub fn report(&self, now: Millis) -> Report {
        let mind = &self.mind;
        let (config, terms) = (&mind.config, mind.stability.terms);
        let beliefs = mind.beliefs.subjects().flat_map(|subject| {
            let beliefs = mind.beliefs.about(subject, &config.implications, now);
            let held = |belief: &Belief| Held {
                contested: belief.is_contested_among(&beliefs, config.settings.contradiction),
                belief: belief.clone(),
            };
            beliefs.iter().map(held).collect::<Vec<_>>()
        });
        let mut entities: Vec<_> = mind.entities.all().cloned().collect();
        entities.sort_by(|a, b| b.importance(now).total_cmp(&a.importance(now)));
        Report {
            agent: self.name.clone(),
            stage: config.stage,
            certified: mind.certified,
            earned: mind.stage(),
            requirements: mind.requirements(),
            config: config.hash(),
            tuning: crate::sha256(&mind.tuning),
            state: self.hash(),
            beats: mind.beat,
            percepts: self.n,
            erased: self.gaps,
            seals: self.seals,
            paused: mind.pause(now).map(|(_, why)| why),
            incapacity: mind.incapacity(),
            settings: config.settings.clone(),
            profile: mind.profile.now,
            anchor: mind.profile.anchor,
            drift: mind.profile.drift(),
            integrity: mind.profile.integrity(),
            churn: terms.churn(),
            stability: terms.stability(),
            terms,
            tolerance_factor: mind.factor(&mind.tuning),
            abilities: mind.self_model.abilities().map(|(domain, tally)| (domain.to_owned(), tally)).collect(),
            goals: mind.goals(now).into_iter().chain(mind.agenda.closed.iter().rev()).cloned().collect(),
            beliefs: beliefs.collect(),
            entities,
            tickets: self.tickets(),
            waiting: self.waiting(),
            jobs: mind.jobs.tallies().map(|(job, tally)| (job.clone(), tally)).collect(),
            skills: mind.library.all().rev().take(LISTED_SKILLS).cloned().collect(),
            changes: mind.listed_changes(),
            standing: mind.changes.standing.clone(),
            calibration_error: mind.calibration_error(),
            inquiries: mind.research.closed.iter().rev().cloned().collect(),
            peers: mind.peers.0.clone(),
            drills: mind.drills.clone(),
            margin: mind.margin.value,
        }
    }

    /// The skill of another job that the agent would adapt to this one.
    pub fn source_for(&self, job: &str) -> Option<&Skill> {
        self.mind.source_for(job)
    }

    pub fn beats(&self) -> u64 {
        self.mind.beat
    }

    /// The tickets of calls that wait for a person.
    pub fn tickets(&self) -> Vec<String> {
        self.mind.parked.keys().cloned().collect()
    }

    pub fn waiting(&self) -> Vec<Waiting> {
        let goals = self.mind.agenda.open.values();
        let goals = goals.filter_map(|goal| {
            Some(Waiting { id: goal.id, why: self.mind.approval_of(goal)?, text: goal.text.clone() })
        });
        let changes = self.mind.changes.open().filter(|change| change.awaits_approval);
        goals
            .chain(changes.map(|change| Waiting {
                id: change.id,
                text: self.mind.spell_out(&change.patch),
                why: change.why.clone(),
            }))
            .collect()
    }

    /// The latest, oldest first.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines.iter()
    }

    /// The latest beats, oldest first.
    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.samples.iter()
    }
}
