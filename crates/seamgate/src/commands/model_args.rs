//! The options that name a model, for every command that asks one.

use super::endpoint::{ApiName, client};
use anyhow::{Context, Result};
use runtime::model::Client;

const KEY_VARIABLE: &str = "SEAMGATE_MODEL_KEY";

#[derive(Clone, clap::Args)]
pub(super) struct ModelArgs {
    /// The model's provider. Its key, if it needs one, is read from SEAMGATE_MODEL_KEY
    #[arg(long, value_name = "URL", env = "SEAMGATE_MODEL_URL", hide_env_values = true)]
    model_url: Option<String>,
    /// The model's name at that provider
    #[arg(long, value_name = "NAME", env = "SEAMGATE_MODEL", default_value = "default")]
    model: String,
    /// The API that the provider speaks
    #[arg(long, value_name = "API", env = "SEAMGATE_MODEL_API", default_value = "chat")]
    model_api: ApiName,
    /// The most tokens in one answer. Give it for a small model, which may never stop by itself
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    model_tokens: Option<u32>,
}

impl ModelArgs {
    /// `None` if no provider was named.
    pub(super) fn client(&self) -> Result<Option<Client>> {
        let Some(url) = &self.model_url else { return Ok(None) };
        Ok(Some(client(url, &self.model, self.model_api, KEY_VARIABLE)?.with_most_tokens(self.model_tokens)))
    }

    /// Another model of the same provider.
    pub(super) fn named(&self, model: &str) -> Result<Client> {
        Self { model: model.to_owned(), ..self.clone() }.required()
    }

    pub(super) fn required(&self) -> Result<Client> {
        self.client()?.context("this needs a model: give --model-url and --model")
    }
}
