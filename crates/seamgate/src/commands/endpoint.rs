//! From options to a model's client.

use anyhow::Result;
use runtime::model::{Client, Endpoint};
use wire::Api;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum ApiName {
    Chat,
    Messages,
    Responses,
}

pub(super) fn client(url: &str, model: &str, api: ApiName, key_variable: &str) -> Result<Client> {
    let api = match api {
        ApiName::Chat => Api::Chat,
        ApiName::Messages => Api::Messages,
        ApiName::Responses => Api::Responses,
    };
    let key = std::env::var(key_variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    Ok(Client::new(Endpoint { api, key, ..Endpoint::new(url, model) })?)
}
