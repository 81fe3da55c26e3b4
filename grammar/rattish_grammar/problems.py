"""What the parser has to say about a text. Mistakes are data here, never exceptions that reach a caller."""

from msgspec import Struct

from rattish_grammar.spans import Span

INVALID_INDENTATION = "RATTISH_INVALID_INDENTATION"
INVALID_TOKEN = "RATTISH_INVALID_TOKEN"
UNTERMINATED_STRING = "RATTISH_UNTERMINATED_STRING"
INVALID_JSON = "RATTISH_INVALID_JSON"
EXPECTED_TOKEN = "RATTISH_EXPECTED_TOKEN"
UNEXPECTED_DECLARATION = "RATTISH_UNEXPECTED_DECLARATION"
AMBIGUOUS_COMMENT = "RATTISH_AMBIGUOUS_COMMENT"
SOURCE_LIMIT_EXCEEDED = "RATTISH_SOURCE_LIMIT_EXCEEDED"
TEMPLATE_INVALID = "RATTISH_TEMPLATE_INVALID"
# The only warning. All the others are errors.
LITERAL_LOOKS_LIKE_REFERENCE = "RATTISH_BINDING_LITERAL_LOOKS_LIKE_REFERENCE"


class Edit(Struct, frozen=True, gc=False):
    """Put `text` in the place of `span`."""

    span: Span
    text: str


class Fix(Struct, frozen=True, gc=False):
    """A way to mend a problem. It is `safe` only if the author can't have meant anything else."""

    title: str
    edits: tuple[Edit, ...]
    safe: bool = False


class Problem(Struct, frozen=True, gc=False):
    """One mistake, in the author's words."""

    code: str
    span: Span
    message: str
    fix: Fix | None = None


class Parsed[T](Struct, frozen=True):
    """What could be read, and what was wrong with it."""

    value: T
    problems: tuple[Problem, ...] = ()


class Mistake(Exception):
    """Carries a problem out of a nested reader. It never leaves this package."""

    def __init__(self, code: str, span: Span, message: str, fix: Fix | None = None) -> None:
        self.problem = Problem(code, span, message, fix)


def replacement(title: str, span: Span, text: str, *, safe: bool = False) -> Fix:
    """A fix made of one edit."""
    return Fix(title, (Edit(span, text),), safe)
