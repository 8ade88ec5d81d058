//! Puts rules in force, and follows a deployment that another process made.

use crate::error::Error;
use crate::runtime::Runtime;
use crate::stored::recorded;
use kernel::{Conversation, Deployed, Deployment, Halt, Rules};
use sprout::Program;
use std::sync::Arc;

impl Runtime {
    /// Records `program` as the rules named `name` and judges by it from now on. Conversations carry on under it.
    /// Gives `None` if the ledger already had it in force.
    pub async fn deploy(
        &self,
        name: &str,
        program: impl Into<Arc<Program>>,
        by: &str,
    ) -> Result<Option<Deployment>, Error> {
        let rules = self.rules().with_program(program).deployed_as(name);
        let deployment = loop {
            let previous = match self.deployed(&rules).await? {
                Some(deployed) if deployed.program == rules.program().hash() => break None,
                Some(deployed) => Some(self.deployment(&deployed).await?.compile()?),
                None => None,
            };
            let record = |step: &mut kernel::Step<'_>| match step.deploy(name, rules.program(), previous.as_ref(), by) {
                Err(Halt::Superseded) => Ok(None),
                recorded => recorded.map(Some),
            };
            if let Some(deployment) = self.transact(&Conversation::control(), record).await? {
                break Some(deployment);
            }
        };
        self.set_rules(rules);
        Ok(deployment)
    }

    /// The event that put `deployed` in force, with its sources.
    pub async fn deployment(&self, deployed: &Deployed) -> Result<Deployment, Error> {
        let events = self.ledger().events(Conversation::control().stream(), deployed.event..=deployed.event).await?;
        let event = events.into_iter().next().map(|event| recorded(event).read()).transpose()?.flatten();
        Ok(event.ok_or_else(|| Halt::corrupt("deployment", "its event is missing"))?)
    }

    /// A handle that judges by the rules deployed under the id `deployment`. Without any, it keeps its own.
    pub(crate) async fn under_deployment(&self, deployment: Option<&str>) -> Result<Self, Error> {
        let Some(id) = deployment.filter(|id| Some(*id) != self.rules().deployment()) else { return Ok(self.clone()) };
        let deployed =
            self.shared::<Deployed>(id).await?.ok_or_else(|| Halt::corrupt("deployment", "it is missing"))?;
        let program = self.deployment(&deployed).await?.compile()?;
        Ok(self.under(self.rules().with_program(program).deployed_as(&deployed.name)))
    }

    pub(crate) async fn follow_deployment(&self, rules: &Rules) -> Result<(), Error> {
        if let Some(deployed) = self.deployed(rules).await?
            && deployed.program != self.rules().program().hash()
        {
            let program = self.deployment(&deployed).await?.compile()?;
            if program.hash() != deployed.program {
                return Err(Halt::corrupt("deployment", "its sources do not have its hash").into());
            }
            self.set_rules(rules.with_program(program));
        }
        Ok(())
    }

    async fn deployed(&self, rules: &Rules) -> Result<Option<Arc<Deployed>>, Error> {
        match rules.deployment() {
            Some(id) => self.shared(id).await,
            None => Ok(None),
        }
    }
}
