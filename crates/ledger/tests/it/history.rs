use ledger::{Ledger, NewEvent, Order, Scan, Search, Tally, Transaction};
use tokio::task::JoinSet;

use crate::support::{append, commit, event, fresh, opening};

async fn positions(ledger: &Ledger, mut scan: Scan) -> Vec<u64> {
    let mut found = Vec::new();
    loop {
        let page = ledger.scan(&scan).await.unwrap();
        assert!(page.events.len() <= scan.limit);
        found.extend(page.events.iter().map(|event| event.position));
        scan.cursor = page.next;
        if page.next.is_none() {
            return found;
        }
    }
}

#[tokio::test]
async fn pages_cover_every_event_once_in_both_directions() {
    let ledger = fresh().await;
    let kind = |position| if [5, 1024, 3300].contains(&position) { "rare" } else { "common" };
    for commit in 0..110 {
        append(&ledger, "s", (1..=31).map(|n| event(kind(commit * 31 + n), &[])).collect()).await;
    }
    for (kinds, limit, mut expected) in
        [(vec![], 97, (1..=3410).collect()), (vec!["rare".into()], 2, vec![5, 1024, 3300])]
    {
        let scan = Scan { kinds, limit, ..Scan::default() };
        assert_eq!(positions(&ledger, scan.clone()).await, expected);
        expected.reverse();
        assert_eq!(positions(&ledger, Scan { order: Order::NewestFirst, ..scan }).await, expected);
    }
    let seqs: Vec<_> = ledger.events("s", 30..33).await.unwrap().iter().map(|event| event.seq).collect();
    assert_eq!(seqs, [30, 31, 32]);
    assert_eq!(ledger.event(1024).await.unwrap().unwrap().kind, "rare");
    assert_eq!(ledger.event(u64::MAX).await.unwrap(), None);
}

#[tokio::test]
async fn large_bodies_shorten_a_page_without_losing_events() {
    let ledger = fresh().await;
    let large =
        |n: u8| NewEvent { bodies: (n..n + 3).map(|n| vec![n; 5 << 20].into()).collect(), ..event("said", &[]) };
    append(&ledger, "s", vec![large(0), large(3)]).await;
    let scan = Scan { bodies: true, ..Scan::default() };
    let page = ledger.scan(&scan).await.unwrap();
    assert_eq!((page.events.len(), page.events[0].bodies.len()), (1, 3));
    assert_eq!(positions(&ledger, scan).await, [1, 2]);
}

#[tokio::test]
async fn streams_are_listed_by_latest_activity() {
    for (others, busy) in [(0, 1), (2100, 1), (2100, 33_000)] {
        let ledger = fresh().await;
        let open = |n| {
            let ledger = ledger.clone();
            async move { ledger.commit(opening(&format!("c/old{n}"))).await.unwrap() }
        };
        (0..others).map(open).collect::<JoinSet<_>>().join_all().await;
        for stream in ["c/a", "c/b", "c/c", "system", "c/a"] {
            commit(&ledger, opening(stream)).await;
        }
        append(&ledger, "c/a", vec![event("note", &[]); busy]).await;
        let page = ledger.streams("c/", None, 2).await.unwrap();
        assert_eq!([&*page[0].name, &*page[1].name], ["c/a", "c/c"]);
        assert_eq!(&*ledger.streams("c/", Some(page[1].position), 2).await.unwrap()[0].name, "c/b");
    }
}

#[tokio::test]
async fn search_finds_the_newest_first_and_resumes_after_its_budget() {
    let ledger = fresh().await;
    for body in ["Ärger (1)", "other", "kein ärger (1)", "other"] {
        append(&ledger, "s", vec![event("said", &[body])]).await;
    }
    let search = Search { text: "ÄRGER (".into(), ..Search::default() };
    let page = ledger.search(&search).await.unwrap();
    assert_eq!((page.events.iter().map(|event| event.seq).collect(), page.next), (vec![3, 1], None));
    let page = ledger.search(&Search { budget: 1, ..search.clone() }).await.unwrap();
    assert_eq!((page.events.len(), page.next), (0, Some(4)));
    assert_eq!(ledger.search(&Search { cursor: Some(3), ..search }).await.unwrap().events[0].seq, 1);
}

#[tokio::test]
async fn tallies_sum_by_bucket_and_label() {
    const MINUTE: i64 = 60_000;
    let ledger = fresh().await;
    for (minute, label, amount) in [(0, "allow", 1), (0, "allow", 2), (7, "allow", 4), (61, "refuse", 8)] {
        let events = vec![NewEvent { at: minute * MINUTE + 5, ..event("note", &[]) }];
        let tallies = ["verdict", "other"].map(|name| Tally { name, label: label.into(), amount }).into();
        commit(&ledger, Transaction { events, tallies, ..opening("s") }).await;
    }
    for (step, expected) in [(5, vec![(0, 3), (5, 4), (60, 8)]), (60, vec![(0, 7), (60, 8)])] {
        let sums = ledger.tallies("verdict", 0..i64::MAX, step * MINUTE).await.unwrap();
        assert_eq!(sums.iter().map(|sum| (sum.at / MINUTE, sum.amount)).collect::<Vec<_>>(), expected);
    }
    assert_eq!(ledger.totals("verdict", 0..i64::MAX).await.unwrap(), [("refuse".into(), 8), ("allow".into(), 7)]);
}
