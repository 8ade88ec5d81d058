//! Every input to an agent is first recorded whole, so replay can take it again and derive all that followed.

use crate::event::Event;
use crate::rows::Halt;
use crate::step::Step;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Begin,
    Claim,
    Work,
    Signal,
    Deliver,
    Cancel,
    Discard,
    Unlist,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acted {
    pub act: Act,
    /// The operator, if it was one's act.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// JSON.
    #[serde(skip)]
    pub input: String,
}

impl Event for Acted {
    const KIND: &'static str = "act";

    fn bodies(&mut self) -> Vec<&mut String> {
        vec![&mut self.input]
    }
}

impl Acted {
    pub fn input<T: DeserializeOwned>(&self) -> Result<T, Halt> {
        serde_json::from_str(&self.input).map_err(|cause| Halt::corrupt(Self::KIND, cause))
    }
}

impl Step<'_> {
    pub(super) fn note(&mut self, act: Act, by: Option<&str>, input: &impl Serialize) -> Result<u64, Halt> {
        let input = serde_json::to_string(input).map_err(|cause| Halt::corrupt(Acted::KIND, cause))?;
        self.record(Acted { act, by: by.map(str::to_owned), input })
    }

    pub(crate) fn act_again(&mut self, acted: &Acted) -> Result<(), Halt> {
        let by = acted.by.as_deref().unwrap_or_default();
        match acted.act {
            Act::Begin => self.begin_cycle(&acted.input()?).map(drop),
            Act::Claim => self.claim(&acted.input()?).map(drop),
            Act::Work => self.work(&acted.input()?).map(drop),
            Act::Signal => self.signal(&acted.input::<String>()?, by).map(drop),
            Act::Deliver => self.deliver(&acted.input()?).map(drop),
            Act::Cancel => self.cancel_cycle(acted.by.as_deref()).map(drop),
            Act::Unlist => self.unlist(),
            Act::Discard => self.discard(&acted.input::<String>()?, by).map(drop),
        }
    }
}
