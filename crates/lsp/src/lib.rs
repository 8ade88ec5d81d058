//! A language server for Sprout, on standard input and output.

mod document;
mod names;
mod workspace;

use anyhow::{Result, bail};
use gen_lsp_types as types;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{from_value, json};
use workspace::Workspace;

/// Reads a file that is not open in the editor.
pub type ReadFile = fn(&std::path::Path) -> std::io::Result<String>;

/// Serves one editor until it shuts the server down.
pub fn serve(read_file: ReadFile) -> Result<()> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "hoverProvider": true,
        "definitionProvider": true,
        "completionProvider": {"triggerCharacters": [".", "#"]},
        "documentFormattingProvider": true,
    }))?;
    let mut workspace = Workspace::new(read_file);
    loop {
        match connection.receiver.recv() {
            Ok(Message::Request(request)) if connection.handle_shutdown(&request)? => break,
            Ok(Message::Request(request)) => connection.sender.send(respond(&workspace, request).into())?,
            Ok(Message::Notification(notification)) => match take_in(&mut workspace, notification) {
                Ok(reports) => {
                    for report in reports {
                        connection
                            .sender
                            .send(Notification::new("textDocument/publishDiagnostics".into(), report).into())?;
                    }
                }
                Err(malformed) => eprintln!("ignored a notification: {malformed}"),
            },
            Ok(Message::Response(_)) => {}
            Err(_) => bail!("the editor left without shutting the server down"),
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn respond(workspace: &Workspace, request: Request) -> Response {
    match &*request.method {
        "textDocument/hover" => answer(request, |at| workspace.hover(&at)),
        "textDocument/definition" => answer(request, |at| workspace.definition(&at)),
        "textDocument/completion" => answer(request, |at| workspace.completions(&at)),
        "textDocument/formatting" => {
            answer(request, |asked: types::DocumentFormattingParams| workspace.formatting(&asked.text_document.uri))
        }
        other => Response::new_err(request.id, ErrorCode::MethodNotFound as i32, format!("`{other}` is not offered")),
    }
}

fn answer<P: DeserializeOwned, R: Serialize>(request: Request, work: impl FnOnce(P) -> R) -> Response {
    match from_value(request.params) {
        Ok(params) => Response::new_ok(request.id, work(params)),
        Err(cause) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, cause.to_string()),
    }
}

/// Gives the diagnostics to publish. A change to one file can mend or break any that uses it.
fn take_in(
    workspace: &mut Workspace,
    Notification { method, params }: Notification,
) -> Result<Vec<types::PublishDiagnosticsParams>> {
    let mut reports = Vec::new();
    match &*method {
        "textDocument/didOpen" => {
            let opened = from_value::<types::DidOpenTextDocumentParams>(params)?.text_document;
            workspace.set(opened.uri, &opened.text);
        }
        "textDocument/didChange" => {
            let mut changed: types::DidChangeTextDocumentParams = from_value(params)?;
            let Some(types::TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole)) =
                changed.content_changes.pop()
            else {
                bail!("a change must hold the whole document");
            };
            workspace.set(changed.text_document.text_document_identifier.uri, &whole.text);
        }
        "textDocument/didClose" => {
            let uri = from_value::<types::DidCloseTextDocumentParams>(params)?.text_document.uri;
            workspace.close(&uri);
            reports.push(types::PublishDiagnosticsParams { uri, version: None, diagnostics: Vec::new() });
        }
        "textDocument/didSave" => {}
        _ => return Ok(reports),
    }
    reports.extend(workspace.check());
    Ok(reports)
}
