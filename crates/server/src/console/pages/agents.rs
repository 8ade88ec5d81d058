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
use runtime::hosted::{AXES, Claim, Goal, Ground, Held, Line, Order, Progress, Report, Sample, Source, Waiting};
use serde::Deserialize;

const AGENT: &str = "/console/agents/agent";
/// Each of these is opened, so the rest are only named.
const SUMMED_UP: usize = 20;
const LINES: usize = 40;
const BELIEFS: usize = 200;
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
    let (runtime, mut rows) = (&visit.app.runtime, Vec::new());
    for name in runtime.hosted_names().await? {
        let mut row = [ui::link(&url(&name), &name), Html::default(), Html::default(), Html::default()];
        if rows.len() < SUMMED_UP {
            let report = overseen(runtime, &name).await?.read(|journal| journal.report(runtime.now()));
            let open = report.goals.iter().filter(|goal| goal.progress == Progress::Open).count();
            (row[1], row[2], row[3]) = (Html::text(report.earned), Html::text(open), standing(&report));
        }
        rows.push(row);
    }
    let none = ui::empty(Icon::SPARK, "No hosted agents", html!("<code>seamgate agent</code> starts one."));
    let table = Table::new([("Agent", "wide"), ("Stage", "number"), ("Open goals", "number"), ("State", "")])
        .rows(rows)
        .or(none);
    let body =
        html!("{}{}", ui::heading("Agents", "Agents that set their own goals.", ""), ui::card("Hosted", "", table));
    visit.page(&SECTION, "Agents", ui::page("agents", body)).await
}

fn standing(report: &Report) -> Html {
    match report {
        Report { incapacity: Some(_), .. } => ui::badge(Tone::Bad, "Writes held"),
        Report { paused: Some(_), .. } => ui::badge(Tone::Bad, "Paused"),
        Report { waiting, tickets, .. } if waiting.len() + tickets.len() > 0 => ui::badge(Tone::Wait, "Waits for you"),
        _ => ui::badge(Tone::Good, "Steady"),
    }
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
    let about =
        format!("At stage {} of {}, after {}.", report.earned, report.stage, ui::count(report.beats as i64, "beat"));
    let paused = report.paused.as_ref().map(|why| format!("Its own work is paused while {why}."));
    let troubles = paused.iter().chain(&report.incapacity);
    let parts = [
        ui::heading(&name, about, standing(&report)),
        troubles.map(|trouble| html!(r#"<div class="notice bad">{}</div>"#, trouble)).collect(),
        measures(&report),
        waiting(&report, visit.may_act()),
        requirements(&report),
        goals(&report.goals),
        plots(&samples),
        changes(&report),
        skills(&report),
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
    let links = sources.into_iter().zip(1..=10).map(|(each, nth): (_, u8)| source(each, Html::text(nth)));
    html!(r#"<span class="sources">{}</span>"#, links.collect::<Html>())
}

pub(super) fn figure(value: f64) -> Html {
    Html::text((value * 100.0).round() / 100.0)
}

fn measures(report: &Report) -> Html {
    let (limits, abilities) = (&report.settings, report.abilities.values());
    let (good, of) = abilities.fold((0, 0), |(good, of), tally| (good + tally.good, of + tally.of));
    let stats = [
        ui::stat("Calls that worked", format!("{good} of {of}"), "The latest, without watches"),
        ui::stat("Stability", figure(report.stability), format!("Freezes under {}", limits.stability_floor)),
        ui::stat("Churn", figure(report.churn), format!("Freezes at {}", limits.churn_limit)),
        ui::stat("Drift", figure(report.drift), format!("Freezes over {}", limits.profile_drift)),
    ];
    (report.stage >= 2).then(|| html!(r#"<div class="stats">{}</div>"#, stats.into_iter().collect::<Html>())).into()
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
    let held = |ticket: &String| {
        let link = ui::link(&format!("/console/approvals/{ticket}"), "Answer");
        [Html::default(), html!("A held call<small>{}</small>", ticket), link]
    };
    optional(
        "Waiting for you",
        "",
        Table::new([("Id", "number"), ("What", "wide wraps"), ("", "number")])
            .rows(report.waiting.iter().map(row).chain(report.tickets.iter().map(held))),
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
        let outcome = match goal.progress {
            Progress::Open => format!("Its test is that {}", goal.test()),
            Progress::Achieved | Progress::Abandoned => ui::capitalised(&goal.ending),
        };
        let what = html!(
            "{}<small>Because {}. {}</small><small>{}. {}.</small>",
            &goal.text,
            &goal.why,
            numbered(&goal.evidence),
            outcome,
            ui::count(goal.attempts as i64, "attempt")
        );
        [Html::text(goal.id), what, ui::time(goal.raised, TimeStyle::Relative), state]
    };
    let is_shown = |(place, goal): &(usize, &Goal)| *place < 10 || goal.is_self_raised();
    let table = Table::new([("Id", "number"), ("Goal", "wide wraps"), ("Raised", "number minor"), ("State", "")]);
    optional("Goals", "", table.rows(goals.iter().enumerate().filter(is_shown).map(|(_, goal)| row(goal))))
}

fn plots(samples: &[Sample]) -> Html {
    // Each point is the least stable of its beats, so that no upset falls between two points.
    let spans = samples.chunks(samples.len().div_ceil(POINTS).max(1));
    let least_stable = |one: &&Sample, other: &&Sample| one.terms.stability().total_cmp(&other.terms.stability());
    let samples: Vec<_> = spans.filter_map(|span| span.iter().rev().min_by(least_stable)).collect();
    let series = |name, tone, value: &dyn Fn(&Sample) -> f64| Series {
        name,
        tone,
        values: samples.iter().map(|sample| value(sample)).collect(),
    };
    let card = |title: &str, label, series| {
        let points =
            samples.iter().map(|sample| (Html::text(sample.beat), html!("Beat {}", Html::text(sample.beat)))).collect();
        let plot = Plot { label, points, series };
        ui::card(html!("{}<small>{}</small>", title, label), plot.legend(), plot.lines())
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
            card("Behaviour profile", "by beat; a rate moves once it has 20 calls to go by", profile),
            card("Stability", "with churn and drift, by beat", steadiness)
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
        let path = (!belief.path.is_empty()).then(|| format!(": {}", belief.path.join(", so ")));
        let Claim { subject, predicate, value } = &belief.claim;
        [
            html!(
                r#"The {} of <b>{}</b> is <b>{}</b> {}<small><span class="sources">{}</span>{}</small>"#,
                predicate,
                subject,
                value,
                contested.then(|| ui::badge(Tone::Bad, "Contested")),
                ui::link(&ui::event_url(&belief.source.conversation, belief.source.seq), ground),
                path
            ),
            ui::time(belief.expires, TimeStyle::Relative),
            figure(belief.weight),
        ]
    };
    let (contested, settled): (Vec<_>, Vec<_>) = beliefs.iter().partition(|held| held.contested);
    let shown = contested.into_iter().chain(settled).take(BELIEFS);
    let aside = if beliefs.len() > BELIEFS { format!("{BELIEFS} of {}", beliefs.len()) } else { String::new() };
    let table = Table::new([("Claim and grounds", "wide wraps"), ("Expires", "number minor"), ("Weight", "number")]);
    optional("Beliefs", &aside, table.rows(shown.map(row)))
}

fn story(lines: &[Line]) -> Html {
    let row = |line: &Line| [source(&line.source, &line.text), ui::time(line.at, TimeStyle::Clock)];
    optional(
        "Latest steps",
        "",
        Table::new([("Step", "wide wraps"), ("When", "number minor")]).rows(lines.iter().map(row)),
    )
}
