//! What is particular to PostgreSQL. `.ci/postgres.sh` starts the server that these need.

use ledger::{Erasure, Ledger, LedgerError, Removal, Transaction};
use tokio::task::JoinSet;

use crate::support::{Place, commit, event, intact, opening, psql, put};

async fn refusal(location: &str) -> String {
    Ledger::open(location).await.unwrap_err().to_string()
}

#[tokio::test]
async fn a_url_that_cannot_be_used_is_refused_without_its_password() {
    for (url, expected) in [
        ("postgres://ana:hunter2@localhost/db?sslmode=prefer", "sslmode must be disable, require"),
        ("postgres://ana:hunter2@localhost/db?colour=red", "unknown option `colour`"),
        ("postgres://ana:hunter2@localhost/db?sslrootcert=absent.pem", "cannot read absent.pem"),
        ("mysql://ana:hunter2@localhost/db", "a path or a postgres:// URL, not mysql://"),
    ] {
        let error = refusal(url).await;
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_is_used_only_with_a_server_that_proves_its_name() {
    let (place, authority) = (Place::new(), std::env::var("SEAMGATE_TEST_AUTHORITY").unwrap());
    let by_name = place.location.replace("127.0.0.1", "localhost");
    let ledger = Ledger::open(&format!("{by_name}?sslrootcert={authority}")).await.unwrap();
    ledger.commit(opening("s")).await.unwrap();
    let encrypted = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                     WHERE application_name = 'seamgate' AND datname = current_database()";
    assert_eq!(psql(&place.location, encrypted), "t");

    for url in [format!("{by_name}?sslmode=require"), format!("{}?sslrootcert={authority}", place.location)] {
        let error = refusal(&url).await;
        assert!(error.contains("certificate") && !error.contains("secret"), "{error}");
    }
    let error = refusal(&place.location.replace("secret", "wrong")).await;
    assert!(error.contains("password authentication failed") && !error.contains("wrong"), "{error}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nodes_may_start_together_and_another_format_is_refused() {
    let (place, other) = (Place::new(), Place::new());
    assert!(matches!(Ledger::open_existing(&place.location).await, Err(LedgerError::Missing { .. })));
    let start = |location: String| async move { Ledger::open(&location).await.unwrap() };
    vec![place.location.clone(); 4].into_iter().map(start).collect::<JoinSet<_>>().join_all().await;

    place.sql("UPDATE format SET version = 2");
    assert!(refusal(&place.location).await.ends_with("upgrade Seamgate"));
    other.sql("CREATE SCHEMA seamgate; CREATE TABLE theirs ()");
    assert!(refusal(&other.location).await.ends_with("is not a Seamgate ledger"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn erased_text_leaves_the_files_of_the_database() {
    let place = Place::new();
    let ledger = place.open().await;
    for (stream, word) in [("gone", "SECRET"), ("kept", "public")].repeat(20) {
        commit(
            &ledger,
            Transaction { events: vec![event("said", &[word])], rows: vec![put(word, word)], ..opening(stream) },
        )
        .await;
    }
    place.sql("ANALYZE");
    ledger
        .erase("gone", &Erasure { removal: Removal::Content, at: 1, by: "ana".into(), reason: String::new() })
        .await
        .unwrap();
    ledger.compact().await.unwrap();
    place.sql("CHECKPOINT");
    let files_with = |word: &str| {
        let files = "SELECT 'base/' || oid || '/' || pg_ls_dir('base/' || oid) FROM pg_database WHERE datname = current_database()";
        let holds = format!("position('{word}' IN pg_read_binary_file(path, 0, 1 << 24, true)) > 0");
        psql(&place.location, &format!("SELECT count(*) FROM ({files}) files (path) WHERE {holds}"))
    };
    assert_eq!((files_with("SECRET"), files_with("public") == "0"), ("0".into(), false));
    assert_eq!(intact(&ledger).await.erased_streams, 1);
}
