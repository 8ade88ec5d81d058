use crate::browsing::Browser;
use crate::overseeing::{RULES, cancel, hold, look_up, shop};
use crate::support::{AGENT_KEY, OPERATOR_TOKEN, brief, eventually};
use serde_json::json;
use std::collections::btree_map::{BTreeMap, Entry};

/// Every page that links lead to from the first one, by address.
async fn crawl(browser: &Browser) -> BTreeMap<String, String> {
    let (mut pages, mut unread) = (BTreeMap::new(), vec!["/console".to_owned()]);
    while let Some(path) = unread.pop() {
        if let Entry::Vacant(unseen) = pages.entry(path.clone()) {
            let page = browser.page(&path).await;
            for link in page.split("href=\"").skip(1).chain(page.split("src=\"").skip(1)) {
                let link = link.split('"').next().unwrap().replace("&#38;", "&");
                assert!(link.starts_with(['/', '#']) && !link.starts_with("//"), "{path} uses {link}");
                unread.extend(link.split('#').next().filter(|link| link.starts_with("/console")).map(str::to_owned));
            }
            unseen.insert(page);
        }
    }
    pages
}

#[tokio::test]
async fn every_page_loads_and_shows_markup_as_text() {
    const MARKUP: &str = "\"'><xmp>\u{202e}";
    let server = shop().serve(&[]);
    let browser = Browser::sign_in(&server, OPERATOR_TOKEN).await;
    assert!(crawl(&browser).await["/console"].contains("Connect an agent"));

    server.post("/v1/observe", AGENT_KEY, json!({"conversation": MARKUP, "role": "user", "text": MARKUP})).await;
    server.decide(MARKUP, "1", MARKUP, json!(MARKUP)).await;
    look_up(&server, MARKUP, MARKUP).await;
    cancel(&server, MARKUP, "2", 1).await;
    look_up(&server, MARKUP, "pending").await;
    for amount in [900, 901] {
        let held = server
            .decide(MARKUP, &amount.to_string(), "cancel", json!({"id": "A", "amount": amount, MARKUP: [MARKUP]}))
            .await;
        let ticket = held["ticket"].as_str().unwrap();
        if amount == 900 {
            server.act(&format!("approvals/{ticket}/deny"), json!({"reason": MARKUP})).await;
        }
    }
    server.act("stop", json!({"tool": MARKUP, "reason": MARKUP})).await;

    let mut pages = crawl(&browser).await;
    for path in [
        "/console/conversations?text=%3Cxmp%3E",
        "/console/decisions?rule=%3Cxmp%3E",
        "/console/sign-in?next=%22%3Cxmp%3E",
    ] {
        pages.insert(path.to_owned(), browser.page(path).await);
    }
    assert!(pages.len() > 20, "{:?}", pages.keys());
    for (path, page) in &pages {
        assert!(!page.contains("<xmp"), "{path}");
    }
    assert!(pages["/console/approvals"].contains(r"&#60;xmp&#62;\u{202e}"));
}

#[tokio::test]
async fn a_ticket_shows_the_call_the_rule_what_it_saw_and_the_conversation() {
    let server = shop().serve(&[]);
    server.post("/v1/observe", AGENT_KEY, json!({"conversation": "c", "role": "user", "text": "I moved house"})).await;
    let path = format!("/console/approvals/{}", hold(&server, "c").await);
    let browser = Browser::sign_in(&server, OPERATOR_TOKEN).await;
    let page = browser.page(&path).await;
    for expected in ["900", "Refunds over 500 a day need approval.", "upto", "What the rule saw", "I moved house"] {
        assert!(page.contains(expected), "{expected}");
    }
    assert_eq!(browser.submit(&path, &[("approve", "true")]).await.status(), 303);
    assert_eq!(brief(&cancel(&server, "c", "again", 900).await), "allow");
    let late = browser.submit(&path, &[("approve", "false")]).await;
    assert!(late.status() == 409 && late.text().await.unwrap().contains("already spent"));
}

#[tokio::test]
async fn only_an_operator_on_one_of_our_own_pages_can_act() {
    let project = shop();
    let server = project.serve(&["--viewer", "vi"]);
    let path = format!("/console/approvals/{}", hold(&server, "c").await);
    let operator = Browser::sign_in(&server, OPERATOR_TOKEN).await;
    let viewer = std::fs::read_to_string(project.path(".seamgate/ledger.db.operator-token.vi")).unwrap();
    let viewer = Browser::sign_in(&server, &viewer).await;
    assert!(!viewer.page(&path).await.contains("name=\"approve\""));

    let from = |origin: Option<&str>| {
        let mut browser = operator.clone();
        browser.origin = origin.map(str::to_owned);
        browser
    };
    let mut prolonged = operator.clone();
    prolonged.cookie = prolonged.cookie.replace('=', "=9");
    let mut cookie_alone = operator.clone();
    cookie_alone.proof = "";
    let others = [
        (cookie_alone, 403),
        (viewer, 403),
        (from(None), 403),
        (from(Some("http://other.example")), 403),
        (prolonged, 303),
        (Browser::new(&server), 303),
    ];
    for (browser, status) in others {
        for action in [&path, "/console/stop", "/console/resume"] {
            assert_eq!(browser.submit(action, &[("approve", "true")]).await.status(), status, "{action}");
        }
    }
    assert_eq!(server.read("approvals").await["approvals"][0]["state"], "pending");
    assert_eq!(server.read("stops").await["stops"], json!([]));
}

#[tokio::test]
async fn signing_in_leads_back_to_the_page_and_signing_out_ends_the_session() {
    let server = shop().serve(&[]);
    let signed_in = Browser::sign_in(&server, OPERATOR_TOKEN).await;
    let stranger = Browser::new(&server);
    for path in crawl(&signed_in).await.keys().filter(|path| !path.contains("/assets/")) {
        assert_eq!(stranger.get(path).await.status(), 303, "{path}");
    }
    for (next, expected) in [("/console/rules", "/console/rules"), ("//other.example", "/console")] {
        let response = stranger.submit("/console/sign-in", &[("token", OPERATOR_TOKEN), ("next", next)]).await;
        assert_eq!(response.headers()["location"], expected);
    }
    signed_in.submit("/console/sign-out", &[]).await;
    assert_eq!(signed_in.get("/console").await.status(), 303);
}

#[tokio::test]
async fn a_deployment_shows_what_changed() {
    let project = shop();
    let server = project.serve(&[]);
    project.write("rules.sprout", RULES.replace("upto 500", "upto 777"));
    eventually("the deployment", async || server.read("deployments").await["deployments"][1].is_object()).await;
    let id = server.read("deployments").await["deployments"][0]["id"].take();
    let page = Browser::sign_in(&server, OPERATOR_TOKEN).await.page(&format!("/console/rules?deployment={id}")).await;
    let added = page.split("class=\"added\"").nth(1).unwrap();
    assert!(page.contains("May permit more") && added.split("</div>").next().unwrap().contains("777"));
}
