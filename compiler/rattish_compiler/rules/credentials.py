"""Credentials written in the file. The value is never quoted in the message."""

import re
from collections.abc import Iterator

from rattish_compiler.diagnostics.codes.node_types import SUSPECTED_PLAINTEXT_SECRET
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.lowering.drafts import Draft
from rattish_grammar.spans import Span
from rattish_grammar.tree import List, Map, Scalar, Value

_MAPS = frozenset({"env", "headers", "params", "json", "payload", "arguments"})
_WORDS = frozenset(
    {"apikey", "auth", "authorization", "bearer", "credential", "key", "pass", "password", "secret", "token"}
)
_PARAMETER = re.compile(r"[?&]([^=&#]+)=([^&#]*)")


def plaintext_secrets(draft: Draft) -> Iterator[Diagnostic]:
    for name, field in draft.block.fields.items():
        if name in _MAPS:
            yield from _in_keys(field.value)
        elif name == "smtp-password" and _is_written_out(field.value):
            yield _suspect(field.name.span, name)
        elif name == "url" and draft.type == "http-request" and isinstance(field.value, Scalar):
            for match in _PARAMETER.finditer(field.value.text):
                if _names_credential(match[1]) and match[2] and "{{" not in match[2]:
                    yield _suspect(field.value.source_span(*match.span(1)), match[1])


def _in_keys(value: Value) -> Iterator[Diagnostic]:
    if isinstance(value, List):
        for item in value.items:
            yield from _in_keys(item)
    elif isinstance(value, Map):
        for field in value.fields:
            if _names_credential(field.name.text) and _is_written_out(field.value):
                yield _suspect(field.name.span, field.name.text)
            yield from _in_keys(field.value)


def _names_credential(key: str) -> bool:
    return not _WORDS.isdisjoint(re.split("[-_]", key.lower()))


def _is_written_out(value: Value) -> bool:
    return isinstance(value, Scalar) and isinstance(value.value, str) and value.value != "" and "{{" not in value.value


def _suspect(span: Span, key: str) -> Diagnostic:
    hint = 'Bind `secret["NAME"]` under `with`, and put its placeholder here.'
    return SUSPECTED_PLAINTEXT_SECRET.at(span, f"`{key}` looks like a credential, written in plain text.", hint=hint)
