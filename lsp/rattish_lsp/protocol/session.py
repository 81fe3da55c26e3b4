"""Keeping up with the client: open documents, when to analyse them, and publishing what is found.

Invariant: only the newest text is ever analysed. A change just stores its text, and work starts once the messages
that were already waiting have been read. So fast typing builds up no queue, however large the file.
"""

import asyncio
import re
import time
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from rattish_compiler.analysis import Analysis
from rattish_lsp.protocol import diagnostics
from rattish_lsp.protocol.completions import Abilities
from rattish_lsp.protocol.positions import Positions
from rattish_lsp.workspace import Source, Workspace

# Polling works with every client, and for files outside its folders. It costs one `stat` a dependency.
POLL_SECONDS = 0.5
SHORTEST_PAUSE = 0.002
PAUSE_SHARE = 0.08
"""Of the time that the last analysis took: the slower the work, the more it is worth waiting for the next key."""

_positions = lru_cache(maxsize=8)(Positions)


class Session(LanguageServer):
    def __init__(self) -> None:
        # pygls applies incremental changes with its own idea of a line, which corrupts text that holds U+2028.
        super().__init__("rattish", version("rattish"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.files = Workspace()
        self.abilities = Abilities()
        self._published: dict[str, object] = {}
        self._changed = asyncio.Event()
        self._publisher: asyncio.Task[None] | None = None
        self._changes = 0
        self._pause = SHORTEST_PAUSE

    @property
    def folders(self) -> list[Path]:
        uris = [folder.uri for folder in self.workspace.folders.values()] or [self.workspace.root_uri]
        return [path for uri in uris if uri and (path := path_of(uri))]

    def positions(self, text: str) -> Positions:
        return _positions(text, self.workspace.position_encoding or "utf-16")

    def uri_of(self, path: Path) -> str:
        source = self.files.buffer(path)
        return source.uri if source else path.as_uri()

    def store(self, uri: str, text: str, version: int) -> None:
        # JSON can carry half of a surrogate pair, which no file can. Its stand-in is as long in every encoding.
        text = text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
        if source := self.files.open.get(uri):
            source.text, source.version = text, version
        else:
            self.files.add(Source(uri, path_of(uri), text, version))
        self._changes += 1
        self._changed.set()
        self._publisher = self._publisher or asyncio.create_task(self._keep_publishing())

    def forget(self, uri: str) -> None:
        self.files.remove(uri)
        self._published.pop(uri, None)
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        self._changed.set()

    async def catch_up(self) -> None:
        """Wait until no further change is coming in."""
        seen = None
        while seen != self._changes:
            seen = self._changes
            await asyncio.sleep(self._pause)

    def analyse(self, source: Source) -> Analysis:
        start, earlier = time.perf_counter(), source.analysis
        analysis = self.files.analyse(source)
        if analysis is not earlier and earlier is not None:
            self._pause = max(SHORTEST_PAUSE, PAUSE_SHARE * (time.perf_counter() - start))
        return analysis

    async def _keep_publishing(self) -> None:
        while True:
            alarm = asyncio.get_running_loop().call_later(POLL_SECONDS, self._changed.set)
            await self._changed.wait()
            alarm.cancel()
            await self.catch_up()
            self._changed.clear()
            for source in self.files.open.values():
                self._publish(source)

    def _publish(self, source: Source) -> None:
        """Send a file's diagnostics, unless the client has these already."""
        failure = source.version, None
        if self._published.get(source.uri) == failure:
            return
        try:
            analysis = self.analyse(source)
            if self._published.get(source.uri) == (source.version, analysis):
                return
            found = [diagnostics.convert(each, analysis, source.uri, self) for each in analysis.diagnostics]
            self._published[source.uri] = source.version, analysis
        except Exception as error:
            # A fault of ours must neither end the server nor leave the squiggles of an older text standing.
            found = [diagnostics.fault(error)]
            self._published[source.uri] = failure
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(source.uri, found, source.version))


def path_of(uri: str) -> Path | None:
    """None for a document that is no file, such as an `untitled:` one."""
    path = to_fs_path(uri)
    return Path(path).absolute() if path and "\0" not in path else None
