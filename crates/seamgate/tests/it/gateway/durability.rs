//! A verdict is durable before its call leaves, and a conversation takes space in proportion to its length.

use super::{RULES, Rig, read};
use crate::agent::{Agent, MODES};
use crate::provider::{Provider, Say};
use crate::support::Project;
use futures_util::future::join_all;
use kernel::Decision;
use std::cell::Cell;
use std::collections::HashSet;
use std::process::Command;
use std::time::Duration;
use wire::Api;

/// Works until the gateway is gone, and gives the ids of the calls that it received.
async fn work(mut agent: Agent, received: &Cell<usize>) -> Vec<String> {
    let mut ids = Vec::new();
    agent.add_user("Read everything.");
    while let Ok(heard) = agent.try_send(agent.request()).await {
        assert_eq!(heard.calls.len(), 1, "{}", heard.raw);
        ids.push(heard.calls[0].id.clone());
        received.set(received.get() + 1);
        agent.add_results(&[&heard.calls[0].id]);
    }
    ids
}

fn fresh_reader() -> impl FnMut(&crate::provider::Asked) -> Say {
    let mut number = 0;
    move |_| {
        number += 1;
        read(&format!("file {number}"))
    }
}

#[tokio::test]
async fn a_kill_under_load_loses_no_verdict_that_a_client_received() {
    let provider = Provider::with(fresh_reader()).await;
    let server = Project::new(RULES).serve(&["--upstream", &provider.url]);
    let mut rig = Rig { provider, server };
    let mut received = Vec::new();
    for round in 0..8 {
        let count = Cell::new(0);
        let agents = MODES.into_iter().cycle().take(18).map(|(api, streamed)| work(rig.agent(api, streamed), &count));
        let agents = join_all(agents);
        let kill = async {
            while count.get() < 10 + round * 7 {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            rig.server.child.kill().unwrap();
        };
        received.extend(tokio::join!(agents, kill).0.concat());
        rig.restart();
    }
    let released = rig.all_events::<Decision>().await.into_iter().filter(|(_, decision)| decision.released);
    let recorded: HashSet<String> = released.map(|(_, decision)| decision.call().unwrap().id).collect();
    assert_eq!(received.iter().filter(|id| !recorded.contains(*id)).count(), 0);
    let verified = rig.server.project.run(&["verify"]);
    assert_eq!(verified.status, 0, "{}{}", verified.out, verified.err);
    // A request that the kill cut short has no body for the provider to read.
    rig.provider.rejected();
}

#[cfg(unix)]
#[tokio::test]
async fn a_ledger_that_cannot_be_written_releases_nothing() {
    let (provider, project) = (Provider::with(fresh_reader()).await, Project::new(RULES));
    let too_much = "x".repeat(2 << 20);
    project.write("full.log", &too_much);
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        r#"trap '' XFSZ; ulimit -f 2000; exec "$@" 2>>full.log"#,
        "sh",
        env!("CARGO_BIN_EXE_seamgate"),
    ]);
    limited.args(["serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0", "--upstream", &provider.url]);
    limited.current_dir(project.path("")).env_clear();
    let rig = Rig { server: project.start(limited), provider };
    for (api, streamed) in MODES {
        let heard = rig.agent(api, streamed).say(&too_much).await;
        assert!(heard.error().contains("could not record a verdict") && !heard.raw.contains("call_0"), "{}", heard.raw);
    }
    assert!(rig.all_events::<Decision>().await.is_empty());
    assert_eq!(project.run(&["verify"]).status, 0);
}

/// The size of a closed ledger that holds one conversation, in which each result has 1,000 bytes.
async fn ledger_bytes(api: Api, turns: usize) -> u64 {
    let (provider, project) = (Provider::start().await, Project::new(RULES));
    let server = project.serve(&["--upstream", &provider.url]);
    let mut agent = Agent::new(&server, api, false);
    agent.add_user("Read everything.");
    for turn in 0..turns {
        let refused = (turn % 10 == 0).then(|| Say::call("raed", format!(r#"{{"turn":{turn}}}"#)));
        provider.will(refused.into_iter().chain([read(&format!("file {turn}"))]));
        agent.send().await;
        agent.add_results(&[&format!("{turn:04} ").repeat(200)]);
        provider.asked();
    }
    assert_eq!(server.terminate(), Some(0));
    project.path(".seamgate/ledger.db").metadata().unwrap().len()
}

#[tokio::test]
async fn two_hundred_turns_take_space_in_proportion() {
    for api in Api::ALL {
        let [none, fifty, two_hundred] = join_all([0, 50, 200].map(|turns| ledger_bytes(api, turns))).await[..] else {
            unreachable!()
        };
        let (early, overall) = ((fifty - none) / 50, (two_hundred - none) / 200);
        println!("{api:?}: {early} bytes a turn over 50 turns, {overall} over 200");
        assert!(overall * 4 < early * 5 && overall < 6000, "{api:?}: {early} bytes a turn, then {overall}");
    }
}

#[tokio::test]
async fn a_checker_that_panics_decides_and_records_nothing() {
    let runtime = runtime::Runtime::new(ledger::Ledger::in_memory().unwrap(), kernel::Rules::open());
    let conversation = runtime.begin("caller").unwrap();
    let proposal = kernel::Call::new("1", "wipe", "{}").into();
    let outcome = runtime.transact(&conversation, |step| -> Result<(), _> {
        step.propose(std::slice::from_ref(&proposal), kernel::Mode::Enforce)?;
        panic!("a fault in the checker")
    });
    assert!(matches!(outcome.await, Err(runtime::Error::Panicked)));
    assert_eq!(runtime.ledger().position().await.unwrap(), 0);
}
