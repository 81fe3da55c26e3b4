"""What is well typed, but can hardly be what its author meant."""

import json
from collections.abc import Iterator

from rattish_compiler.diagnostics.codes.expressions import NEVER_EQUAL, RAW_STDOUT
from rattish_compiler.diagnostics.codes.node_types import APPROVAL_CHOICE_UNKNOWN
from rattish_compiler.diagnostics.model import Diagnostic
from rattish_compiler.diagnostics.wording import listing, near_names
from rattish_compiler.expressions.declare import Operand
from rattish_compiler.expressions.spelling import spelt
from rattish_compiler.types import STDOUT, without_null
from rattish_grammar import expression_tree as tree
from rattish_grammar.problems import replacement


def raw_stdout(expression: tree.Expression, consequence: str) -> Diagnostic:
    message = f"`{spelt(expression)}` is a command's raw `stdout`, which usually ends in a newline, {consequence}."
    match expression:
        case tree.Reference(_, [*_, tree.Selector("stdout", span, bracketed)]):
            fix = replacement("Read `text`, which has no final newline", span, '"text"' if bracketed else "text")
            return RAW_STDOUT.at(expression.span, message, fixes=[fix])
    return RAW_STDOUT.at(expression.span, message, hint="Bind `output.text` in place of `output.stdout`.")


def on_equality(written: tree.Expression, one: Operand, other: Operand) -> Iterator[Diagnostic]:
    """`written` is the operand `one`. Call this for each side."""
    known, text = without_null(one.type), other.constant
    if known == STDOUT and other.type != STDOUT and other.type.kind != "null":
        if not isinstance(text, str) or (text and not text.endswith("\n")):
            yield raw_stdout(written, "so the two may never be equal")
    elif known.choices and known.origin != "literal" and isinstance(text, str) and text not in known.choices:
        code = APPROVAL_CHOICE_UNKNOWN if known.origin == "choice" else NEVER_EQUAL
        guesses = [json.dumps(guess, ensure_ascii=False) for guess in near_names(text, known.choices)]
        yield code.at(
            other.span,
            f"`{spelt(written)}` is never `{text}`. It is {listing(known.choices, 'or')}.",
            fixes=[replacement(f"Did you mean `{guess}`?", other.span, guess) for guess in guesses],
        )
