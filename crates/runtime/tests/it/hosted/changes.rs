//! Changes other than skills: their roll-out, their rollback, and the operator's say in them.

use super::learning::{RULES, approve_all, fix, last_question, order, site, ticks};
use super::{Site, calling};
use runtime::hosted::{Agent, Journal, Order, Phase, Surroundings};
use runtime::model::{Answer, Model, Question, Said};
use std::sync::Arc;

const HINT: &str = r#"{"change": "hint", "domain": "tools", "text": "Be quick."}"#;

async fn improve(site: &Site, agent: &Agent, patches: &[&str]) {
    site.will(patches.iter().map(|patch| Answer::saying(*patch)));
    order(agent, Order::Improve { domain: "tools".to_owned() }).await;
}

async fn jobs(site: &Site, agent: &Agent, prefix: &str, count: usize, done: bool) {
    for name in (0..count).map(|nth| format!("{prefix}-{nth}")) {
        site.will(done.then(|| calling("restart", &format!(r#"{{"name": "{name}"}}"#))));
        order(agent, fix(&name)).await;
    }
}

fn at_stage(stage: u8) -> String {
    format!("{}set goal-attempts = 1\n", RULES.replace("stage 5", &format!("stage {stage}")))
}

#[tokio::test]
async fn a_canary_moves_jobs_to_another_model_that_does_them_better() {
    let site = site().await;
    site.deploy(&at_stage(4)).await;
    let able = |question: &Question| {
        Ok(match question.messages.last() {
            Some(Said::User(job)) => calling("restart", job.trim_start_matches("Bring it up ")),
            _ => Answer::saying("Done."),
        })
    };
    let routes = [("able".to_owned(), Arc::new(able) as Arc<dyn Model>)].into();
    let agent = site.runtime.host("ada", Surroundings { routes, ..site.surroundings() }).await.unwrap();
    let route = |model| format!(r#"{{"change": "route", "domain": "tools", "model": "{model}"}}"#);
    improve(&site, &agent, &[&route("unheard-of"), &route("able")]).await;
    assert!(last_question(&site).contains("That model is not offered"));
    approve_all(&agent).await;
    for round in 0..30 {
        if site.report(&agent).standing.is_empty() {
            jobs(&site, &agent, &round.to_string(), 10, false).await;
        }
    }
    let change = site.report(&agent).changes.remove(0);
    assert_eq!((change.phase, change.gain), (Phase::Confirmed, Some(1.0)), "{change:#?}");
    let asked = site.script.lock().asked.len();
    jobs(&site, &agent, "after", 10, false).await;
    assert_eq!((site.report(&agent).jobs["fix"].good >= 10, site.script.lock().asked.len()), (true, asked));
}

#[tokio::test]
async fn a_confirmed_hint_is_not_shown_at_a_lower_stage_and_can_be_taken_back() {
    let site = site().await;
    site.deploy(&at_stage(3)).await;
    let agent = site.agent().await;
    improve(&site, &agent, &[HINT]).await;
    approve_all(&agent).await;
    jobs(&site, &agent, "web", 10, true).await;
    let id = site.report(&agent).standing[0].id;
    for (stage, is_shown) in [(2, false), (3, true)] {
        site.deploy(&at_stage(stage)).await;
        jobs(&site, &agent, &format!("at-{stage}"), 1, true).await;
        assert_eq!(last_question(&site).contains("Be quick."), is_shown);
    }
    order(&agent, Order::Cancel { id }).await;
    jobs(&site, &agent, "after", 1, true).await;
    assert!(!last_question(&site).contains("Be quick.") && site.report(&agent).standing.is_empty());
}

#[tokio::test]
async fn a_change_that_was_rolled_back_needs_an_operator_even_at_an_earned_stage() {
    let site = site().await;
    site.deploy(&at_stage(3)).await;
    let agent = site.agent().await;
    jobs(&site, &agent, "web", 100, true).await;
    ticks(&agent, 100).await;
    let before = site.report(&agent);
    assert_eq!(before.earned, 3, "{:#?}", before.requirements);
    improve(&site, &agent, &[HINT]).await;
    jobs(&site, &agent, "good", 7, true).await;
    jobs(&site, &agent, "bad", 3, false).await;
    let after = site.report(&agent);
    assert_eq!((after.changes[0].phase, after.tuning), (Phase::RolledBack, before.tuning));
    improve(&site, &agent, &[HINT]).await;
    assert!(agent.read(Journal::waiting)[0].why.contains("was rolled back"));
}
