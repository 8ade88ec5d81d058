//! Suspends the skills that rely on a domain which has shifted under them.

use crate::config::Config;
use crate::goals::{Goal, Kind};
use crate::mechanism::Mechanism;
use crate::mind::Mind;
use crate::percept::Occasion;
use crate::window::{Tally, tidy};

const WINDOW: usize = 20;
const SHIFT: f64 = 0.3;

impl Mind {
    /// Only a fall counts: a rise is what a new skill is for.
    pub(crate) fn detect_shift(&mut self, at: &Occasion, domain: &str) {
        let Some(outcomes) = self.jobs.by_domain.get_mut(domain).filter(|_| self.config.on(Mechanism::Replanning))
        else {
            return;
        };
        let rate = |skip| outcomes.iter().skip(skip).take(WINDOW).copied().collect::<Tally>().rate(WINDOW);
        if let Some((before, after)) = rate(0).zip(rate(WINDOW)).filter(|(before, after)| tidy(before - after) > SHIFT)
        {
            *outcomes = Default::default();
            let why = format!("success in {domain} fell from {before:.2} to {after:.2}");
            let tools: Vec<_> = self
                .config
                .tools
                .iter()
                .filter(|(_, tool)| tool.domain == domain)
                .map(|(name, _)| name.clone())
                .collect();
            self.replan(at, &why, &tools);
        }
    }

    pub(crate) fn detect_redefinition(&mut self, at: &Occasion, before: &Config) {
        let changed = before.tools.iter().filter(|(name, tool)| self.config.tools.get(*name) != Some(tool));
        let changed: Vec<_> =
            changed.filter(|_| self.config.on(Mechanism::Replanning)).map(|(name, _)| name.clone()).collect();
        for tool in changed {
            self.replan(at, &format!("the definition of {tool} changed"), std::slice::from_ref(&tool));
        }
    }

    fn replan(&mut self, at: &Occasion, why: &str, tools: &[String]) {
        let relies = |used: &[String]| used.iter().any(|tool| tools.contains(tool));
        self.research.retract(relies);
        let reliant: Vec<_> = self
            .library
            .live()
            .filter(|skill| relies(&skill.tools))
            .map(|skill| (skill.id, skill.job.clone()))
            .collect();
        for (skill, job) in reliant {
            self.suspend(skill, why);
            self.study(at, Goal::study(Kind::Replan, &job, why.to_owned()));
        }
    }
}
