//! Prints, as JSON, how long it takes to find a skill among 10,000.
#![expect(clippy::disallowed_types, reason = "it measures time")]

use autonomy::{Config, Journal};
use kernel::Recorded;
use serde_json::{Value, json};
use sprout::{Program, Source};
use std::error::Error;
use std::time::Instant;

type Fallible<T> = Result<T, Box<dyn Error>>;

const SPAN: u64 = 10_000;
const WORDS: [&str; 10] =
    ["restart", "rotate", "resize", "drain", "renew", "restore", "index", "route", "patch", "scan"];

fn program(stage: u8) -> Fallible<Program> {
    let text = format!(
        "stage {stage}\ntool restart (name: str) -> str : +\nverb #UP (name: str) -> bool : 0 = true\n\
         job fix \"restart and drain the node\" done #UP"
    );
    Ok(Program::from_sources(&[Source { name: "speed.sprout".to_owned(), text }])
        .map_err(|unmet| format!("{unmet:?}"))?)
}

struct Fed(Journal, u64);

impl Fed {
    fn new(stage: u8) -> Fallible<Self> {
        let (mut fed, config) = (Self(Journal::new("speed"), 0), Config::of(&program(stage)?));
        fed.feed([
            json!({"configured": config}),
            json!({"certified": {"config": config.hash(), "stage": stage, "failed": []}}),
        ])?;
        Ok(fed)
    }

    fn feed(&mut self, percepts: impl IntoIterator<Item = Value>) -> Fallible<()> {
        let event = |percept: Value| {
            self.1 += 1;
            let (data, body) = (json!({"agent": "speed", "n": self.1}), json!([{"cause": "host"}, percept]));
            Recorded {
                seq: self.1,
                at: 0,
                kind: "percept".to_owned(),
                data: data.to_string(),
                bodies: vec![Some(body.to_string().into())],
            }
        };
        let (events, home) = (percepts.into_iter().map(event).collect::<Vec<_>>(), Journal::home("speed"));
        Ok(events.iter().try_for_each(|event| self.0.read(&home, event).map(drop))?)
    }
}

/// A skill that is drafted, tested, approved and put to use.
fn skill(id: u64, change: u64) -> impl Iterator<Item = Value> {
    let about = [1, 10, 100].map(|place| WORDS[(id / place % 10) as usize]).join(" ");
    let steps = [
        json!({"drafted": {"id": id, "job": format!("job-{id}"), "domain": "other", "about": format!("{about} the node {id}")}}),
        json!({"tested": {"skill": id, "experiments": {"good": 5, "of": 5}, "pairs": null}}),
        json!({"patched": {"patch": {"change": "skill", "skill": id}, "domain": "other", "shadow": {"calls": [], "refusal": "", "runs_away": false}}}),
        json!({"ordered": {"order": {"order": "approve", "id": change}, "by": "speed"}}),
    ];
    steps.into_iter().chain(std::iter::repeat_n(json!("tick"), 100))
}

fn main() -> Fallible<()> {
    let mut learner = Fed::new(3)?;
    let mut unwatched = Config::of(&program(3)?);
    unwatched.off.insert(autonomy::Mechanism::ChangeProtocol);
    learner.feed([
        json!({"configured": unwatched}),
        json!({"certified": {"config": unwatched.hash(), "stage": 3, "failed": []}}),
    ])?;
    for id in 1..=SPAN {
        learner.feed(skill(id, learner.1 + 3))?;
    }
    let began = Instant::now();
    let found: Vec<_> = (0..100).filter_map(|_| learner.0.source_for(std::hint::black_box("fix"))).collect();
    let newest = found.as_slice().last().ok_or("no skill was found")?.id;
    let retrieval = began.elapsed().as_secs_f64() * 10.0;
    println!("{}", json!({"retrieval_ms": retrieval, "found": newest}));
    Ok(())
}
