//! Predictions, their experiments, and what becomes of a finding.

use super::Site;
use super::learning::{HEAD, RULES, approve_all, fix, last_question, order, site};
use runtime::hosted::{Agent, Order};
use runtime::model::Answer;

async fn research(site: &Site, agent: &Agent, bodies: &[&str]) {
    site.will(bodies.iter().map(|body| Answer::saying(format!("{HEAD} {body}"))));
    order(agent, Order::Research { job: "fix".to_owned() }).await;
}

#[tokio::test]
async fn only_what_experiments_bear_out_reaches_the_model_and_only_while_it_holds() {
    let site = site().await;
    let agent = site.agent().await;
    research(&site, &agent, &["( cap-restart name ; ! )", "( cap-stop name ; ! ) ;; predict done"]).await;
    assert!(last_question(&site).contains("That was refused. End it with your prediction"));
    let body = r#"if name == "other" then ( cap-stop name ; ! ) else ( cap-restart name ; ! ) ;; predict done"#;
    research(&site, &agent, &[body]).await;
    assert!(last_question(&site).contains("This was not borne out"));
    order(&agent, fix("api")).await;
    let shown = last_question(&site);
    assert!(
        shown.contains("Calling restart does the job fix, by 5 of 5") && !shown.contains("Calling stop"),
        "{shown}"
    );

    site.deploy(&format!("{RULES}describe restart \"Now only asks for a restart.\"")).await;
    order(&agent, fix("db")).await;
    assert!(!last_question(&site).contains("Calling restart"));
}

#[tokio::test]
async fn a_way_that_is_found_becomes_a_skill_by_the_change_protocol() {
    let site = site().await;
    let agent = site.agent().await;
    research(&site, &agent, &["( cap-restart name ; ! ) ;; predict done"]).await;
    assert!(!site.report(&agent).skills[0].is_ready());
    approve_all(&agent).await;
    order(&agent, fix("api")).await;
    assert_eq!((site.report(&agent).skills[0].record().good, site.script.lock().asked.len()), (1, 1));
}
