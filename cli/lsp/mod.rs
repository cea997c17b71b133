//! `eqflow lsp`: the protocol. What it answers comes from [`document`].

mod document;

use std::collections::HashMap;
use std::error::Error as Trouble;
use std::path::Path;

use clap::Args;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument, Notification as _,
    PublishDiagnostics,
};
use lsp_types::request::{Completion, GotoDefinition, HoverRequest, Request as _};
use lsp_types::{
    CompletionOptions, DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    HoverProviderCapability, OneOf, PublishDiagnosticsParams, ServerCapabilities, TextDocumentPositionParams,
    TextDocumentSyncKind, Uri,
};
use serde_json::{from_value, json};

use self::document::Document;
use super::Outcome;
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::{shipped_sets, shipped_text};

/// Serve an editor of rule files over standard input and output: errors, hover, go to definition and completion
#[derive(Args)]
#[command(after_help = "Example, for Neovim:\n  vim.lsp.start({ name = 'eqflow', cmd = { 'eqflow', 'lsp' } })")]
pub struct Lsp {
    /// Some editors pass this, and it is the only way
    #[arg(long, hide = true)]
    stdio: bool,
}

struct Server<'s> {
    connection: Connection,
    documents: HashMap<String, Document>,
    /// A folder with the shipped sets, for the editor to open.
    shipped: &'s Path,
}

impl Server<'_> {
    fn answer(&self, request: Request) -> Response {
        let place = from_value::<TextDocumentPositionParams>(request.params).ok();
        let place =
            place.and_then(|place| Some((self.documents.get(place.text_document.uri.as_str())?, place.position)));
        let result = match request.method.as_str() {
            HoverRequest::METHOD => json!(place.and_then(|(document, at)| document.hover(at))),
            GotoDefinition::METHOD => json!(place.and_then(|(document, at)| document.definition(at, self.shipped))),
            Completion::METHOD => json!(place.map(|(document, at)| document.completions(at))),
            method => {
                return Response::new_err(
                    request.id,
                    ErrorCode::MethodNotFound as i32,
                    format!("eqflow has no `{method}`"),
                );
            }
        };
        Response::new_ok(request.id, result)
    }

    /// Checks a text, or forgets a document that is closed.
    fn update(&mut self, uri: Uri, text: Option<String>) -> Result<(), Box<dyn Trouble>> {
        self.documents.remove(uri.as_str());
        let document =
            text.map(|text| &*self.documents.entry(uri.to_string()).or_insert(Document::new(uri.clone(), text)));
        let params = PublishDiagnosticsParams::new(uri, document.map(Document::diagnostics).unwrap_or_default(), None);
        Ok(self.connection.sender.send(Notification::new(PublishDiagnostics::METHOD.to_owned(), params).into())?)
    }

    fn hear(&mut self, Notification { method, params }: Notification) -> Result<(), Box<dyn Trouble>> {
        match method.as_str() {
            DidOpenTextDocument::METHOD => {
                let opened = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                self.update(opened.uri, Some(opened.text))
            }
            DidChangeTextDocument::METHOD => {
                let mut changed: DidChangeTextDocumentParams = from_value(params)?;
                self.update(changed.text_document.uri, changed.content_changes.pop().map(|change| change.text))
            }
            DidCloseTextDocument::METHOD => {
                self.update(from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri, None)
            }
            // The others may import it.
            DidSaveTextDocument::METHOD => std::mem::take(&mut self.documents)
                .into_values()
                .try_for_each(|own| self.update(own.uri, Some(own.text))),
            _ => Ok(()),
        }
    }

    fn serve(mut self) -> Result<(), Box<dyn Trouble>> {
        self.connection.initialize(json!(ServerCapabilities {
            text_document_sync: Some(TextDocumentSyncKind::FULL.into()),
            hover_provider: Some(HoverProviderCapability::Simple(true)),
            definition_provider: Some(OneOf::Left(true)),
            completion_provider: Some(CompletionOptions::default()),
            ..ServerCapabilities::default()
        }))?;
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => break,
                Message::Request(request) => self.connection.sender.send(self.answer(request).into())?,
                Message::Notification(notification) => {
                    self.hear(notification).unwrap_or_else(|trouble| super::report(&format!("warning: {trouble}")))
                }
                Message::Response(_) => {}
            }
        }
        Ok(())
    }
}

impl Lsp {
    pub fn run(self) -> Outcome {
        let serve = || -> Result<(), Box<dyn Trouble>> {
            let folder = tempfile::TempDir::with_prefix("eqflow-rules-")?;
            for name in shipped_sets() {
                std::fs::write(folder.path().join(name).with_extension("rules"), shipped_text(name).unwrap_or(""))?;
            }
            let (connection, threads) = Connection::stdio();
            Server { connection, documents: HashMap::new(), shipped: folder.path() }.serve()?;
            Ok(threads.join()?)
        };
        serve().map(|()| true).map_err(|trouble| Error::new(format!("the language server has stopped: {trouble}")))
    }
}
