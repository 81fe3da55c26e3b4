"""The words and signs of the language that no declaration describes."""

from msgspec import Struct


class Syntax(Struct, frozen=True):
    """`words` all lead here. Each of `forms` is a way to write it, with its meaning."""

    name: str
    words: tuple[str, ...]
    paragraphs: list[str]
    forms: dict[str, str]


SYNTAX = [
    Syntax(
        "routes",
        ("route", "to", "then", "needs", "when", "otherwise", "else", "succeeded", "failed"),
        [
            "A node's `to` is one route, or a list with `- ` before each. When the node ends, all that match are "
            "followed, side by side. A loop's `to` leads each item into its body, and its `then` leads on afterwards.",
            "Each route that reaches a node runs it once. To have it wait for several nodes and then run once, list "
            "them under its `needs`. That starts nothing, so a route must still lead there.",
        ],
        {
            "NODE": "Followed after a success, an allowed failure or a skip.",
            "NODE when CONDITION": "Followed if the condition holds. One that reads an `output` is tried only after a "
            "success, unless it also says `succeeded` or `failed`.",
            "NODE when succeeded": "Followed after a success.",
            "NODE when failed": "Followed after a failure, which needs `allow-fail: true`.",
            "NODE otherwise": "Followed if no `when` matched. Rattish has no `else`.",
        },
    ),
    Syntax(
        "operators",
        (
            *("operator", "expression", "expressions", "condition", "conditions"),
            *("or", "and", "not", "contains", "in", "matches", "exists", "is", "is null", "is not null"),
            *("null", "true", "false", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%"),
        ),
        [
            "An expression joins references, calls and JSON values, such as `true` and `null`, with these. A "
            "condition is one that gives `true` or `false`. Nothing converts by itself.",
            "`or` binds loosest, then `and`, `not`, the comparisons, sums and products. Arithmetic needs a space on "
            "each side. A comparison with an absent value is false, `!=` included.",
        ],
        {
            "A or B, A and B, not A": "On conditions. `or` and `and` stop as soon as the answer is known.",
            "A == B, A != B": 'Any two values. `1` equals `1.0`, but not `true` or `"1"`.',
            "A < B, A <= B, A > B, A >= B": "Two numbers, or two strings.",
            "A contains B": "Text in a string, an item in a list, or a key in an object. Rattish has no `in`.",
            "A matches B": "A Python regular expression, found anywhere in the string.",
            "exists REFERENCE": "Whether it has a value, be it null.",
            "A is null, A is not null": "An absent value is not null.",
            "A + B, A - B": "`+` also joins two strings or two lists.",
            "A * B, A / B, A % B": "`7 / 2` is `3.5`. A remainder has the sign of the divisor.",
        },
    ),
    Syntax(
        "references",
        ("reference", "node", "input", "state", "trigger", "secret", "output", "result", "status", "error"),
        ['A reference reads a value of the run. Selectors go on from it: `.name`, `["any key"]`, `[0]` or `[-1]`.'],
        {
            "input.NAME": "An input of the workflow.",
            "node.ID.output": "What the node gave when it last succeeded. In a loop's body, the loop's item.",
            "node.ID.result": "What a finished loop collected, its last state, and how it ended.",
            "node.ID.status, node.ID.error": "How the node ended, and why it failed.",
            "state.NAME": "The state of a loop around this node.",
            "trigger.events": "The events that the run was started with.",
            'secret["NAME"]': "A secret from the environment, which is masked wherever it would be shown.",
        },
    ),
    Syntax(
        "placeholders",
        ("placeholder", "template", "filter", "words", "raw", "{{", "{{}}"),
        ["A placeholder puts a local or a reference into text. In a shell command it is data, and never code."],
        {
            "{{name}}": "The value as text. Alone in a field, the value itself.",
            "{{name | words}}": "In a command, one word for each member of a list.",
            "{{name | raw}}": "In a command, the text as shell code.",
            "{{{{": "Two opening braces.",
        },
    ),
]
