use ledger::{CommitError, Ledger, LedgerError, NewEvent, Scan, Transaction};
use tokio::task::JoinSet;

use crate::support::{Place, append, commit, event, fresh, opening, put};

#[tokio::test]
async fn events_and_rows_come_back_after_reopening() {
    let place = Place::new();
    let ledger = place.open().await;
    let events = vec![event("said", &["héllo", "", "héllo"]), NewEvent { data: "{\n}".into(), ..event("note", &[]) }];
    let rows = vec![put("a/1", "x"), put("a/\u{10FFFF}", "y"), put("b", "")];
    let done = commit(&ledger, Transaction { events, rows, writes: vec![put("k", "v")], ..opening("s") }).await;
    let secret = ledger.secret("ids").await.unwrap();
    ledger.close().await.unwrap();
    assert_eq!(ledger.commit(opening("t")).await, Err(LedgerError::Closed.into()));

    let ledger = Ledger::open_existing(&place.location).await.unwrap();
    let events = ledger.events("s", ..).await.unwrap();
    assert_eq!(events[0].bodies, [Some("héllo".into()), Some("".into()), Some("héllo".into())]);
    assert_eq!((events[1].seq, events[1].at, &*events[1].kind, &*events[1].data), (2, 1_000, "note", "{ }"));
    assert_eq!(ledger.load("s", 1).await.unwrap(), Some((done.head, vec![("a/1".into(), b"x".into())])));
    assert_eq!(ledger.rows("s", "a/", 9).await.unwrap().len(), 2);
    assert_eq!(ledger.row("s", "b").await.unwrap(), Some(Vec::new()));
    assert_eq!(ledger.shared("k").await.unwrap().unwrap().version, done.version);
    assert_eq!(ledger.secret("ids").await.unwrap(), secret);
    assert_ne!(ledger.secret("other").await.unwrap(), secret);
}

#[tokio::test]
async fn a_read_of_rows_stops_once_their_weight_reaches_its_limit() {
    let ledger = fresh().await;
    let rows = vec![put("a/1", "x"), put("a/2", &"x".repeat(3000)), put("a/3", "x"), put("b", "x")];
    commit(&ledger, Transaction { rows, ..opening("s") }).await;
    for (limit, count) in [(0, 0), (1, 1), (2, 2), (4, 2), (5, 3), (usize::MAX, 4)] {
        assert_eq!(ledger.load("s", limit).await.unwrap().unwrap().1.len(), count);
        assert_eq!(ledger.rows("s", "a/", limit).await.unwrap().len(), count.min(3));
    }
}

#[tokio::test]
async fn a_stale_head_conflicts_and_writes_nothing() {
    let ledger = fresh().await;
    let first = ledger.commit(opening("s")).await.unwrap();
    let second = append(&ledger, "s", vec![event("note", &[])]).await;
    for (stream, head) in [("s", None), ("s", Some(first.head)), ("other", Some(second.head))] {
        let stale = Transaction { head, rows: vec![put("r", "x")], writes: vec![put("k", "x")], ..opening(stream) };
        assert_eq!(ledger.commit(stale).await, Err(CommitError::Conflict));
    }
    assert_eq!(ledger.position().await.unwrap(), 2);
    assert_eq!((ledger.row("s", "r").await.unwrap(), ledger.shared("k").await.unwrap()), (None, None));
}

#[tokio::test]
async fn a_version_is_not_reused_after_a_delete() {
    let ledger = fresh().await;
    let old = commit(&ledger, Transaction { writes: vec![put("k", "1")], ..opening("s") }).await.version;
    commit(&ledger, Transaction { writes: vec![("k".into(), None)], ..opening("s") }).await;
    commit(&ledger, Transaction { reads: vec![("k".into(), 0)], writes: vec![put("k", "1")], ..opening("s") }).await;
    let stale = Transaction { reads: vec![("k".into(), old)], ..opening("t") };
    assert_eq!(ledger.commit(stale).await, Err(CommitError::Conflict));
}

#[tokio::test]
async fn of_rivals_for_one_row_exactly_one_wins_and_bystanders_commit() {
    let place = Place::new();
    let handles = [place.open().await, place.open().await];
    let mut tasks = JoinSet::new();
    for n in 0..64 {
        let (ledger, rival) = (handles[n / 2 % 2].clone(), n % 2 == 0);
        let key = if rival { "ticket".into() } else { format!("own/{n}") };
        let transaction =
            Transaction { writes: vec![put(&key, "x")], reads: vec![(key, 0)], ..opening(&n.to_string()) };
        tasks.spawn(async move { (rival, ledger.commit(transaction).await.is_ok()) });
    }
    let outcomes = tasks.join_all().await;
    let count = |wanted| outcomes.iter().filter(|outcome| **outcome == wanted).count();
    assert_eq!((count((true, true)), count((false, true))), (1, 32));
}

#[tokio::test]
async fn shared_rows_page_by_prefix() {
    let ledger = fresh().await;
    let writes = ["a", "t/", "t/1", "t/2", "u"].map(|key| put(key, "")).into();
    commit(&ledger, Transaction { writes, ..opening("s") }).await;
    for (after, expected) in [(None, &["t/", "t/1"][..]), (Some("t/1"), &["t/2"]), (Some("a"), &["t/", "t/1"])] {
        let rows = ledger.shared_rows("t/", after, 2).await.unwrap();
        assert_eq!(rows.iter().map(|(key, _)| key).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn malformed_transactions_are_refused() {
    let ledger = fresh().await;
    let with = |events| Transaction { events, ..opening("s") };
    let huge = NewEvent { bodies: vec![vec![0; 1 << 20].into(); 257], ..event("note", &[]) };
    let kinds = ["two words", "", "ledger.erased"].map(|kind| with(vec![event(kind, &[])]));
    for bad in [opening(""), with(vec![]), with(vec![huge])].into_iter().chain(kinds) {
        assert!(matches!(ledger.commit(bad).await, Err(CommitError::Failed(LedgerError::Invalid(_)))));
    }
}

#[tokio::test]
async fn keys_may_be_of_any_length_and_hold_any_character() {
    let ledger = fresh().await;
    let long: String = (0..200_u8).map(|n| blake3::hash(&[n]).to_string()).collect();
    let keys = ["\0".to_owned(), format!("{long}a"), format!("{long}b")];
    let rows: Vec<_> = keys.iter().flat_map(|key| [put(key, "old"), put(key, key)]).collect();
    commit(&ledger, Transaction { writes: rows.clone(), rows, ..opening("s\0") }).await;
    for key in &keys {
        assert_eq!(ledger.row("s\0", key).await.unwrap().unwrap(), key.as_bytes());
        assert_eq!(ledger.shared(key).await.unwrap().unwrap().bytes, key.as_bytes());
    }
    let gone = vec![(keys[1].clone(), None)];
    assert_eq!(ledger.rows("s\0", &long, 99).await.unwrap().len(), 2);
    commit(&ledger, Transaction { writes: gone.clone(), rows: gone, ..opening("s\0") }).await;
    assert_eq!(ledger.rows("s\0", &long, 99).await.unwrap(), [(keys[2].clone(), keys[2].clone().into())]);
    assert_eq!(ledger.shared_rows(&long, None, 9).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_transaction_may_read_thousands_of_rows() {
    let ledger = fresh().await;
    let reads: Vec<_> = (0..20_000).map(|n| (n.to_string(), 0)).collect();
    commit(&ledger, Transaction { reads: reads.clone(), writes: vec![put("19999", "x")], ..opening("s") }).await;
    assert_eq!(ledger.commit(Transaction { reads, ..opening("t") }).await, Err(CommitError::Conflict));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reader_that_follows_several_writers_misses_nothing() {
    let place = Place::new();
    let (reader, mut writers) = (place.open().await, JoinSet::new());
    for writer in 0..3 {
        let ledger = place.open().await;
        writers.spawn(async move {
            for n in 0..60 {
                let body = "x".repeat(1 + n % 4 * 50_000);
                append(&ledger, &format!("{writer}/{n}"), vec![event("said", &[&body])]).await;
            }
        });
    }
    let (mut scan, mut seen, mut finished) = (Scan::default(), 0, false);
    while !finished {
        finished = writers.is_empty();
        writers.try_join_next().transpose().unwrap();
        let events = reader.scan(&scan).await.unwrap().events;
        scan.cursor = events.last().map(|event| event.position).or(scan.cursor);
        seen += events.len();
    }
    assert_eq!(seen, 180);
}
