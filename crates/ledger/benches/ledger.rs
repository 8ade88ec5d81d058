//! Commits, verifies and queries a million events shaped like the gateway's.
//!
//! `cargo bench -p seamgate-ledger`. Pin it to one core (`taskset -c 0`) for figures per core.

use std::error::Error;
use std::time::Instant;

use ledger::{Bytes, CommitError, Ledger, NewEvent, Order, Scan, Search, SigningKey, Tally, Transaction};
use tokio::task::JoinSet;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn request(n: u64, text: &Bytes) -> Transaction {
    let random = blake3::hash(&n.to_le_bytes()).to_hex();
    let data = r#"{"tool":"refund","verdict":"allow","program":"8c1f2a77d05e4b19"}"#;
    let event = |kind, bodies| NewEvent { at: n.cast_signed() * 1000, kind, data: data.into(), bodies };
    let half = text.len() / 2;
    Transaction {
        stream: format!("{n:010x}{}", &random[..16]).into(),
        head: None,
        events: vec![
            event("message", vec![text.slice(..half)]),
            event("reply", vec![text.slice(half..)]),
            event("verdict", Vec::new()),
            event("usage", Vec::new()),
        ],
        rows: ["a", "b", "c", "d"].map(|key| (key.into(), Some(vec![1; 40]))).into(),
        reads: vec![("stop".into(), 0), ("deployment".into(), 0)],
        writes: vec![(random[32..].into(), Some(vec![2; 26]))],
        tallies: ["verdict", "tool", "tokens"].map(|name| Tally { name, label: "x".into(), amount: 1 }).into(),
    }
}

async fn commit(ledger: &Ledger, clients: u64, count: u64, bytes: usize) -> Outcome {
    let first = ledger.position().await? / 4;
    let text: Bytes = (0..bytes).map(|n| b'a' + (n % 23) as u8).collect();
    let client = |client| {
        let (ledger, text) = (ledger.clone(), text.clone());
        async move {
            for n in 0..count / clients {
                ledger.commit(request(first + n * clients + client, &text)).await?;
            }
            Ok::<_, CommitError>(())
        }
    };
    let start = Instant::now();
    (0..clients).map(client).collect::<JoinSet<_>>().join_all().await.into_iter().collect::<Result<(), _>>()?;
    println!("{:>10.1?} a commit of {bytes} bytes, {clients} at once", start.elapsed() / count as u32);
    Ok(())
}

async fn time<T, E: Error + 'static>(name: &str, work: impl Future<Output = Result<T, E>>) -> Outcome<T> {
    let start = Instant::now();
    let value = work.await?;
    println!("{:>10.1?} {name}", start.elapsed());
    Ok(value)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let directory = tempfile::tempdir()?;
    let location = directory.path().join("ledger.db").display().to_string();
    let ledger = Ledger::open(&location).await?;
    commit(&ledger, 1, 2_000, 1_000).await?;
    commit(&ledger, 32, 64_000, 1_000).await?;
    commit(&ledger, 32, 184_000, 1_000).await?;

    let key = SigningKey::load_or_create(&directory.path().join("ledger.key"))?;
    time("checkpoint 250,000 streams", ledger.checkpoint(&key, 0)).await?;
    let report = time("verify a million events", ledger.verify(&[key.public()], [])).await?;
    assert_eq!((report.events, report.problem_count), (1_000_000, 0));
    time("tallies by hour", ledger.tallies("verdict", 0..i64::MAX, 3_600_000)).await?;
    time("50 latest streams", ledger.streams("", None, 50)).await?;
    let absent = Scan { order: Order::NewestFirst, kinds: vec!["absent".into()], ..Scan::default() };
    time("scan for a rare kind", ledger.scan(&absent)).await?;
    time("one budget of search", ledger.search(&Search { text: "absent".into(), ..Search::default() })).await?;
    time(&format!("compact {} MB", ledger.usage().await?.bytes >> 20), ledger.compact()).await?;
    commit(&ledger, 32, 3_200, 100_000).await?;
    ledger.close().await?;

    let once = async {
        let ledger = Ledger::open(&location).await?;
        ledger.commit(request(1 << 30, &"hook".into())).await?;
        Ok::<_, CommitError>(ledger.close().await?)
    };
    time("open, commit and close", once).await
}
