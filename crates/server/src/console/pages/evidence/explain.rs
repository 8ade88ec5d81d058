//! Why one verdict fell.

use super::page;
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, Table, TimeStyle, Tone, html};
use axum::extract::Query;
use kernel::Conversation;
use runtime::evidence::{Answer, ExplainError, Explanation, Finding, Seen, explain};
use serde::Deserialize;

pub(super) const PATH: &str = "/console/evidence/explain";

#[derive(Deserialize)]
pub(super) struct Asked {
    #[serde(default)]
    id: String,
}

pub(super) fn url(id: &str) -> String {
    ui::url(PATH, &[("id", id)])
}

pub(super) async fn show(visit: Visit, Query(Asked { id }): Query<Asked>) -> Page {
    let found = match id.trim() {
        "" => Html::default(),
        id => match explain(&visit.app.runtime, id).await {
            Ok(explanation) => explained(&explanation),
            Err(ExplainError::Runtime(error)) => return Err(error.into()),
            Err(unknown) => html!(r#"<div class="notice wait">{}</div>"#, ui::capitalised(&unknown.to_string())),
        },
    };
    let form = html!(
        r#"<form class="card padded trial" action="{}"><label>A decision as CONVERSATION#EVENT, a ticket, or a conversation<input name="id" value="{}" spellcheck="false"></label><button>Explain</button></form>"#,
        PATH,
        &id
    );
    page(
        &visit,
        PATH,
        "Explain",
        "The rules behind one verdict, what they read, and where that came from.",
        html!("{}{}", found, form),
    )
    .await
}

fn event_link(id: &str, text: &str) -> Html {
    let place = id
        .rsplit_once('#')
        .and_then(|(stream, seq)| Some(ui::event_url(&Conversation::from_stream(stream), seq.parse().ok()?)));
    ui::link(&place.unwrap_or_default(), text)
}

fn explained(explanation: &Explanation) -> Html {
    let Explanation { id, at, verdict, tool, arguments, mode, program, approval, .. } = explanation;
    let deployed = explanation.deployment.as_ref().zip(explanation.deployed_at).map(|(deployment, at)| {
        html!(" of <code>{}</code>, deployed by {} {}", &deployment.name, &deployment.by, ui::time(at, TimeStyle::Full))
    });
    let answer = |Answer { approved, by, at, reason }: &Answer| {
        html!(
            "<p><b>{} by {}</b> {} {}</p>",
            if *approved { "Approved" } else { "Denied" },
            by,
            ui::time(*at, TimeStyle::Full),
            reason
        )
    };
    let body = html!(
        r#"<div class="padded account">{}<p>{} {}: {}.</p><p class="faint">Program <code>{}</code>{}</p>{}</div>"#,
        arguments.as_deref().map_or(html!("<p><em>Its text was erased.</em></p>"), ui::fields),
        event_link(id, id),
        ui::time(*at, TimeStyle::Full),
        explanation.fate(),
        format!("{program:.12}"),
        deployed,
        approval.iter().flat_map(|approval| &approval.answers).map(answer).collect::<Html>(),
    );
    let states = [
        ("Unmet", Tone::Bad, &explanation.unmet),
        ("Waived", Tone::Wait, &explanation.waived),
        ("Met", Tone::Good, &explanation.met),
    ];
    let findings = states
        .into_iter()
        .flat_map(|(state, tone, findings)| findings.iter().map(move |found| finding(ui::badge(tone, state), found)));
    html!(
        "{}{}",
        ui::card(html!("<code>{}</code>", tool), ui::verdict(*verdict, *mode), body),
        findings.collect::<Html>()
    )
}

fn finding(state: Html, finding: &Finding) -> Html {
    let place = finding.at.as_ref().map(|at| html!(" <small>{}, line {}</small>", at.file.to_string(), at.line));
    let first_line = finding.at.as_ref().map_or(1, |at| at.line as usize);
    let row = |Seen { name, value, from }: &Seen| {
        let value = value.as_ref().map_or(html!("<em>no such entry</em>"), |value| ui::fields(value));
        [
            html!("<code>{}</code>", name),
            value,
            from.as_ref().map(|from| event_link(&from.id, &format!("{:.120}", from.what))).into(),
        ]
    };
    let saw = Table::new([("It read", "top"), ("Value", "wide wraps"), ("From", "top origin wraps")])
        .rows(finding.saw.iter().map(row));
    let body = html!(
        "{}{}{}",
        finding.message.as_ref().map(|message| html!(r#"<p class="padded"><b>{}</b></p>"#, message)),
        finding.source.as_ref().map(|source| ui::passage(source, first_line, &finding.rule)),
        saw.or(Html::default()),
    );
    ui::card(html!("{} <code>{}</code>{}", ui::capitalised(finding.gate.as_str()), &finding.rule, place), state, body)
}
