//! Whether a job is worth attempting, and by which skill or by the model.

use crate::dispatch::Notice;
use crate::goals::{Goal, Kind};
use crate::learning::Skill;
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::Occasion;
use crate::window::{Tally, clip, tidy};

/// The weight of each scenario, and what it multiplies failure rates by.
const SCENARIOS: [(f64, f64); 5] = [(0.50, 1.0), (0.15, 0.5), (0.20, 2.0), (0.10, 4.0), (0.05, 1.0)];
const HOPELESS: f64 = 0.05;
const DOUBTFUL: f64 = 0.15;
const CLOSE: f64 = 0.05;
/// Variety counts only among plans this near the best. Unbounded, it hands a tenth of jobs to a plan half as good.
const NEARLY_AS_GOOD: f64 = 0.1;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Plan {
    /// `None` for the model.
    pub(crate) skill: Option<u64>,
    pub(crate) value: f64,
    pub(crate) worst: f64,
    /// The growth index that it could lead to, by its latest attempts.
    pub(crate) peak_growth: f64,
    /// Its share of the job's recent attempts.
    pub(crate) inertia: f64,
}

impl Mind {
    /// The confidence of a skill and of each that it calls. One that may not run has none.
    fn steps<'m>(&'m self, skill: &'m Skill) -> impl Iterator<Item = (Option<&'m Skill>, f64)> + Clone {
        let skills = [skill.id].into_iter().chain(skill.uses.iter().copied()).map(|id| self.library.get(id));
        skills.map(|skill| (skill, skill.filter(|skill| skill.is_ready()).map_or(0.0, |skill| skill.confidence)))
    }

    fn model_confidence(&self, job: &str) -> f64 {
        self.jobs.get(job).map(|record| record.by_model.tally()).unwrap_or_default().smoothed()
    }

    /// The skill for a goal's next attempt, or `None` for the model.
    pub(crate) fn plan_for(&self, goal: &Goal) -> Option<&Skill> {
        let job = &goal
            .job
            .as_ref()
            .filter(|_| self.config.on(Mechanism::SkillPipeline) && self.incapacity().is_none())?
            .name;
        let usable = |skill: &&Skill| {
            !goal.tried.contains(&skill.id) && self.steps(skill).all(|(_, confidence)| confidence > 0.0)
        };
        let skills = || self.library.ready_for(job).filter(usable);
        let on_trial = self.changes.trial.as_ref().and_then(|trial| trial.change.patch.skill());
        if let Some(skill) = skills().find(|skill| Some(skill.id) == on_trial) {
            return Some(skill);
        }
        if self.config.stage < Mechanism::PlanChoice.stage() {
            return skills().max_by(|a, b| a.confidence.total_cmp(&b.confidence));
        }
        let growth = self.pace().index();
        let plan = |skill: Option<u64>, steps: Vec<f64>| {
            let under = |times: f64| {
                steps.iter().map(|confidence| (1.0 - times * (1.0 - confidence)).max(0.0)).product::<f64>()
            };
            let recent = || self.jobs.get(job).into_iter().flat_map(|record| record.plans.iter());
            let uses: Tally = recent().map(|used| used.skill == skill).collect();
            let rise = recent().filter(|used| used.skill == skill).map(|used| used.growth).fold(0.0, f64::max);
            let value = tidy(SCENARIOS.iter().map(|(weight, times)| weight * under(*times)).sum());
            Plan {
                skill,
                value,
                worst: tidy(under(4.0)),
                peak_growth: clip(growth + rise),
                inertia: uses.rate(1).unwrap_or(0.0),
            }
        };
        let skilled =
            skills().map(|skill| plan(Some(skill.id), self.steps(skill).map(|(_, confidence)| confidence).collect()));
        let plans: Vec<_> = [plan(None, vec![self.model_confidence(job)])].into_iter().chain(skilled).collect();
        self.library.get(self.choose_plan(&plans)?.skill?)
    }

    pub(crate) fn choose_plan(&self, plans: &[Plan]) -> Option<Plan> {
        let best = *plans.iter().max_by(|a, b| a.value.total_cmp(&b.value))?;
        if !self.config.on(Mechanism::PlanChoice) {
            return Some(best);
        }
        let near = plans.iter().filter(|plan| tidy(best.value - plan.value) <= NEARLY_AS_GOOD);
        let score = |plan: &Plan| 0.40 * plan.value + 0.35 * (1.0 - plan.peak_growth) + 0.25 * (1.0 - plan.inertia);
        let top = near.clone().map(score).fold(0.0, f64::max);
        near.filter(|plan| tidy(top - score(plan)) <= CLOSE).max_by(|a, b| a.worst.total_cmp(&b.worst)).copied()
    }

    /// Refuses or holds a job that the agent raised and can hardly do, and warns of one that an operator assigned.
    pub(crate) fn weigh_feasibility(&mut self, at: &Occasion, id: u64) {
        let Some(goal) = self.agenda.open.get(&id).filter(|_| self.config.on(Mechanism::Feasibility)) else { return };
        let Some((job, info)) = goal.job.as_ref().and_then(|job| self.config.jobs.get_key_value(&job.name)) else {
            return;
        };
        let (chance, weakest) = match self.plan_for(goal).map(|skill| self.steps(skill)) {
            Some(steps) => {
                let weakest = steps.clone().min_by(|a, b| a.1.total_cmp(&b.1)).and_then(|(skill, _)| skill);
                (steps.map(|(_, confidence)| confidence).product(), weakest.map_or(job, |skill| &skill.job))
            }
            None => (self.model_confidence(job), job),
        };
        let (chance, weakest) = (tidy(chance * (1.0 - self.environment.error_rate(&info.domain))), weakest.clone());
        let why = format!("its best plan has a chance of {chance:.2}");
        match (goal.is_self_raised(), self.agenda.open.get_mut(&id)) {
            _ if chance >= DOUBTFUL => return,
            (false, _) => self.notices.push(Notice::Doubted { goal: id, why }),
            (true, Some(goal)) if chance >= HOPELESS => goal.doubt = why,
            (true, _) => self.abandon(id, &why),
        }
        self.study(at, Goal::study(Kind::Learn, &weakest, format!("it is the weakest part of the plan for goal {id}")));
    }
}
