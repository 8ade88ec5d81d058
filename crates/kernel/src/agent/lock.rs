//! An enacted rule binds at once, and becomes permanent only if the next cycle writes it again.

use super::code::{Addition, Rewrite, Standing, definitions, same_name};
use crate::rows::Halt;
use crate::step::Step;
use crate::weakening;
use sprout::Program;

impl Step<'_> {
    /// How the operator's program, since it was `earlier`, may have weakened the agent's own rules. They can rest on
    /// the operator's functions and groups, and a deployment's own list knows nothing of them.
    pub fn weakened(&mut self, earlier: &Program) -> Result<Vec<String>, Halt> {
        let extended = earlier.with_installed(&self.code()?.definitions()).0;
        let (mut all, listed) =
            (weakening::list(&extended, self.rules.program()), weakening::list(earlier, self.rules.operators()));
        all.retain(|how| !listed.contains(how));
        Ok(all)
    }

    /// A model's answer can confirm a rule only if its prompt did not hold the rule to copy.
    pub(super) fn witness(&mut self, prompt: &str, answer: &str) -> Result<(), Halt> {
        let cycle = self.cycle_number()?;
        let mut additions = self.code()?.additions.clone();
        for Addition { definition, standing, .. } in additions.iter_mut().filter(|addition| addition.cycle < cycle) {
            let unprompted = || !definition.stands_in(prompt) && !definition.stands_in(sprout::GUIDE);
            if *standing == Standing::Provisional && definition.stands_in(answer) && unprompted() {
                *standing = Standing::Witnessed;
            }
        }
        self.set_code(additions, Rewrite::Enacted).map(drop)
    }

    /// The same tokens were enacted again. A copy that the agent kept confirms nothing.
    pub(super) fn second(&self, addition: &mut Addition, cycle: u64) {
        let sourced =
            addition.standing == Standing::Witnessed || self.rules.operators().operator_wrote(&addition.definition);
        if addition.standing.is_provisional() && addition.cycle < cycle && sourced {
            addition.standing = Standing::Seconded;
        }
    }

    /// Ends a cycle: what was provisional when it began is now permanent or gone.
    pub(super) fn audit(&mut self, cycle: u64) -> Result<(), Halt> {
        let mut kept = self.code()?.additions.clone();
        let due = |addition: &Addition| addition.standing.is_provisional() && addition.cycle < cycle;
        if !kept.iter().any(due) {
            return Ok(());
        }
        kept.retain(|addition| !due(addition) || addition.standing == Standing::Seconded);
        // A rule lapses with one that it needs, and cannot become permanent while that one is not.
        let settled = kept.iter().filter(|addition| !addition.standing.is_provisional() || due(addition));
        let operators = self.rules.operators();
        let unfounded = operators.with_installed(&definitions(&settled.cloned().collect::<Vec<_>>())).1;
        kept.retain(|addition| {
            !due(addition) || unfounded.iter().all(|(other, _)| !same_name(&addition.definition, other))
        });
        let orphaned = operators.with_installed(&definitions(&kept)).1;
        kept.retain(|addition| {
            !addition.standing.is_provisional()
                || orphaned.iter().all(|(other, _)| !same_name(&addition.definition, other))
        });
        for Addition { definition, standing, .. } in
            kept.iter_mut().filter(|addition| addition.standing == Standing::Seconded)
        {
            *standing = Standing::Permanent;
            self.record_rewrite(
                Rewrite::Confirmed,
                definition,
                Some(definition.text.clone()),
                Some(definition.text.clone()),
            )?;
        }
        self.set_code(kept, Rewrite::Lapsed).map(drop)
    }
}
