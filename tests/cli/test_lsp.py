"""The real server, in its own process, through pygls's client. `‸` marks the cursor."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

COMMAND = str(Path(sys.executable).with_name("prespec"))
SITE = """data {
  patients = table("patients", id = "id", birth = "dob", sex = text)
  labs = events("labs", id = "id", time = "date", code = "test", value = "result", unit = text)
}
"""
STUDY = 'use "site.study"\ncohort { index = 2020-01-01 }\nfeatures {\n  past = time <= index\n  %s\n}\n'


class Editor:
    def __init__(self, folder, loop):
        self.loop = loop
        self.study, self.site = (folder / "my study.study").as_uri(), (folder / "site.study").as_uri()
        self.client, self.published = LanguageClient("test", "1"), asyncio.Queue()
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self.published.put_nowait(params))
        self.run(lambda: self.client.start_io(COMMAND, "lsp"))
        self.run(lambda: self.client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities())))
        self.client.initialized(lsp.InitializedParams())
        self.open(self.study, "")

    def run(self, work):
        async def answered():
            return await asyncio.wait_for(work(), 20)

        return self.loop.run_until_complete(answered())

    def open(self, uri, text):
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "prespec", 1, text)))

    def type(self, text):
        change = lsp.TextDocumentContentChangeWholeDocument(text.replace("‸", ""))
        version = lsp.VersionedTextDocumentIdentifier(version=2, uri=self.study)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(version, [change]))

    def ask(self, method, kind, text):
        self.type(text)
        lines = text.partition("‸")[0].split("\n")
        position = lsp.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        params = kind(text_document=lsp.TextDocumentIdentifier(self.study), position=position)
        return self.run(lambda: self.client.protocol.send_request_async(method, params))

    def diagnostics(self, text, uri):
        self.ask(lsp.TEXT_DOCUMENT_HOVER, lsp.HoverParams, text)  # all that came before its answer is stale
        while not self.published.empty():
            self.published.get_nowait()
        self.type(text)
        while (params := self.run(self.published.get)).uri != uri:
            continue
        return list(params.diagnostics)


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    folder, loop = tmp_path_factory.mktemp("editor").resolve(), asyncio.new_event_loop()
    (folder / "site.study").write_text(SITE)
    editor = Editor(folder, loop)
    yield editor
    editor.run(lambda: editor.client.shutdown_async(None))
    editor.client.exit(None)
    editor.run(editor.client.stop)
    loop.close()


def test_unsaved_text_is_checked_and_marked_in_utf16(editor):
    [found] = editor.diagnostics((STUDY % 'a "😀e\u0301" = any(lbas[past])').replace("\n", "\r\n"), editor.study)
    assert "did you mean `labs`" in found.message
    assert found.range == lsp.Range(lsp.Position(4, 17), lsp.Position(4, 21))
    assert editor.diagnostics(STUDY % "a = any(labs[past])", editor.study) == []


def test_a_fault_in_a_used_file_is_marked_in_both(editor):
    text = STUDY % "a = any(labs[past])"
    editor.open(editor.site, SITE + "codes { b = ( }")
    [found] = editor.diagnostics(text, editor.study)
    assert found.related_information[0].location.uri == editor.site
    assert [d.range.start for d in editor.diagnostics(text, editor.site)] == [lsp.Position(4, 12)]
    editor.client.text_document_did_close(lsp.DidCloseTextDocumentParams(lsp.TextDocumentIdentifier(editor.site)))
    assert editor.diagnostics(text, editor.study) == []


@pytest.mark.parametrize(
    ("line", "offered", "withheld"),
    [
        ("a = last(labs[past])$‸", {"value", "unit", "time"}, {"past", "any"}),
        ("a = any(labs[un‸", {"unit", "past", "icd10"}, set()),
        ("a = count(labs[past], ‸)", {"by =", "unit"}, set()),
        ("a = count(labs[past], by = code, ‸)", {"unit"}, {"by ="}),
        ("a = ‸\n  later = 1", {"labs", "sex", "later", "age"}, {"unit"}),
        ("a = patients$‸", {"sex"}, {"unit"}),
        ("a = 1 # ‸", set(), {"labs"}),
        ('a = labs[code == "‸"]', set(), {"labs"}),
        ("}\nreport {\n  ‸", {"thresholds ="}, {"labs"}),
        ("}\n‸", {"models", "use"}, {"labs"}),
    ],
)
def test_completion(editor, line, offered, withheld):
    labels = {item.label for item in editor.ask(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionParams, STUDY % line)}
    assert offered <= labels and not withheld & labels


@pytest.mark.parametrize(
    ("line", "phrases"),
    [
        ("a‸ = count(labs[past])\n  broken = (", ["a number", "on or before the index", "Known at the index"]),
        ("a‸ = any(labs)", ["a flag", "Not known at the index: reads every event"]),
        ("a = cou‸nt(labs)", ["`count(", "`by`"]),
        ("a = any(labs[pa‸st])", ["a condition", "on or before the index"]),
        ("a = any(la‸bs)", ["a stream", "`unit` (text)"]),
        ("a = last(labs)$un‸it", ["`unit`: text"]),
        ('a‸ "<b>![x](y)" = 1', [r"\<b>!\[x]"]),
    ],
)
def test_hover(editor, line, phrases):
    text = editor.ask(lsp.TEXT_DOCUMENT_HOVER, lsp.HoverParams, STUDY % line).contents.value
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.parametrize(
    ("text", "file", "line", "column"),
    [
        (STUDY % "a = any(labs[pa‸st", "study", 3, 2),
        (STUDY % "a = any(la‸bs)", "site", 2, 2),
        (STUDY % "a = s‸ex", "site", 1, 57),
        (STUDY % "a = last(labs[past])$u‸nit", "site", 2, 83),
        ('use "si‸te.study"', "site", 0, 0),
        ('use "absent"\nfeatures { a = 1  b = ‸a }', "study", 1, 11),
    ],
)
def test_definition(editor, text, file, line, column):
    place = editor.ask(lsp.TEXT_DOCUMENT_DEFINITION, lsp.DefinitionParams, text)
    assert (place.uri, place.range.start) == (getattr(editor, file), lsp.Position(line, column))


def test_formatting(editor):
    params = lsp.DocumentFormattingParams(lsp.TextDocumentIdentifier(editor.study), lsp.FormattingOptions(2, True))
    editor.type("features {\r\na=1} #😀")
    [edit] = editor.run(lambda: editor.client.text_document_formatting_async(params))
    assert edit.new_text == "features {\r\n  a = 1\r\n}   #😀\r\n"
    assert edit.range == lsp.Range(lsp.Position(0, 0), lsp.Position(1, 8))
    editor.type("features { a = ")
    assert editor.run(lambda: editor.client.text_document_formatting_async(params)) is None


def test_the_shell_completes_options():
    asked = {"_PRESPEC_COMPLETE": "complete_bash", "COMP_WORDS": "prespec fmt --ch", "COMP_CWORD": "2"}
    assert subprocess.run([COMMAND], env=os.environ | asked, capture_output=True, text=True).stdout == "--check\n"
