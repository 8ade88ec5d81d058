//! What a hosted agent has learnt and changed, and what stands between it and its next stage.

use super::agents::{figure, numbered, source};
use super::programs::optional;
use crate::ui::{self, Html, Table, Tone, html};
use runtime::hosted::{Change, Descent, Inquiry, Life, Phase, Report, Requirement, Shadow, Skill};

pub(super) fn requirements(report: &Report) -> Html {
    let row = |Requirement { name, value, met }: &Requirement| {
        let state = match (met, value) {
            (true, _) => ui::badge(Tone::Good, "Met"),
            (_, Some(_)) => ui::badge(Tone::Bad, "Not met"),
            (_, None) => ui::badge(Tone::Wait, "Too little evidence"),
        };
        [ui::capitalised(name).into(), value.map(figure).into(), state]
    };
    let (met, unmet): (Vec<_>, Vec<_>) = report.requirements.iter().partition(|requirement| requirement.met);
    let aside = format!("{} of {} met; reviewed every 100 beats", met.len(), report.requirements.len());
    let table = Table::new([("Requirement", "wide wraps"), ("Now", "number"), ("", "")]);
    optional(&format!("To earn stage {}", report.earned + 1), &aside, table.rows(unmet.into_iter().chain(met).map(row)))
}

pub(super) fn changes(report: &Report) -> Html {
    let row = |change: &Change| {
        let (tone, phase) = match change.phase {
            Phase::Queued => (Tone::Wait, "Queued"),
            Phase::OnTrial => (Tone::Accent, "On trial"),
            Phase::Confirmed => (Tone::Good, "Confirmed"),
            Phase::Refused => (Tone::Bad, "Refused"),
            Phase::Withdrawn => (Tone::Plain, "Withdrawn"),
            Phase::RolledBack => (Tone::Bad, "Rolled back"),
        };
        let what = match report.skills.iter().find(|skill| change.patch.skill() == Some(skill.id)) {
            Some(skill) => html!("Use {} for {}", to_code(skill, format!("skill {}", skill.id)), &skill.job),
            None => ui::capitalised(&change.patch.to_string()).into(),
        };
        [
            source(&change.source, Html::text(change.id)),
            html!("{}<small>{}</small>", what, ui::capitalised(&change.why)),
            change.patch.skill().map(|_| shadow(&change.shadow)).into(),
            change.gain.map(|gain| format!("{gain:+.2}")).into(),
            ui::badge(tone, phase),
        ]
    };
    let older = report.standing.iter().filter(|old| report.changes.iter().all(|change| change.id != old.id));
    let columns =
        [("Id", "number"), ("Change", "wide wraps"), ("Shadow run", "minor"), ("Gain", "number"), ("State", "")];
    let aside = "Gain is in the share of jobs done: foreseen until its trial ends";
    optional("Changes", aside, Table::new(columns).rows(report.changes.iter().chain(older).map(row)))
}

fn shadow(Shadow { attempts, calls, .. }: &Shadow) -> String {
    let passed = calls.iter().filter(|passed| **passed).count();
    match attempts {
        0 => "No attempt on record".to_owned(),
        _ => format!("{passed} of {} calls pass, in {}", calls.len(), ui::count(*attempts as i64, "attempt")),
    }
}

fn to_code(skill: &Skill, text: String) -> Html {
    ui::link(&format!("#skill-{}-1", skill.id), text)
}

fn state(skill: &Skill) -> Html {
    let name = ui::capitalised(&ui::plain(&skill.life));
    match skill.life {
        Life::Deprecated => ui::badge(Tone::Plain, "Deprecated"),
        _ if skill.is_ready() => ui::badge(Tone::Good, name),
        Life::Active | Life::Mature => ui::badge(Tone::Bad, "Suspended"),
        Life::Candidate | Life::Validated => ui::badge(Tone::Wait, name),
    }
}

/// Those in use come first.
pub(super) fn skills(report: &Report) -> Html {
    let row = |skill: &Skill| {
        let (tested, record) = (skill.experiments, skill.record());
        let runs = (record.of > 0).then(|| format!("{} of its last {} runs. ", record.good, record.of));
        let about = html!(
            "{}<small>For {}. {}{}{}</small>",
            ui::source(&skill.code, .., &format!("skill-{}-", skill.id)),
            &skill.job,
            runs,
            (tested.of > 0).then(|| format!("{} of {} experiments. ", tested.good, tested.of)),
            ui::capitalised(&skill.doubt)
        );
        let id = skill.source.as_ref().map(|drafted| source(drafted, Html::text(skill.id)));
        [id.into(), about, (tested.of > 0).then(|| figure(skill.confidence)).into(), state(skill)]
    };
    let (gone, kept): (Vec<_>, Vec<_>) = report.skills.iter().partition(|skill| skill.life == Life::Deprecated);
    let aside = report.calibration_error.map(|error| format!("Confidence is {error:.2} from the record, on average"));
    let table = Table::new([("Id", "number"), ("Skill", "wide wraps"), ("Confidence", "number"), ("State", "")]);
    let listed = optional("Skills", &aside.unwrap_or_default(), table.rows(kept.into_iter().chain(gone).map(row)));
    html!("{}{}", listed, lineage(&report.skills))
}

fn parent(skill: &Skill) -> Option<u64> {
    skill.descent.map(|(Descent::Adapts(parent) | Descent::Revises(parent))| parent)
}

/// Each skill under the one that it was made from. `skills` has the newest first.
fn lineage(skills: &[Skill]) -> Html {
    let is_root = |skill: &&Skill| skills.iter().all(|other| Some(other.id) != parent(skill));
    let (mut pending, mut rows) = (Vec::from_iter(skills.iter().filter(is_root).map(|root| (root, 0))), Vec::new());
    while let Some((skill, depth)) = pending.pop() {
        pending.extend(skills.iter().filter(|child| parent(child) == Some(skill.id)).map(|child| (child, depth + 1)));
        let made = match skill.descent {
            Some(Descent::Adapts(parent)) => format!("Adapted from {parent}"),
            Some(Descent::Revises(parent)) => format!("Revises {parent}"),
            None => "Written new".to_owned(),
        };
        let calls: String = skill.uses.iter().map(|used| format!(", calls {used}")).collect();
        let indent = if depth == 0 { String::new() } else { format!("{}└ ", "\u{2003}".repeat(depth.min(10))) };
        let name = html!("{}{}", indent, to_code(skill, format!("Skill {}", skill.id)));
        rows.push([name, (&skill.job).into(), format!("{made}{calls}").into(), state(skill)]);
    }
    let table = Table::new([("Skill", ""), ("Job", ""), ("Made", "wide wraps"), ("State", "")]).rows(rows);
    skills.iter().any(|skill| skill.descent.is_some()).then(|| optional("Lineage", "", table)).into()
}

pub(super) fn inquiries(inquiries: &[Inquiry]) -> Html {
    let row = |inquiry: &Inquiry| {
        let outcome = match (inquiry.is_finding, inquiry.retracted) {
            (true, false) => ui::badge(Tone::Good, "Found"),
            (true, true) => ui::badge(Tone::Plain, "Out of date"),
            (false, _) => ui::badge(Tone::Bad, "Not borne out"),
        };
        [inquiry.claim().into(), numbered(&inquiry.receipts), outcome]
    };
    optional(
        "Research",
        "",
        Table::new([("Prediction", "wide wraps"), ("Receipts", ""), ("", "")]).rows(inquiries.iter().map(row)),
    )
}
