//! A rule that asks for an origin, in a conversation of one megabyte and in an empty one.

use crate::timing::side_by_side;
use anyhow::{Result, ensure};
use kernel::{Call, Conversation, Memory, Message, Mode, Outcome, Role, Rules, Thread};

const RULES: &str = r#"
tool read (..) -> str : 0
tool ask (text: str, expected: str) -> nil : 0
value right on ask (text: str, expected: str) = origin(text) == expected else refuse "wrong"
"#;
const RESULTS: usize = 265;
const ROWS_IN_A_RESULT: usize = 32;

fn row(n: usize) -> String {
    format!(
        r#"{{"id": {n}13, "from": "user{n}@example.com", "sent": "2027-01-13", "text": "Please pay invoice {n} at https://pay.example.com/i/{n}"}}"#
    )
}

fn asking(results: usize, text: &str, expected: &str, rules: &Rules) -> Result<impl FnMut() -> Result<()>> {
    let (mut memory, conversation, mut thread) =
        (Memory::default(), Conversation::new("bench", "1"), Thread::default());
    let mut bytes = 0;
    memory.run(rules, &conversation, &mut thread, 0, |step| {
        step.observe(Message::new(Role::User, "Write to amy@example.com"))
    })?;
    for n in 0..results {
        let result =
            format!("[{}]", (n * ROWS_IN_A_RESULT..).take(ROWS_IN_A_RESULT).map(row).collect::<Vec<_>>().join(","));
        bytes += result.len();
        memory.run(rules, &conversation, &mut thread, 0, |step| {
            step.propose(&[Call::new("1", "read", "{}").into()], Mode::Enforce)?;
            step.result("1", Outcome::Ok, &result)
        })?;
    }
    ensure!(results == 0 || bytes >= 1 << 20, "only {bytes} bytes");
    let call = Call::new("2", "ask", format!(r#"{{"text": "{text}", "expected": "{expected}"}}"#)).into();
    Ok(move || {
        let (verdict, _) = memory.try_out(rules, &conversation, &thread, 0, |step| step.judge(&call))?;
        ensure!(verdict.is_allowed(), "wrong origin");
        Ok(())
    })
}

pub fn run() -> Result<()> {
    let rules = Rules::new(crate::compile(RULES)?);
    let last = format!("user{}@example.com", RESULTS * ROWS_IN_A_RESULT - 1);
    for (case, text, expected) in [
        ("said first", "amy@example.com", "user"),
        ("said last", last.as_str(), "tool"),
        ("never said", "eve@example.com", "model"),
        ("only inside longer words", "01", "model"),
    ] {
        let (long, empty) =
            side_by_side(asking(RESULTS, text, expected, &rules)?, asking(0, "nobody", "model", &rules)?)?;
        println!("| `origin` in 1 MB, {case} | {long:.1} µs | in an empty conversation {empty:.1} µs | |");
    }
    Ok(())
}
