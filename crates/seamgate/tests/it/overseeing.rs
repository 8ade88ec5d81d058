//! What the tests of approvals, stops, the console and telemetry share.

use crate::support::{OPERATOR_TOKEN, Project, Server, brief};
use serde_json::{Value, json};

pub(crate) const RULES: &str = r#"
type Order = { id: str, status: str }
tool get_order (id: str) -> Order : 0
tool cancel (id: str, amount: dec, ..) -> json : -
fact orders: map[str, Order] = {}
on-result get_order (result: Order) =
  orders[result.id] := result
value pending-only on cancel (id: str) =
  has(orders, id) and orders[id].status == "pending"
  else refuse "Only a pending order can be cancelled."
limit daily on cancel (amount: dec) =
  spend amount upto 500 per 1d
  else hold "Refunds over 500 a day need approval."
"#;

pub(crate) fn shop() -> Project {
    Project::new(RULES)
}

impl Server {
    pub(crate) async fn get(&self, path: &str, token: &str) -> (u16, Value) {
        let response = self.client.get(format!("{}{path}", self.url)).bearer_auth(token).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    /// An operator route that must answer.
    pub(crate) async fn read(&self, route: &str) -> Value {
        let (status, body) = self.get(&format!("/operator/{route}"), OPERATOR_TOKEN).await;
        assert_eq!(status, 200, "{route}: {body}");
        body
    }

    pub(crate) async fn act(&self, route: &str, body: Value) -> (u16, Value) {
        self.post(&format!("/operator/{route}"), OPERATOR_TOKEN, body).await
    }
}

/// The conversation sees order A with this status.
pub(crate) async fn look_up(server: &Server, conversation: &str, status: &str) {
    server.decide(conversation, status, "get_order", json!({"id": "A"})).await;
    assert!(server.result(conversation, status, json!({"id": "A", "status": status})).await);
}

pub(crate) async fn cancel(server: &Server, conversation: &str, id: &str, amount: u32) -> Value {
    server.decide(conversation, id, "cancel", json!({"id": "A", "amount": amount})).await
}

/// Holds the cancelling of order A for 900, and gives the ticket.
pub(crate) async fn hold(server: &Server, conversation: &str) -> String {
    look_up(server, conversation, "pending").await;
    let verdict = cancel(server, conversation, "held", 900).await;
    assert_eq!(brief(&verdict), "hold daily");
    verdict["ticket"].as_str().unwrap().to_owned()
}
