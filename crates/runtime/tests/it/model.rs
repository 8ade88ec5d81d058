use crate::mock::Mock;
use kernel::{Call, Usage};
use runtime::model::{Client, Endpoint, Model, ModelError, Question, Said, ToolOffer, unfenced};
use serde_json::json;
use wire::Api;

const CHAT: &str = r#"{"model":"m-0104","usage":{"prompt_tokens":7,"completion_tokens":3},"choices":[{"message":
    {"role":"assistant","content":"Hi","tool_calls":[{"id":"c2","type":"function","function":{"name":"look","arguments":"{}"}}]}}]}"#;
const MESSAGES: &str = r#"{"model":"m-0104","usage":{"input_tokens":7,"output_tokens":3},"content":
    [{"type":"text","text":"Hi"},{"type":"tool_use","id":"c2","name":"look","input":{}}]}"#;
const RESPONSES: &str = r#"{"model":"m-0104","status":"completed","usage":{"input_tokens":7,"output_tokens":3},"output":
    [{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hi"}]},
     {"type":"function_call","call_id":"c2","name":"look","arguments":"{}"}]}"#;

#[tokio::test]
async fn every_api_carries_the_same_question_and_answer() {
    let mut question = Question::new("Be brief.", "Where is it?");
    question.messages.push(Said::Model { text: String::new(), calls: vec![Call::new("c1", "look", "{}")] });
    question.messages.push(Said::Result { id: "c1".into(), text: "nowhere".into(), failed: true });
    question.tools.push(ToolOffer {
        name: "look".into(),
        description: "Looks.".into(),
        schema: json!({"type": "object"}),
    });
    question.schema = Some(json!({"type": "object", "required": ["place"]}));
    let apis = [
        (Api::Chat, CHAT, "", "/v1/chat/completions", "/response_format/json_schema/schema"),
        (Api::Messages, MESSAGES, "/v1/", "/v1/messages", "/output_config/format/schema"),
        (Api::Responses, RESPONSES, "/openai", "/openai/v1/responses", "/text/format/schema"),
    ];
    for (api, reply, base, path, schema_at) in apis {
        let mock = Mock::answering(&[(200, reply)]).await;
        let client = Client::new(Endpoint { api, ..Endpoint::new(format!("{}{base}", mock.url), "m") }).unwrap();
        let answer = client.ask(&question).await.unwrap();
        assert_eq!((answer.text.as_str(), answer.calls), ("Hi", vec![Call::new("c2", "look", "{}")]));
        assert_eq!(answer.usage, Usage { model: "m-0104".into(), input: 7, output: 3 });

        let heard = mock.heard().remove(0);
        assert_eq!((heard.path.as_str(), heard.body.pointer(schema_at)), (path, question.schema.as_ref()));
        assert_eq!(heard.body.get("temperature"), None);
        let body = heard.body.to_string();
        let request = wire::Request::parse(api, body.as_bytes()).unwrap();
        assert_eq!(request.tools().unwrap()[0].name, "look");
        let last = request.messages().len() - 1;
        assert_eq!(request.message(last - 1).unwrap().calls, [Call::new("c1", "look", "{}")]);
        assert_eq!(request.message(last).unwrap().results[0].text, "nowhere");
    }
}

#[tokio::test]
async fn overload_is_retried_and_a_rejected_key_is_not_shown() {
    let mock = Mock::answering(&[(429, "{}"), (200, CHAT), (401, r#"{"error":{"message":"bad key sk-7"}}"#)]).await;
    let client = Client::new(Endpoint { key: Some("sk-7".into()), ..Endpoint::new(&mock.url, "m") }).unwrap();
    assert_eq!(client.ask(&Question::new("", "?")).await.unwrap().text, "Hi");
    let refused = client.ask(&Question::new("", "?")).await.unwrap_err();
    assert_eq!(refused, ModelError::Provider { status: 401, message: "bad key [key]".into() });
    assert_eq!(mock.heard().len(), 3);
    assert_eq!(mock.heard()[0].headers["authorization"], "Bearer sk-7");
}

#[test]
fn fences_are_stripped() {
    for text in ["{}", " {}\n", "```json\n{}\n```", "Here:\r\n```\r\n{}\r\n```\r\nDone.", "```\n{}```"] {
        assert_eq!(unfenced(text), "{}", "{text:?}");
    }
}
