"""How long the language server makes an author wait, measured through the protocol.

Run: python -m benchmarks.editor
"""

import asyncio
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks.measuring import table, workshop

RATTISH = [sys.executable, "-m", "rattish"]
ROUNDS = 15
KEYS_PER_SECOND = 30


def workflow(nodes: int) -> str:
    """A chain of stages. Each is a loop, a body of two nodes, and a report that reads the loop's result."""
    stages = nodes // 4
    parts = ["Rattish: 1\n\nWorkflow:\n  name: Stages\n"]
    for n in range(stages):
        onward = f"  to: each-{n + 1}\n" if n + 1 < stages else ""
        parts.append(f"""
Node each-{n}:
  type: loop
  source:
    type: count
    count: 3
  collect:
    sizes: len(node.work-{n}.output.text)
  to: work-{n}
  then: report-{n}

Node work-{n}:
  type: bash-command
  command: echo item {{{{node.each-{n}.output.index}}}}
  to: note-{n} when node.work-{n}.output.text != ""

Node note-{n}:
  type: value
  with:
    said: node.work-{n}.output.text

Node report-{n}:
  type: bash-command
  command: echo stage {n} gave {{{{total}}}}
  with:
    total: len(node.each-{n}.result.sizes)
{onward}""")
    parts += [f"\nNode extra-{n}:\n  type: value\n" for n in range(nodes % 4)]
    return "".join(parts)


class Author:
    """Types into the middle of one open file."""

    def __init__(self, path: Path) -> None:
        self.client = LanguageClient("benchmark", "1")
        self.text = path.read_text()
        self.file = types.TextDocumentIdentifier(path.as_uri())
        self.version = 0
        self.published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self.published.put_nowait(params))

    async def start(self) -> None:
        await self.client.start_io(*RATTISH, "lsp")
        await self.client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        self.client.initialized(types.InitializedParams())
        item = types.TextDocumentItem(self.file.uri, "rattish", self.version, self.text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        await self.diagnostics()

    async def stop(self) -> None:
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()

    def press_key(self) -> None:
        """Lengthen a command, which moves everything after it."""
        at = self.text.index(" gave", len(self.text) // 2)
        self.text = f"{self.text[:at]}x{self.text[at:]}"
        self.version += 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self.version, self.file.uri),
                [types.TextDocumentContentChangeWholeDocument(self.text)],
            )
        )

    async def diagnostics(self) -> None:
        while (published := await self.published.get()).version != self.version:
            pass
        assert not published.diagnostics, published.diagnostics[0]

    def after(self, words: str) -> types.Position:
        before = self.text[: self.text.index(words, len(self.text) // 2) + len(words)]
        return types.Position(before.count("\n"), len(before.rpartition("\n")[2]))

    def requests(self) -> dict[str, Callable[[], Awaitable[object]]]:
        client, file, name = self.client, self.file, self.after("said: node.wo")
        screen = types.Range(types.Position(name.line - 30, 0), types.Position(name.line + 30, 0))
        options = types.FormattingOptions(tab_size=2, insert_spaces=True)
        return {
            "completion": lambda: client.text_document_completion_async(types.CompletionParams(file, name)),
            "hover": lambda: client.text_document_hover_async(types.HoverParams(file, name)),
            "definition": lambda: client.text_document_definition_async(types.DefinitionParams(file, name)),
            "rename": lambda: client.text_document_rename_async(types.RenameParams(file, name, "renamed")),
            "inlay hints": lambda: client.text_document_inlay_hint_async(types.InlayHintParams(file, screen)),
            "outline": lambda: client.text_document_document_symbol_async(types.DocumentSymbolParams(file)),
            "folding": lambda: client.text_document_folding_range_async(types.FoldingRangeParams(file)),
            "semantic tokens": lambda: client.text_document_semantic_tokens_full_async(
                types.SemanticTokensParams(file)
            ),
            "formatting": lambda: client.text_document_formatting_async(types.DocumentFormattingParams(file, options)),
            "graph": lambda: client.protocol.send_request_async("rattish/graph", {"textDocument": {"uri": file.uri}}),
        }


async def milliseconds(action: Awaitable[object]) -> float:
    start = time.perf_counter()
    await action
    return (time.perf_counter() - start) * 1000


async def measure(path: Path) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}

    async def record(name: str, action: Awaitable[object]) -> None:
        times.setdefault(name, []).append(await milliseconds(action))

    for _ in range(5):
        check = asyncio.to_thread(subprocess.run, [*RATTISH, "check", path], check=True, capture_output=True)
        await record("a whole `rattish check`", check)
    author = Author(path)
    await record("start, to the first diagnostics", author.start())
    for _ in range(ROUNDS):
        author.press_key()
        await record("diagnostics after a key", author.diagnostics())
        for name, request in author.requests().items():
            await record(name, request())
    for _ in range(3):
        for _ in range(2 * KEYS_PER_SECOND):
            await asyncio.sleep(1 / KEYS_PER_SECOND)
            author.press_key()
        await record(f"diagnostics after 2 s at {KEYS_PER_SECOND} keys a second", author.diagnostics())
    await author.stop()
    return times


def main() -> None:
    results = []
    with workshop() as folder:
        for nodes in (50, 1000):
            path = folder / f"{nodes}.rattish"
            path.write_text(workflow(nodes))
            results.append(asyncio.run(measure(path)))
    rows = [[name, *(f"{median(times[name]):.0f}" for times in results)] for name in results[0]]
    table(["median, ms", "50 nodes", "1,000 nodes"], *rows)


if __name__ == "__main__":
    main()
