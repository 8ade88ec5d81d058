use seamgate::{Call, Error, Guard, Outcome, Rules, Ruling};

const RULES: &str = r#"
tool refund (order_id: str, amount: dec) -> json : -

limit daily-refunds on refund (amount: dec) =
  spend amount upto 500 per 1d
  else hold "Refunds over 500 a day need approval."
"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    // Guard::open(Rules::load("rules.sprout")?, ".seamgate/ledger.db") keeps its record.
    let guard = Guard::in_memory(Rules::parse(RULES)?).await?;
    let chat = guard.conversation("customer-17")?;
    let call = Call::new("call-1", "refund", r#"{"order_id": "A1", "amount": 620}"#);

    let verdict = chat.decide(call.clone()).await?;
    assert_eq!(verdict.ruling, Ruling::Hold);
    println!("to the model: {}", verdict.feedback());

    for held in guard.approvals().await? {
        guard.operator("on-call").approve(&held.ticket, "checked the order").await?;
    }

    let verdict = chat.decide(call).await?;
    assert!(verdict.is_allowed() && !verdict.repeat);
    // Run the tool here.
    assert!(chat.result("call-1", Outcome::Ok, r#"{"refunded": 620}"#).await?);
    Ok(())
}
