//! The rules that were deployed, and how often each one bites.

use super::{MOST_ON_A_PAGE, Operator, OperatorError, Period, Result, schema};
use crate::recorded;
use kernel::{Conversation, Deployed, Deployment, Event, Millis, Recorded};
use ledger::{Order, Scan};
use serde::Serialize;
use sprout::{Gate, Otherwise, Place, Program, Source};
use utoipa::ToSchema;

/// The history goes back this many deployments.
const RELEASES: usize = 50;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Rule {
    pub name: String,
    /// `value` or `limit`.
    #[schema(value_type = String)]
    pub gate: Gate,
    /// `refuse` or `hold`.
    #[schema(value_type = String)]
    pub otherwise: Otherwise,
    #[schema(value_type = schema::Place)]
    pub at: Place,
    /// How often a rule of this name was unmet in the period.
    pub hits: i64,
}

/// One act of putting rules in force.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Release {
    /// Its number, which [`Operator::rule_set`] takes.
    pub id: u64,
    /// Usually the path of the rule file.
    pub name: String,
    #[schema(value_type = i64)]
    pub at: Millis,
    pub by: String,
    /// The program's hash.
    pub program: String,
    /// The hash of the program that it replaced.
    pub previous: Option<String>,
    /// Each way in which it may permit what the previous program did not.
    pub weakens: Vec<String>,
    pub in_force: bool,
}

impl Release {
    fn new(event: &Recorded, deployment: &Deployment, in_force: &[u64]) -> Self {
        Self {
            id: event.seq,
            name: deployment.name.clone(),
            at: event.at,
            by: deployment.by.clone(),
            program: deployment.program.clone(),
            previous: deployment.previous.clone(),
            weakens: deployment.weakens.clone(),
            in_force: in_force.contains(&event.seq),
        }
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct RuleSet {
    pub deployment: Release,
    pub rules: Vec<Rule>,
    #[schema(value_type = Vec<schema::Source>)]
    pub sources: Vec<Source>,
}

impl Operator {
    /// The latest deployments of every rule file on this ledger, newest first.
    pub async fn deployments(&self) -> Result<Vec<Release>> {
        let (kinds, in_force) = (vec![Deployment::KIND.to_owned()], self.in_force().await?);
        let scan = Scan { order: Order::NewestFirst, kinds, limit: RELEASES, ..Scan::default() };
        let mut releases = Vec::new();
        for event in self.runtime.ledger().scan(&scan).await?.events.into_iter().map(recorded) {
            releases.extend(event.read()?.map(|deployment| Release::new(&event, &deployment, &in_force)));
        }
        Ok(releases)
    }

    /// The deployment that this process judges by or, if it has none, the latest on the ledger.
    pub async fn current_deployment(&self) -> Result<Option<u64>> {
        match self.runtime.rules().deployment() {
            Some(id) => Ok(self.runtime.shared::<Deployed>(id).await?.map(|deployed| deployed.event)),
            None => Ok(self.in_force().await?.into_iter().max()),
        }
    }

    /// One deployment with its source, and its rules' hits during `period`.
    pub async fn rule_set(&self, id: u64, period: Period) -> Result<RuleSet> {
        let (event, deployment) = self.deployment(id).await?;
        let mut rules = rules_of(&deployment.compile()?);
        for counted in self.counts("rule", period).await? {
            rules.iter_mut().filter(|rule| rule.name == counted.name).for_each(|rule| rule.hits = counted.count);
        }
        let release = Release::new(&event, &deployment, &self.in_force().await?);
        Ok(RuleSet { deployment: release, rules, sources: deployment.sources()? })
    }

    /// The files of one deployment.
    pub async fn sources(&self, id: u64) -> Result<Vec<Source>> {
        Ok(self.deployment(id).await?.1.sources()?)
    }

    async fn deployment(&self, id: u64) -> Result<(Recorded, Deployment)> {
        let unknown = || OperatorError::unknown("deployment", id);
        let mut events = self.runtime.ledger().events(Conversation::control().stream(), id..=id).await?;
        let event = events.pop().map(recorded).ok_or_else(unknown)?;
        let deployment = event.read()?.ok_or_else(unknown)?;
        Ok((event, deployment))
    }

    async fn in_force(&self) -> Result<Vec<u64>> {
        let rows = self.runtime.shared_page::<Deployed>(None, MOST_ON_A_PAGE).await?;
        Ok(rows.iter().map(|(_, deployed)| deployed.event).collect())
    }
}

fn rules_of(program: &Program) -> Vec<Rule> {
    let rule =
        |gate, name: &str, otherwise, at: &Place| Rule { name: name.into(), gate, otherwise, at: at.clone(), hits: 0 };
    let values = program.values().iter().map(|value| rule(Gate::Value, &value.name, value.otherwise, &value.at));
    let limits = program.limits().iter().map(|limit| rule(Gate::Limit, &limit.name, limit.otherwise, &limit.at));
    values.chain(limits).collect()
}
