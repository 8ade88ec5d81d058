//! Trying an edit of the rules on stored traffic. Nothing is deployed.

use super::{aside, explain, page};
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, Table, Tone, html};
use axum::Form;
use kernel::{Deployed, Mode, Rules};
use runtime::evidence::{Backtest, Changed, RuleChanges, Selection, backtest};
use serde::Deserialize;
use sprout::{Program, Source};

pub(super) const PATH: &str = "/console/evidence/backtest";

#[derive(Deserialize)]
pub(super) struct Given {
    rules: String,
    #[serde(default)]
    caller: String,
}

pub(super) async fn show(visit: Visit) -> Page {
    let rules =
        visit.app.runtime.rules().program().sources().first().map(|source| source.text.clone()).unwrap_or_default();
    render(&visit, &Given { rules, caller: String::new() }, Html::default()).await
}

/// The edit may use the files that the rules in force use, and no others: the server's disk is not the visitor's to read.
pub(super) async fn run(visit: Visit, Form(given): Form<Given>) -> Page {
    let mut sources = visit.app.runtime.rules().program().sources().to_vec();
    let name = sources.first().map_or("rules.sprout", |first| &first.name).to_owned();
    sources.splice(..sources.len().min(1), [Source { name, text: given.rules.replace("\r\n", "\n") }]);
    let selection =
        Selection { caller: Some(given.caller.trim().to_owned()).filter(|caller| !caller.is_empty()), since: None };
    let deployed = match visit.app.runtime.rules().deployment() {
        Some(id) => visit.app.runtime.shared::<Deployed>(id).await?,
        None => None,
    };
    let replacing = deployed.map(|deployed| deployed.name.clone());
    let findings = aside(&visit, async move |ledger| match Program::from_sources(&sources) {
        Ok(program) => {
            Ok(findings(&backtest(ledger, &Rules::new(program), replacing.as_deref(), &selection, |_, _, _| {}).await?))
        }
        Err(unmet) => Ok(html!(
            r#"<div class="notice bad"><b>These rules do not check.</b><pre>{}</pre></div>"#,
            sprout::render(&sources, &unmet, false)
        )),
    });
    render(&visit, &given, findings.await?).await
}

async fn render(visit: &Visit, given: &Given, findings: Html) -> Page {
    let form = html!(
        r#"<form class="card padded trial" method="post" action="{}"><label>Rules<textarea name="rules" rows="20" spellcheck="false" wrap="off">
{}</textarea></label><label>Only this caller<input name="caller" value="{}" placeholder="Every caller"></label><button class="primary">Run the backtest</button></form>"#,
        PATH,
        &given.rules,
        &given.caller,
    );
    page(
        visit,
        PATH,
        "Backtest",
        "What other rules would have made of the stored traffic. Nothing is deployed.",
        html!("{}{}", findings, form),
    )
    .await
}

fn findings(report: &Backtest) -> Html {
    let stats = [
        ui::stat(
            "Verdicts changed",
            report.changed,
            format!("of {}; {} hypothetical", report.decisions, report.hypothetical),
        ),
        ui::stat("Refused, now allowed", report.loosened, ""),
        ui::stat("No longer held", report.removed_approvals, ""),
        ui::stat("Newly held", report.added_approvals, ""),
    ];
    let erased = (report.unverifiable > 0).then(|| {
        html!(r#"<p class="faint">Decisions of erased conversations, not judged: {}</p>"#, report.unverifiable)
    });
    html!(
        r#"<div class="stats">{}</div>{}{}"#,
        Html::from_iter(stats),
        erased,
        report.rules.iter().map(rule).collect::<Html>()
    )
}

fn rule((name, rule): (&String, &RuleChanges)) -> Html {
    let row = |change: &Changed| {
        let call = ui::link(&explain::url(&change.id), html!("<code>{}</code>", &change.tool));
        let [before, after] = [change.before, change.after].map(|ruling| ui::verdict(ruling, Mode::Enforce));
        let hypothetical = change.hypothetical.then(|| ui::badge(Tone::Plain, "Hypothetical"));
        [html!("{}<small>{}</small>", call, ui::gist(&change.arguments)), before, after, hypothetical.into()]
    };
    let table = Table::new([("For example", "wide"), ("Was", ""), ("Would be", ""), ("", "minor")])
        .rows(rule.examples.iter().map(row));
    ui::card(html!("<code>{}</code>", name), rule.summary(), table.or(Html::default()))
}
