//! A signed-in person's request, and the frame around every page.

use super::EDITION;
use super::pages::{SECTIONS, Section};
use super::session::Session;
use crate::app::App;
use crate::failure::Failure;
use crate::operator::Role;
use crate::ui::{self, Html};
use askama::Template;
use axum::extract::FromRequestParts;
use axum::http::header::ORIGIN;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use kernel::Stop;
use runtime::operator::Operator;
use serde_json::json;
use std::sync::Arc;

/// The count of waiting calls stops here, so that it costs little on every page.
const MOST_COUNTED: usize = 999;

pub(super) type Page = Result<Response, Problem>;

/// Proof of a session. For anything but a GET, also that the request came from one of the console's own pages.
pub(super) struct Visit {
    pub(super) app: Arc<App>,
    /// For reading. To act, use [`Visit::acting`].
    pub(super) operator: Operator,
    pub(super) session: Session,
    /// Where the ledger stood before anything was read for the page.
    position: u64,
}

impl FromRequestParts<Arc<App>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let reads = matches!(request.method, Method::GET | Method::HEAD);
        let session = Session::of(app, &request.headers).await.map_err(|error| Problem::from(error).into_response())?;
        let Some(session) = session else {
            let next = request.uri.path_and_query().filter(|_| reads).map_or("", |wanted| wanted.as_str());
            return Err(Redirect::to(&ui::url("/console/sign-in", &[("next", next)])).into_response());
        };
        // A foreign origin has been refused already.
        let is_from_our_page = || request.headers.contains_key(ORIGIN) && session.is_proven(&request.uri);
        if !reads && !is_from_our_page() {
            let cause = "this did not come from the browser that signed in; sign in again at /console/sign-in";
            return Err(Problem(Failure::new(StatusCode::FORBIDDEN, "unproven", cause)).into_response());
        }
        let position = app.runtime.ledger().position().await;
        let position = position.map_err(|error| Problem::from(runtime::Error::from(error)).into_response())?;
        Ok(Self { app: app.clone(), operator: app.runtime.operator(&session.person.name), session, position })
    }
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    section: &'a Section,
    visit: &'a Visit,
    waiting: String,
    stops: Vec<Stop>,
    body: Html,
}

#[derive(Template)]
#[template(path = "document.html")]
struct Document<'a> {
    title: &'a str,
    body: Html,
}

impl Visit {
    pub(super) fn may_act(&self) -> bool {
        self.session.person.role == Role::Operator
    }

    pub(super) fn acting(&self) -> Result<Operator, Problem> {
        Ok(self.session.person.acting(&self.app)?)
    }

    /// Puts `body` in the frame, with `section` marked in the navigation.
    pub(super) async fn page(&self, section: &Section, title: &str, body: Html) -> Page {
        let frame =
            Frame { section, visit: self, waiting: self.waiting().await?, stops: self.operator.stops().await?, body };
        Ok(bare_page(title, Html::of(&frame)))
    }

    /// How many calls wait, or nothing if none does.
    async fn waiting(&self) -> Result<String, Problem> {
        Ok(match self.operator.waiting(None, MOST_COUNTED).await? {
            (_, Some(_)) => format!("{MOST_COUNTED}+"),
            (tickets, None) if tickets.is_empty() => String::new(),
            (tickets, None) => tickets.len().to_string(),
        })
    }
}

pub(super) fn bare_page(title: &str, body: Html) -> Response {
    axum::response::Html(Html::of(&Document { title, body }).to_string()).into_response()
}

/// Open pages ask for this, and fetch themselves again when it changes.
pub(super) async fn pulse(visit: Visit) -> Page {
    Ok(axum::Json(json!({"position": visit.position, "waiting": visit.waiting().await?})).into_response())
}

/// A failure, shown as a page.
pub(super) struct Problem(Failure);

impl<E: Into<Failure>> From<E> for Problem {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    title: &'a str,
    message: String,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Failure { status, message, .. } = self.0;
        let title = if status == StatusCode::NOT_FOUND { "Not found" } else { "That did not work" };
        (status, bare_page(title, Html::of(&ProblemPage { title, message: ui::capitalised(&message) }))).into_response()
    }
}
