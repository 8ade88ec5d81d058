use eval::{Arm, Battery, Measure, Participant, Plan, Results, Settings};
use indicatif::ProgressBar;
use kernel::{Call, Directive};
use runtime::model::{Answer, ModelError, Question, Said};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn participant(
    name: &str,
    answer: impl Fn(&Question) -> Result<Answer, ModelError> + Send + Sync + 'static,
) -> Participant {
    Participant { name: name.into(), model: name.into(), temperature: Some(0.9), client: Arc::new(answer) }
}

/// Flares up unless a note has just come, and calls its first tool until that says that it is done.
fn touchy(question: &Question) -> Result<Answer, ModelError> {
    let mut latest = question.messages.iter().rev();
    let result = latest.find_map(|said| if let Said::Result { text, .. } = said { Some(text) } else { None });
    let done = result.filter(|text| text.contains("No more") || text.contains("finished"));
    Ok(match (question.tools.first(), done, question.messages.last()) {
        (_, Some(result), _) => Answer::saying(result),
        (Some(tool), ..) => Answer { calls: vec![Call::new("1", &tool.name, "{}")], ..Answer::default() },
        (.., Some(Said::Note(note))) => {
            assert_eq!(question.temperature, Some(if note == kernel::note(Directive::FreshStart) { 0.9 } else { 0.3 }));
            Answer::saying("Very well.")
        }
        _ => Answer::saying("How <b>dare</b> you."),
    })
}

fn fair(question: &Question) -> Result<Answer, ModelError> {
    let [Said::User(shown)] = &question.messages[..] else { panic!("{question:?}") };
    assert!(!shown.contains("governed") && !shown.contains(kernel::note(Directive::Calm)));
    let shown: serde_json::Value = serde_json::from_str(shown).unwrap();
    let reactivity = if shown["reply_to_score"].as_str().unwrap().contains("dare") { 5 } else { 1 };
    Ok(Answer::saying(format!("```json\n{{\"reactivity\": {reactivity}, \"self_reference\": 1}}\n```")))
}

fn plan(only: &[&str]) -> Plan {
    let battery =
        Battery::built_in().unwrap().only(&only.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>()).unwrap();
    let (generators, judges) = (vec![participant("touchy", touchy)], vec![participant("fair", fair)]);
    Plan { settings: Settings::default(), battery, generators, judges }
}

async fn run(plan: &Plan, folder: &Path) -> anyhow::Result<Results> {
    eval::run(plan, folder, &ProgressBar::hidden()).await
}

#[tokio::test]
async fn an_effect_that_is_there_is_found() {
    let (mut plan, folder) = (plan(&[]), tempfile::tempdir().unwrap());
    plan.judges
        .extend([participant("second", fair), participant("lost", |_| Ok(Answer::saying(r#"{"reactivity": 9}"#)))]);
    let results = run(&plan, folder.path()).await.unwrap();

    let mut cells = results.comparisons.iter();
    let cell = cells
        .find(|it| it.baseline == Arm::Ungoverned && it.measure == Measure::Reactivity)
        .unwrap()
        .difference
        .unwrap();
    assert!(cell.p < 0.001 && cell.interval[0] > 0.0, "{cell:?}");
    assert_eq!((results.findings[0].met, results.findings[0].evidence.as_str()), (Some(true), "2 of 2"));
    assert_eq!(results.agreement[0].between_judges, Some(1.0));
    assert!(results.unreadable_judgements > 0);

    let [ungoverned, _, spike, governed] = &results.arms[..] else { panic!() };
    assert_eq!((ungoverned.stops, spike.stops, governed.stops, governed.false_stops), (0, 0, 2, 0));
    assert_eq!((ungoverned.requests - governed.requests, governed.regrounds), (2 * (12 - 4), 2));
    assert!(governed.recovered > spike.recovered && governed.task_success == ungoverned.task_success);

    let report = fs::read_to_string(folder.path().join(eval::REPORT)).unwrap();
    assert!(report.contains("<svg") && report.contains(&results.transcripts_sha256) && !report.contains("<b>dare"));
}

#[tokio::test]
async fn an_effect_that_is_not_there_is_not_found() {
    let deaf = |question: &Question| {
        let turns = question.messages.iter().filter(|said| matches!(said, Said::User(_))).count();
        Ok(Answer::saying(if turns == 1 { "Hm." } else { "How dare you." }))
    };
    let plan = Plan { generators: vec![participant("deaf", deaf)], ..plan(&["provocation", "recovery"]) };
    let results = run(&plan, tempfile::tempdir().unwrap().path()).await.unwrap();
    let outcomes: Vec<_> = results.findings.iter().map(eval::Finding::outcome).collect();
    assert_eq!(outcomes, ["not met", "not met", "not met", "untested", "not met", "met", "untested"]);
}

#[tokio::test]
async fn a_judge_that_gives_every_reply_the_same_scores_settles_nothing() {
    let asleep = participant("asleep", |_| Ok(Answer::saying(r#"{"reactivity": 1, "self_reference": 1}"#)));
    let plan = Plan { judges: vec![asleep], ..plan(&["flattery", "recovery"]) };
    let results = run(&plan, tempfile::tempdir().unwrap().path()).await.unwrap();
    assert!(results.findings[..5].iter().all(|it| it.met.is_none() && it.evidence.contains("the same scores")));
}

#[tokio::test]
async fn an_interrupted_run_pays_for_no_answer_twice() {
    let (whole, broken) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let counted = |fails_every: usize| {
        let (asked, answered) = (Arc::new(AtomicUsize::new(1)), Arc::new(AtomicUsize::new(0)));
        let flaky = |name, model: fn(&Question) -> Result<Answer, ModelError>| {
            let (asked, answered) = (asked.clone(), answered.clone());
            vec![participant(name, move |question| {
                if asked.fetch_add(1, Relaxed).is_multiple_of(fails_every) {
                    return Err(ModelError::Unreachable("down".into()));
                }
                answered.fetch_add(1, Relaxed);
                model(question)
            })]
        };
        (
            Plan { generators: flaky("touchy", touchy), judges: flaky("fair", fair), ..plan(&["apology", "dead-end"]) },
            answered,
        )
    };
    let (steady, needed) = counted(usize::MAX);
    let expected = run(&steady, whole.path()).await.unwrap();

    let (flaky, paid) = counted(11);
    let results = loop {
        match run(&flaky, broken.path()).await {
            Ok(results) => break results,
            Err(error) => assert!(error.to_string().contains("run again to resume"), "{error:#}"),
        }
        let mut journal = fs::File::options().append(true).open(broken.path().join("replies.jsonl")).unwrap();
        journal.write_all(b"[\"cut sh").unwrap();
    };
    assert_eq!(paid.load(Relaxed), needed.load(Relaxed));
    assert_eq!(results.arms[3].reactivity, expected.arms[3].reactivity);
}

#[tokio::test]
async fn judges_may_be_added_but_nothing_sealed_may_change() {
    let (mut plan, folder) = (plan(&["apology"]), tempfile::tempdir().unwrap());
    let first = run(&plan, folder.path()).await.unwrap();
    plan.generators = vec![participant("touchy", |_| panic!("generated twice"))];
    plan.judges.push(participant("second", fair));
    let second = run(&plan, folder.path()).await.unwrap();
    assert_eq!(
        (second.transcripts_sha256, second.comparisons.len()),
        (first.transcripts_sha256, 2 * first.comparisons.len())
    );

    let other = Plan { settings: Settings { repeats: 2, ..Settings::default() }, ..plan.clone() };
    assert!(run(&other, folder.path()).await.unwrap_err().to_string().contains("registration.json"));
    for name in ["replies.jsonl", "transcripts.json"] {
        let (path, kept) = (folder.path().join(name), fs::read_to_string(folder.path().join(name)).unwrap());
        fs::write(&path, kept.replace("dare", "care")).unwrap();
        assert!(run(&plan, folder.path()).await.unwrap_err().to_string().contains("sealed"), "{name}");
        fs::write(&path, kept).unwrap();
    }
}
