"""Templates that are read from a file during the run, such as a prompt. Their placeholders name locals."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from msgspec import Struct

from rattish_compiler.diagnostics.wording import near_names
from rattish_compiler.expressions.declare import Evaluator
from rattish_compiler.expressions.evaluate import evaluator
from rattish_compiler.terms import Reference, RunFact, Template, Term
from rattish_compiler.values import ABSENT, EvaluationError, Json
from rattish_grammar import expression_tree as tree
from rattish_grammar.spans import LineIndex
from rattish_grammar.templates import parse_template


class _Locals(Struct):
    values: Mapping[str, Json]

    def read(self, reference: Reference) -> Json:
        return self.values.get(reference.name, ABSENT)

    def fact(self, name: RunFact) -> Json:
        return ABSENT


def prompt_problems(text: str, local_names: Collection[str]) -> list[str]:
    """A sentence for each malformed or unbound placeholder, starting with its line."""
    parsed = parse_template(text)
    found = [(problem.span, problem.message) for problem in parsed.problems]
    for part in parsed.value.parts:
        if isinstance(part, tree.Text):
            continue
        name = part.reference.root.key
        if name not in local_names:
            guesses = near_names(name, local_names)
            advice = f"Did you mean `{guesses[0]}`?" if guesses else "Bind it under `with`."
            found.append((part.span, f"No local is named `{name}`. {advice}"))
        elif part.filter:
            found.append((part.span, f"`| {part.filter.text}` means nothing outside a shell command."))
    lines = LineIndex(text)
    return [f"Line {lines.position(span.start)[0] + 1}: {message}" for span, message in sorted(found)]


def render_prompt(text: str, local_values: Mapping[str, Json]) -> str:
    """The text with its placeholders filled. Raises `EvaluationError`."""
    rendered: str = _renderer(text, frozenset(local_values))(_Locals(local_values))
    return rendered


@lru_cache(maxsize=32)
def _renderer(text: str, local_names: frozenset[str]) -> Evaluator:
    if problems := prompt_problems(text, local_names):
        raise EvaluationError(problems[0])
    parts: list[str | Term] = [""]  # with this, even a lone placeholder becomes text
    for part in parse_template(text).value.parts:
        parts.append(part.text if isinstance(part, tree.Text) else _lowered(part.reference, text))
    return evaluator(Template(tuple(parts)))


def _lowered(reference: tree.Reference, text: str) -> Reference:
    keys = tuple(selector.key for selector in reference.selectors)
    # No types are known here, so any member may be a table's column. An exact match still wins.
    written = text[reference.span.start : reference.span.end]
    return Reference(written, "local", reference.root.key, selectors=keys, columns=tuple(range(len(keys))))
