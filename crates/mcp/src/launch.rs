//! How to start or reach a server.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Error;
use crate::servers::SEPARATOR;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    pub name: String,
    pub route: Route,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Route {
    Command {
        program: String,
        arguments: Vec<String>,
        environment: BTreeMap<String, String>,
        directory: Option<String>,
    },
    Url {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

#[derive(Deserialize)]
struct Settings {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    disabled: bool,
}

impl Launch {
    /// Reads the `mcpServers` file that MCP clients use. `${NAME}` and `${NAME:-default}` come from the environment.
    pub fn from_settings(text: &str) -> Result<Vec<Self>, Error> {
        let settings: Settings = serde_json::from_str(text).map_err(|cause| Error::Settings(cause.to_string()))?;
        let enabled = settings.servers.into_iter().filter(|(_, entry)| !entry.disabled);
        let launch = |(name, entry): (String, Entry)| match check_name(&name).and_then(|()| entry.route()) {
            Ok(route) => Ok(Self { name, route }),
            Err(cause) => Err(Error::Settings(format!("the server `{name}` {cause}"))),
        };
        let launches = enabled.map(launch).collect::<Result<Vec<_>, _>>()?;
        if launches.is_empty() { Err(Error::Settings("it names no server".into())) } else { Ok(launches) }
    }
}

impl Route {
    /// The command line or the URL, without the environment or headers, where secrets are kept.
    pub fn address(&self) -> String {
        match self {
            Self::Command { program, arguments, .. } => format!("{program} {}", arguments.join(" ")),
            Self::Url { url, .. } => url.clone(),
        }
    }
}

impl Entry {
    fn route(self) -> Result<Route, String> {
        let expand_all = |map: BTreeMap<String, String>| {
            map.into_iter().map(|(name, value)| Ok((name, expand(&value)?))).collect::<Result<_, String>>()
        };
        match (self.command, self.url) {
            (Some(program), None) => Ok(Route::Command {
                program: expand(&program)?,
                arguments: self.args.iter().map(|argument| expand(argument)).collect::<Result<_, _>>()?,
                environment: expand_all(self.env)?,
                directory: self.cwd.as_deref().map(expand).transpose()?,
            }),
            (None, Some(url)) => Ok(Route::Url { url: expand(&url)?, headers: expand_all(self.headers)? }),
            _ => Err("needs either `command` or `url`".into()),
        }
    }
}

/// The name starts its tools' names, so it must end where the separator first appears.
fn check_name(name: &str) -> Result<(), String> {
    let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    if plain && !name.is_empty() && !name.contains(SEPARATOR) && !name.ends_with('_') {
        return Ok(());
    }
    Err("needs a name of letters and digits, with `-` or a single `_` between them".into())
}

fn expand(text: &str) -> Result<String, String> {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inner, rest) = piece.split_once('}').ok_or("has a `${` that is not closed")?;
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let value = std::env::var(name).ok().or(default.map(String::from));
        expanded += &value.ok_or_else(|| format!("uses the variable {name}, which is not set"))?;
        expanded += rest;
    }
    Ok(expanded)
}
