"""Keeping secrets out of what is shown and stored.

Values pass between nodes unchanged. What is shown is *masked*. What is stored is *sealed*: it holds a reference in
the secret's place, which a resume fills with the secret as it is then.

A reference is `FORM:NAME`. Before it may stand `was-TAG.` for a value that the secret once had, and before that
`START-END.` for the part that is on one line of wrapped text.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from io import StringIO
from pathlib import Path
from typing import Final, NamedTuple
from urllib.parse import quote

from msgspec.json import encode as _to_json

from rattish_compiler.values import Json
from rattish_runtime.outcomes import Refusal
from rattish_runtime.secret_forms import forms_of
from rattish_runtime.wrapping import LOOKBACK, Unwrapped, lines_and_gaps, without_gaps

MASK: Final = "[REDACTED]"

# Tinier secrets are common in harmless text, as numbers or within keys.
_SHORTEST_WORD: Final = 4


def leaves(value: Json) -> list[Json]:
    """With the keys."""
    found: list[Json] = []

    def keep(leaf: Json) -> Json:
        found.append(leaf)
        return leaf

    _map_leaves(value, keep, keep)
    return found


def _map_leaves(value: Json, change: Callable[[Json], Json], change_key: Callable[[Json], Json]) -> Json:
    """Without recursion, as JSON from outside may be nested more deeply than Python's calls can be."""
    whole = [value]
    waiting: list[tuple[Json, Json]] = [(whole, 0)]
    while waiting:
        holder, place = waiting.pop()
        member = holder[place]
        if isinstance(member, dict):
            holder[place] = copy = {change_key(key): inner for key, inner in member.items()}
            waiting += ((copy, key) for key in copy)
        elif isinstance(member, list | tuple):
            holder[place] = items = list(member)
            waiting += ((items, index) for index in range(len(items)))
        else:
            holder[place] = change(member)
    return whole[0]


class Span(NamedTuple):
    start: int
    end: int
    reference: str


class Secrets:
    """The secrets and password inputs of one run. False when there is nothing to hide."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        self._references: dict[str, str] = {}  # by the text to hide
        self._texts: dict[str, str] = {}  # by reference
        self._pattern: re.Pattern[str] | None = None
        self._in_json: list[bytes] = []  # the texts to hide, as they stand in encoded JSON

    def __bool__(self) -> bool:
        return self._pattern is not None

    def add(self, name: str, value: str) -> None:
        """Name a secret as the workflow does, and a password input `input.NAME`."""
        if self.values.get(name) == value:
            return
        self.values[name] = value
        self._hide({f"{form}:{quote(name, safe='')}": text for form, text in forms_of(value).items()})

    def add_former(self, reference: str, text: str, tag: str) -> None:
        """Also hide what `reference` stood for before its secret was renewed."""
        form, _, name = reference.partition(":")
        forms = forms_of(text) if form in ("whole.plain", "trimmed.plain") else {}
        self._hide({f"was-{tag}.{each}:{name}": spelt for each, spelt in ({form: text} | forms).items()})

    def _hide(self, texts: dict[str, str]) -> None:
        self._texts |= texts
        for reference, text in texts.items():
            if text.strip():
                self._references.setdefault(text, reference)
        if self._references:
            self._pattern = re.compile("|".join(map(re.escape, sorted(self._references, key=len, reverse=True))))
            self._in_json = [_to_json(text.encode(errors="replace").decode())[1:-1] for text in self._references]

    def text_of(self, reference: str) -> str | None:
        return self._texts.get(reference)

    def spans(self, text: str, start: int = 0) -> Iterator[Span]:
        """The secrets from `start` on, in order."""
        if self._pattern is None:
            return
        spans = [Span(*found.span(), self._references[found[0]]) for found in self._pattern.finditer(text, start)]
        if unwrapped := Unwrapped(text):
            place = unwrapped.original_place
            for found in self._pattern.finditer(unwrapped.text):
                span = Span(place(found.start()), place(found.end() - 1) + 1, self._references[found[0]])
                if span.end - span.start > len(found[0]):
                    spans.append(span)
            spans.sort(key=lambda span: (span.start, -span.end))
        for span in spans:
            if span.start >= start:
                yield span
                start = span.end

    def mask(self, text: str) -> str:
        return _replaced(text, self.spans(text), lambda _: MASK) if self._pattern else text

    def mask_json(self, value: Json) -> Json:
        """A value in which keys, strings, and numbers that spell a secret are masked."""

        def mask_leaf(leaf: Json) -> Json:
            return self.mask(leaf) if isinstance(leaf, str) else MASK if self._spells_secret(leaf) else leaf

        return _map_leaves(value, mask_leaf, mask_leaf) if self.may_be_in(value) else value

    def stream(self) -> StreamMasker:
        return StreamMasker(self)

    def seal(self, value: Json, mark: str) -> Json:
        """A value with references in place of secrets. `mark` is random, so that no data can pose as a reference."""
        if (pattern := self._pattern) is None or not self.may_be_in(value):
            return value

        def seal_leaf(leaf: Json) -> Json:
            if isinstance(leaf, str):
                return _replaced(leaf, self.spans(leaf), lambda span: self._sealed(leaf, span, mark))
            return f"<{mark}#{self._references[str(leaf)]}>" if self._spells_secret(leaf) else leaf

        def seal_key(key: str) -> Json:
            # A letter or two of a field's name would otherwise change with a renewed secret.
            is_telling = any(len(found) >= _SHORTEST_WORD for found in pattern.findall(str(key)))
            return seal_leaf(key) if is_telling else key

        return _map_leaves(value, seal_leaf, seal_key)

    def _sealed(self, text: str, span: Span, mark: str) -> str:
        if (found := text[span.start : span.end]) in self._references:
            return f"<{mark} {span.reference}>"
        parts, start = lines_and_gaps(found), 0
        for number in range(0, len(parts), 2):
            end = start + len(parts[number])
            # The last line takes all the rest, as a renewed secret may be longer.
            parts[number] = f"<{mark} {start}-{end if number + 1 < len(parts) else ''}.{span.reference}>"
            start = end
        return "".join(parts)

    def unseal(self, value: Json, mark: str) -> Json:
        """Fill the references afresh. One to a secret that isn't known here becomes the mask."""
        reference = re.compile(rf"<{mark}[ #](?:(\d+)-(\d*)\.)?(was-\w+\.)?([^>]*)>")

        def filled(found: re.Match[str]) -> str:
            start, end, former, current = found.groups("")
            text = self._texts.get(former + current, self._texts.get(current))
            return MASK if text is None else text[int(start or 0) : int(end) if end else None]

        def unseal_leaf(leaf: Json) -> Json:
            if not isinstance(leaf, str) or mark not in leaf:
                return leaf
            text = reference.sub(filled, leaf)
            was_number = leaf.startswith(f"<{mark}#")
            return int(text) if was_number and text.removeprefix("-").isdecimal() else text

        return _map_leaves(value, unseal_leaf, unseal_leaf)

    @staticmethod
    def timeless(sealed: bytes, mark: str) -> bytes:
        """Sealed JSON that is the same whichever of a secret's values it held."""
        return re.sub(rf"(<{mark}[ #][-.\d]*)was-\w+\.".encode(), rb"\1", sealed) if b"was-" in sealed else sealed

    @staticmethod
    def reference_end(name: str) -> str:
        """How every reference to this secret ends."""
        return f":{quote(name, safe='')}>"

    def may_be_in(self, value: Json) -> bool:
        """Most values hold no secret, and searching their JSON is several times quicker than walking them."""
        if self._pattern is None:
            return False
        try:
            data = _to_json(value)
        except UnicodeEncodeError, TypeError:
            return True
        if len(joined := without_gaps(data)) < len(data):
            data += joined
        return any(map(data.__contains__, self._in_json))

    def _spells_secret(self, leaf: Json) -> bool:
        return type(leaf) is int and len(text := str(leaf)) >= _SHORTEST_WORD and text in self._references

    def _unfinished_from(self, text: str, start: int) -> int:
        """The first place from `start` at which the rest of `text` could grow into a secret, else its end."""
        first = len(text)
        for secret in self._references:
            place = text.find(secret[0], max(start, len(text) - len(secret) + 1), first)
            while place >= 0 and not secret.startswith(text[place:]):
                place = text.find(secret[0], place + 1, first)
            if place >= 0:
                first = place
        return first


def _replaced(text: str, spans: Iterable[Span], stand_in: Callable[[Span], str], start: int = 0) -> str:
    parts: list[str] = []
    for span in spans:
        parts += text[start : span.start], stand_in(span)
        start = span.end
    return "".join([*parts, text[start:]])


class StreamMasker:
    """Masks text that arrives in pieces, holding back only what could be the start of a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._passed = ""  # just enough to tell whether the line is a wrapped one
        self._held = ""

    def feed(self, text: str) -> str:
        if not self._secrets:
            return text
        text, start = self._passed + self._held + text, len(self._passed)
        spans = list(self._secrets.spans(text, start))
        cut = self._unfinished_from(text, start)
        for span in spans:
            if span.start < cut < span.end:
                cut = self._unfinished_from(text, span.end)
        self._passed, self._held = text[max(cut - LOOKBACK, 0) : cut], text[cut:]
        return _replaced(text[:cut], (span for span in spans if span.end <= cut), lambda _: MASK, start)

    def flush(self) -> str:
        if not self._held:
            return ""
        text, start = self._passed + self._held, len(self._passed)
        self._passed = self._held = ""
        return _replaced(text, self._secrets.spans(text, start), lambda _: MASK, start)

    def _unfinished_from(self, text: str, start: int) -> int:
        cut = self._secrets._unfinished_from(text, start)
        if unwrapped := Unwrapped(text):
            place = self._secrets._unfinished_from(unwrapped.text, len(Unwrapped(text[:start]).text))
            cut = min(cut, unwrapped.original_place(place))
        return cut


def read_env_file(path: Path) -> dict[str, str]:
    """The `NAME=value` lines of a file. Nothing is interpolated, so a `$` in a password stays as it is."""
    import webencodings
    from dotenv.parser import parse_stream

    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except OSError as error:
        raise Refusal(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

    values: dict[str, str] = {}
    for entry in parse_stream(StringIO(text, newline=None)):
        if entry.error or (entry.key and entry.value is None) or "\0" in entry.original.string:
            # The line may hold a secret, so it is named and not quoted.
            written = entry.original.string
            line = entry.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            raise Refusal(f"Line {line} of {path} is not NAME=value. Quote a value that has several lines.")
        if entry.key and entry.value is not None:
            values[entry.key] = entry.value
    return values
