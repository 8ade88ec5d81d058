//! Whether the ledger verifies and replays.

use super::{aside, page};
use crate::console::visit::{Page, Visit};
use crate::ui::{self, Html, Table, TimeStyle, html};
use runtime::evidence::{Difference, Replay, replay};

pub(super) const PATH: &str = "/console/evidence/integrity";

pub(super) async fn show(visit: Visit) -> Page {
    render(&visit, Html::default()).await
}

pub(super) async fn check(visit: Visit) -> Page {
    let (verified, replayed) = aside(&visit, async |ledger| {
        let verified = ledger.verify(&[], []).await?;
        let replayed = if verified.is_intact() { Some(replay(ledger, |_, _| {}).await?) } else { None };
        Ok((verified, replayed))
    })
    .await?;
    render(&visit, html!("{}{}", verification(&verified), replayed.as_ref().map(replayal))).await
}

async fn render(visit: &Visit, findings: Html) -> Page {
    let status = runtime::evidence::status(visit.app.runtime.ledger()).await?;
    let bytes = |bytes: u64| match bytes as f64 / 1e6 {
        megabytes if megabytes < 1000.0 => format!("{megabytes:.1} MB"),
        megabytes => format!("{:.1} GB", megabytes / 1000.0),
    };
    let signed = status
        .signed_at
        .map_or("Nothing is signed yet".into(), |at| html!("Last signed {}", ui::time(at, TimeStyle::Relative)));
    let stats = [
        ui::stat("Events", ui::number(status.events.cast_signed()), "recorded in all"),
        ui::stat("Not yet signed", ui::number(status.unsigned_events.cast_signed()), signed),
        ui::stat(
            "Size",
            bytes(status.usage.bytes),
            status.usage.disk_free_bytes.map(|free| bytes(free) + " free on its disk"),
        ),
    ];
    let low = status.low.then(|| {
        html!(
            r#"<div class="notice bad"><b>The disk is nearly full.</b> Once it is, every call will be withheld.</div>"#
        )
    });
    let form = html!(
        r#"<form class="card padded trial" method="post" action="{}"><p>This reads the whole ledger. It does not check who signed: for that, run <code>seamgate verify --checkpoints</code> with copies kept elsewhere.</p><button class="primary">Verify and replay</button></form>"#,
        PATH
    );
    let body = html!(r#"{}<div class="stats">{}</div>{}{}"#, low, Html::from_iter(stats), findings, form);
    page(visit, PATH, "Integrity", "Whether the record is whole, and whether its verdicts follow from it.", body).await
}

fn verification(report: &ledger::Report) -> Html {
    if report.is_intact() {
        let markup = html!(
            "{} in {}, under {}.",
            ui::count(report.events.cast_signed(), "event"),
            ui::count(report.streams.cast_signed(), "stream"),
            ui::count(report.checkpoints.cast_signed(), "checkpoint")
        );
        return html!(r#"<div class="notice good"><b>The ledger verifies.</b> {}</div>"#, markup);
    }
    let problems: Html = report.problems.iter().map(|problem| html!("<li>{}</li>", problem.to_string())).collect();
    html!(
        r#"<div class="notice bad"><b>The ledger does not verify.</b> Problems: {}<ul>{}</ul></div>"#,
        report.problem_count,
        problems
    )
}

fn replayal(replay: &Replay) -> Html {
    let summary = html!(
        "{}, of which {} unverifiable, and {}.",
        ui::count(replay.decisions.cast_signed(), "decision"),
        ui::number(replay.unverifiable.cast_signed()),
        ui::count(replay.rows.cast_signed(), "row")
    );
    if replay.difference_count == 0 {
        return html!(r#"<div class="notice good"><b>Replay finds no difference.</b> {}</div>"#, summary);
    }
    let side =
        |text: &Option<String>| html!("<code>{}</code>", format!("{:.400}", text.as_deref().unwrap_or("nothing")));
    let row =
        |difference: &Difference| [(&difference.place).into(), side(&difference.recorded), side(&difference.replayed)];
    let table = Table::new([("Place", "wraps"), ("Recorded", "wraps"), ("Replayed", "wraps")])
        .rows(replay.differences.iter().map(row));
    let notice = html!(
        r#"<div class="notice bad"><b>Replay finds differences: {}.</b> {}</div>"#,
        replay.difference_count,
        summary
    );
    html!("{}{}", notice, ui::card("Differences", "", table.or(Html::default())))
}
