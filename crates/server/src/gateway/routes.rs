//! Which requests are served. Anything that could carry a call is either judged or rejected.

use http::request::Parts;
use http::{Method, header};
use wire::Api;

use super::failure::Failure;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// Asks the model for a reply.
    Generate,
    /// Gives the provider a history to count or compact.
    ReadHistory,
    /// Has neither a history nor calls.
    Plain,
}

/// By ending, so that Azure's `/openai/deployments/NAME/…` and Gemini's `/v1beta/openai/…` are found too.
const POSTS: [(&str, Api, Route); 8] = [
    ("/chat/completions", Api::Chat, Route::Generate),
    ("/v1/messages", Api::Messages, Route::Generate),
    ("/responses", Api::Responses, Route::Generate),
    ("/v1/messages/count_tokens", Api::Messages, Route::ReadHistory),
    ("/responses/input_tokens", Api::Responses, Route::ReadHistory),
    ("/responses/compact", Api::Responses, Route::ReadHistory),
    ("/embeddings", Api::Chat, Route::Plain),
    ("/moderations", Api::Chat, Route::Plain),
];

/// The path as it goes upstream.
pub(super) fn path(request: &Parts) -> &str {
    request.uri.path().trim_end_matches('/')
}

fn posted(request: &Parts) -> Option<(Api, Route)> {
    POSTS.iter().find(|(ending, ..)| path(request).ends_with(ending)).map(|&(_, api, route)| (api, route))
}

/// The protocol that a request speaks, whether or not it is served.
pub(super) fn dialect(request: &Parts) -> Api {
    let anthropic = || request.headers.contains_key("anthropic-version") || path(request).contains("/v1/messages");
    posted(request).map_or_else(|| if anthropic() { Api::Messages } else { Api::Chat }, |(api, _)| api)
}

/// `models` must follow the API's root, or it could be the id of a stored reply.
fn lists_models(path: &str) -> bool {
    let roots = ["", "/v1", "/openai", "/openai/v1", "/v1beta/openai", "/anthropic/v1", "/api/v1"];
    path.split_once("/models").is_some_and(|(root, id)| roots.contains(&root) && (id.is_empty() || id.starts_with('/')))
}

pub(super) fn classify(request: &Parts) -> Result<Route, Failure> {
    let path = path(request);
    if request.headers.get(header::UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        // Codex takes this status, and no other, as the cue to use HTTP at once.
        return Err(Failure::new(426, "websocket_unsupported", "Seamgate judges replies over HTTP, not WebSocket"));
    }
    // The provider must read the path as we do.
    let is_plain = |segment: &str| !matches!(segment, "" | "." | "..") && !segment.contains(['%', ';', '\\']);
    match posted(request) {
        _ if !path.split('/').skip(1).all(is_plain) => {}
        Some((_, route)) if request.method == Method::POST => return Ok(route),
        None if request.method == Method::GET && lists_models(path) => return Ok(Route::Plain),
        _ => {}
    }
    let message = format!("Seamgate does not serve {} {path}: it relays only what it can judge", request.method);
    Err(Failure::new(404, "route_not_served", message))
}
