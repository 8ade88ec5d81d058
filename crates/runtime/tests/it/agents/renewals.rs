//! `examples/renewals`, run by a real worker over 100 simulated days.

use super::world::{DAY, START};
use futures_util::future::{BoxFuture, ready, try_join_all};
use kernel::{Rules, Usage};
use ledger::Ledger;
use parking_lot::Mutex;
use runtime::agent::{Event, Host, named};
use runtime::model::{Answer, Question, Said};
use runtime::outbox::{Binding, Bindings, Fired, Firing, Outbox, Seat};
use runtime::{Runtime, load_program};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

const RETIRED_ON: i64 = 45;

#[derive(Clone, Serialize, Deserialize)]
struct Customer {
    #[serde(alias = "customerID")]
    id: String,
    #[serde(alias = "InternetService")]
    plan: String,
    #[serde(alias = "MonthlyCharges")]
    monthly: f64,
    tenure: i64,
    #[serde(alias = "Churn", skip_serializing)]
    churn: String,
    /// Their row, from which follows all that the data does not say.
    #[serde(default, skip_serializing)]
    row: i64,
}

impl Customer {
    fn proposed_discount(&self) -> i64 {
        if self.tenure < 3 {
            40
        } else if self.monthly > 110.0 {
            25
        } else {
            15
        }
    }

    /// Half of those who leave never reply.
    fn reply(&self) -> Option<(i64, bool)> {
        (self.churn == "No" || self.row % 2 == 0).then(|| (35 + self.row % 50, self.churn == "No"))
    }

    fn fails(&self, tool: &str, earlier_calls: usize) -> bool {
        match tool {
            "credit" => self.row % 13 == 0,
            "bill" => self.row % 97 == 3,
            "provision" => self.row % 500 == 1 || self.row % 20 == 6 && earlier_calls == 0,
            _ => false,
        }
    }

    fn final_state(&self) -> &'static str {
        match self.reply() {
            None => "lapsed",
            Some((_, false)) => "declined",
            Some(_) if self.fails("bill", 9) || self.fails("provision", 9) => "handed-over",
            Some(_) => "renewed",
        }
    }
}

/// The day, the tool and its arguments.
type Called = (i64, String, Value);

struct Shop {
    now: AtomicI64,
    customers: BTreeMap<String, Customer>,
    /// By customer.
    calls: Mutex<BTreeMap<String, Vec<Called>>>,
}

impl Binding for Shop {
    fn timeout(&self) -> Duration {
        Duration::from_secs(600)
    }

    fn fire<'a>(&'a self, Firing { call, .. }: &'a Firing) -> BoxFuture<'a, Fired> {
        let (arguments, mut calls): (Value, _) = (serde_json::from_str(&call.arguments).unwrap(), self.calls.lock());
        let customer = &self.customers[arguments["id"].as_str().unwrap()];
        let calls = calls.entry(customer.id.clone()).or_default();
        let fails = customer.fails(&call.tool, calls.iter().filter(|(_, tool, _)| *tool == call.tool).count());
        calls.push(((self.now.load(SeqCst) - START) / DAY, call.tool.clone(), arguments));
        Box::pin(ready(if fails { Fired::failed("unavailable") } else { Fired::ok("{}") }))
    }
}

impl Shop {
    async fn host(self: &Arc<Self>, ledger: Ledger) -> Host {
        let (clock, shop) = (self.clone(), self.clone());
        let runtime = Runtime::with_clock(ledger, Rules::open(), Arc::new(move || clock.now.load(SeqCst)));
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/renewals/renewals.sprout");
        runtime.deploy("renewals", load_program(&file).unwrap(), "olga").await.unwrap();
        let model = move |question: &Question| {
            let Said::User(prompt) = &question.messages[0] else { panic!("{question:?}") };
            let discount = shop.customers[prompt.split('"').nth(3).unwrap()].proposed_discount();
            let usage = Usage { model: "pricer-1".into(), ..Usage::default() };
            Ok(Answer { usage, ..Answer::saying(json!({"discount": discount}).to_string()) })
        };
        let bindings = Bindings::default().bind("*", self.clone());
        Host::new(Outbox::new(runtime, Seat::anonymous().unwrap()), bindings, Some(Arc::new(model)))
    }

    async fn work_until(&self, host: &Host, end: i64) {
        while let Some(next) = host.work_due(128).await.unwrap().filter(|next| *next < end) {
            self.now.store(next, SeqCst);
        }
    }

    /// Managers approve a third of the large discounts, deny a third and ignore the rest. Gives the cases put to a person.
    async fn answer_tickets(&self, runtime: &Runtime) -> Vec<(String, String)> {
        let (operator, mut asked) = (runtime.operator("mia"), Vec::new());
        for id in operator.waiting(None, self.customers.len()).await.unwrap().0 {
            let ticket = runtime.shared::<kernel::Ticket>(&id).await.unwrap().unwrap();
            asked.push((ticket.holds[0].clone(), ticket.conversation.name().to_owned()));
            match (&*ticket.holds[0], self.customers[ticket.conversation.name()].row % 3) {
                ("over-20-is-approved", 0) => drop(operator.approve(&id, "").await.unwrap()),
                ("over-20-is-approved", 1) => {}
                _ => drop(operator.deny(&id, "").await.unwrap()),
            }
        }
        asked
    }

    fn check(&self, customer: &Customer) {
        let (calls, id) = (&self.calls.lock()[&customer.id], &customer.id);
        let of = |wanted: &str| calls.iter().filter(|(_, tool, _)| tool == wanted).collect::<Vec<_>>();
        let discount = match customer.proposed_discount() {
            25 if customer.row % 3 == 0 => 25,
            15 => 15,
            _ => 10,
        };
        let (offers, reply) = (of("send-offer"), customer.reply());
        assert_eq!((&offers[0].2["discount"], &offers[0].2["model"]), (&json!(discount), &json!("pricer-1")), "{id}");
        let moved = customer.plan == "DSL" && reply.is_none_or(|(day, _)| day >= RETIRED_ON);
        assert_eq!(offers.len(), 1 + usize::from(moved), "{id}: {calls:?}");
        assert!(calls.iter().all(|(day, _, call)| *day < RETIRED_ON || call["plan"] != "DSL"), "{id}: {calls:?}");
        let (last_offer, replied) = (offers[offers.len() - 1].0, reply.map_or(90, |(day, _)| day));
        assert!(
            replied == last_offer + 20 || of("remind").len() == usize::from(replied > last_offer + 20),
            "{id}: {calls:?}"
        );
        let contracts = of("sign").len() - of("void").len();
        assert_eq!(contracts == 1, reply.is_some_and(|(_, yes)| yes) && !customer.fails("bill", 0), "{id}: {calls:?}");
    }
}

async fn renew(customers: impl Iterator<Item = Customer>) {
    let customers =
        customers.zip(0..).map(|(customer, row)| (customer.id.clone(), Customer { row, ..customer })).collect();
    let (shop, folder) =
        (Arc::new(Shop { now: START.into(), customers, calls: Mutex::default() }), tempfile::tempdir().unwrap());
    let host = shop.host(Ledger::open(folder.path().join("ledger.db").to_str().unwrap()).await.unwrap()).await;
    let (runtime, customers) = (host.runtime(), Vec::from_iter(shop.customers.values()));
    for some in customers.chunks(128) {
        let start = async |customer: &&Customer| host.start(&named(&customer.id), &json!(customer).to_string()).await;
        try_join_all(some.iter().map(start)).await.unwrap();
    }
    let mut asked = BTreeMap::<String, std::collections::BTreeSet<String>>::new();
    for day in 0..100 {
        shop.now.store(START + day * DAY, SeqCst);
        if day == RETIRED_ON {
            let retired = Event::new("retired", "dsl", None, r#"{"plan":"DSL","successor":"Fiber optic"}"#).unwrap();
            runtime.broadcast("", &retired).await.unwrap();
        }
        let replies =
            customers.iter().filter_map(|it| it.reply().filter(|(on, _)| *on == day).map(|(_, yes)| (it, yes)));
        let send_twice = async |(customer, yes): (&&Customer, bool)| {
            let (agent, reply) = (named(&customer.id), Event::new("reply", "1", None, &yes.to_string()).unwrap());
            runtime.send(&agent, &reply).await.and(runtime.send(&agent, &reply).await)
        };
        try_join_all(replies.map(send_twice)).await.unwrap();
        shop.work_until(&host, START + (day + 1) * DAY).await;
        for (rule, customer) in shop.answer_tickets(runtime).await {
            asked.entry(rule).or_default().insert(customer);
        }
        shop.work_until(&host, START + (day + 1) * DAY).await;
    }
    let mut expected = BTreeMap::<String, u64>::new();
    for customer in &customers {
        let cycle = runtime.transact(&named(&customer.id), |step| step.cycle()).await.unwrap().unwrap();
        assert_eq!(
            cycle.ended.clone().map(super::rig::outcome),
            Some(Ok(json!(customer.final_state()))),
            "{}",
            customer.id
        );
        *expected.entry(customer.final_state().to_owned()).or_default() += 1;
        shop.check(customer);
    }
    let counts = runtime.state_counts().await.unwrap().into_iter().map(|count| (count.state, count.keys));
    assert_eq!((BTreeMap::from_iter(counts), expected.len()), (expected.clone(), 4));
    assert_eq!(asked["ask-a-person"].len() as u64, expected["handed-over"]);
    assert_eq!(host.work_due(1).await.unwrap(), None, "something is still due");
    let over_30 = customers.iter().filter(|customer| customer.proposed_discount() > 30).count();
    println!("{expected:?}; {over_30} discounts refused; {} put to a manager", asked["over-20-is-approved"].len());
    let replay = runtime::evidence::replay(runtime.ledger(), |_, _| ()).await.unwrap();
    assert!(replay.difference_count == 0 && replay.unverifiable == 0, "{replay:#?}");
    println!("{} events and {} decisions replay alike", replay.events, replay.decisions);
}

#[tokio::test]
async fn every_kind_of_customer_reaches_its_final_state() {
    let customer = |row: i64| Customer {
        id: format!("C-{row}"),
        plan: if row % 4 == 3 { "DSL" } else { "Fiber optic" }.to_owned(),
        monthly: if row < 6 { 115.5 } else { 40.0 },
        tenure: row % 8 + 2,
        churn: if row % 5 == 4 { "Yes" } else { "No" }.to_owned(),
        row,
    };
    renew((0..20).map(customer)).await;
}

mod shared {
    /// `CUSTOMERS=7043` takes them all, which wants a release build.
    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    #[ignore = "needs the shared data"]
    async fn telco_customers_reach_their_final_states() {
        let file = std::path::Path::new(&std::env::var("SHARED").unwrap()).join("data/renewals/telco.csv");
        let wanted = std::env::var("CUSTOMERS").map_or(60, |count| count.parse().unwrap());
        let customers: Vec<_> =
            csv::Reader::from_path(file).unwrap().deserialize().take(wanted).map(Result::unwrap).collect();
        assert_eq!(customers.len(), wanted);
        super::renew(customers.into_iter()).await;
    }
}
