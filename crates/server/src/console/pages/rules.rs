//! A deployment's rules, their hits and their source, and what changed since the one before.

use super::{Routes, Section};
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, Icon, Table, TimeStyle, Tone, html};
use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use runtime::operator::{Period, Release, Rule, RuleSet};
use serde::Deserialize;
use sprout::{Otherwise, Source};
use std::collections::BTreeSet;
use std::path::Path;

pub(super) const SECTION: Section =
    Section { label: "Rules", path: "/console/rules", icon: Icon::SHIELD, key: 'r', routes };

fn routes() -> Routes {
    Router::new().route("/console/rules", get(show))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    deployment: Option<u64>,
    period: Period,
}

#[derive(Template)]
#[template(path = "rules.html")]
struct View {
    set: RuleSet,
    period: Period,
    history: Vec<Release>,
    /// The source that it replaced, when a deployment was asked for by number.
    replaced: Option<Vec<Source>>,
}

async fn show(visit: Visit, Query(Asked { deployment, period }): Query<Asked>) -> Page {
    let operator = &visit.operator;
    let set =
        operator.rule_set(deployment.or(operator.current_deployment().await?).unwrap_or_default(), period).await?;
    let (history, this) = (operator.deployments().await?, &set.deployment);
    let replaced =
        match history.iter().find(|older| deployment.is_some() && older.id < this.id && older.name == this.name) {
            Some(older) => Some(operator.sources(older.id).await?),
            None => None,
        };
    visit.page(&SECTION, "Rules", Html::of(&View { set, period, history, replaced })).await
}

fn address(release: &Release) -> String {
    format!("{}?deployment={}", SECTION.path, release.id)
}

fn file_name(release: &Release) -> String {
    Path::new(&release.name).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn marks(release: &Release) -> Html {
    let weakens = (!release.weakens.is_empty()).then(|| ui::badge(Tone::Wait, "May permit more"));
    html!(r#"<span class="marks">{}{}</span>"#, weakens, release.in_force.then(|| ui::badge(Tone::Good, "In force")))
}

impl View {
    fn heading(&self) -> Html {
        let release = &self.set.deployment;
        let state = if release.in_force { "In force" } else { "No longer in force" };
        let when = ui::time(release.at, TimeStyle::Relative);
        let about = html!("{}: <code>{}</code>, deployed {} by {}", state, file_name(release), when, &release.by);
        let here = if release.in_force && self.replaced.is_none() { SECTION.path.to_owned() } else { address(release) };
        ui::heading("Rules", about, ui::periods(&here, self.period))
    }

    fn rules(&self) -> Html {
        let most = self.set.rules.iter().map(|rule| rule.hits).max().unwrap_or_default();
        let row = |rule: &Rule| {
            let file = self.set.sources.iter().position(|source| source.name == rule.at.file).unwrap_or_default();
            [
                ui::link(&ui::url("/console/decisions", &[("rule", &rule.name)]), html!("<code>{}</code>", &rule.name)),
                ui::capitalised(rule.gate.as_str()).into(),
                match rule.otherwise {
                    Otherwise::Hold => ui::badge(Tone::Wait, "Hold"),
                    Otherwise::Refuse => ui::badge(Tone::Plain, "Refuse"),
                },
                ui::link(&format!("#f{file}-{}", rule.at.line), format!("{}:{}", rule.at.file, rule.at.line)),
                ui::meter(rule.hits, most),
                ui::number(rule.hits).into(),
            ]
        };
        let columns = [
            ("Rule", ""),
            ("Kind", "minor faint"),
            ("If unmet", ""),
            ("Source", "minor faint"),
            ("", "wide"),
            ("Hits", "number"),
        ];
        let advice = html!(
            "Calls are only checked against their schemas. Add rules with <code>seamgate serve rules.sprout</code>."
        );
        Table::new(columns).rows(self.set.rules.iter().map(row)).or(ui::empty(
            Icon::SHIELD,
            "No rules are deployed",
            advice,
        ))
    }

    fn changes(&self) -> Html {
        let Some(old) = &self.replaced else { return Html::default() };
        let text = |sources: &[Source], name: &str| {
            sources.iter().find(|source| source.name == name).map(|source| source.text.clone())
        };
        let names: BTreeSet<&str> = old.iter().chain(&self.set.sources).map(|source| source.name.as_str()).collect();
        let changed = |name: &str| {
            let (old, new) = (text(old, name).unwrap_or_default(), text(&self.set.sources, name).unwrap_or_default());
            (old != new).then(|| ui::card(html!("Changes to <code>{}</code>", name), "", ui::diff(&old, &new)))
        };
        names.into_iter().filter_map(changed).collect()
    }

    fn sources(&self) -> Html {
        let file = |(nth, source): (usize, &Source)| {
            ui::card(html!("<code>{}</code>", &source.name), "", ui::source(&source.text, .., &format!("f{nth}-")))
        };
        self.set.sources.iter().enumerate().map(file).collect()
    }

    fn deployments(&self) -> Html {
        let row = |release: &Release| {
            [
                ui::link(&address(release), file_name(release)),
                marks(release),
                html!("<code>{}</code>", release.program.chars().take(8).collect::<String>()),
                (&release.by).into(),
                ui::time(release.at, TimeStyle::Full),
            ]
        };
        let columns = [
            ("File", "wide"),
            ("", "number"),
            ("Program", "minor faint"),
            ("By", "minor faint"),
            ("When", "number minor faint"),
        ];
        ui::card("Deployments", "", Table::new(columns).rows(self.history.iter().map(row)).or(Html::default()))
    }
}
