//! Several servers behind one set of names.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all, try_join_all};
use parking_lot::Mutex;
use rmcp::model::CallToolRequestParams;

use crate::exact::parse_arguments;
use crate::upstream::{Change, Changes, Upstream, unreachable};
use crate::{Definition, Error, Launch, Line, Reply};

/// Stands between a server's name and its tool's or prompt's.
pub(crate) const SEPARATOR: &str = "__";
const MOST_PAGES: usize = 1000;
const LISTING_TIME: Duration = Duration::from_secs(60);

type Listed = Result<Vec<Definition>, Error>;

pub struct Servers {
    pub(crate) all: Vec<Upstream>,
    pub(crate) changes: Arc<Changes>,
    /// The server that first listed each resource, or each template's fixed start.
    pub(crate) owners: Mutex<BTreeMap<String, usize>>,
}

// Boxed futures keep the protocol's code from being compiled again in every crate that calls it.
impl Servers {
    pub fn connect(launches: Vec<Launch>) -> BoxFuture<'static, Result<Self, Error>> {
        Box::pin(async {
            let changes = Arc::<Changes>::default();
            let all =
                try_join_all(launches.into_iter().map(|launch| Upstream::connect(launch, changes.clone()))).await?;
            Ok(Self { all, changes, owners: Mutex::default() })
        })
    }

    /// Each server, with what it says of itself.
    pub fn instructions(&self) -> impl Iterator<Item = (&Launch, Option<&str>)> {
        self.all.iter().map(|server| (&server.launch, server.instructions.as_deref()))
    }

    /// Each server's tools, from all of its pages, under the names that clients use.
    pub fn tools(&self) -> BoxFuture<'_, Vec<(&Launch, Listed)>> {
        Box::pin(join_all(self.all.iter().map(async |server| (&server.launch, self.tools_of(server).await))))
    }

    async fn tools_of(&self, server: &Upstream) -> Listed {
        if server.capabilities.tools.is_none() {
            return Ok(Vec::new());
        }
        let peer = server.peer().await?;
        let listed = tokio::time::timeout(LISTING_TIME, peer.list_all_tools_with_max_pages(MOST_PAGES)).await;
        let listed = listed.map_err(|_| unreachable(&server.launch, &"it did not list its tools in time"))?;
        let mut tools = listed.map_err(|cause| unreachable(&server.launch, &cause))?.items;
        tools.iter_mut().for_each(|tool| tool.name = self.qualify(server, &tool.name).into());
        Ok(tools.into_iter().map(Definition).collect())
    }

    /// A number that moves whenever [`Servers::tools`] may give another answer.
    pub fn edition(&self) -> u64 {
        self.changes.tools.load(Ordering::SeqCst)
    }

    /// Tells clients to list the tools again.
    pub fn announce_tools(&self) {
        self.changes.announce(Change::Tools);
    }

    /// Sends a call once, unjudged. `arguments` is a JSON object.
    pub fn call<'a>(&'a self, tool: &'a str, arguments: &'a str, line: &'a Line) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let Some((server, name)) = self.locate(tool) else {
                return Reply::failed(format!("The call was not run: no server has a tool named {tool}."));
            };
            match parse_arguments(arguments) {
                Ok(arguments) => {
                    server.call(CallToolRequestParams::new(name.to_owned()).with_arguments(arguments), line).await
                }
                Err(reason) => Reply::failed(reason),
            }
        })
    }

    /// Ends the sessions, and the processes that were started for them.
    pub fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { drop(join_all(self.all.iter().map(Upstream::close)).await) })
    }

    /// With several servers every name is qualified, so that none can take another's.
    pub(crate) fn qualify(&self, server: &Upstream, name: &str) -> String {
        if self.all.len() == 1 { name.to_owned() } else { [&server.launch.name, SEPARATOR, name].concat() }
    }

    pub(crate) fn locate<'n>(&self, qualified: &'n str) -> Option<(&Upstream, &'n str)> {
        if let [only] = self.all.as_slice() {
            return Some((only, qualified));
        }
        let (server, name) = qualified.split_once(SEPARATOR)?;
        Some((self.all.iter().find(|candidate| candidate.launch.name == server)?, name))
    }
}
