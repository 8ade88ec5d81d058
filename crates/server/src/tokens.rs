//! The two bearer tokens. An agent with a shell can reach loopback, so they are needed there too.

use crate::app::App;
use crate::failure::Failure;
use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

/// Only the secret's hash is kept, so it cannot end up in a log, and comparing takes constant time.
#[derive(Clone)]
pub struct Token {
    hash: blake3::Hash,
    /// Where a person can find it.
    pub source: String,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("cannot keep a token in {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("the token in {0} is empty")]
    Empty(String),
    #[error("the operator's token and the agent key must differ, or the agent could approve its own calls")]
    Same,
    #[error("the tokens in {0} and {1} must differ, or one holder could act as the other")]
    Shared(String, String),
    #[error("a person's name is 1 to {0} bytes of letters, digits and `.-_@`, and is not `operator`")]
    Name(usize),
}

impl Token {
    pub fn new(secret: &str, source: impl Into<String>) -> Result<Self, TokenError> {
        match secret.trim() {
            "" => Err(TokenError::Empty(source.into())),
            secret => Ok(Self { hash: blake3::hash(secret.as_bytes()), source: source.into() }),
        }
    }

    pub(crate) fn find(variable: &str, path: &Path) -> Result<Self, TokenError> {
        let (secret, source) = find_secret(variable, path, "sg_")?;
        Self::new(&secret, source)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.hash == other.hash
    }

    /// Only someone who knows the secret can make this.
    pub(crate) fn sign(&self, text: &str) -> blake3::Hash {
        blake3::keyed_hash(self.hash.as_bytes(), text.as_bytes())
    }

    pub fn matches(&self, offered: &str) -> bool {
        self.hash == blake3::hash(offered.as_bytes())
    }
}

/// Reads `variable` or else `path`, which is made on first use, readable by its owner alone. Also says which it was.
pub(crate) fn find_secret(variable: &str, path: &Path, prefix: &str) -> Result<(String, String), TokenError> {
    if let Ok(secret) = env::var(variable) {
        return Ok((secret, format!("${variable}")));
    }
    let secret = create_if_missing(path, prefix).and_then(|()| runtime::read_text(path));
    let secret = secret.map_err(|cause| TokenError::File { path: path.to_owned(), cause })?;
    Ok((secret, path.display().to_string()))
}

fn create_if_missing(path: &Path, prefix: &str) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    let mut secret = [0; 24];
    getrandom::fill(&mut secret).map_err(io::Error::other)?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{prefix}{}", hex::encode(secret))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}

#[derive(Clone)]
pub struct Tokens {
    pub operator: Token,
    pub agent: Token,
}

impl Tokens {
    /// From the environment, or else from the files that `beside` gives for the names `operator-token` and `agent-key`.
    pub fn find(beside: impl Fn(&str) -> PathBuf) -> Result<Self, TokenError> {
        let operator = Token::find("SEAMGATE_OPERATOR_TOKEN", &beside("operator-token"))?;
        let agent = Token::find("SEAMGATE_AGENT_KEY", &beside("agent-key"))?;
        if operator.is(&agent) { Err(TokenError::Same) } else { Ok(Self { operator, agent }) }
    }

    /// The key may come as a bearer token or, where that is the provider's, in `X-Seamgate-Key`.
    pub(crate) fn admit_agent(&self, headers: &HeaderMap) -> bool {
        let own_header = headers.get("x-seamgate-key").and_then(|value| value.to_str().ok());
        own_header.or_else(|| bearer(headers)).is_some_and(|offered| self.agent.matches(offered))
    }
}

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Proof that a request carried the agent key.
pub(crate) struct Agent;

impl FromRequestParts<Arc<App>> for Agent {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let refusal = || {
            Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", "this route needs the agent key as a bearer token")
        };
        app.tokens.admit_agent(&request.headers).then_some(Self).ok_or_else(refusal)
    }
}
