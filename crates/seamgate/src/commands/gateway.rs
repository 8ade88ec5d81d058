//! The options of `seamgate serve` that concern the model gateway.

use super::common::parse_duration;
use anyhow::{Context, Result};
use server::gateway::{Origin, Settings};
use std::time::Duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Model gateway")]
pub(super) struct GatewayArgs {
    /// The provider's origin, such as https://api.openai.com. The request's path is appended
    #[arg(long, value_name = "URL")]
    upstream: Option<Origin>,
    /// Another origin for Chat Completions
    #[arg(long, value_name = "URL")]
    chat_upstream: Option<Origin>,
    /// Another origin for Anthropic Messages
    #[arg(long, value_name = "URL")]
    messages_upstream: Option<Origin>,
    /// Another origin for Responses
    #[arg(long, value_name = "URL")]
    responses_upstream: Option<Origin>,
    /// How often the model may try again after a refusal
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(..=20))]
    retries: u32,
    /// How long a held call waits for a person before the model is told
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = duration)]
    hold_wait: Duration,
    /// Record verdicts but let every call through. Only a stop binds
    #[arg(long)]
    observe: bool,
    /// The role of Seamgate's notes to the model, if the protocol's usual one is not accepted
    #[arg(long, value_name = "ROLE", value_parser = ["system", "developer", "user"])]
    note_role: Option<String>,
    /// The longest silence from a provider
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    upstream_timeout: Duration,
    /// The most bytes in a model request, once decompressed
    #[arg(long, value_name = "BYTES", default_value_t = 32 << 20)]
    max_body: usize,
}

impl GatewayArgs {
    pub(super) fn settings(self, on_loopback: bool) -> Settings {
        Settings {
            chat: self.chat_upstream.or_else(|| self.upstream.clone()),
            messages: self.messages_upstream.or_else(|| self.upstream.clone()),
            responses: self.responses_upstream.or(self.upstream),
            needs_agent_key: !on_loopback,
            retries: self.retries,
            hold_wait: self.hold_wait,
            observe: self.observe,
            note_role: self.note_role,
            timeout: self.upstream_timeout,
            max_body: self.max_body,
        }
    }
}

fn duration(text: &str) -> Result<Duration> {
    Some(parse_duration(text)?).filter(|time| *time <= Duration::from_hours(24)).context("the most is 24h")
}
