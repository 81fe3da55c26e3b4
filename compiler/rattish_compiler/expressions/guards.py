"""What a condition proves about references, for the code that only runs behind it."""

from msgspec import Struct

from rattish_grammar import expression_tree as tree

type Path = tuple[str | int, ...]


class Guards(Struct, frozen=True):
    present: frozenset[Path] = frozenset()
    not_null: frozenset[Path] = frozenset()

    def __or__(self, other: Guards) -> Guards:
        return Guards(self.present | other.present, self.not_null | other.not_null)


UNGUARDED = Guards()
_NAMES_AFTER = {"node": 2, "input": 1, "state": 1, "trigger": 1}


def path_of(reference: tree.Reference) -> Path:
    """The same for every spelling: the case of a name counts only inside a value."""
    root, keys = reference.root.key, [selector.key for selector in reference.selectors]
    names = _NAMES_AFTER.get(root, 0)
    return (root, *(str(key).lower() for key in keys[:names]), *keys[names:])


def proved_by(condition: tree.Expression, *, holds: bool) -> Guards:
    """What is known where the condition is true, or where it is false."""
    match condition:
        case tree.Unary("not", operand):
            return proved_by(operand, holds=not holds)
        case tree.Binary(operator, left, right) if operator == ("and" if holds else "or"):
            return proved_by(left, holds=holds) | proved_by(right, holds=holds)
        case tree.Unary("exists", tree.Reference() as reference) if holds:
            path = path_of(reference)
            return Guards(present=frozenset(path[: end + 1] for end in range(len(path))))
        case tree.Unary(operator, tree.Reference() as reference) | tree.Binary(
            operator, tree.Reference() as reference, tree.Literal(None)
        ) if operator in (("is not null", "!=") if holds else ("is null", "==")):
            return Guards(not_null=frozenset({path_of(reference)}))
    return UNGUARDED
