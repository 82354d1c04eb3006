"""The Language Server Protocol, over the compiler's drafts."""

import asyncio
import re
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ...compiler.editing import Draft
from ...dsl import Diagnostic, Document, Span, StudyError
from ...dsl.cursor import Cursor
from ...dsl.formatter import formatted
from ...dsl.text import plain, saved_like
from .positions import Positions

_PAUSE = 0.15  # seconds without typing, after which the studies are checked
_KINDS = {
    "keyword": lsp.CompletionItemKind.Keyword,
    "option": lsp.CompletionItemKind.Property,
    "column": lsp.CompletionItemKind.Field,
    "name": lsp.CompletionItemKind.Variable,
    "function": lsp.CompletionItemKind.Function,
}


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls applies a partial change by Python's idea of a line, which is not an editor's.
        super().__init__("prespec", metadata.version("prespec"), text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self.drafts: dict[str, Draft] = {}  # of the open files, by URI
        self._uris: dict[Path, str] = {}
        self._positions: dict[Document, Positions] = {}
        self._marked: set[str] = set()
        self._check: asyncio.TimerHandle | None = None

    def refresh(self) -> None:
        """Any file may be used by any other, so a change to one renews all."""
        files = self.workspace.text_documents.values()
        documents = {file.uri: Document(file.path, plain(file.source)) for file in files}
        unsaved = {Path(document.path).resolve(): document.text for document in documents.values()}
        self.drafts = {uri: Draft(document, unsaved) for uri, document in documents.items()}
        self._uris = {Path(file.path).resolve(): file.uri for file in files}
        self._positions = {}
        if self._check:
            self._check.cancel()
        self._check = asyncio.get_running_loop().call_later(_PAUSE, self._publish)

    def positions(self, document: Document) -> Positions:
        if document not in self._positions:
            uri = self._uris.get(Path(document.path).resolve())
            text = self.workspace.get_text_document(uri).source if uri else document.text
            self._positions[document] = Positions(text, self.workspace.position_codec)
        return self._positions[document]

    def location(self, span: Span) -> lsp.Location:
        path = Path(span.document.path).resolve()
        return lsp.Location(self._uris.get(path) or path.as_uri(), self.positions(span.document).range(span))

    def cursor(self, uri: str, position: lsp.Position) -> tuple[Draft, Cursor]:
        draft = self.drafts[uri]
        return draft, Cursor.at(draft.document, self.positions(draft.document).offset(position))

    def _publish(self) -> None:
        found: dict[str, dict[Diagnostic, lsp.Diagnostic]] = defaultdict(dict)
        for uri, draft in self.drafts.items():
            top = self.location(Span(draft.document, 0, 0))
            for diagnostic in draft.diagnostics():
                place = self.location(diagnostic.span) if diagnostic.span else top
                found[place.uri][diagnostic] = _marker(diagnostic, place.range)
                if place.uri != top.uri and diagnostic.severity == "error":  # else this file would look sound
                    related = [lsp.DiagnosticRelatedInformation(place, diagnostic.message)]
                    message = f"in a file that this one uses: {diagnostic.message}"
                    found[uri][diagnostic] = lsp.Diagnostic(
                        top.range, message, lsp.DiagnosticSeverity.Error, source="prespec", related_information=related
                    )
        marked = {*self.drafts, *found}
        for uri in sorted(marked | self._marked):
            self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, list(found[uri].values())))
        self._marked = marked


def _marker(diagnostic: Diagnostic, extent: lsp.Range) -> lsp.Diagnostic:
    severity = lsp.DiagnosticSeverity.Error if diagnostic.severity == "error" else lsp.DiagnosticSeverity.Warning
    message = "\n".join(filter(None, (diagnostic.message, diagnostic.cause, *diagnostic.hints)))
    return lsp.Diagnostic(extent, message, severity, source="prespec")


server = Server()


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
@server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def changed(_: Any) -> None:
    server.refresh()


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["$", "["]))
def completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    draft, cursor = server.cursor(params.text_document.uri, params.position)
    typed = lsp.Range(server.location(cursor.word).range.start, params.position)
    return [
        lsp.CompletionItem(
            suggestion.text.strip(),
            kind=_KINDS[suggestion.kind],
            detail=suggestion.detail or None,
            documentation=_markdown(suggestion.manual) if suggestion.manual else None,
            sort_text=f"{rank:06}",
            text_edit=lsp.TextEdit(typed, suggestion.text),
        )
        for rank, suggestion in enumerate(draft.suggestions(cursor))
    ]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    draft, cursor = server.cursor(params.text_document.uri, params.position)
    text = draft.explanation(cursor)
    return lsp.Hover(_markdown(text), server.location(cursor.word).range) if text else None


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    draft, cursor = server.cursor(params.text_document.uri, params.position)
    span = draft.origin(cursor)
    return server.location(span) if span else None


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def formatting(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit] | None:
    document = server.drafts[params.text_document.uri].document
    try:
        text = formatted(document)
    except StudyError:
        return None  # the syntax errors are marked already
    if text == document.text:
        return []
    original = server.workspace.get_text_document(params.text_document.uri).source
    return [lsp.TextEdit(server.positions(document).whole(), saved_like(original, text))]


def _markdown(text: str) -> lsp.MarkupContent:
    """A study's own words must not become links, images or HTML. Between backticks, nothing does."""
    inert = re.sub(r"`[^`\n]*`|([\[<\\`])", lambda match: f"\\{match[1]}" if match[1] else match[0], text)
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, inert)
