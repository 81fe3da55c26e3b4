"""The server: which message goes where, and what happens when a request can't be answered."""

import functools
import gc
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcContentModified, JsonRpcException, JsonRpcInternalError

from rattish_lsp.completion.complete import complete
from rattish_lsp.outline import outline
from rattish_lsp.protocol import completions
from rattish_lsp.protocol.requests import HANDLERS, SYMBOL_KINDS, Asked, Handler
from rattish_lsp.protocol.session import Session
from rattish_lsp.rename_locals import Refused

MOST_SYMBOLS = 500
type Answer = Callable[[Session, Any], Awaitable[object]]


def serve() -> None:
    """Talk to one client on standard input and output, until it goes."""
    # pygls logs a traceback for every refusal and cancellation. The client is told of real faults.
    logging.getLogger("pygls").addHandler(logging.NullHandler())
    session = Session()
    session.feature(types.INITIALIZE)(_initialize)
    session.feature(types.TEXT_DOCUMENT_DID_OPEN)(_did_open)
    session.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_did_change)
    session.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_did_close)
    triggers = types.CompletionOptions(trigger_characters=[".", "{", "/", ":", '"'])
    session.feature(types.TEXT_DOCUMENT_COMPLETION, triggers)(_guarded(_completion))
    session.feature(types.WORKSPACE_SYMBOL)(_guarded(_workspace_symbols))
    for method, (handler, options) in HANDLERS.items():
        session.feature(method, options)(_guarded(functools.partial(_about_document, handler)))
    # Collections would otherwise walk all that the imports made, again and again, in the middle of analyses.
    gc.freeze()
    gc.set_threshold(100_000)
    session.start_io()


def _guarded(answer: Answer) -> Answer:
    # pygls hands the server to a handler whose first parameter is called `ls`.
    async def guarded(ls: Session, params: Any) -> object:
        try:
            return await answer(ls, params)
        except JsonRpcException:
            raise
        except Refused as refusal:
            raise JsonRpcException(str(refusal), types.LSPErrorCodes.RequestFailed) from None
        except Exception as error:
            raise JsonRpcInternalError(f"A fault in Rattish: {error!r}") from None

    return guarded


def _initialize(ls: Session, params: types.InitializeParams) -> None:
    ls.abilities = completions.abilities_of(params)


def _did_open(ls: Session, params: types.DidOpenTextDocumentParams) -> None:
    ls.store(params.text_document.uri, params.text_document.text, params.text_document.version)


def _did_change(ls: Session, params: types.DidChangeTextDocumentParams) -> None:
    for change in params.content_changes[-1:]:
        ls.store(params.text_document.uri, change.text, params.text_document.version)


def _did_close(ls: Session, params: types.DidCloseTextDocumentParams) -> None:
    ls.forget(params.text_document.uri)


async def _about_document(handler: Handler, session: Session, params: Any) -> object:
    # A request of our own arrives with the protocol's spelling of its names.
    identifier = getattr(params, "text_document", None) or params.textDocument
    source = session.files.open.get(identifier.uri)
    if source is None:
        return None
    text = source.text
    if not session.files.is_current(source):
        await session.catch_up()
    if source.text is not text:
        raise JsonRpcContentModified
    return handler(Asked(session, source, session.analyse(source), session.positions(text)), params)


async def _completion(session: Session, params: types.CompletionParams) -> types.CompletionList | None:
    source = session.files.open.get(params.text_document.uri)
    if source is None:
        return None
    text = source.text
    if not session.files.is_current(source):
        await session.catch_up()
    # The author has typed on, but still wants the list. An analysis of nearly this text is good enough for it.
    is_overtaken = source.text is not text
    analysis = source.analysis if is_overtaken and source.analysis else session.analyse(source)
    positions = session.positions(text)
    offset = positions.offset(params.position)
    offers = complete(analysis, positions.lines, offset, session.files.read)
    if params.context and params.context.trigger_character == ":":
        # The colon of `tasks.py:`. After that of a key, the author's next key is a space or Enter.
        offers = offers if text.endswith(".py:", 0, offset) else []
    items = completions.convert(offers, positions, offset, session.abilities)
    return types.CompletionList(is_overtaken or any(offer.kind in ("file", "folder") for offer in offers), items)


async def _workspace_symbols(session: Session, params: types.WorkspaceSymbolParams) -> list[types.WorkspaceSymbol]:
    found = []
    for source in session.files.everything(session.folders):
        for heading in outline(source.document):
            name = heading.detail.strip() or heading.name if heading.kind == "workflow" else heading.name
            letters = iter(name.lower())
            if all(letter in letters for letter in params.query.lower()):
                location = types.Location(source.uri, session.positions(source.text).range(heading.name_span))
                found.append(types.WorkspaceSymbol(location, name, SYMBOL_KINDS[heading.kind]))
    return sorted(found, key=lambda symbol: len(symbol.name))[:MOST_SYMBOLS]
