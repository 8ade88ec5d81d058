use ledger::{Ledger, LedgerError};
use tokio::task::JoinSet;

use crate::support::{Place, append, event, opening};

#[tokio::test]
async fn what_is_not_this_format_is_refused_and_left_alone() {
    let place = Place::file();
    assert!(matches!(Ledger::open_existing(&place.location).await, Err(LedgerError::Missing { .. })));
    assert!(place.files().is_empty());

    place.open().await.close().await.unwrap();
    place.sql("PRAGMA user_version = 2");
    let error = Ledger::open(&place.location).await.unwrap_err().to_string();
    assert!(error.ends_with("has format 2, but this Seamgate reads up to format 1; upgrade Seamgate"), "{error}");

    let (other, text) = (Place::file(), Place::file());
    other.sql("CREATE TABLE theirs (x)");
    std::fs::write(&text.location, "some notes\n".repeat(100)).unwrap();
    for place in [other, text] {
        let before = std::fs::read(&place.location).unwrap();
        assert!(matches!(Ledger::open(&place.location).await, Err(LedgerError::Foreign { .. })));
        assert_eq!(std::fs::read(&place.location).unwrap(), before);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn every_file_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let place = Place::file();
    let ledger = place.open().await;
    ledger.commit(opening("s")).await.unwrap();
    let modes: Vec<_> =
        place.files().iter().map(|file| file.metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600; 3]);
}

#[tokio::test]
async fn many_may_create_one_ledger_at_once() {
    let place = Place::file();
    let mut tasks = JoinSet::new();
    for n in 0..12 {
        let location = place.location.clone();
        tasks.spawn(async move {
            let ledger = Ledger::open(&location).await.unwrap();
            ledger.commit(opening(&n.to_string())).await.unwrap();
            ledger.close().await.unwrap();
        });
    }
    tasks.join_all().await;
    assert_eq!(place.open().await.position().await.unwrap(), 12);
}

#[tokio::test]
async fn a_repeated_body_is_stored_once() {
    let place = Place::file();
    let ledger = place.open().await;
    let body = "x".repeat(100_000);
    for _ in 0..20 {
        append(&ledger, "s", vec![event("said", &[&body])]).await;
    }
    ledger.close().await.unwrap();
    assert!(std::fs::metadata(&place.location).unwrap().len() < 200_000);
}
