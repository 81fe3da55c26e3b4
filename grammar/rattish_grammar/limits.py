"""How big a source may be. Past a limit the parser refuses, so nothing that walks a tree can run out of stack."""

MAX_SOURCE_CHARACTERS = 16_000_000
MAX_NESTING = 64
"""Levels of indentation; and, counted apart, levels of brackets in one JSON value or expression."""
MAX_EXPRESSION_DEPTH = 100
"""Operations applied one to the result of another, as in a chain of `+` or `or`."""
MAX_NUMBER_CHARACTERS = 1_000
