"""An expression written out in one standard way, which is how a message at run time names it."""

import json

from rattish_grammar import expression_tree as tree

_LONGEST_LITERAL = 200
_COMPARISON, _NEGATION, _ATOM = 4, 7, 8
_BINDING = {"or": 1, "and": 2, "not": 3, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6}


def spelt(expression: tree.Expression) -> str:
    match expression:
        case tree.Reference(root, selectors):
            return root.key + spelt_selectors(selectors)
        case tree.Literal(value):
            text = json.dumps(value, ensure_ascii=False)
            # It is left out whole, as a part of a secret could not be masked.
            return text if len(text) <= _LONGEST_LITERAL else "…"
        case tree.Outcome(succeeded):
            return "succeeded" if succeeded else "failed"
        case tree.Unary(operator, operand):
            inner = _within(operand, _binding(expression))
            if operator.startswith("is "):
                return f"{inner} {operator}"
            return f"-{inner}" if operator == "-" else f"{operator} {inner}"
        case tree.Binary(operator, left, right):
            binding = _binding(expression)
            return f"{_within(left, binding + (binding == _COMPARISON))} {operator} {_within(right, binding + 1)}"
        case tree.Call(function, arguments):
            return f"{function.key}({', '.join(map(spelt, arguments))})"
        case tree.Select(target, selectors):
            return _within(target, _ATOM) + spelt_selectors(selectors)
        case tree.Invalid():
            return "…"


def spelt_selectors(selectors: tuple[tree.Selector, ...]) -> str:
    return "".join(
        f"[{json.dumps(selector.key, ensure_ascii=False)}]" if selector.bracketed else f".{selector.key}"
        for selector in selectors
    )


def _binding(expression: tree.Expression) -> int:
    if isinstance(expression, tree.Unary) and expression.operator == "-":
        return _NEGATION
    if isinstance(expression, tree.Unary | tree.Binary):
        return _BINDING.get(expression.operator, _COMPARISON)
    return _ATOM


def _within(expression: tree.Expression, binding: int) -> str:
    return spelt(expression) if _binding(expression) >= binding else f"({spelt(expression)})"
