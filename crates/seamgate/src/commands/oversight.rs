//! The flags by which people oversee a server: who they are, where they reach it, and how they hear from it.

use super::common::{LedgerArg, parse_duration};
use anyhow::{Result, ensure};
use runtime::Runtime;
use server::{Access, App, Person, Role, Site, SpanExporter, Tokens, Webhook};
use std::net::SocketAddr;
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use url::Url;

#[derive(clap::Args)]
#[command(next_help_heading = "People")]
pub(super) struct Oversight {
    /// Someone who may approve, deny, stop and resume, with a token of their own
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    operator: Vec<String>,
    /// Someone who may only look, with a token of their own
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    viewer: Vec<String>,
    /// How long after a hold its ticket can be answered and used
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = ticket_lifetime)]
    ticket_lifetime: Duration,
    /// Where people open the console, if a proxy stands in front
    #[arg(long, value_name = "URL", value_parser = origin)]
    public_url: Option<Url>,
    /// Another host name that leads to this server
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,
    /// Announce each hold here
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// Send OpenTelemetry spans to this collector, by OTLP over HTTP
    #[arg(long, value_name = "URL")]
    otlp_endpoint: Option<String>,
}

fn ticket_lifetime(text: &str) -> Result<Duration> {
    let lifetime = parse_duration(text)?;
    ensure!(lifetime >= Duration::from_secs(1), "nobody could answer in less than a second");
    Ok(lifetime)
}

fn origin(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or_else(|| anyhow::anyhow!("expected an origin with no path, such as https://seamgate.example.com"))
}

impl Oversight {
    /// The runtime, with these settings.
    pub(super) fn apply(&self, runtime: &Runtime) -> Runtime {
        let lifetime = self.ticket_lifetime.as_millis().try_into().unwrap_or(kernel::Millis::MAX);
        runtime.under(kernel::Rules::clone(&runtime.rules()).with_ticket_lifetime(lifetime))
    }

    pub(super) fn access(&self, tokens: &Tokens, ledger: &LedgerArg) -> Result<Access> {
        let operators = self.operator.iter().map(|name| (name, Role::Operator));
        let named = operators.chain(self.viewer.iter().map(|name| (name, Role::Viewer)));
        let people = named.map(|(name, role)| Person::find(name.trim(), role, |file| ledger.beside(file)));
        let site = Site { public_url: self.public_url.clone(), hosts: self.allow_host.clone() };
        Ok(Access::new(tokens, people.collect::<Result<_, _>>()?, site)?)
    }

    /// Starts the webhook and the spans. Await what this gives once the last request is done, to send the last spans.
    pub(super) async fn start(
        &self,
        app: &App,
        ledger: &LedgerArg,
        address: SocketAddr,
    ) -> Result<impl Future<Output = ()> + use<>> {
        if let Some(url) = &self.webhook {
            let console = self.public_url.clone().map_or_else(|| Url::parse(&format!("http://{address}")), Ok)?;
            let webhook = Webhook::new(url, &ledger.beside("webhook-secret"), console)?;
            tokio::spawn(app.closing.clone().run_until_cancelled_owned(webhook.announce_holds(app.runtime.clone())));
        }
        let finished = CancellationToken::new();
        let spans = match &self.otlp_endpoint {
            Some(url) => {
                Some(tokio::spawn(SpanExporter::new(url, app.runtime.ledger().clone()).await?.export(finished.clone())))
            }
            None => None,
        };
        Ok(async move {
            finished.cancel();
            if let Some(spans) = spans {
                drop(spans.await);
            }
        })
    }
}
