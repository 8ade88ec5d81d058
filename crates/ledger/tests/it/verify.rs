use ledger::{Checkpoint, Fault};
use sha2::{Digest, Sha256};
use tokio::task::JoinSet;

use crate::support::{Place, append, commit, event, fresh, intact, opening, postgres};

const B: &str = "stream = (SELECT id FROM streams WHERE name = 'b')";

/// Streams `a` and `b`, each with three commits of two events with a short and a long body, and one checkpoint.
async fn signed() -> (Place, Checkpoint) {
    let place = Place::new();
    let ledger = place.open().await;
    for (turn, stream) in ["one", "two", "three"].into_iter().flat_map(|turn| [(turn, "a"), (turn, "b")]) {
        append(&ledger, stream, vec![event("said", &[turn, &turn.repeat(400)]), event("note", &[])]).await;
    }
    let checkpoint = ledger.checkpoint(&place.key(), 5).await.unwrap().unwrap();
    (place, checkpoint)
}

async fn problems(place: &Place, copy: Option<Checkpoint>) -> Vec<String> {
    let report = place.open().await.verify(&[place.key().public()], copy.map(Ok)).await.unwrap();
    assert_eq!(report.is_intact(), report.problems.is_empty());
    report.problems.iter().map(ToString::to_string).collect()
}

/// Text is stored as bytes on PostgreSQL.
fn replace(column: &str, from: &str, to: &str) -> String {
    match postgres() {
        Some(_) => format!("{column} = convert_to(replace(convert_from({column}, 'UTF8'), '{from}', '{to}'), 'UTF8')"),
        None => format!("{column} = replace({column}, '{from}', '{to}')"),
    }
}

fn cut_tail() -> String {
    format!(
        "DELETE FROM commits WHERE {B} AND seq = 6;
         UPDATE streams SET seq = 4, hash = (SELECT hash FROM commits WHERE {B} AND seq = 4) WHERE name = 'b';"
    )
}

#[tokio::test]
async fn tampering_is_found_and_placed() {
    let edit = |change: &str| format!("UPDATE commits SET {change} WHERE {B} AND seq = 4;");
    let altered = r#"stream "b", events 3 to 4: changed since it was recorded"#;
    let cases = [
        (edit(&replace("lines", ":1", ":2")), altered),
        (edit(&replace("lines", "1000 note", "1001 note")), altered),
        (edit("lines = hash"), altered),
        (edit("hash = '7'"), altered),
        (edit("lines = substr(lines, 151) || substr(lines, 1, 150)"), altered),
        (
            edit("seq = 9")
                + &format!(
                    "UPDATE commits SET seq = 4 WHERE {B} AND seq = 6; UPDATE commits SET seq = 6 WHERE seq = 9"
                ),
            altered,
        ),
        (edit("position = 99"), r#"stream "b", events 5 to 6: out of order"#),
        (format!("DELETE FROM commits WHERE {B} AND seq = 4"), r#"stream "b", events 3 to 4: missing"#),
        (format!("DELETE FROM commits WHERE {B} AND seq = 2"), r#"stream "b", events 1 to 2: missing"#),
        (
            format!("UPDATE bodies SET bytes = 'threE' WHERE {B} AND length(bytes) = 2000"),
            r#"stream "b", event 5: a body was changed"#,
        ),
        (edit("short_bodies = substr(short_bodies, 1, 4)"), r#"stream "b", event 3: a body was changed"#),
        (edit("short_bodies = ''"), r#"stream "b", event 3: a body is missing, and no erasure is recorded"#),
        (
            format!("DELETE FROM bodies WHERE {B}"),
            r#"stream "b", event 1: a body is missing, and no erasure is recorded"#,
        ),
        (
            format!("DELETE FROM bodies WHERE {B}; UPDATE streams SET erased = 6 WHERE name = 'b'"),
            r#"stream "b", event 6: the stream's head does not match its chain"#,
        ),
        (
            "UPDATE streams SET name = 'c' WHERE name = 'b'".into(),
            r#"stream "c", events 1 to 2: changed since it was recorded"#,
        ),
        (cut_tail(), r#"stream "b", events 5 to 6, checkpoint 1: cut from the end of the stream"#),
        (
            format!("DELETE FROM commits WHERE {B}; DELETE FROM streams WHERE name = 'b'"),
            r#"stream "b", events 1 to 6, checkpoint 1: the stream was deleted"#,
        ),
        ("DELETE FROM streams WHERE name = 'b'".into(), "the events at position 4 belong to a stream that was deleted"),
        (
            format!("UPDATE checkpoints SET {}", replace("json", r#""at":5"#, r#""at":6"#)),
            "checkpoint 1: the signature is not valid",
        ),
        ("UPDATE checkpoints SET number = 2".into(), "checkpoint 1: missing"),
    ];
    for (sql, expected) in cases {
        let (place, copy) = signed().await;
        assert_eq!(problems(&place, Some(copy)).await, [""; 0]);
        place.sql(&sql);
        assert_eq!(problems(&place, None).await.first().map(String::as_str), Some(expected), "{sql}");
    }
}

#[tokio::test]
async fn a_consistent_rewrite_disagrees_with_the_checkpoint() {
    let (place, _) = signed().await;
    place.sql(&cut_tail());
    append(&place.open().await, "b", vec![event("said", &["forged"]), event("note", &[])]).await;
    let expected = r#"stream "b", event 6, checkpoint 1: the chain up to here is not the one that was signed"#;
    assert_eq!(problems(&place, None).await, [expected]);
}

#[tokio::test]
async fn only_a_copy_exposes_a_ledger_rolled_back_with_its_checkpoints() {
    let (place, copy) = signed().await;
    let file = format!("\u{feff}{}\r\n\r\n", copy.to_json());
    let copy = Checkpoint::read_all(file.as_bytes()).map(Result::unwrap).next();
    place.sql(&(cut_tail() + "DELETE FROM checkpoints"));
    assert_eq!(problems(&place, None).await, [""; 0]);
    let cut = r#"stream "b", events 5 to 6, checkpoint 1: cut from the end of the stream"#;
    assert_eq!(problems(&place, copy.clone()).await, ["checkpoint 1: missing", cut]);

    place.open().await.checkpoint(&place.key(), 6).await.unwrap();
    assert_eq!(
        problems(&place, copy).await,
        ["checkpoint 1: the ledger's checkpoint differs from the exported copy", cut]
    );
}

#[tokio::test]
async fn a_strangers_signature_is_not_trusted() {
    let (place, _) = signed().await;
    let (ledger, stranger) = (place.open().await, Place::file().key());
    commit(&ledger, opening("a")).await;
    ledger.checkpoint(&stranger, 6).await.unwrap();
    let report = ledger.verify(&[place.key().public()], []).await.unwrap();
    assert_eq!(report.problems[0].fault, Fault::UnknownKey { key: stranger.public() });
    assert!(!intact(&ledger).await.signers_checked);
}

#[tokio::test]
async fn checkpoints_follow_the_traffic_across_many_streams() {
    let (ledger, key) = (fresh().await, Place::file().key());
    let open = |n: u32| {
        let ledger = ledger.clone();
        async move { ledger.commit(opening(&n.to_string())).await.unwrap() }
    };
    (0..9000).map(open).collect::<JoinSet<_>>().join_all().await;
    assert_eq!(ledger.checkpoint(&key, 1).await.unwrap().unwrap().signed.number, 2);
    assert_eq!(ledger.checkpoint(&key, 2).await.unwrap(), None);
    commit(&ledger, opening("7")).await;
    assert!(ledger.checkpoint(&key, 3).await.unwrap().unwrap().to_json().len() < 500);
    commit(&ledger, opening("7")).await;
    let report = intact(&ledger).await;
    assert_eq!((report.streams, report.events, report.checkpoints, report.unsigned_events), (9000, 9002, 3, 1));
}

/// Recomputes a hash as `docs/ledger.md` says to. Stored ledgers depend on this never changing.
#[tokio::test]
async fn the_chain_has_its_documented_format() {
    let place = Place::file();
    append(&place.open().await, "s", vec![event("said", &["hi", "hi"]), event("note", &[])]).await;
    let database = rusqlite::Connection::open(&place.location).unwrap();
    let (key, hash): ([u8; 32], [u8; 32]) =
        database.query_row("SELECT key, hash FROM streams", [], |row| row.try_into()).unwrap();
    let body = blake3::keyed_hash(&key, b"hi");
    let lines = format!("1000 said [{body},{body}] {{\"n\":1}}\n1000 note [] {{\"n\":1}}\n");
    let origin = Sha256::digest("seamgate stream\ns");
    assert_eq!(Sha256::digest([&origin, lines.as_bytes()].concat())[..], hash);
}
