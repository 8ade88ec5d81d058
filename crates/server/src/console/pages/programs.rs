//! Programs: their agents, what each is waiting for, the code that it wrote, and effects of unknown outcome.

use super::{Routes, Section};
use crate::console::visit::{Page, Visit};
use crate::failure::Failure;
use crate::ui::{self, Html, Icon, Table, TimeStyle, Tone, html};
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum::{Form, Router};
use kernel::agent::{Addition, Condition, Listed, Pending, Rewritten, Standing, Status, TaskView};
use kernel::{Conversation, Millis, Outcome};
use runtime::agent::{AgentState, Ended, StateCount, named};
use runtime::outbox::Unsettled;
use serde::Deserialize;
use std::sync::Arc;

const LISTED: usize = 50;
const CHANGES: usize = 10;
const AGENT: &str = "/console/programs/agent";

pub(super) const SECTION: Section =
    Section { label: "Programs", path: "/console/programs", icon: Icon::FORK, key: 'p', routes };

fn routes() -> Routes {
    Router::new()
        .route(SECTION.path, get(all))
        .route(AGENT, get(one))
        .route("/console/programs/settle", post(settle))
        .route("/console/programs/signal", post(signal))
}

#[derive(Deserialize)]
struct Place {
    after: Option<String>,
}

async fn all(visit: Visit, Query(Place { after }): Query<Place>) -> Page {
    let runtime = &visit.app.runtime;
    let body = html!(
        "{}{}{}{}{}",
        ui::heading("Programs", "Agents that run Sprout code, and the effects that Seamgate fires.", ""),
        unknown(&runtime.unsettled_effects(None, LISTED).await?, visit.may_act()),
        states(&runtime.state_counts().await?),
        agents(&runtime.agents(after.as_deref(), LISTED).await?),
        changes(&runtime.rewrites(None, CHANGES).await?)
    );
    visit.page(&SECTION, "Programs", ui::page("programs", body)).await
}

#[derive(Deserialize)]
struct Which {
    name: String,
}

async fn one(visit: Visit, Query(Which { name }): Query<Which>) -> Page {
    let (runtime, agent) = (&visit.app.runtime, named(&name));
    let missing = || Failure::new(StatusCode::NOT_FOUND, "not_found", "there is no such agent");
    let state = runtime.agent_state(&agent).await?.ok_or_else(missing)?;
    let body = html!(
        "{}{}{}{}{}",
        ui::heading(
            &name,
            html!("Cycle {}. {}", state.cycle.number, ui::link(&ui::timeline_url(&agent), "Timeline")),
            ""
        ),
        cycle(&state),
        pending(&state.pending, visit.may_act().then_some(&name)),
        code(&state),
        changes(&runtime.rewrites(Some(&agent), CHANGES).await?)
    );
    visit.page(&SECTION, &name, ui::page("agent", body)).await
}

#[derive(Deserialize)]
struct Settling {
    key: String,
    done: bool,
    #[serde(default)]
    result: String,
}

async fn settle(visit: Visit, Form(Settling { key, done, result }): Form<Settling>) -> Page {
    let (operator, outcome) = (visit.acting()?, if done { Outcome::Ok } else { Outcome::Failed });
    let settled = visit.app.runtime.settle_effect(&key, outcome, &result, operator.name()).await?;
    settled.map_err(|why| Failure::new(StatusCode::CONFLICT, "effect_closed", why))?;
    Ok(Redirect::to(SECTION.path).into_response())
}

#[derive(Deserialize)]
struct Signalling {
    name: String,
    context: String,
}

async fn signal(visit: Visit, Form(Signalling { name, context }): Form<Signalling>) -> Page {
    visit.app.runtime.signal(&named(&name), &context, visit.acting()?.name()).await?;
    Ok(Redirect::to(&agent_url(&name)).into_response())
}

fn agent_url(name: &str) -> String {
    ui::url(AGENT, &[("name", name)])
}

/// A card, unless its table has no rows.
pub(super) fn optional<const N: usize>(title: &str, aside: &str, table: Table<N>) -> Html {
    let rows = table.or(Html::default());
    (!rows.is_empty()).then(|| ui::card(title, aside, rows)).into()
}

fn unknown(effects: &[Unsettled], may_act: bool) -> Html {
    let row = |effect: &Unsettled| {
        let form = html!(
            r#"<form method="post" action="/console/programs/settle"><input type="hidden" name="key" value="{}">
            <input name="result" aria-label="The tool's result" placeholder="Its result">
            <button name="done" value="true">It took effect</button> <button name="done" value="false">It did not</button></form>"#,
            &effect.key
        );
        let call = ui::link(&ui::timeline_url(&effect.conversation), html!("<code>{}</code>", &effect.tool));
        [
            html!("{}<small>{}</small><small><code>{}</code></small>", call, ui::gist(&effect.arguments), &effect.key),
            ui::time(effect.at, TimeStyle::Relative),
            may_act.then_some(form).into(),
        ]
    };
    let table = Table::new([("Call", "wide"), ("Fired", "minor faint"), ("", "number")]).rows(effects.iter().map(row));
    optional("Outcome unknown", "Seamgate will not fire these again", table)
}

fn states(counts: &[StateCount]) -> Html {
    let machine = |counts: &[StateCount]| {
        let most = counts.iter().map(|count| count.keys as i64).max().unwrap_or_default();
        let row = |count: &StateCount| {
            [
                html!("<code>{}</code>", &count.state),
                ui::meter(count.keys as i64, most),
                ui::number(count.keys as i64).into(),
            ]
        };
        let table = Table::new([("State", ""), ("", "wide"), ("Keys", "number")]).rows(counts.iter().map(row));
        optional(&format!("Machine {}", counts[0].machine), "", table)
    };
    counts.chunk_by(|one, next| one.machine == next.machine).map(machine).collect()
}

fn agents(agents: &[(String, Arc<Listed>)]) -> Html {
    let row = |(name, listed): &(String, Arc<Listed>)| {
        let tone = match listed.status {
            Status::Open => Tone::Wait,
            Status::Done => Tone::Good,
            Status::Refused => Tone::Bad,
        };
        let status = ui::badge(tone, ui::capitalised(listed.status.as_str()));
        [
            ui::link(&agent_url(name), name),
            Html::text(listed.cycle),
            status,
            ui::time(listed.since, TimeStyle::Relative),
        ]
    };
    let more = agents.get(LISTED - 1).map(|(last, _)| ui::link(&ui::url(SECTION.path, &[("after", last)]), "Next"));
    let table = Table::new([("Agent", "wide"), ("Cycle", "number"), ("Status", ""), ("Since", "number minor faint")]);
    let none = ui::empty(Icon::FORK, "No agents", html!("<code>seamgate run</code> starts one."));
    ui::card("Agents", more, table.rows(agents.iter().map(row)).or(none))
}

fn cycle(state: &AgentState) -> Html {
    let task = |TaskView { id, verb, heard, calling }: &TaskView| {
        let calling = calling
            .as_ref()
            .map(|call| html!("<code>{}</code><small>{}</small>", &call.tool, ui::gist(&call.arguments)));
        let work = html!("<code>{}</code>", verb.as_deref().unwrap_or("top level"));
        [id.into(), work, calling.into(), ui::time(*heard, TimeStyle::Relative)]
    };
    let padded = |body: Html| html!(r#"<div class="padded">{}</div>"#, body);
    match &state.cycle.ended {
        Some(Ended::Value(value)) => ui::card("Value", "", padded(ui::fields(value))),
        Some(Ended::Unmet(unmet)) => {
            ui::card("Refused", "", padded(unmet.iter().map(|unmet| ui::prose(&unmet.to_string())).collect()))
        }
        None => {
            let due =
                state.due.filter(|due| *due < Millis::MAX).map(|due| html!("Due {}", ui::time(due, TimeStyle::Full)));
            let table = Table::new([("Task", ""), ("Work", ""), ("In", "wide"), ("Heard from", "number minor faint")]);
            ui::card("Tasks", due, table.rows(state.tasks.iter().map(task)).or(Html::default()))
        }
    }
}

/// `signaller` is the agent's name, for one who may act.
fn pending(batches: &[Arc<Pending>], signaller: Option<&String>) -> Html {
    let row = |pending: &Arc<Pending>| {
        let effects = pending
            .effects
            .iter()
            .map(|effect| html!("<code>{}</code><small>{}</small>", &effect.tool, ui::gist(&effect.arguments)));
        let act: Html = match &pending.until {
            Condition::Approved(tickets) => {
                tickets.iter().map(|ticket| ui::link(&format!("/console/approvals/{ticket}"), "Answer")).collect()
            }
            Condition::Signalled(deferred) => {
                let unsignalled = deferred.context.as_ref().filter(|_| deferred.signalled.is_none());
                let form = |(name, context): (&String, &String)| {
                    html!(
                        r#"<form method="post" action="/console/programs/signal"><input type="hidden" name="name" value="{}">
                        <input type="hidden" name="context" value="{}"><button>Signal</button></form>"#,
                        name,
                        context
                    )
                };
                signaller.zip(unsignalled).map(form).into()
            }
        };
        [
            html!("{}<p>Waits for {}.</p>", effects.collect::<Html>(), pending.until.to_string()),
            ui::time(pending.since, TimeStyle::Relative),
            act,
        ]
    };
    let table = Table::new([("Effects", "wide"), ("Since", "minor faint"), ("", "number")]);
    optional("Pending batches", "Each is judged again when it fires", table.rows(batches.iter().map(row)))
}

fn code(state: &AgentState) -> Html {
    let row = |Addition { definition, cycle, standing }: &Addition| {
        let (tone, note) = match standing {
            Standing::Policy => (Tone::Plain, String::new()),
            Standing::Permanent => (Tone::Good, String::new()),
            _ => (Tone::Wait, format!("Lapses unless cycle {} enacts it again", cycle + 1)),
        };
        let standing = match state.dormant.iter().find(|(dormant, _)| dormant == definition) {
            Some((_, unmet)) => html!(
                "{}<small>{}</small>",
                ui::badge(Tone::Bad, "Set aside"),
                unmet.first().map(|unmet| &unmet.message)
            ),
            None => html!("{}<small>{}</small>", ui::badge(tone, ui::capitalised(standing.as_str())), note),
        };
        [ui::source(&definition.text, .., &format!("own-{}", definition.name)), standing, Html::text(cycle)]
    };
    let table = Table::new([("Definition", "wide"), ("Standing", ""), ("Cycle", "number")]);
    optional("Its own code", &state.weakened.join("; "), table.rows(state.additions.iter().map(row)))
}

fn changes(changes: &[(Conversation, u64, Millis, Rewritten)]) -> Html {
    let change = |(agent, event, at, rewritten): &(Conversation, u64, Millis, Rewritten)| {
        let title = html!("{} <code>{}</code>", ui::capitalised(rewritten.how.as_str()), &rewritten.name);
        let aside =
            html!("{} {}", ui::link(&ui::event_url(agent, *event), agent.name()), ui::time(*at, TimeStyle::Relative));
        ui::card(title, aside, crate::console::entries::rewritten_text(rewritten))
    };
    changes.iter().map(change).collect()
}
