//! What the two Sprout targets share.

use std::sync::Arc;

use sprout::{Answer, Budget, Definition, Program, Progress, Request, Run};

const BUDGET: Budget = Budget { fuel: 1_000_000, memory: 8 << 20 };
const MAX_REQUESTS: usize = 100;

pub fn compile(text: &str) -> Option<Program> {
    sprout::compile("fuzz.sprout", text, &mut |_, _| Err("no files".into()))
        .inspect_err(|unmet| {
            sprout::render(&[sprout::Source { name: "fuzz.sprout".into(), text: text.into() }], unmet, false);
        })
        .ok()
}

/// Runs a cycle in which everything is allowed and the model says `answers` in turn. Gives what it installed.
pub fn cycle(program: Arc<Program>, answers: &[&str]) -> Vec<Definition> {
    let (mut run, mut answers) = (Run::cycle(program, BUDGET), answers.iter());
    let (mut progress, mut installed) = (run.start(), Vec::<Definition>::new());
    for _ in 0..MAX_REQUESTS {
        let answer = match progress {
            Progress::Done(value) => {
                assert!(!value.contains("does not have its declared type"), "the checker let this through: {value}");
                break;
            }
            Progress::Refused(unmet) => {
                assert!(unmet.iter().all(|it| it.rule != "host"), "the checker let this through: {unmet:?}");
                break;
            }
            Progress::Asks(Request::Install(definitions)) => {
                for new in definitions {
                    match installed.iter_mut().find(|old| (old.kind, &old.name) == (new.kind, &new.name)) {
                        Some(old) => *old = new,
                        None => installed.push(new),
                    }
                }
                Answer::Done
            }
            Progress::Asks(Request::Ask(_)) => Answer::Text(answers.next().unwrap_or(&"").to_string()),
            Progress::Asks(Request::Call(_)) => Answer::Text("null".into()),
            Progress::Asks(Request::Batch(effects)) => Answer::Results(vec!["null".into(); effects.len()]),
            Progress::Asks(Request::Now) => Answer::Time(0),
            Progress::Asks(_) => Answer::Done,
        };
        progress = run.resume(answer);
    }
    installed
}
