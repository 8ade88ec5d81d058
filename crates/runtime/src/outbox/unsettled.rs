//! Effects whose outcome only a person can find out.

use crate::error::Error;
use crate::runtime::Runtime;
use crate::stored::recorded;
use kernel::{Conversation, EffectEnded, EffectStarted, Millis, OpenEffect, Outcome, Step, Unsettleable};
use serde::Serialize;

const PAGE: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Unsettled {
    pub key: String,
    pub conversation: Conversation,
    pub tool: String,
    /// Empty if the conversation was erased.
    pub arguments: String,
    pub at: Millis,
    pub attempts: u32,
}

impl Runtime {
    /// Up to `limit` effects of unknown outcome, in order of key.
    pub async fn unsettled_effects(&self, after: Option<&str>, limit: usize) -> Result<Vec<Unsettled>, Error> {
        let (mut found, mut after) = (Vec::new(), after.map(str::to_owned));
        loop {
            let page = self.shared_page::<OpenEffect>(after.as_deref(), PAGE).await?;
            for (_, effect) in page.iter().filter(|(_, effect)| effect.is_unknown(self.now())).take(limit - found.len())
            {
                found.push(self.describe(effect).await?);
            }
            match page.last() {
                Some((key, _)) if page.len() == PAGE && found.len() < limit => after = Some(key.clone()),
                _ => return Ok(found),
            }
        }
    }

    async fn describe(&self, effect: &OpenEffect) -> Result<Unsettled, Error> {
        let OpenEffect { key, conversation, tool, started, at, attempts, .. } = effect.clone();
        let event = self.ledger().events(conversation.stream(), started..=started).await?.pop();
        let started = event.map(|event| recorded(event).read::<EffectStarted>()).transpose()?.flatten();
        let arguments = started.map(|started| started.call.arguments).unwrap_or_default();
        Ok(Unsettled { key, conversation, tool, arguments, at, attempts })
    }

    /// Records what a person found out. `text` stands as the tool's result, for the handlers that read it.
    pub async fn settle_effect(
        &self,
        key: &str,
        outcome: Outcome,
        text: &str,
        by: &str,
    ) -> Result<Result<(), Unsettleable>, Error> {
        let Some(effect) = self.shared::<OpenEffect>(key).await? else { return Ok(Err(Unsettleable::NotOpen)) };
        let ended = EffectEnded { key: key.to_owned(), outcome, by: Some(by.to_owned()), text: text.to_owned() };
        let settle = |step: &mut Step<'_>| Ok(step.end_effect(ended.clone())?.map(drop));
        self.under_deployment(effect.deployment.as_deref()).await?.transact(&effect.conversation, settle).await
    }
}
