//! Named operators, each with a token of their own.

use crate::app::App;
use crate::failure::Failure;
use crate::tokens::{Token, TokenError, Tokens, bearer};
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use runtime::operator::Operator;
use std::path::PathBuf;
use std::sync::Arc;

/// The name recorded for whoever holds the server's own operator token.
const UNNAMED: &str = "operator";
const LONGEST_NAME: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Sees everything, and may answer, stop and resume.
    Operator,
    /// Sees everything, and changes nothing.
    Viewer,
}

#[derive(Clone)]
pub struct Person {
    pub name: String,
    pub(crate) role: Role,
    pub token: Token,
}

impl Person {
    /// Their token is in `SEAMGATE_OPERATOR_TOKEN_NAME`, or else in a file that is made on first use.
    pub fn find(name: &str, role: Role, beside: impl Fn(&str) -> PathBuf) -> Result<Self, TokenError> {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || ".-_@".contains(c));
        if !is_plain || !(1..=LONGEST_NAME).contains(&name.len()) || name == UNNAMED {
            return Err(TokenError::Name(LONGEST_NAME));
        }
        let variable = format!("SEAMGATE_OPERATOR_TOKEN_{}", name.to_uppercase().replace(['.', '-', '@'], "_"));
        Ok(Self {
            name: name.to_owned(),
            role,
            token: Token::find(&variable, &beside(&format!("operator-token.{name}")))?,
        })
    }

    /// The person's handle on the ledger, if they may change it.
    pub(crate) fn acting(&self, app: &App) -> Result<Operator, Failure> {
        match self.role {
            Role::Operator => Ok(app.runtime.operator(&self.name)),
            Role::Viewer => Err(Failure::new(StatusCode::FORBIDDEN, "read_only", "a viewer can change nothing")),
        }
    }
}

/// A token that two hold would put one's name to the other's acts, or let the agent approve its own calls.
pub(super) fn check_distinct(tokens: &Tokens, people: &[Person]) -> Result<(), TokenError> {
    let mut taken = vec![&tokens.operator, &tokens.agent];
    for Person { token, .. } in people {
        if let Some(twin) = taken.iter().find(|taken| taken.is(token)) {
            return Err(TokenError::Shared(twin.source.clone(), token.source.clone()));
        }
        taken.push(token);
    }
    Ok(())
}

impl App {
    pub(crate) fn people(&self) -> impl Iterator<Item = Person> {
        let unnamed = Person { name: UNNAMED.to_owned(), role: Role::Operator, token: self.tokens.operator.clone() };
        self.access.people.iter().cloned().chain([unnamed])
    }

    pub(crate) fn holder_of(&self, token: &str) -> Option<Person> {
        self.people().find(|person| person.token.matches(token))
    }

    fn bearer(&self, request: &Parts) -> Result<Person, Failure> {
        let needed = "this route needs an operator's token as a bearer token";
        let person = bearer(&request.headers).and_then(|token| self.holder_of(token));
        person.ok_or_else(|| Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", needed))
    }
}

/// Proof that a request carried an operator's or a viewer's token.
pub(crate) struct Reading(pub(crate) Operator);

impl FromRequestParts<Arc<App>> for Reading {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        Ok(Self(app.runtime.operator(&app.bearer(request)?.name)))
    }
}

/// Proof that a request carried the token of someone who may act.
pub(crate) struct Acting(pub(crate) Operator);

impl FromRequestParts<Arc<App>> for Acting {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        app.bearer(request)?.acting(app).map(Self)
    }
}
