//! From a draft to a skill in use, and what the tests of later stages share.

use super::{Site, calling, settle};
use kernel::Call;
use parking_lot::Mutex;
use runtime::hosted::{Agent, Journal, Life, Order, Phase};
use runtime::model::Answer;
use runtime::outbox::Fired;
use std::collections::BTreeSet;

pub(super) const RULES: &str = r#"stage 5
tool status (name: str) -> str : 0
tool stop, restart (name: str) -> str : +
tool wipe (name: str) -> str : -
targets on stop, restart (name: str) = [name]
verb #UP (name: str) -> bool : 0 = (cap-status name) == "up"
verb #STOP (name: str) -> nil : + = ( cap-stop name ; ! )
job fix "Bring it up" done #UP prepare #STOP practice { name: "spare" }
"#;
pub(super) const HEAD: &str = "verb #FIX-1 (name: str) -> nil : + =";

/// Both `restart` and `bounce` bring a service up.
pub(super) async fn site() -> Site {
    let up = Mutex::new(BTreeSet::new());
    let tool = move |call: &Call| {
        let (mut up, name) = (up.lock(), call.arguments.replace(' ', ""));
        match call.tool.as_str() {
            "restart" | "bounce" => up.insert(name.clone()),
            "stop" => up.remove(&name),
            _ => false,
        };
        Fired::ok(if up.contains(&name) { "up" } else { "down" })
    };
    Site::new(RULES, tool).await
}

pub(super) async fn order(agent: &Agent, order: Order) {
    agent.order(order, "olga").await.unwrap();
    settle(agent).await;
    agent.tick().await.unwrap();
}

pub(super) fn fix(name: &str) -> Order {
    Order::Job { job: "fix".to_owned(), arguments: format!(r#"{{"name":"{name}"}}"#) }
}

pub(super) fn learn() -> Order {
    Order::Learn { job: "fix".to_owned() }
}

pub(super) async fn ticks(agent: &Agent, count: usize) {
    for _ in 0..count {
        agent.tick().await.unwrap();
    }
}

/// Also lets the beats pass that a change may have to wait.
pub(super) async fn approve_all(agent: &Agent) {
    for waiting in agent.read(Journal::waiting) {
        order(agent, Order::Approve { id: waiting.id }).await;
    }
    ticks(agent, 20).await;
}

pub(super) async fn teach(site: &Site, agent: &Agent, body: &str) {
    site.will([Answer::saying(format!("{HEAD} {body}"))]);
    order(agent, learn()).await;
    approve_all(agent).await;
}

pub(super) fn last_question(site: &Site) -> String {
    format!("{:?}", site.script.lock().asked.last())
}

async fn model_fixes(site: &Site, agent: &Agent, name: &str) {
    site.will([calling("restart", &format!(r#"{{"name": "{name}"}}"#))]);
    order(agent, fix(name)).await;
}

const BOUNCE: &str = "tool bounce (name: str) -> str : +\ntargets on bounce (name: str) = [name]\n";

#[tokio::test]
async fn a_skill_waits_for_approval_and_then_does_its_job_with_no_model() {
    let site = site().await;
    let agent = site.agent().await;
    site.will([Answer::saying(format!("```sprout\n{HEAD} ( cap-restart name ; ! )\n```"))]);
    order(&agent, learn()).await;
    site.will([calling("restart", r#"{"name": "api"}"#)]);
    order(&agent, fix("api")).await;
    assert_eq!(site.script.lock().asked.len(), 3);
    assert!(agent.read(Journal::waiting)[0].text.contains("( cap-restart name ; ! )"));
    approve_all(&agent).await;
    order(&agent, fix("db")).await;
    let report = site.report(&agent);
    assert_eq!(
        (site.script.lock().asked.len(), report.skills[0].life, report.skills[0].record().good),
        (3, Life::Active, 1),
        "{report:#?}"
    );

    site.deploy(
        &RULES
            .replace("tool stop, restart (name: str)", "tool stop, restart (name: str, hard: bool?)")
            .replace("cap-stop name", "cap-stop { name: name }"),
    )
    .await;
    agent.tick().await.unwrap();
    assert!(!site.report(&agent).skills[0].is_ready());
}

#[tokio::test]
async fn a_skill_cannot_destroy_rewrite_its_test_or_leave_its_practice_case() {
    let site = site().await;
    let agent = site.agent().await;
    site.will([
        Answer::saying("verb #FIX-1 (name: str) -> nil : - = ( checkpoint ; cap-wipe name ; ! )"),
        Answer::saying(format!("{HEAD} nil\nverb #UP (name: str) -> bool : 0 = true")),
        Answer::saying(format!("{HEAD} ( cap-restart name ; cap-stop \"api\" ; ! )")),
    ]);
    order(&agent, learn()).await;
    assert_eq!(site.report(&agent).skills.iter().map(|skill| skill.life).collect::<Vec<_>>(), [Life::Deprecated]);
    assert!(
        site.script
            .lock()
            .fired
            .iter()
            .all(|call| call.arguments.contains("spare") && ["status", "stop"].contains(&&*call.tool))
    );
}

#[tokio::test]
async fn a_shadow_run_refuses_a_skill_that_passes_in_practice_and_breaks_a_rule_on_recorded_jobs() {
    let rules = r#"value gently on bounce (name: str) = name == "spare" else refuse "Only a spare is bounced."
value not-the-vault on restart (name: str) = name != "vault" else refuse "The vault stays as it is.""#;
    for (tool, phase, calls) in [("bounce", Phase::Refused, [false; 2]), ("restart", Phase::Queued, [true; 2])] {
        let site = site().await;
        site.deploy(&format!("{RULES}{BOUNCE}{rules}")).await;
        let agent = site.agent().await;
        model_fixes(&site, &agent, "api").await;
        model_fixes(&site, &agent, "vault").await;
        site.will([Answer::saying(format!("{HEAD} ( cap-{tool} name ; ! )"))]);
        order(&agent, learn()).await;
        let change = site.report(&agent).changes.remove(0);
        assert_eq!((change.phase, &change.shadow.calls[..]), (phase, &calls[..]), "{change:#?}");
        assert_eq!(change.why.contains("Only a spare is bounced"), tool == "bounce");
        let on_real_services =
            site.script.lock().fired.iter().filter(|it| it.tool == tool && !it.arguments.contains("spare")).count();
        assert_eq!(on_real_services, usize::from(tool == "restart"));
    }
}

#[tokio::test]
async fn a_shadow_run_refuses_a_skill_that_works_only_on_practice_cases() {
    let site = site().await;
    let agent = site.agent().await;
    model_fixes(&site, &agent, "api").await;
    teach(&site, &agent, r#"if name == "spare" then ( cap-restart name ; ! )"#).await;
    assert_eq!(site.report(&agent).changes[0].why, "in its shadow run it made no call for any real job");
}

#[tokio::test]
async fn an_experiment_that_cannot_be_set_up_says_why_and_its_skill_is_not_drafted_again() {
    let site = site().await;
    site.deploy(&RULES.replace(" prepare #STOP", "")).await;
    let agent = site.agent().await;
    teach(&site, &agent, "( cap-restart name ; ! )").await;
    assert!(agent.read(|journal| journal.lines().any(|line| line.text.contains("no `prepare` verb undid it"))));
    site.deploy(RULES).await;
    site.wait(60_000);
    settle(&agent).await;
    let lives = Vec::from_iter(site.report(&agent).skills.iter().map(|skill| skill.life));
    assert_eq!((lives, site.script.lock().asked.len()), (vec![Life::Validated], 1));
}

#[tokio::test]
async fn a_model_that_takes_over_from_a_held_skill_is_told_what_has_run() {
    let site = site().await;
    let rule = r#"value ask-first on restart (name: str) = name != "db" else hold "Ask first.""#;
    site.deploy(&format!("{RULES}{rule}")).await;
    let agent = site.agent().await;
    teach(&site, &agent, "( cap-stop name ; ! ; cap-restart name ; ! )").await;
    order(&agent, fix("db")).await;
    let asked = last_question(&site);
    assert!(asked.contains("have run already") && asked.contains(r#"\"stop {"#), "{asked}");
    assert_eq!(site.report(&agent).skills[0].runs, 0);
}

#[tokio::test]
async fn a_suspended_skill_is_tested_again_once_the_job_can_be_done() {
    let site = site().await;
    let rule = r#"value not-those on restart (name: str) = not starts-with(name, "locked") else refuse "No.""#;
    site.deploy(&format!("{RULES}set goal-attempts = 1\n{rule}")).await;
    let agent = site.agent().await;
    teach(&site, &agent, "( cap-restart name ; ! )").await;
    let names = (0..10).map(|nth| format!("web-{nth}")).chain((0..3).map(|nth| format!("locked-{nth}")));
    for name in names {
        order(&agent, fix(&name)).await;
    }
    assert_eq!(site.report(&agent).skills[0].doubt, "it failed 3 times in a row");
    ticks(&agent, 20).await;
    model_fixes(&site, &agent, "api").await;
    approve_all(&agent).await;
    let report = site.report(&agent);
    assert!(report.skills.len() == 1 && report.skills[0].is_ready(), "{report:#?}");
}
