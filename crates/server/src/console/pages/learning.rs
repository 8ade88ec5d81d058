//! What a hosted agent has learnt and changed, and what stands between it and its next stage.

use super::agents::{figure, numbered, source};
use super::programs::optional;
use crate::ui::{self, Html, Table, Tone, html};
use runtime::hosted::{Change, Descent, Inquiry, Life, Phase, Report, Requirement, Skill};

pub(super) fn requirements(report: &Report) -> Html {
    let row = |Requirement { name, value, met }: &Requirement| {
        let state = match (met, value) {
            (true, _) => ui::badge(Tone::Good, "Met"),
            (_, Some(_)) => ui::badge(Tone::Bad, "Not met"),
            (_, None) => ui::badge(Tone::Wait, "Too little evidence"),
        };
        [ui::capitalised(name).into(), value.map(figure).into(), state]
    };
    let table = Table::new([("Requirement", "wide wraps"), ("Now", "number"), ("", "")])
        .rows(report.requirements.iter().map(row));
    optional(&format!("To earn stage {}", report.earned + 1), "", table)
}

pub(super) fn changes(changes: &[Change]) -> Html {
    let row = |change: &Change| {
        let (tone, phase) = match change.phase {
            Phase::Queued => (Tone::Wait, "Queued"),
            Phase::OnTrial => (Tone::Accent, "On trial"),
            Phase::Confirmed => (Tone::Good, "Confirmed"),
            Phase::Refused => (Tone::Bad, "Refused"),
            Phase::Withdrawn => (Tone::Plain, "Withdrawn"),
            Phase::RolledBack => (Tone::Bad, "Rolled back"),
        };
        let what =
            html!("{}<small>{}</small>", ui::capitalised(&change.patch.to_string()), ui::capitalised(&change.why));
        [source(&change.source, Html::text(change.id)), what, change.gain.map(figure).into(), ui::badge(tone, phase)]
    };
    optional(
        "Changes",
        "",
        Table::new([("Id", "number"), ("Change", "wide wraps"), ("Gain", "number"), ("State", "")])
            .rows(changes.iter().map(row)),
    )
}

pub(super) fn skills(skills: &[Skill]) -> Html {
    let row = |skill: &Skill| {
        let tone = match skill.life {
            Life::Deprecated => Tone::Bad,
            _ if skill.is_ready() => Tone::Good,
            _ => Tone::Wait,
        };
        let lineage = match skill.descent {
            Some(Descent::Adapts(parent)) => format!("Adapted from skill {parent}"),
            Some(Descent::Revises(parent)) => format!("Revises skill {parent}"),
            None => "Written new".to_owned(),
        };
        let (tested, record) = (skill.experiments, skill.record());
        let record =
            format!("{} of {} experiments, {} of its last {} runs", tested.good, tested.of, record.good, record.of);
        [
            skill.source.as_ref().map(|drafted| source(drafted, Html::text(skill.id))).into(),
            html!(
                "{}<small>{}. {}.</small>",
                ui::source(&skill.code, .., &format!("skill-{}", skill.id)),
                lineage,
                record
            ),
            figure(skill.confidence),
            html!("{}<small>{}</small>", ui::badge(tone, ui::plain(&skill.life)), &skill.doubt),
        ]
    };
    optional(
        "Skills",
        "",
        Table::new([("Id", "number"), ("Code", "wide"), ("Confidence", "number"), ("State", "wraps")])
            .rows(skills.iter().map(row)),
    )
}

pub(super) fn inquiries(inquiries: &[Inquiry]) -> Html {
    let row = |inquiry: &Inquiry| {
        let outcome =
            if inquiry.is_finding { ui::badge(Tone::Good, "Found") } else { ui::badge(Tone::Bad, "Not borne out") };
        [inquiry.claim().into(), numbered(&inquiry.receipts), outcome]
    };
    optional(
        "Research",
        "",
        Table::new([("Prediction", "wide wraps"), ("Receipts", ""), ("", "")]).rows(inquiries.iter().map(row)),
    )
}
