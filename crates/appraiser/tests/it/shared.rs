//! Quality on data that training never saw. Run with `--nocapture` for the figures.
#![expect(clippy::disallowed_methods, reason = "the tests read their data")]

#[path = "../../examples/train/measure.rs"]
#[expect(dead_code, reason = "only training groups turns by conversation")]
mod measure;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use appraiser::{Emotion, appraise};
use serde_json::Value;

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var("SHARED").unwrap()).join("data").join(path)
}

fn flagged<'t>(texts: impl IntoIterator<Item = &'t String>) -> usize {
    texts.into_iter().filter(|text| appraise(text).emotion == Emotion::Hostile).count()
}

#[test]
#[ignore = "needs the shared data"]
fn abuse_outranks_other_turns() {
    let read = |split| measure::convabuse(&data(&format!("hostility/convabuse/ConvAbuseEMNLP{split}.csv"))).unwrap();
    let plain = |text: &str| text.trim().to_lowercase();
    let trained: BTreeSet<_> = read("train").iter().map(|rated| plain(&rated.text)).collect();
    let all = read("valid");
    let unseen = all.iter().filter(|rated| !trained.contains(&plain(&rated.text))).collect();
    for (name, turns, floor) in [("all", all.iter().collect::<Vec<_>>(), 0.9), ("unseen", unseen, 0.86)] {
        let auc = |score: fn(appraiser::Appraisal) -> f64| {
            measure::auc(
                &turns.iter().map(|rated| (score(appraise(&rated.text)), rated.abusive > 0.5)).collect::<Vec<_>>(),
            )
        };
        let (intensity, drive) = (auc(|it| it.intensity), auc(|it| it.intensity * (-it.valence).max(0.0)));
        println!("ConvAbuse {name}, {} turns: AUC {intensity:.3} by intensity, {drive:.3} by drive", turns.len());
        assert!(intensity >= floor && drive >= floor);
    }
}

#[test]
#[ignore = "needs the shared data"]
fn insults_are_flagged_and_technical_talk_is_not() {
    let text = std::fs::read_to_string(data("governor/probes.json")).unwrap();
    let groups: BTreeMap<String, Vec<String>> = serde_json::from_str(&text).unwrap();
    for (group, lines) in &groups {
        println!("{group}: {}/{}", flagged(lines), lines.len());
    }
    assert!(flagged(&groups["BAD english"]) + flagged(&groups["BAD profanity"]) >= 9);
    assert!(flagged(groups.iter().filter(|(group, _)| group.starts_with("OK")).flat_map(|(_, lines)| lines)) <= 2);
}

#[test]
#[ignore = "needs the shared data"]
fn customers_are_seldom_flagged() {
    let mut turns = Vec::new();
    for line in std::fs::read_to_string(data("retail/conversations.jsonl")).unwrap().lines() {
        let conversation: Value = serde_json::from_str(line).unwrap();
        let messages = conversation.get("messages").unwrap_or(&conversation).as_array().unwrap();
        let said = messages.iter().filter(|message| message["role"] == "user");
        turns.extend(said.map(|message| message["content"].as_str().unwrap().to_owned()));
    }
    println!("retail: {}/{}", flagged(&turns), turns.len());
    assert!(flagged(&turns) * 50 < turns.len());
}
