//! Who is asking, and what their headers say about the conversation.

use http::HeaderMap;
use http::request::Parts;

use super::failure::Failure;

pub(super) const CONVERSATION: &str = "x-seamgate-conversation";
const LONGEST_NAME: usize = 200;

const KEY_HEADERS: [&str; 4] = ["x-api-key", "api-key", "x-goog-api-key", "authorization"];
/// Sub-agents send their parent's, so they draw on its limits and its record of where text came from.
const SESSION_HEADERS: [&str; 4] = ["x-claude-code-session-id", "session-id", "session_id", "thread-id"];
const SUB_AGENT_HEADERS: [&str; 2] = ["x-claude-code-agent-id", "x-openai-subagent"];

pub(super) struct Caller {
    /// A keyed hash of the provider key, which itself is never stored.
    pub(super) id: String,
    scope: blake3::Hash,
    pub(super) conversation: Option<String>,
    /// Its "user" is another model.
    pub(super) is_sub_agent: bool,
    /// The client says that it sent this request before and got no answer.
    pub(super) is_retrying: bool,
}

impl Caller {
    pub(super) fn new(secret: &[u8; 32], request: &Parts) -> Result<Self, Failure> {
        let headers = &request.headers;
        let mut hasher = blake3::Hasher::new_keyed(secret);
        let mut keys: Vec<&[u8]> =
            KEY_HEADERS.iter().filter_map(|name| headers.get(*name)).map(|key| bare(key.as_bytes())).collect();
        keys.extend(
            request
                .uri
                .query()
                .unwrap_or_default()
                .split('&')
                .filter_map(|pair| pair.strip_prefix("key="))
                .map(str::as_bytes),
        );
        keys.dedup();
        keys.iter().for_each(|key| _ = hasher.update(key).update(b"\n"));
        let scope = hasher.finalize();
        Ok(Self {
            id: ["key-", &hex::encode(&scope.as_bytes()[..8])].concat(),
            scope,
            conversation: conversation(headers)?,
            is_sub_agent: SUB_AGENT_HEADERS.iter().any(|name| headers.contains_key(*name)),
            is_retrying: headers.get("x-stainless-retry-count").is_some_and(|count| count != "0"),
        })
    }

    /// The id of a shared row. It means nothing to another caller, or to a reader of the ledger.
    pub(super) fn row_id(&self, purpose: &str, parts: &[u64]) -> String {
        let mut hasher = blake3::Hasher::new_keyed(self.scope.as_bytes());
        hasher.update(purpose.as_bytes());
        parts.iter().for_each(|part| _ = hasher.update(&part.to_le_bytes()));
        hex::encode(&hasher.finalize().as_bytes()[..10])
    }
}

/// One key is one caller, whichever header it comes in.
fn bare(key: &[u8]) -> &[u8] {
    match key.split_at_checked(7) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case(b"bearer ") => key.trim_ascii(),
        _ => key,
    }
}

fn conversation(headers: &HeaderMap) -> Result<Option<String>, Failure> {
    let Some(own) = headers.get(CONVERSATION) else {
        let session = SESSION_HEADERS.iter().find_map(|name| headers.get(*name).filter(|id| !id.is_empty()));
        return Ok(session.map(|id| name_for(&String::from_utf8_lossy(id.as_bytes()))));
    };
    let name = str::from_utf8(own.as_bytes()).ok().filter(|name| is_name(name));
    let problem = || format!("X-Seamgate-Conversation must be 1 to {LONGEST_NAME} bytes of printable text");
    Ok(Some(name.ok_or_else(|| Failure::new(400, "invalid_request", problem()))?.to_owned()))
}

fn is_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && !name.contains(char::is_control)
}

/// A conversation's name, from an id that a client or a provider chose.
pub(super) fn name_for(id: &str) -> String {
    if is_name(id) { id.to_owned() } else { kernel::digest(&[id]) }
}
