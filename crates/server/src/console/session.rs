//! Signing in and out. A session is a cookie signed with its person's token, so it outlasts a restart, works on every
//! node, and ends when the token changes.

use super::visit::{Page, Visit, bare_page};
use crate::app::App;
use crate::operator::Person;
use crate::ui::Html;
use askama::Template;
use axum::extract::{Query, State};
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Form, Router};
use kernel::{Conversation, Event, Millis, Row, Scope};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const LIFETIME: Millis = 12 * 60 * 60 * 1000;

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new().route("/console/sign-in", get(ask).post(sign_in)).route("/console/sign-out", post(sign_out))
}

pub(super) struct Session {
    pub(super) person: Person,
    id: String,
}

/// Ends a session for good, even if someone has kept a copy of its cookie.
#[derive(Clone, Serialize, Deserialize)]
struct SignedOut {
    by: String,
}

impl Row for SignedOut {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "signed-out";
}

impl Event for SignedOut {
    const KIND: &'static str = "sign-out";
}

impl Session {
    pub(super) async fn of(app: &App, headers: &HeaderMap) -> Result<Option<Self>, runtime::Error> {
        let prefix = cookie_name(headers) + "=";
        let cookies =
            headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
        let Some(session) =
            cookies.filter_map(|cookie| cookie.trim().strip_prefix(&prefix)).find_map(|value| Self::read(app, value))
        else {
            return Ok(None);
        };
        Ok(app.runtime.shared::<SignedOut>(&session.id).await?.is_none().then_some(session))
    }

    /// A browser also gives the cookie to other ports of the host, where an agent's own server may listen. So an act
    /// needs the proof that came with signing in, which the script keeps where only this origin can read it.
    pub(super) fn is_proven(&self, uri: &Uri) -> bool {
        self.id.ends_with(&proof_hash(uri))
    }

    /// The cookie is `EXPIRY-RANDOM-PROOF_HASH.SIGNATURE`.
    fn read(app: &App, cookie: &str) -> Option<Self> {
        let (id, signature) = cookie.split_once('.')?;
        let (expires, signature) =
            (id.split_once('-')?.0.parse::<Millis>().ok()?, blake3::Hash::from_hex(signature).ok()?);
        let person = app.people().find(|person| person.token.sign(id) == signature)?;
        (app.runtime.now() < expires).then(|| Self { person, id: id.to_owned() })
    }
}

fn proof_hash(uri: &Uri) -> String {
    kernel::digest(&[uri
        .query()
        .unwrap_or_default()
        .split('&')
        .find_map(|pair| pair.strip_prefix("proof="))
        .unwrap_or_default()])
}

/// Browsers share cookies between the ports of a host, so two servers on one need different names.
fn cookie_name(headers: &HeaderMap) -> String {
    format!(
        "seamgate-{}",
        &kernel::digest(&[headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default()])[..8]
    )
}

/// `Lax` lets a link in a chat message open the approval. No form from elsewhere gets the cookie.
fn cookie(headers: &HeaderMap, value: &str, lifetime: Millis) -> String {
    let secure = headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let (name, secure) = (cookie_name(headers), if secure { "; Secure" } else { "" });
    format!("{name}={value}; Path=/console; Max-Age={}; HttpOnly; SameSite=Lax{secure}", lifetime / 1000)
}

#[derive(Template)]
#[template(path = "sign-in.html")]
struct SignIn<'a> {
    next: &'a str,
    failed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attempt {
    token: String,
    next: String,
}

async fn ask(Query(attempt): Query<Attempt>) -> impl IntoResponse {
    bare_page("Sign in", Html::of(&SignIn { next: &attempt.next, failed: false }))
}

async fn sign_in(State(app): State<Arc<App>>, uri: Uri, headers: HeaderMap, Form(attempt): Form<Attempt>) -> Page {
    let Some(person) = app.holder_of(attempt.token.trim()) else {
        tracing::warn!("someone tried to sign in with an unknown token");
        let again = bare_page("Sign in", Html::of(&SignIn { next: &attempt.next, failed: true }));
        return Ok((StatusCode::UNAUTHORIZED, again).into_response());
    };
    tracing::info!(by = person.name, "signed in");
    let random = getrandom::u64().map_err(runtime::Error::from)?;
    let id = format!("{}-{random:016x}-{}", app.runtime.now() + LIFETIME, proof_hash(&uri));
    let cookie = cookie(&headers, &format!("{id}.{}", person.token.sign(&id)), LIFETIME);
    let is_ours = attempt.next.starts_with("/console") && attempt.next.bytes().all(|byte| byte.is_ascii_graphic());
    Ok(([(SET_COOKIE, cookie)], Redirect::to(if is_ours { &attempt.next } else { "/console" })).into_response())
}

async fn sign_out(visit: Visit, headers: HeaderMap) -> Page {
    let Session { person, id } = &visit.session;
    let signed_out = SignedOut { by: person.name.clone() };
    let end = |step: &mut kernel::Step<'_>| {
        step.put(id, signed_out.clone());
        step.record(signed_out.clone())
    };
    visit.app.runtime.transact(&Conversation::new(Conversation::control().caller(), "sessions"), end).await?;
    Ok(([(SET_COOKIE, cookie(&headers, "", 0))], Redirect::to("/console/sign-in")).into_response())
}
