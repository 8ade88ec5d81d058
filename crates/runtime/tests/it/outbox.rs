use crate::mock::Mock;
use kernel::{Call, Conversation, Outcome, Rules, Target, Unsettleable};
use ledger::Ledger;
use runtime::Runtime;
use runtime::outbox::{Bindings, Called, Fired, Outbox, Seat};
use serde_json::json;
use tempfile::TempDir;

const RULES: &str = r#"
tool charge (amount: int) -> str : -
tool set-level (amount: int) -> str : + idempotent
tool ship (amount: int) -> str : +
fact paid: bool = false
on-result charge (result: str) = paid := result == "paid"
value small on charge (amount: int) = amount < 100 else refuse "Too much."
value paid-first on ship () = paid else refuse "Charge first."
"#;

struct Rig {
    outbox: Outbox,
    bindings: Bindings,
    folder: TempDir,
}

fn load(folder: &TempDir, text: &str) -> Result<Bindings, String> {
    std::fs::write(folder.path().join("tools.toml"), text).unwrap();
    Bindings::load(&folder.path().join("tools.toml")).map_err(|error| error.to_string())
}

impl Rig {
    async fn binding_all(to: &str) -> Self {
        let runtime = Runtime::new(Ledger::in_memory().unwrap(), Rules::open());
        let program = sprout::compile("rules.sprout", RULES, &mut |_, _| Err(String::new())).unwrap();
        runtime.deploy("rules", program, "ann").await.unwrap();
        let folder = tempfile::tempdir().unwrap();
        let bindings = load(&folder, &format!("['*']\n{to}")).unwrap();
        Self { outbox: Outbox::new(runtime, Seat::anonymous().unwrap()), bindings, folder }
    }

    async fn call(&self, tool: &str, amount: i64) -> Called {
        let proposal = Call::new(format!("{tool}-{amount}"), tool, json!({"amount": amount}).to_string()).into();
        self.outbox
            .call(&Conversation::new("test", "one"), &proposal, &**self.bindings.get(tool).unwrap())
            .await
            .unwrap()
    }

    async fn fired(&self, tool: &str, amount: i64) -> Option<Fired> {
        match self.call(tool, amount).await {
            Called::Ran { fired, .. } => Some(fired),
            Called::Withheld(_) => None,
        }
    }
}

#[tokio::test]
async fn only_an_allowed_call_reaches_its_endpoint() {
    let mock = Mock::answering(&[(200, "paid"), (422, "no such card")]).await;
    let rig = Rig::binding_all(&format!("url = '{}'\nheaders = {{ x-shop = 'north' }}", mock.url)).await;
    assert_eq!(rig.fired("charge", 100).await, None);
    let Called::Ran { key, fired } = rig.call("charge", 5).await else { panic!("it was withheld") };
    assert_eq!(fired, Fired::ok("paid"));
    assert_eq!(rig.fired("charge", 6).await, Some(Fired::failed("422 Unprocessable Entity no such card")));
    let stop = |step: &mut kernel::Step<'_>| step.stop(&Target::Everything, "ann", "");
    rig.outbox.runtime().transact(&Conversation::control(), stop).await.unwrap();
    assert_eq!(rig.fired("charge", 7).await, None);

    let heard = mock.heard();
    assert_eq!((heard.len(), &heard[0].body), (2, &json!({"amount": 5})));
    assert_eq!(heard[0].headers["idempotency-key"], key);
    assert_eq!(heard[0].headers["x-shop"], "north");
    assert_eq!(rig.outbox.runtime().unsettled_effects(None, 10).await.unwrap(), []);
}

#[tokio::test]
async fn a_lost_answer_is_unknown_until_a_person_settles_it() {
    let mock = Mock::answering(&[(504, ""), (200, "shipped")]).await;
    let rig = Rig::binding_all(&format!("url = '{}'", mock.url)).await;
    assert_eq!(rig.fired("charge", 5).await.unwrap().outcome, Outcome::Unknown);
    assert_eq!((rig.fired("ship", 1).await, mock.heard().len()), (None, 1));

    let operator = rig.outbox.runtime().under(Rules::open());
    let unknown = operator.unsettled_effects(None, 10).await.unwrap().remove(0);
    assert_eq!((unknown.tool.as_str(), unknown.arguments.as_str()), ("charge", r#"{"amount":5}"#));
    let settle = || operator.settle_effect(&unknown.key, Outcome::Ok, "paid", "ann");
    assert_eq!((settle().await.unwrap(), settle().await.unwrap()), (Ok(()), Err(Unsettleable::NotOpen)));
    assert_eq!(rig.fired("ship", 2).await, Some(Fired::ok("shipped")));
}

#[tokio::test]
async fn an_idempotent_tool_is_retried_under_one_key_a_bounded_number_of_times() {
    let mock = Mock::answering(&[(502, ""), (200, "set"), (502, "")]).await;
    let rig = Rig::binding_all(&format!("url = '{}'", mock.url)).await;
    assert_eq!(rig.fired("set-level", 1).await, Some(Fired::ok("set")));
    assert_eq!(rig.fired("set-level", 2).await.unwrap().outcome, Outcome::Unknown);
    let keys: Vec<_> = mock.heard().iter().map(|heard| heard.headers["idempotency-key"].clone()).collect();
    assert_eq!(keys.chunk_by(|one, next| one == next).map(<[_]>::len).collect::<Vec<_>>(), [2, 3]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_gets_json_on_its_input_and_no_shell() {
    let fired = async |to: &str| Rig::binding_all(to).await.fired("charge", 5).await.unwrap();
    assert_eq!(fired("command = ['echo', '$HOME; *']").await, Fired::ok("$HOME; *"));
    assert!(fired("command = ['printenv', 'SEAMGATE_IDEMPOTENCY_KEY']").await.text.starts_with("ef_"));
    assert_eq!(fired("command = ['false']").await.outcome, Outcome::Failed);
    assert_eq!(fired("command = ['./missing']").await.outcome, Outcome::Failed);
    assert_eq!(fired("command = ['sleep', '60']\ntimeout = '20ms'").await.outcome, Outcome::Unknown);
    assert!(fired("command = ['yes']").await.text.contains("longer than 8 MiB"));

    let rig = Rig::binding_all("command = ['tee', 'seen']").await;
    assert_eq!(rig.fired("charge", 5).await, Some(Fired::ok(r#"{"amount":5}"#)));
    assert!(rig.folder.path().join("seen").exists());
}

#[test]
fn a_bad_binding_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    assert!(load(&folder, "\u{feff}[pay]\r\ncommand = ['true']\r\n").is_ok());
    for (entry, cause) in [
        ("", "give either `url`"),
        ("command = []", "give either `url`"),
        ("url = 'ftp://127.0.0.1/'", "must start with http"),
        ("command = ['true']\ntimeout = 'soon'", "`timeout` must be"),
        ("comand = ['true']", "unknown field `comand`"),
        ("url = 'http://127.0.0.1/'\nheaders = { a = { env = 'NO_SUCH_VARIABLE' } }", "needs NO_SUCH_VARIABLE"),
    ] {
        let error = load(&folder, &format!("[pay]\n{entry}")).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}
