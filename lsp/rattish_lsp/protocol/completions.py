"""Completions in the protocol's terms."""

from lsprotocol import types
from msgspec import Struct

from rattish_grammar.spans import Span
from rattish_lsp.completion.items import Completion
from rattish_lsp.protocol.positions import Positions

KINDS = {
    "keyword": types.CompletionItemKind.Keyword,
    "field": types.CompletionItemKind.Property,
    "type": types.CompletionItemKind.Class,
    "value": types.CompletionItemKind.EnumMember,
    "node": types.CompletionItemKind.Function,
    "variable": types.CompletionItemKind.Variable,
    "member": types.CompletionItemKind.Field,
    "function": types.CompletionItemKind.Function,
    "file": types.CompletionItemKind.File,
    "folder": types.CompletionItemKind.Folder,
}
OPENERS = {"member": (".", '["'), "node": (".", '["', '"'), "field": ('"',)}
SUGGEST_AGAIN = types.Command("Suggest", "editor.action.triggerSuggest")


class Abilities(Struct, frozen=True):
    """What the client can do with an offer. Only our own extension says that it knows `SUGGEST_AGAIN`."""

    snippets: bool = False
    suggests_again: bool = False


def abilities_of(params: types.InitializeParams) -> Abilities:
    documents, options = params.capabilities.text_document, params.initialization_options
    item = documents.completion.completion_item if documents and documents.completion else None
    return Abilities(bool(item and item.snippet_support), isinstance(options, dict) and "suggestAgain" in options)


def convert(offers: list[Completion], positions: Positions, offset: int, can: Abilities) -> list[types.CompletionItem]:
    text = positions.lines.text
    items = []
    for rank, offer in enumerate(offers):
        snippet = offer.snippet if can.snippets else None
        replaced = text[offset - offer.replaces : offset]
        # Clients match the filter text against what is replaced, which may start with a dot, bracket or quote.
        opener = next(filter(replaced.startswith, OPENERS.get(offer.kind, ())), "")
        # Where the author has opened a quote, the editor has usually closed it, and the offer closes it too.
        closer = '"]' if opener == '["' else '"' if replaced.startswith('"') else ""
        end = offset + len(closer) if text.startswith(closer, offset) else offset
        items.append(
            types.CompletionItem(
                offer.label,
                kind=KINDS[offer.kind],
                detail=offer.detail or None,
                documentation=offer.about.replace("`", "") or None,
                sort_text=f"{rank:05}",
                filter_text=opener + offer.label if opener else None,
                text_edit=types.TextEdit(positions.range(Span(offset - offer.replaces, end)), snippet or offer.text),
                insert_text_format=types.InsertTextFormat.Snippet if snippet else None,
                command=SUGGEST_AGAIN if offer.continues and can.suggests_again else None,
            )
        )
    return items
