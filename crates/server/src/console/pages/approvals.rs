//! The inbox: held calls on one side, and all that a person needs to answer one on the other.

use super::{Routes, Section};
use crate::console::entries;
use crate::console::visit::{Page, Problem, Visit};
use crate::ui::{self, Html, Icon, TimeStyle, Tone};
use askama::Template;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use axum::{Form, Router};
use kernel::{Event, TicketState, Usage};
use runtime::evidence::item_at;
use runtime::operator::{Approval, Approvals, HeldBatch, Judged, OperatorError};
use serde::Deserialize;
use sprout::{Source, Unmet};

const LISTED: usize = 40;
const EVENTS_BEFORE: u64 = 14;

pub(super) const SECTION: Section =
    Section { label: "Approvals", path: "/console/approvals", icon: Icon::INBOX, key: 'a', routes };

fn routes() -> Routes {
    Router::new().route("/console/approvals", get(inbox)).route("/console/approvals/{ticket}", get(one).post(answer))
}

/// Which list is beside the ticket.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    answered: bool,
    cursor: Option<String>,
}

impl Listing {
    fn url(&self, ticket: &str, cursor: &Option<String>) -> String {
        let path = if ticket.is_empty() { SECTION.path.to_owned() } else { format!("{}/{ticket}", SECTION.path) };
        ui::url(
            &path,
            &[("answered", if self.answered { "true" } else { "" }), ("cursor", cursor.as_deref().unwrap_or_default())],
        )
    }

    async fn load(&self, visit: &Visit) -> Result<Approvals, OperatorError> {
        let (operator, cursor) = (&visit.operator, self.cursor.as_deref());
        if self.answered { operator.answered(cursor, LISTED).await } else { operator.approvals(cursor, LISTED).await }
    }
}

#[derive(Template)]
#[template(path = "approvals.html")]
struct Inbox {
    listing: Listing,
    list: Approvals,
    /// The ticket that is open, or nothing.
    chosen: String,
    ticket: Html,
    /// Otherwise it is the first of the list, and shows only where there is room for both.
    asked_for: bool,
}

impl Inbox {
    fn tabs(&self) -> Html {
        let tab = |text, answered| {
            (text, Listing { answered, cursor: None }.url("", &None), answered == self.listing.answered)
        };
        ui::tabs("Tickets", [tab("Waiting", false), tab("Answered", true)])
    }
}

#[derive(Template)]
#[template(path = "ticket.html")]
struct Ticket<'a> {
    approval: &'a Approval,
    may_act: bool,
    /// Why the answer just given was not taken.
    refusal: Option<String>,
    next: Option<String>,
    batch: Option<HeldBatch>,
    reasons: Html,
    conversation: Html,
}

fn state(approval: &Approval) -> Html {
    match approval.state {
        TicketState::Pending => ui::badge(Tone::Wait, "Waiting"),
        TicketState::Approved => ui::badge(Tone::Good, "Approved"),
        TicketState::Spent => ui::badge(Tone::Good, "Approved and let out"),
        TicketState::Denied => ui::badge(Tone::Bad, "Denied"),
        TicketState::Replaced => ui::badge(Tone::Plain, "Replaced by a new ticket"),
        TicketState::Expired => ui::badge(Tone::Plain, "Expired"),
    }
}

async fn inbox(visit: Visit, Query(listing): Query<Listing>) -> Page {
    let list = listing.load(&visit).await?;
    let (chosen, ticket) = match list.approvals.first() {
        Some(first) => (first.ticket.clone(), ticket(&visit, first, None).await?),
        None => Default::default(),
    };
    visit.page(&SECTION, "Approvals", Html::of(&Inbox { listing, list, chosen, ticket, asked_for: false })).await
}

async fn one(visit: Visit, Path(ticket): Path<String>, Query(listing): Query<Listing>) -> Page {
    show(&visit, &ticket, listing, None).await
}

async fn show(visit: &Visit, id: &str, listing: Listing, refusal: Option<String>) -> Page {
    let approval = visit.operator.approval(id).await?;
    let (ticket, list) = (ticket(visit, &approval, refusal).await?, listing.load(visit).await?);
    let inbox = Inbox { listing, list, chosen: approval.ticket, ticket, asked_for: true };
    visit.page(&SECTION, &format!("{} · Approvals", approval.call.tool), Html::of(&inbox)).await
}

async fn ticket(visit: &Visit, approval: &Approval, refusal: Option<String>) -> Result<Html, Problem> {
    let call = &approval.call;
    let from = call.event.saturating_sub(EVENTS_BEFORE).max(1);
    let mut before = visit.operator.timeline(&call.conversation, Some(from), (call.event - from) as usize).await?;
    before.events.retain(|moment| moment.kind != Usage::KIND);
    let sources = sources(visit, call).await?;
    Ok(Html::of(&Ticket {
        approval,
        may_act: visit.may_act(),
        refusal,
        next: visit.operator.waiting(None, 1).await?.0.pop(),
        batch: visit.operator.held_batch(approval).await?,
        reasons: entries::reasons(call, |unmet| excerpt(&sources, unmet).into()),
        conversation: if call.event > 1 { entries::list(&before, None) } else { Html::default() },
    }))
}

/// The text of the rules that judged the call, unless that deployment is long past.
async fn sources(visit: &Visit, call: &Judged) -> Result<Vec<Source>, Problem> {
    match visit.operator.deployments().await?.iter().find(|release| release.program == call.program) {
        Some(release) => Ok(visit.operator.sources(release.id).await?),
        None => Ok(Vec::new()),
    }
}

fn excerpt(sources: &[Source], unmet: &Unmet) -> Option<Html> {
    let at = unmet.at.as_ref()?;
    Some(ui::passage(&item_at(sources, at)?, at.line as usize, &unmet.rule))
}

#[derive(Deserialize)]
struct Given {
    approve: bool,
    #[serde(default)]
    reason: String,
}

/// Comes back to the same ticket, so that a second click cannot land on the next one's button.
async fn answer(visit: Visit, Path(ticket): Path<String>, Form(Given { approve, reason }): Form<Given>) -> Page {
    let operator = visit.acting()?;
    match if approve { operator.approve(&ticket, &reason).await } else { operator.deny(&ticket, &reason).await } {
        Ok(approval) => Ok(Redirect::to(&Listing::default().url(&approval.ticket, &None)).into_response()),
        Err(OperatorError::Closed { state, .. }) => {
            let refusal = format!("Your answer was not recorded: the ticket was already {}.", state.as_str());
            Ok((StatusCode::CONFLICT, show(&visit, &ticket, Listing::default(), Some(refusal)).await?).into_response())
        }
        Err(error) => Err(error.into()),
    }
}
