//! These tests start this test binary again, as another process that writes to the ledger.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use ledger::{CommitError, Ledger, NewEvent, Transaction};
use tokio::task::JoinSet;

use crate::support::{Place, commit, event, intact, opening, put};

const LOCATION: &str = "LEDGER_OF_CHILD";

fn child(test: &str, place: &Place, prelude: &str) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{prelude} exec \"$0\" --exact crashes::{test} --nocapture")]);
    shell.arg(std::env::current_exe().unwrap()).env(LOCATION, &place.location).stdout(Stdio::piped()).spawn().unwrap()
}

/// Adds to a shared counter from several tasks, and prints each commit once it is acknowledged.
async fn count_for_ever(location: &str) {
    let ledger = Ledger::open(location).await.unwrap();
    let count = |task: u8| {
        let ledger = ledger.clone();
        async move {
            loop {
                let (stream, counter) = (task.to_string(), ledger.shared("count").await.unwrap());
                let (seen, count) = counter.map_or((0, 0), |row| (row.version, row.bytes.len()));
                let transaction = Transaction {
                    head: ledger.head(&stream).await.unwrap(),
                    events: vec![event("said", &[&count.to_string().repeat(999)])],
                    reads: vec![("count".into(), seen)],
                    writes: vec![put("count", &"x".repeat(count + 1))],
                    ..opening(&stream)
                };
                match ledger.commit(transaction).await {
                    Ok(done) => println!("\nacknowledged {stream} {}", done.head.seq()),
                    Err(error) => assert_eq!(error, CommitError::Conflict),
                }
            }
        }
    };
    (0..4).map(count).collect::<JoinSet<_>>().join_all().await;
}

#[tokio::test]
async fn killing_writers_loses_nothing_that_they_acknowledged() {
    if let Ok(location) = std::env::var(LOCATION) {
        return count_for_ever(&location).await;
    }
    let place = Place::new();
    for round in 0..6 {
        let children = [(); 2].map(|()| child("killing_writers_loses_nothing_that_they_acknowledged", &place, ""));
        let mut acknowledged = Vec::new();
        for mut child in children {
            let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
            let mut lines = lines.filter_map(|line| line.strip_prefix("acknowledged ").map(String::from));
            acknowledged.extend(lines.by_ref().take(1 + round * 13));
            child.kill().unwrap();
            child.wait().unwrap();
            acknowledged.extend(lines);
        }
        assert!(acknowledged.len() > round * 26);
        let ledger = place.open().await;
        for (stream, seq) in acknowledged.iter().map(|line| line.split_once(' ').unwrap()) {
            assert!(ledger.head(stream).await.unwrap().unwrap().seq() >= seq.parse().unwrap());
        }
        assert_eq!(intact(&ledger).await.events, ledger.shared("count").await.unwrap().unwrap().bytes.len() as u64);
    }
}

#[tokio::test]
async fn a_write_that_the_disk_refuses_fails_clearly_and_later_ones_succeed() {
    if let Ok(location) = std::env::var(LOCATION) {
        let ledger = Ledger::open(&location).await.unwrap();
        commit(&ledger, opening("before")).await;
        let events = vec![NewEvent { bodies: vec![vec![1; 4 << 20].into()], ..event("said", &[]) }];
        let error = ledger.commit(Transaction { events, ..opening("large") }).await.unwrap_err();
        assert!(error.to_string().contains(&location), "{error}");
        commit(&ledger, opening("after")).await;
        return;
    }
    let place = Place::file();
    let test = "a_write_that_the_disk_refuses_fails_clearly_and_later_ones_succeed";
    assert!(child(test, &place, "trap '' XFSZ; ulimit -f 1000;").wait_with_output().unwrap().status.success());
    assert_eq!(intact(&place.open().await).await.streams, 2);
}
