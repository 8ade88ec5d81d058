//! Certificates, settings and the intent classifier. The agent on a real ledger is tested in `runtime`.
#![cfg(test)]

use autonomy::{Classifier, Config, Intent, Mechanism, Route, Settings, certify};
use sprout::Program;

fn compile(text: &str) -> Result<Program, String> {
    let checked = sprout::compile("agent.sprout", text, &mut |_, _| Err(String::new()));
    checked.and_then(|program| Config::check(&program).map(|()| program)).map_err(|unmet| unmet[0].message.clone())
}

#[test]
fn every_mechanism_passes_its_scenario_and_fails_it_when_switched_off() {
    let certificate = certify(&Config::of(&compile("stage 5").unwrap()), 5);
    let lacking: Vec<_> = certificate.mechanisms.iter().filter(|examined| !examined.holds()).collect();
    assert!(lacking.is_empty(), "{lacking:#?}");
    assert_eq!((certificate.certified, certificate.mechanisms.len()), (Some(5), Mechanism::ALL.len()));
}

#[test]
fn losing_a_mechanism_revokes_its_stage_and_those_above() {
    let certificate = certify(&Config::of(&compile("stage 3\nset circuit-breaker = off").unwrap()), 3);
    assert_eq!(certificate.certified, Some(1));
}

#[test]
fn a_wrong_declaration_is_refused_with_its_cause() {
    let tools =
        "tool look (name: str) -> str : 0\ntool fix (name: str) -> str : +\nverb #UP (name: str) -> bool : 0 = true\n";
    for (line, cause) in [
        ("set breaker-wiat = 5s", "there is no setting"),
        ("set breaker-error = 0.9", "must be from 0.1 to 0.6"),
        ("set breaker-wait = 5", "must be from"),
        ("set steps = 3\nset steps = 4", "defined twice"),
        ("set registry = off", "fewer than its three gates"),
        ("set writes-last = off", "before the last gate"),
        ("set certification = off", "cannot be switched off"),
        ("set canary = 1", "`on` or `off`"),
        ("watch fix { name: \"a\" } every 1s", "only reads"),
        ("watch look { name: 1 } every 1s", "name"),
        ("watch look { name: \"a\" } every 0s", "a span"),
        ("describe lok \"Looks.\"", "no tool `lok`"),
        ("domain a = look\ndomain b = look", "already belongs"),
        ("targets on fix (name: str) = name", "list[str]"),
        ("believes state on look (name: str) = name is \"up\" weight 2", "from 0 to 1"),
        ("job a \"A.\" done #DOWN", "no verb"),
        ("job a \"A.\" in nowhere done #UP", "no domain"),
        ("job a \"A.\" done #UP practice { id: 1 }", "id"),
        ("detector d on look () = true raise \"Fix it.\" doing a", "no job"),
    ] {
        let message = compile(&format!("{tools}{line}\n")).map(drop).unwrap_err();
        assert!(message.contains(cause), "{line}: {message}");
    }
}

#[test]
fn intents_are_told_from_text() {
    let program = compile(
        "tool restart, refund, ship (..) -> str : +
describe restart \"Restart a service.\" \"bounce the worker\" \"서비스를 재시작해 줘\"
describe refund \"Give a customer their money back.\" \"refund this order\"
describe ship \"Send a parcel.\" \"ship this order\"
describe chat \"tell me a joke\"",
    );
    let classifier = Classifier::of(&program.unwrap());
    let route = |text| Route::of(&classifier.scores(text), Settings::default().intent_score);
    let tool = |name: &str| Route::Go(Intent::Tool(name.to_owned()));
    assert_eq!(route("Could you try restarting the API?"), tool("restart"));
    assert_eq!(route("api 재시작"), tool("restart"));
    assert_eq!(route("I want my money back"), tool("refund"));
    assert_eq!(route("what are you working on?"), Route::Go(Intent::Status));
    assert_eq!(route("Hi! How do I send this parcel, and what will you charge?"), tool("ship"));
    assert_eq!(route("what are your opening hours"), Route::Go(Intent::Chat));
    assert_eq!(route("know any jokes?"), Route::Go(Intent::Chat));
    assert_eq!(route("the weather in Oslo"), Route::Go(Intent::Chat));
}

#[test]
fn the_manual_lists_every_setting_and_mechanism() {
    let manual = concat!(include_str!("../../../../docs/autonomy.md"), include_str!("../../../../docs/stages.md"));
    for setting in Settings::described() {
        let row = format!("| `{}` | {} | {} to {} |", setting.name, setting.default, setting.least, setting.most);
        assert!(manual.contains(&row), "{row}");
    }
    Mechanism::ALL
        .iter()
        .for_each(|mechanism| assert!(manual.contains(&format!("`{}`", mechanism.name())), "{mechanism:?}"));
}
