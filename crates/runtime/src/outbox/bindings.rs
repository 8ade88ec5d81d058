//! Which tool is run how, and the file in which an operator says so.

use super::Binding;
use super::command::Command;
use super::endpoint::Endpoint;
use crate::http;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const EVERY_OTHER: &str = "*";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Default)]
pub struct Bindings(BTreeMap<String, Arc<dyn Binding>>);

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct BindingsError {
    path: PathBuf,
    cause: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, Header>,
    command: Option<Vec<String>>,
    timeout: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a header is text, or `{ env = \"NAME\" }`")]
enum Header {
    Text(String),
    Variable { env: String },
}

impl Bindings {
    /// `*` binds every tool that has no binding of its own.
    #[must_use]
    pub fn bind(mut self, tool: &str, binding: Arc<dyn Binding>) -> Self {
        self.0.insert(tool.to_owned(), binding);
        self
    }

    pub fn get(&self, tool: &str) -> Option<&Arc<dyn Binding>> {
        self.0.get(tool).or_else(|| self.0.get(EVERY_OTHER))
    }

    /// The tools that are bound by name.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|tool| *tool != EVERY_OTHER)
    }

    /// How long a lease on each binding must last.
    pub(crate) fn leases(&self) -> BTreeMap<String, kernel::Millis> {
        self.0.iter().map(|(tool, binding)| (tool.clone(), super::lease_span(binding.timeout()))).collect()
    }

    /// Reads a TOML file with a table for each tool. Commands run in the file's folder.
    pub fn load(path: &Path) -> Result<Self, BindingsError> {
        let error = |cause: String| BindingsError { path: path.to_owned(), cause };
        let text = crate::read_text(path).map_err(|cause| error(cause.to_string()))?;
        let entries: BTreeMap<String, Entry> = toml::from_str(&text).map_err(|cause| error(cause.to_string()))?;
        let mut folder = std::path::absolute(path).map_err(|cause| error(cause.to_string()))?;
        folder.pop();
        entries.into_iter().try_fold(Self::default(), |bindings, (tool, entry)| {
            Ok(bindings.bind(&tool, entry.binding(&folder).map_err(|cause| error(format!("in `[{tool}]`, {cause}")))?))
        })
    }
}

impl Entry {
    fn binding(self, folder: &Path) -> Result<Arc<dyn Binding>, String> {
        let timeout = self.timeout.as_deref().map_or(Ok(DEFAULT_TIMEOUT), timeout)?;
        match (self.url, self.command.as_deref()) {
            (Some(url), None) => {
                let (client, url) = http::client_for(&url).map_err(|cause| format!("`url` cannot be used: {cause}"))?;
                let headers = self.headers.into_iter().map(header).collect::<Result<HeaderMap, _>>()?;
                Ok(Arc::new(Endpoint { client, url, headers, timeout }))
            }
            (None, Some(_)) if !self.headers.is_empty() => Err("`headers` goes with `url`".to_owned()),
            (None, Some([program, arguments @ ..])) => {
                let program =
                    if program.contains(std::path::is_separator) { folder.join(program) } else { program.into() };
                Ok(Arc::new(Command { program, arguments: arguments.to_vec(), folder: folder.to_owned(), timeout }))
            }
            _ => Err("give either `url`, or `command` as a program and its arguments".to_owned()),
        }
    }
}

fn timeout(text: &str) -> Result<Duration, String> {
    let span = text.parse::<jiff::SignedDuration>().ok().and_then(|span| Duration::try_from(span).ok());
    let span = span.filter(|span| !span.is_zero() && *span <= LONGEST_TIMEOUT);
    span.ok_or_else(|| "`timeout` must be a span such as \"500ms\" or \"30s\", of at most 24h".to_owned())
}

fn header((name, value): (String, Header)) -> Result<(HeaderName, HeaderValue), String> {
    let text = match value {
        Header::Text(text) => text,
        Header::Variable { env } => {
            env::var(&env).map_err(|cause| format!("the header `{name}` needs {env}: {cause}"))?
        }
    };
    let invalid = || format!("the header `{name}` has a character that HTTP does not allow");
    Ok((name.parse().map_err(|_| invalid())?, text.parse().map_err(|_| invalid())?))
}
