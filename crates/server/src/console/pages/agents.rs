//! Hosted agents: what each is doing and why, what it believes, what it has learnt, and how steady it is.

use super::learning::{changes, inquiries, requirements, skills};
use super::programs::optional;
use super::{Routes, Section};
use crate::console::visit::{Page, Visit};
use crate::hosted::overseen;
use crate::ui::{self, Html, Icon, Plot, Series, Table, TimeStyle, Tone, html};
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use axum::{Form, Router};
use runtime::hosted::{AXES, Goal, Ground, Held, Line, Order, Progress, Report, Sample, Source, Waiting};
use serde::Deserialize;

const AGENT: &str = "/console/agents/agent";
const LINES: usize = 40;
const POINTS: usize = 100;
const TONES: [Tone; 5] = [Tone::Accent, Tone::Good, Tone::Wait, Tone::Bad, Tone::Plain];

pub(super) const SECTION: Section =
    Section { label: "Agents", path: "/console/agents", icon: Icon::SPARK, key: 'h', routes };

fn routes() -> Routes {
    Router::new().route(SECTION.path, get(all)).route(AGENT, get(one).post(answer))
}

fn url(name: &str) -> String {
    ui::url(AGENT, &[("name", name)])
}

async fn all(visit: Visit) -> Page {
    let names = visit.app.runtime.hosted_names().await?;
    let none = ui::empty(Icon::SPARK, "No hosted agents", html!("<code>seamgate agent</code> starts one."));
    let table = Table::new([("Agent", "wide")]).rows(names.iter().map(|name| [ui::link(&url(name), name)])).or(none);
    let body =
        html!("{}{}", ui::heading("Agents", "Agents that set their own goals.", ""), ui::card("Hosted", "", table));
    visit.page(&SECTION, "Agents", ui::page("agents", body)).await
}

#[derive(Deserialize)]
struct Which {
    name: String,
}

async fn one(visit: Visit, Query(Which { name }): Query<Which>) -> Page {
    let runtime = &visit.app.runtime;
    let (report, lines, samples): (_, Vec<_>, Vec<_>) = overseen(runtime, &name).await?.read(|journal| {
        (
            journal.report(runtime.now()),
            journal.lines().rev().take(LINES).cloned().collect(),
            journal.samples().copied().collect(),
        )
    });
    let paused = report.paused.as_ref().map(|why| format!(" Its own work is paused while {why}."));
    let about = html!(
        "At stage {} of {}, after {} beats.{}",
        Html::text(report.earned),
        Html::text(report.stage),
        ui::number(report.beats as i64),
        paused
    );
    let parts = [
        ui::heading(&name, about, ""),
        waiting(&report, visit.may_act()),
        requirements(&report),
        goals(&report.goals),
        plots(&samples),
        changes(&report.changes),
        skills(&report.skills),
        inquiries(&report.inquiries),
        beliefs(&report.beliefs),
        story(&lines),
    ];
    visit.page(&SECTION, &name, ui::page("hosted-agent", parts.into_iter().collect())).await
}

#[derive(Deserialize)]
struct Answer {
    name: String,
    id: u64,
    approve: bool,
}

async fn answer(visit: Visit, Form(Answer { name, id, approve }): Form<Answer>) -> Page {
    let (operator, order) = (visit.acting()?, if approve { Order::Approve { id } } else { Order::Cancel { id } });
    overseen(operator.runtime(), &name).await?.order(order, operator.name()).await?;
    Ok(Redirect::to(&url(&name)).into_response())
}

pub(super) fn source(source: &Source, text: impl Into<Html>) -> Html {
    html!("{} ", ui::link(&ui::event_url(&source.conversation, source.seq), text))
}

pub(super) fn numbered<'s>(sources: impl IntoIterator<Item = &'s Source>) -> Html {
    sources.into_iter().zip(1..=10).map(|(each, nth): (_, u8)| source(each, Html::text(nth))).collect()
}

pub(super) fn figure(value: f64) -> Html {
    Html::text((value * 100.0).round() / 100.0)
}

fn waiting(report: &Report, may_act: bool) -> Html {
    let row = |Waiting { id, text, why }: &Waiting| {
        let form = html!(
            r#"<form method="post" action="{}"><input type="hidden" name="name" value="{}"><input type="hidden" name="id" value="{}">
            <button name="approve" value="true">Approve</button> <button name="approve" value="false">Cancel</button></form>"#,
            AGENT,
            &report.agent,
            Html::text(id)
        );
        [
            Html::text(id),
            html!("{}<small>{}</small>", ui::capitalised(text), ui::capitalised(why)),
            may_act.then_some(form).into(),
        ]
    };
    optional(
        "Waiting for you",
        "",
        Table::new([("Id", "number"), ("What", "wide wraps"), ("", "number")]).rows(report.waiting.iter().map(row)),
    )
}

fn goals(goals: &[Goal]) -> Html {
    let row = |goal: &Goal| {
        let tone = match goal.progress {
            Progress::Open => Tone::Wait,
            Progress::Achieved => Tone::Good,
            Progress::Abandoned => Tone::Bad,
        };
        let state = ui::badge(tone, ui::plain(&goal.progress));
        let why = format!("Because {}. {}", goal.why, ui::capitalised(&goal.ending));
        [Html::text(goal.id), html!("{}<small>{}</small>", &goal.text, why), numbered(&goal.evidence), state]
    };
    let shown =
        goals.iter().enumerate().filter(|(place, goal)| *place < 10 || goal.is_self_raised()).map(|(_, goal)| goal);
    optional(
        "Goals",
        "",
        Table::new([("Id", "number"), ("Goal", "wide wraps"), ("Evidence", ""), ("State", "wraps")])
            .rows(shown.map(row)),
    )
}

fn plots(samples: &[Sample]) -> Html {
    let samples: Vec<_> = samples.iter().step_by(samples.len().div_ceil(POINTS).max(1)).collect();
    let series = |name, tone, value: &dyn Fn(&Sample) -> f64| Series {
        name,
        tone,
        values: samples.iter().map(|sample| value(sample)).collect(),
    };
    let card = |title: &str, label, series| {
        let points =
            samples.iter().map(|sample| (Html::text(sample.beat), html!("Beat {}", Html::text(sample.beat)))).collect();
        let plot = Plot { label, points, series };
        ui::card(title, plot.legend(), plot.lines())
    };
    let profile = (0..AXES.len()).map(|axis| series(AXES[axis], TONES[axis], &|sample| sample.profile[axis])).collect();
    let steadiness = vec![
        series("stability", Tone::Good, &|sample| sample.terms.stability()),
        series("churn", Tone::Wait, &|sample| sample.terms.churn()),
        series("drift", Tone::Bad, &|sample| sample.drift),
    ];
    let both = || {
        html!(
            "{}{}",
            card("Behaviour profile", "Five rates, by beat", profile),
            card("Stability", "Stability, churn and drift, by beat", steadiness)
        )
    };
    (samples.len() > 1).then(both).into()
}

fn beliefs(beliefs: &[Held]) -> Html {
    let row = |Held { belief, contested }: &Held| {
        let ground = match &belief.ground {
            Ground::Tool(tool) => format!("Read by {tool}"),
            Ground::Model => "Only said".to_owned(),
        };
        let path = (!belief.path.is_empty()).then(|| format!("Since {}", belief.path.join(", so ")));
        [
            (&belief.claim.subject).into(),
            html!(
                "{} is {} {}",
                &belief.claim.predicate,
                &belief.claim.value,
                contested.then(|| ui::badge(Tone::Bad, "Contested"))
            ),
            html!("{}<small>{}</small>", source(&belief.source, ground), path),
            figure(belief.weight),
        ]
    };
    let table = Table::new([("Subject", "wraps"), ("Claim", "wide wraps"), ("Grounds", "wraps"), ("Weight", "number")]);
    optional("Beliefs", "", table.rows(beliefs.iter().take(200).map(row)))
}

fn story(lines: &[Line]) -> Html {
    let row = |line: &Line| [(&line.text).into(), source(&line.source, ui::time(line.at, TimeStyle::Relative))];
    optional(
        "Latest steps",
        "",
        Table::new([("Step", "wide wraps"), ("When", "number minor")]).rows(lines.iter().map(row)),
    )
}
