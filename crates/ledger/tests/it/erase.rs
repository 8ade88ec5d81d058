use std::time::Duration;

use ledger::{CommitError, Erasure, Ledger, NewEvent, Removal, Retention, Transaction};

use crate::support::{Place, append, commit, event, fresh, intact, opening, put};

fn erasure(removal: Removal) -> Erasure {
    Erasure { removal, at: 2_000, by: "ana".into(), reason: "asked".into() }
}

#[tokio::test]
async fn erased_text_is_nowhere_in_the_files_while_a_server_holds_them() {
    let place = Place::file();
    let server = place.open().await;
    for turn in 0..120 {
        let (stream, word) = if turn % 3 == 0 { ("gone", "SECRET") } else { ("kept", "public") };
        let text = format!("{word}{turn} ").repeat(1 + turn * turn % 700);
        let rows = vec![put(&format!("{word}{}", turn * 7 % 50), &text)];
        commit(&server, Transaction { events: vec![event("said", &[&text])], rows, ..opening(stream) }).await;
    }
    server.checkpoint(&place.key(), 1).await.unwrap();
    let stale = server.head("gone").await.unwrap();
    let database = rusqlite::Connection::open(&place.location).unwrap();
    let key: Vec<u8> = database.query_row("SELECT key FROM streams WHERE name = 'gone'", [], |row| row.get(0)).unwrap();

    let command = Ledger::open_existing(&place.location).await.unwrap();
    assert!(command.erase("gone", &erasure(Removal::Content)).await.unwrap());
    assert!(!command.erase("never", &erasure(Removal::Content)).await.unwrap());
    command.compact().await.unwrap();

    let files: Vec<u8> = place.files().iter().flat_map(|file| std::fs::read(file).unwrap()).collect();
    let holds = |text: &[u8]| files.windows(text.len()).any(|window| window == text);
    assert_eq!((holds(b"SECRET"), holds(&key), holds(b"public")), (false, false, true));

    assert_eq!(server.commit(Transaction { head: stale, ..opening("gone") }).await, Err(CommitError::Conflict));
    append(&server, "gone", vec![event("said", &["again"])]).await;
    let events = server.events("gone", 40..).await.unwrap();
    assert_eq!((&events[0].bodies[..], &events[2].bodies[..]), (&[None][..], &[Some("again".into())][..]));
    assert!(events[1].kind == "ledger.erased" && events[1].data.contains(r#""by":"ana""#));
    assert_eq!(server.rows("gone", "", 9).await.unwrap(), []);
    assert_eq!(intact(&server).await.erased_streams, 1);
}

#[tokio::test]
async fn retention_removes_content_and_later_events_from_idle_streams() {
    let ledger = fresh().await;
    for (stream, at) in [("system", 0), ("old", 0), ("old", 0), ("new", 9_000)] {
        append(&ledger, stream, vec![NewEvent { at, ..event("said", &["text"]) }]).await;
        ledger.checkpoint(&Place::file().key(), at).await.unwrap();
    }
    let retention = Retention { content: Some(Duration::from_secs(10)), events: Some(Duration::from_secs(15)) };
    for (now, changed, kinds) in [
        (9_999, 0, &["said", "said"][..]),
        (10_000, 1, &["said", "said", "ledger.erased"]),
        (14_999, 0, &["said", "said", "ledger.erased"]),
        (15_000, 1, &["ledger.pruned"]),
        (16_000, 0, &["ledger.pruned"]),
    ] {
        assert_eq!(ledger.retain(retention, now, |stream| &*stream.name != "system").await.unwrap(), changed);
        let events = ledger.events("old", ..).await.unwrap();
        assert_eq!(events.iter().map(|event| &event.kind).collect::<Vec<_>>(), kinds);
        intact(&ledger).await;
    }
    assert_eq!(ledger.streams("", None, 9).await.unwrap().len(), 2);
    assert_eq!(append(&ledger, "old", vec![event("said", &["text"])]).await.head.seq(), 5);
    let report = intact(&ledger).await;
    assert_eq!((report.erased_streams, report.pruned_streams), (1, 1));
}

#[tokio::test]
async fn verify_holds_while_others_write_and_erase() {
    let ledger = Place::new();
    let (writer, reader) = (ledger.open().await, ledger.open().await);
    let churn = tokio::spawn(async move {
        for turn in 0..150 {
            append(&writer, &(turn % 7).to_string(), vec![event("said", &[&turn.to_string()])]).await;
            if turn % 50 == 49 {
                writer.erase(&(turn % 7).to_string(), &erasure(Removal::Events)).await.unwrap();
            }
        }
    });
    while !churn.is_finished() {
        intact(&reader).await;
    }
    churn.await.unwrap();
}
