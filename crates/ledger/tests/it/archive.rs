use std::io::Cursor;

use ledger::{Ledger, NewEvent, Scan, Tally, Transaction, Usage};

use crate::support::{Place, commit, event, fresh, intact, opening, put};

async fn filled(place: &Place) -> Ledger {
    let ledger = place.open().await;
    for stream in ["a", "b", "a"] {
        let events =
            vec![event("said", &["한글\r\n"]), NewEvent { bodies: vec![vec![0xFF, 0].into()], ..event("note", &[]) }];
        let tallies = vec![Tally { name: "calls", label: "x".into(), amount: 2 }];
        let (rows, writes) = (vec![put("r", "1")], vec![put("k", "2")]);
        commit(&ledger, Transaction { events, rows, writes, tallies, ..opening(stream) }).await;
    }
    ledger.secret("ids").await.unwrap();
    ledger.checkpoint(&place.key(), 1).await.unwrap();
    ledger
}

async fn everything(ledger: &Ledger) -> String {
    let scan = Scan { kinds: vec!["said".into(), "note".into()], bodies: true, ..Scan::default() };
    let state = (ledger.load("a", 9).await, ledger.shared("k").await, ledger.secret("ids").await);
    format!("{:?}", (ledger.scan(&scan).await, state, ledger.totals("calls", 0..9_999).await, intact(ledger).await))
}

async fn exported(place: &Place, ledger: &Ledger) -> String {
    let path = place.directory.path().join("export.jsonl");
    ledger.export_to(&path).await.unwrap();
    std::fs::read_to_string(path).unwrap()
}

#[tokio::test]
async fn an_export_and_a_backup_hold_everything_and_can_go_on() {
    let (place, spare) = (Place::new(), Place::file());
    let ledger = filled(&place).await;
    let resaved = format!("\u{feff}{}", exported(&place, &ledger).await.replace('\n', "\r\n\r\n"));
    let (imported, moved) = (fresh().await, Ledger::in_memory().unwrap());
    moved.import(Cursor::new(resaved)).await.unwrap();
    imported.import(Cursor::new(exported(&spare, &moved).await)).await.unwrap();
    ledger.backup(spare.location.as_ref()).await.unwrap();
    assert!(ledger.backup(spare.location.as_ref()).await.unwrap_err().to_string().contains("already exists"));
    for copy in [imported, moved, spare.open().await] {
        assert_eq!(everything(&copy).await, everything(&ledger).await);
        assert_eq!(commit(&copy, opening("a")).await.version, 7);
        intact(&copy).await;
    }
}

#[tokio::test]
async fn a_bad_export_imports_nothing() {
    let place = Place::new();
    let full = filled(&place).await;
    let export = exported(&place, &full).await;
    let empty = fresh().await;
    for (text, expected) in [
        (export[..export.trim_end().rfind('\n').unwrap()].to_owned(), "the export is cut short"),
        (export.replace("calls", "Calls"), "has a checksum that does not match the rows"),
        (export.replace("\"commits\"", "\"sqlite_schema\""), "line 4 of the export fits no table"),
        (export.replace("\"format\":1", "\"format\":2"), "upgrade Seamgate"),
        (export.repeat(2), "ends it, but more follows"),
        ("{}".into(), "this is not a Seamgate export"),
    ] {
        let error = empty.import(Cursor::new(text)).await.unwrap_err().to_string();
        assert!(error.ends_with(expected), "{error}");
        assert_eq!(empty.all_streams(None).await.unwrap(), []);
    }
    assert!(full.import(Cursor::new(export)).await.unwrap_err().to_string().ends_with("already holds events"));
}

#[tokio::test]
async fn usage_follows_growth_and_knows_when_room_is_short() {
    let place = Place::file();
    let ledger = place.open().await;
    let before = ledger.usage().await.unwrap();
    commit(&ledger, Transaction { rows: vec![put("r", &"x".repeat(1 << 20))], ..opening("s") }).await;
    assert!(ledger.usage().await.unwrap().bytes > before.bytes + (1 << 20));
    let low =
        |gib: u64, free: u64| Usage { bytes: gib << 30, reusable_bytes: 0, disk_free_bytes: Some(free << 30) }.is_low();
    assert_eq!((before.disk_free_bytes.is_some(), low(0, 0), low(1, 2), low(100, 9)), (true, true, false, true));
}
