//! Reaching providers, and passing on their errors.

use super::{RULES, Rig, read, saying, wipe};
use crate::agent::{Agent, MODES};
use crate::provider::{Provider, Say};
use crate::support::Project;
use kernel::Message;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use std::sync::Arc;
use tokio::net::{TcpListener, TcpStream};
use wire::Api;

const OVERLOADED: &str = r#"{"type":"error", "error":{"type":"overloaded_error","message":"Overloaded"}}"#;

#[tokio::test]
async fn a_providers_error_passes_unchanged_and_the_request_is_recorded() {
    let rig = Rig::start(&[]).await;
    for ((api, streamed), status) in MODES.into_iter().flat_map(|mode| [(mode, 400), (mode, 429), (mode, 529)]) {
        rig.provider.will([Say::raw(status, OVERLOADED).header("retry-after", "17")]);
        let heard = rig.agent(api, streamed).say("Go.").await;
        assert_eq!((heard.status, &*heard.raw, heard.header("retry-after")), (status, OVERLOADED, "17"));
        assert_eq!(rig.events::<Message>(heard.conversation()).await[0].text, "Go.");
    }
}

#[tokio::test]
async fn an_error_during_a_repair_keeps_its_status_unless_the_stream_has_begun() {
    let rig = Rig::start(&[]).await;
    for (api, streamed) in MODES {
        rig.provider.will([saying("Wiping.", wipe()), Say::raw(529, OVERLOADED)]);
        let heard = rig.agent(api, streamed).say("Go.").await;
        assert_eq!((heard.status, heard.error()), (if streamed { 200 } else { 529 }, "Overloaded"));
        assert_eq!(rig.verdicts(heard.conversation()).await, ["refuse wipe forbidden"]);
    }
}

#[tokio::test]
async fn an_error_event_is_passed_on() {
    let rig = Rig::start(&[]).await;
    for api in Api::ALL {
        rig.provider.will([Say::raw(200, format!("event: error\ndata: {OVERLOADED}\n\n"))]);
        let heard = rig.agent(api, true).say("Go.").await;
        assert_eq!(heard.body["error"]["type"], "overloaded_error");
    }
}

#[tokio::test]
async fn a_redirect_is_not_passed_on() {
    let rig = Rig::start(&[]).await;
    rig.provider.will([Say::raw(307, "").header("location", &rig.provider.url)]);
    let heard = rig.agent(Api::Chat, false).say("Go.").await;
    assert!(heard.status == 502 && heard.error().contains("redirect"), "{}", heard.raw);
}

#[tokio::test]
async fn a_silent_provider_is_given_up_on() {
    let rig = Rig::start(&["--upstream-timeout", "100ms"]).await;
    for (api, streamed) in MODES {
        rig.provider.will([read("a").paused().0]);
        assert!(rig.agent(api, streamed).say("Go.").await.error().contains("sent nothing for 100ms"));
    }
}

#[tokio::test]
async fn each_protocol_can_have_its_own_upstream_and_none_has_a_default() {
    let (openai, anthropic) =
        (Provider::with(|_| Say::text("OpenAI")).await, Provider::with(|_| Say::text("Anthropic")).await);
    let (base_url, prefixed) = (format!("{}/v1/", openai.url), format!("{}/proxy", anthropic.url));
    let server = Project::new(RULES).serve(&["--chat-upstream", &base_url, "--messages-upstream", &prefixed]);
    assert_eq!(Agent::new(&server, Api::Chat, false).say("Hi.").await.text, "OpenAI");
    assert_eq!(Agent::new(&server, Api::Messages, false).say("Hi.").await.text, "Anthropic");
    assert_eq!([&openai.asked()[0].path, &anthropic.asked()[0].path], ["/v1/chat/completions", "/proxy/v1/messages"]);
    assert!(Agent::new(&server, Api::Responses, false).say("Hi.").await.error().contains("--upstream"));

    let ran = Project::new(RULES).run(&["serve", "--upstream", "api.example.com"]);
    assert!(ran.status == 2 && ran.err.contains("an http or https URL"), "{}", ran.err);
}

/// A self-signed certificate for `localhost`, whose Ed25519 key is 32 zero bytes.
const CERTIFICATE: &str = include_str!("localhost.pem");

/// Serves TLS in front of the provider, and gives the port.
async fn behind_tls(provider: &Provider) -> u16 {
    let key = [b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20".as_slice(), &[0; 32]].concat();
    let chain = vec![CertificateDer::from_pem_slice(CERTIFICATE.as_bytes()).unwrap()];
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(
        config.with_single_cert(chain, PrivatePkcs8KeyDer::from(key).into()).unwrap(),
    ));
    let (listener, plain) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), provider.url.replace("http://", ""));
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let (handshake, plain) = (acceptor.accept(socket), plain.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(plain).await?).await
            });
        }
    });
    port
}

#[tokio::test]
async fn a_tls_upstream_must_have_a_certificate_for_its_name() {
    let (provider, project) = (Provider::start().await, Project::new(RULES));
    let port = behind_tls(&provider).await;
    project.write("roots.pem", CERTIFICATE);
    let serve = |host: &str| {
        let mut command =
            project.command(&["serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0", "--upstream"]);
        command.arg(format!("https://{host}:{port}")).env("SSL_CERT_FILE", "roots.pem");
        project.start(command)
    };
    let server = serve("localhost");
    for (api, streamed) in MODES {
        provider.will([wipe(), read("a")]);
        assert_eq!(Agent::new(&server, api, streamed).say("Go.").await.tools(), ["read"]);
    }
    let heard = Agent::new(&serve("127.0.0.1"), Api::Chat, false).say("Go.").await;
    assert!(heard.status == 502 && heard.error().contains("certificate"), "{}", heard.raw);
}
