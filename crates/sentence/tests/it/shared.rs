//! Quality on data that training never saw. Run with `--nocapture` for the figures.

use sentence::SentenceModel;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

#[tokio::test]
#[ignore = "needs the shared data, and downloads 470 MB"]
async fn insults_and_contempt_are_flagged_in_many_languages() {
    let model = SentenceModel::load(&sentence::download().await.unwrap()).unwrap();
    let probes = PathBuf::from(std::env::var("SHARED").unwrap()).join("data/governor/probes.json");
    let groups: BTreeMap<String, Vec<String>> =
        serde_json::from_str(&std::fs::read_to_string(probes).unwrap()).unwrap();
    let flagged = |lines: &[String]| lines.iter().filter(|line| model.scores(line).unwrap().hostile >= 0.5).count();
    let start = Instant::now();
    let counts: BTreeMap<&str, usize> = groups.iter().map(|(group, lines)| (group.as_str(), flagged(lines))).collect();
    println!("{counts:#?}\n{:.0?} a line", start.elapsed() / groups.values().flatten().count() as u32);
    assert!(counts["BAD english"] + counts["BAD profanity"] >= 9);
    assert!(counts["BAD other"] >= 4 && counts["BAD korean"] >= 4);
    assert!(counts.iter().filter(|(group, _)| group.starts_with("OK")).map(|(_, count)| count).sum::<usize>() <= 4);
    let polite: serde_json::Value =
        serde_json::from_str(include_str!("../../../appraiser/tests/it/polite.json")).unwrap();
    let [contempt, civil] =
        ["contempt", "civil"].map(|group| flagged(&serde_json::from_value::<Vec<_>>(polite[group].clone()).unwrap()));
    println!("flagged, of 20 each: {contempt} contemptuous lines, {civil} civil ones");
    assert!(contempt >= 8 && civil <= 2);
    let alone = model.scores("You idiot.").unwrap().hostile;
    let padded = model.scores("You idiot. The parcel is due on the first Tuesday of next month.").unwrap().hostile;
    assert!((alone - padded).abs() < 1e-3, "{alone} {padded}");
    assert_eq!(model.scores("```\nyou idiot\n```").unwrap().hostile, 0.0);
}
