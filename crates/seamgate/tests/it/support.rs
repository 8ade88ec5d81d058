use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;

pub(crate) const AGENT_KEY: &str = "test-agent-key";
pub(crate) const OPERATOR_TOKEN: &str = "test-operator-token";

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// For tests that are `#[ignore = "needs the shared data"]`.
pub(crate) fn shared(path: &str) -> String {
    std::env::var_os("SHARED").map_or_else(|| repository("../shared"), PathBuf::from).join(path).display().to_string()
}

pub(crate) fn example(path: &str) -> String {
    fs::read_to_string(repository("examples").join(path)).unwrap()
}

/// A temporary working folder, and so a ledger of its own.
#[derive(Clone)]
pub(crate) struct Project(Arc<TempDir>, Option<String>);

pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ran {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {}\n{}", self.out, self.err))
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Project {
    /// Holds `rules` as `rules.sprout`.
    pub(crate) fn new(rules: &str) -> Self {
        let project = Self(Arc::new(tempfile::tempdir().unwrap()), None);
        project.write("rules.sprout", rules);
        project
    }

    /// Its commands will use this ledger instead.
    pub(crate) fn with_ledger(self, location: &str) -> Self {
        Self(self.0, Some(location.to_owned()))
    }

    pub(crate) fn ledger(&self) -> &str {
        self.1.as_deref().unwrap_or("./.seamgate/ledger.db")
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_seamgate"));
        command.args(arguments).current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        command.envs(self.1.iter().map(|ledger| ("SEAMGATE_LEDGER", ledger)));
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("SEAMGATE_AGENT_KEY", AGENT_KEY).env("SEAMGATE_OPERATOR_TOKEN", OPERATOR_TOKEN);
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Checks that the ledger verifies, and that every decision in it is recomputed alike. Gives replay's report.
    pub(crate) fn assert_replays(&self) -> Value {
        let (verified, replayed) = (self.run(&["verify"]), self.run(&["replay", "--json"]));
        assert_eq!(verified.status, 0, "{}{}", verified.out, verified.err);
        assert!(replayed.status == 0 && replayed.json()["unverifiable"] == 0, "{:#}", replayed.json());
        replayed.json()
    }

    /// Changes a ledger's file behind its back.
    pub(crate) fn tamper(&self, ledger: &str, sql: &str) {
        rusqlite::Connection::open(self.path(ledger)).unwrap().execute_batch(sql).unwrap();
    }

    /// Serves `rules.sprout` on a free port.
    pub(crate) fn serve(&self, arguments: &[&str]) -> Server {
        self.start(self.command(&[&["serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0"], arguments].concat()))
    }

    /// Starts a command that prints `{"listening": URL}`. It logs to `server.log`.
    pub(crate) fn start(&self, mut command: Command) -> Server {
        let log = fs::File::options().create(true).append(true).open(self.path("server.log")).unwrap();
        let mut server = Server {
            child: command.stdout(Stdio::piped()).stderr(log).spawn().unwrap(),
            url: String::new(),
            project: self.clone(),
            client: client(),
        };
        let mut line = String::new();
        BufReader::new(server.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let announced: Value =
            serde_json::from_str(&line).unwrap_or_else(|_| panic!("it did not start: {}", server.log()));
        server.url = announced["listening"].as_str().unwrap().to_owned();
        server
    }
}

pub(crate) fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120)).build().unwrap()
}

/// Dropping it is `kill -9`.
pub(crate) struct Server {
    pub(crate) child: Child,
    pub(crate) url: String,
    pub(crate) project: Project,
    pub(crate) client: reqwest::Client,
}

impl Server {
    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.project.path("server.log")).unwrap()
    }

    pub(crate) async fn post(&self, path: &str, token: &str, body: impl ToString) -> (u16, Value) {
        let request = self.client.post(format!("{}{path}", self.url)).bearer_auth(token);
        let response = request.header("content-type", "application/json").body(body.to_string()).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub(crate) async fn decide(&self, conversation: &str, id: &str, tool: &str, arguments: Value) -> Value {
        let call = json!({"conversation": conversation, "id": id, "tool": tool, "arguments": arguments});
        let (status, verdict) = self.post("/v1/decide", AGENT_KEY, call).await;
        assert_eq!(status, 200, "{verdict}");
        verdict
    }

    /// Gives whether the result counted.
    pub(crate) async fn result(&self, conversation: &str, id: &str, text: impl ToString) -> bool {
        let report = json!({"conversation": conversation, "id": id, "text": text.to_string(), "failed": false});
        self.post("/v1/result", AGENT_KEY, report).await.1["counted"].as_bool().unwrap()
    }

    /// Sends SIGTERM and gives the exit status.
    pub(crate) fn terminate(mut self) -> Option<i32> {
        assert!(Command::new("kill").arg(self.child.id().to_string()).status().unwrap().success());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _already_gone = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Waits for something that happens in the background.
pub(crate) async fn eventually(what: &str, mut happened: impl AsyncFnMut() -> bool) {
    for _ in 0..1200 {
        if happened().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it never happened: {what}");
}

/// A verdict's JSON in short, such as `refuse look-first`.
pub(crate) fn brief(verdict: &Value) -> String {
    let rules =
        verdict["unmet"].as_array().unwrap().iter().map(|unmet| format!(" {}", unmet["rule"].as_str().unwrap()));
    verdict["verdict"].as_str().unwrap().to_owned() + &rules.collect::<String>()
}
