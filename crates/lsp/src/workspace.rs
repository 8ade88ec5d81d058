//! The open files, and the answer to each question about them.

use std::collections::BTreeMap;
use std::path::Path;

use gen_lsp_types::{
    CompletionItem, CompletionItemKind as Sort, Diagnostic, DiagnosticSeverity, Hover, Location, MarkupContent,
    MarkupKind, PublishDiagnosticsParams, Range, TextDocumentPositionParams, TextEdit, Uri,
};
use path_clean::PathClean;
use sprout::{Source, Unmet};
use url::Url;

use crate::ReadFile;
use crate::document::Document;
use crate::names::{Cursor, Symbol, defined};

const KEYWORDS: &str = "use type tool group failure fact on-allow on-result value limit fn verb template machine proven on \
    needs spend upto by per conversation ever refuse hold if then else while for in and or not true false none nil \
    all any count sum filter each try defer quote parse splice enact checkpoint restore task now caller posture \
    user-said model-said turn workspace arguments bool int dec str time span json code list set map result cap-store-get \
    cap-store-put cap-store-delete cap-ask";

struct Open {
    document: Document,
    /// The files that it uses, at any remove.
    used: Vec<Document>,
}

pub(crate) struct Workspace {
    open: BTreeMap<String, Open>,
    read_file: ReadFile,
}

impl Workspace {
    pub(crate) fn new(read_file: ReadFile) -> Self {
        Self { open: BTreeMap::new(), read_file }
    }

    pub(crate) fn set(&mut self, uri: Uri, text: &str) {
        let used = self.open.remove(&uri.0).map(|open| open.used).unwrap_or_default();
        self.open.insert(uri.0.clone(), Open { document: Document::new(Some(uri), text), used });
    }

    pub(crate) fn close(&mut self, uri: &Uri) {
        self.open.remove(&uri.0);
    }

    /// What the editor holds counts before what is on disk.
    fn read(&self, path: &Path) -> Result<Document, String> {
        match self.open.values().find(|open| open.document.path().as_deref() == Some(path)) {
            Some(open) => Ok(open.document.clone()),
            None => {
                let text = (self.read_file)(path).map_err(|cause| cause.to_string())?;
                Ok(Document::new(Url::from_file_path(path).ok().map(|url| Uri(url.into())), &text))
            }
        }
    }

    pub(crate) fn check(&mut self) -> Vec<PublishDiagnosticsParams> {
        let mut checked: Vec<_> = self.open.values().map(|open| self.compile(open)).collect();
        // A module may rest on what its user declares, so one that an open file uses is judged as part of that file.
        let is_used = |uri: &Option<Uri>| checked.iter().any(|(used, _)| used.iter().any(|it| it.uri == *uri));
        let roots: Vec<bool> = self.open.values().map(|open| !is_used(&open.document.uri)).collect();
        let mut reports = Vec::new();
        for (at, (uri, open)) in self.open.iter().enumerate() {
            let uses_it = |(root, (used, _)): &(usize, &(Vec<Document>, Vec<Unmet>))| {
                roots[*root] && used.iter().any(|it| it.uri == open.document.uri)
            };
            let (root, (_, unmet)) = checked.iter().enumerate().find(uses_it).unwrap_or((at, &checked[at]));
            let shown = unmet.iter().filter_map(|unmet| diagnostic(&open.document, unmet, root == at));
            reports.push(PublishDiagnosticsParams {
                uri: Uri(uri.clone()),
                version: None,
                diagnostics: shown.collect(),
            });
        }
        self.open.values_mut().zip(&mut checked).for_each(|(open, (used, _))| open.used = std::mem::take(used));
        reports
    }

    fn compile(&self, open: &Open) -> (Vec<Document>, Vec<Unmet>) {
        let mut used = Vec::new();
        let compiled = sprout::compile(&name(&open.document), &open.document.text, &mut |importer, written| {
            let document = self.read(&Path::new(importer).with_file_name(written).clean())?;
            used.push(document.clone());
            Ok(Source { name: name(&document), text: document.text })
        });
        match &compiled {
            Ok(program) => {
                let standard = program.sources().iter().filter(|source| source.is_standard());
                used.extend(standard.map(|source| Document::new(None, &source.text)));
            }
            // Only a whole program tells which standard modules it has, so those of the last one stay.
            Err(_) => used.extend(open.used.iter().filter(|document| document.uri.is_none()).cloned()),
        }
        (used, compiled.err().unwrap_or_default())
    }

    /// The cursor, and all that a name there could mean, likeliest first.
    fn symbols(&self, at: &TextDocumentPositionParams) -> Option<(Cursor<'_>, Vec<Symbol<'_>>)> {
        let Open { document, used } = self.open.get(&at.text_document.uri.0)?;
        let cursor = Cursor::new(document, document.offset(at.position))?;
        let built_ins =
            sprout::built_ins().map(|(_, it)| Symbol::placeless(it.name(), Sort::Function, it.signature, it.doc));
        let symbols = cursor.locals().into_iter().chain(std::iter::once(document).chain(used).flat_map(defined));
        let symbols = symbols.chain(built_ins).filter(|it| (it.sort == Sort::Field) == cursor.is_after_dot()).collect();
        Some((cursor, symbols))
    }

    pub(crate) fn hover(&self, at: &TextDocumentPositionParams) -> Option<Hover> {
        let (cursor, mut symbols) = self.symbols(at)?;
        symbols.retain(|symbol| symbol.name == cursor.text());
        // Built-ins share names, and so do the fields of different records.
        if symbols.first().map(|first| first.at.is_some() && first.sort != Sort::Field)? {
            symbols.truncate(1);
        }
        let shown = symbols.iter().map(|symbol| format!("```sprout\n{}\n```\n{}", symbol.declaration, symbol.comment));
        let contents = MarkupContent { kind: MarkupKind::Markdown, value: shown.collect::<Vec<_>>().join("\n") };
        Some(Hover { contents: contents.into(), range: None })
    }

    pub(crate) fn definition(&self, at: &TextDocumentPositionParams) -> Option<Location> {
        let (cursor, symbols) = self.symbols(at)?;
        let (document, bytes) = symbols.into_iter().find(|symbol| symbol.name == cursor.text())?.at?;
        Some(Location { uri: document.uri.clone()?, range: document.range(bytes) })
    }

    pub(crate) fn completions(&self, at: &TextDocumentPositionParams) -> Option<Vec<CompletionItem>> {
        let (cursor, symbols) = self.symbols(at)?;
        let keywords = KEYWORDS.split(' ').filter(|_| !cursor.is_after_dot());
        // An editor's own idea of a word stops at `-` and `#`.
        let range = self.open.get(&at.text_document.uri.0)?.document.range(cursor.word.clone());
        let mut items = BTreeMap::new();
        for symbol in symbols.into_iter().chain(keywords.map(|word| Symbol::placeless(word, Sort::Keyword, word, ""))) {
            items.entry(symbol.name.clone()).or_insert_with(|| CompletionItem {
                text_edit: Some(TextEdit { range, new_text: symbol.name.clone() }.into()),
                label: symbol.name,
                kind: Some(symbol.sort),
                detail: Some(symbol.declaration),
                documentation: Some(symbol.comment.into()),
                ..CompletionItem::default()
            });
        }
        Some(items.into_values().collect())
    }

    /// A file that breaks the grammar is left alone; its diagnostics say why.
    pub(crate) fn formatting(&self, uri: &Uri) -> Option<Vec<TextEdit>> {
        let document = &self.open.get(&uri.0)?.document;
        let new_text = sprout::syntax::format(&uri.0, &document.text).ok().filter(|new| *new != document.text)?;
        Some(vec![TextEdit { range: document.range(0..document.text.len()), new_text }])
    }
}

fn name(document: &Document) -> String {
    document.path().map_or_else(|| "untitled.sprout".to_owned(), |path| path.to_string_lossy().into_owned())
}

/// A problem in a used file stands at the top of the file that is checked.
fn diagnostic(document: &Document, unmet: &Unmet, is_root: bool) -> Option<Diagnostic> {
    let (range, message) = match &unmet.at {
        Some(place) if place.file == name(document) => (document.range_of(place), unmet.message.clone()),
        _ => is_root.then(|| (Range::default(), unmet.to_string()))?,
    };
    Some(Diagnostic {
        range,
        severity: Some(DiagnosticSeverity::Error),
        code: Some(unmet.gate.to_string().into()),
        code_description: None,
        source: Some("seamgate".to_owned()),
        message: unmet.help.iter().fold(message, |message, help| format!("{message}\nhelp: {help}")).into(),
        tags: None,
        related_information: None,
        data: None,
    })
}
