"""Works out the places of a command's placeholders from its syntax tree."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from rattish_compiler.shell import programs
from rattish_compiler.shell.counting import prints_numbers
from rattish_compiler.shell.parsing import Parse, descendants
from rattish_compiler.shell.places import ARGUMENTS, INPUT, MARK, Document, Places, Word
from rattish_compiler.shell.plan import Quote

_QUOTES: dict[str, Quote] = {"string": '"', "raw_string": "'", "ansi_c_string": "$'"}
_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_EXPANSION_HEAD = re.compile(r"\$\{[!#]?([\w\0]+|.)(?:\[.*?\])?(?P<operator>:(?![-=?+])|@|:?=)?", re.DOTALL)
_OPENER = re.compile(r"\\.|\$\$|\$[({\[]|`", re.DOTALL)
_CLOSERS = {"$(": ")", "${": "}", "$[": "]", "`": "`"}
_CLOSERS_TRIED = 50
_AS_VARIABLE = "Bind the value under `with`, and read it as a variable"
_UNSURE = f"the shell syntax around it can't be read with certainty. Mend or simplify that. Or: {_AS_VARIABLE.lower()}"


class Survey:
    """One walk over a command, from the outside in."""

    def __init__(self, places: Places) -> None:
        self.places = places

    def read(self, parse: Parse) -> None:
        places = self.places
        places.documents += parse.documents
        documents = {document.operator: document for document in parse.documents}
        for node in descendants(parse.root):
            self._visit(node, parse)
            if node.type == "file_redirect":
                self._visit_redirect(node, parse, documents)
        unread = [document.body for document in documents.values()]
        if parse.trouble:
            statements = (parse.word(node) for node in parse.root.children)
            start = next((word.start for word in statements if word.end >= parse.trouble.start), parse.trouble.start)
            unread.append(parse.piece.part(min(start, parse.trouble.start) - parse.piece.start))
        for word in unread:
            places.note(word, unsafe=_UNSURE)

    def _visit(self, node: Node, parse: Parse) -> None:
        places = self.places
        word = parse.word(node)
        match node.type:
            case "command_substitution" | "process_substitution":
                self._visit_substitution(node, parse)
            case "string" | "raw_string" | "ansi_c_string":
                self._visit_quotes(node, word)
            case "comment":
                places.start_afresh(word)
                places.note(word, comment=True)
            case "arithmetic_expansion":
                places.note_arithmetic(word)
            case "compound_statement" if word.text.startswith("(("):
                places.note_arithmetic(word)
            case "c_style_for_statement":
                body = node.child_by_field_name("body")
                places.note_arithmetic(word.part(0, body.start_byte - node.start_byte if body else None))
            case "subscript" if "[" in word.text:
                places.note_arithmetic(word.part(word.text.index("[")))
            case "array":
                for member in map(parse.word, node.named_children):
                    places.note_argument(member)
                for key in re.finditer(r"(?<=[\s(])\[[^\]]*\]\+?=", word.text):
                    places.note_arithmetic(word.part(*key.span()))
            case "expansion":
                self._visit_expansion(word)
            case "variable_assignment" | "for_statement":
                self._visit_assignment(node, parse)
            case "function_definition" if name := node.child_by_field_name("name"):
                places.note(parse.word(name), unsafe="it would name a function. Write the name out")
                places.functions.add(parse.word(name).text)
            case "pipeline":
                programs.note_pipeline([_words(_last_command(part), parse) for part in node.named_children], places)
            case "word" | "regex" | "extglob_pattern" if MARK in word.text:
                # The parser leaves some patterns whole, with the quotes and substitutions in them unread.
                if re.search(r"['`]|\$[({\[]", re.sub(r"\\.", "", word.text[: word.text.rindex(MARK)])):
                    places.note(word, unsafe=_UNSURE)
                for quoted in re.finditer(r'\\.|"(?:[^"\\]|\\.)*"', word.text):
                    if quoted[0].startswith('"'):
                        places.note(word.part(*quoted.span()), quote='"')
            case kind if kind in _COMMANDS:
                programs.note_arguments(_words(node, parse), places)

    def _visit_substitution(self, node: Node, parse: Parse) -> None:
        word = parse.word(node)
        if word.text.startswith("$(("):
            self.places.note_arithmetic(word)
            return
        self.places.substitutions.append(word)
        if all(_gives_numbers(statement, parse, word) for statement in _members(node.named_children, "list")):
            self.places.counts.add(word)
        if word.text.startswith("<("):
            self.places.derive(INPUT, [word])
        self.places.start_afresh(word)
        # Backticks strip one layer of backslashes before their command is parsed.
        if word.text.lstrip("$ ").startswith("`") and re.search(r'\\[\\`$"\0]|\$\0|<<(?!<)', word.text):
            self.places.note(word, unsafe="backticks change the quoting inside them. Write `$(…)` in their place")

    def _visit_quotes(self, node: Node, word: Word) -> None:
        for mark in self.places.within(word):
            if node.type != "string" and self.places.at[mark].quote:
                reason = "single quotes in a quoted `${…}` are sometimes quotes and sometimes text. Leave them out"
                self.places.note(Word(mark, MARK), unsafe=reason)
        self.places.note(word, quote=_QUOTES[node.type])

    def _visit_expansion(self, word: Word) -> None:
        if not (head := _EXPANSION_HEAD.search(word.text)):
            return
        self.places.note(word.part(*head.span(1)), unsafe=f"it would name a variable. {_AS_VARIABLE}")
        if head[0].startswith("${!") and not word.text.endswith(("[@]}", "[*]}")):
            self.places.named.append(word)
        if head["operator"] == ":":
            self.places.note_arithmetic(word.part(head.end()))
        elif head["operator"] in ("=", ":="):
            self.places.derive(head[1], [word.part(head.end())])
        elif head["operator"]:
            self.places.expanded_again += [word] if word.text.endswith("@P}") else []
            self.places.note(word.part(head.end()), unsafe="it would be an operator of `${…}`. Write that out")

    def _visit_assignment(self, node: Node, parse: Parse) -> None:
        target = node.child_by_field_name("name") or node.child_by_field_name("variable")
        if target is None:
            return
        name = parse.word(target).text.partition("[")[0]
        values = [parse.word(value) for value in node.children_by_field_name("value")]
        if node.parent and node.parent.type not in ("declaration_command", "c_style_for_statement"):
            reason = "it would name a variable. Write `declare` before the assignment, or write the name out"
            self.places.note(parse.word(target).part(0, len(name)), unsafe=reason)
        if node.type == "for_statement":
            for value in values:
                self.places.note_argument(value)
            if not values:
                self.places.derive(name, [ARGUMENTS])
        if values:
            start = parse.piece.start
            assigned = parse.piece.part(values[0].start - start, values[-1].end - start)
            programs.note_assignment(name, assigned, self.places)

    def _visit_redirect(self, node: Node, parse: Parse, documents: dict[int, Document]) -> None:
        targets = node.children_by_field_name("destination")
        operator = next((parse.word(child) for child in node.children if not child.is_named), None)
        if not targets or not operator:
            return
        target = parse.word(targets[0])
        if operator.text in (">&", "<&"):
            # Bash expands any other word after `>&` a second time.
            self.places.note(target, demand="integer")
            self.places.expanded_again.append(target)
        elif document := documents.pop(operator.start, None):
            self._read_document(document, _runner_of_input(node, parse))
        elif self.places.skeleton.startswith("<<<", operator.start):
            self._note_input(target, _runner_of_input(node, parse))

    def _note_input(self, text: Word, runner: str | None) -> None:
        self.places.derive(INPUT, [text])
        self.places.printed.append(text)
        if runner:
            self.places.note_code(text, runner)

    def _read_document(self, document: Document, runner: str | None) -> None:
        body = document.body
        self.places.start_afresh(body)
        self.places.note(body, quote="literal-document" if document.literal else "document")
        self._note_input(body, runner)
        position = 0
        while not document.literal and (opener := _OPENER.search(body.text, position)):
            position = opener.end()
            if opener[0] not in _CLOSERS:
                continue
            rest = body.part(opener.start())
            if not (expansion := _parse_expansion(rest, opener[0])):
                self.places.note(rest, unsafe=_UNSURE)
                return
            self.read(expansion)
            position = expansion.piece.end - body.start


def _parse_expansion(rest: Word, opener: str) -> Parse | None:
    """The expansion that `rest` starts with: the shortest piece that parses."""
    end = len(opener) - 1
    for _ in range(_CLOSERS_TRIED):
        end = rest.text.find(_CLOSERS[opener], end + 1)
        if end < 0:
            break
        if not (parse := Parse(rest.part(0, end + 1))).trouble:
            return parse
    return None


def _members(nodes: list[Node], joint: str) -> Iterator[Node]:
    """The statements that a `list` or a `pipeline` joins, in order and without their redirections."""
    pending = nodes[::-1]
    while pending:
        node = pending.pop()
        if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
            pending.append(body)
        elif node.type == joint:
            pending += reversed(node.named_children)
        else:
            yield node


def _gives_numbers(statement: Node, parse: Parse, substitution: Word) -> bool:
    has_numbers = False
    for stage in _members([statement], "pipeline"):
        if stage.type == "list":  # the parser takes `a && b < file | c` for a pipeline that starts with a list
            return False
        rest = substitution.text[parse.word(stage).start - substitution.start :]
        may_print_errors = ">&" in rest or "|&" in rest
        words = _words(stage, parse) if stage.type == "command" else []
        has_numbers = not may_print_errors and prints_numbers(words, reads_numbers=has_numbers)
    return has_numbers


def _last_command(node: Node | None) -> Node | None:
    """The command that a redirection after `node` belongs to."""
    while node and node.type in ("pipeline", "list", "negated_command", "redirected_statement"):
        node = node.child_by_field_name("body") if node.type == "redirected_statement" else node.named_children[-1]
    return node if node and node.type in _COMMANDS else None


def _words(command: Node | None, parse: Parse) -> list[Word]:
    if command is None:
        return []
    nodes: list[Node] = []
    pending = list(reversed(command.children))
    while pending:
        node = pending.pop()
        if node.type.endswith("_expression"):
            pending += reversed(node.children)
        elif node.type != "file_redirect" and (node.type != "variable_assignment" or command.type != "command"):
            nodes.append(node)
    # The parser takes the arguments that follow a redirection for more of its targets.
    outer = command.parent
    while outer and _last_command(outer) == command:
        for redirect in outer.children_by_field_name("redirect"):
            nodes += redirect.children_by_field_name("destination")[1:]
        outer = outer.parent
    words: list[Word] = []
    for word in map(parse.word, nodes):
        if words and words[-1].end == word.start and not {word.text, words[-1].text} & {"(", ")", "&&", "||"}:
            words[-1] = Word(words[-1].start, words[-1].text + word.text)
        else:
            words.append(word)
    return words


def _runner_of_input(redirect: Node, parse: Parse) -> str | None:
    """The program that runs this input as code: the command itself, or the one that `cat` pipes it to."""
    statement = redirect.parent
    words = _words(_last_command(statement), parse)
    if statement and programs.unwrap(words)[0] == "cat" and (pipe := statement.next_sibling) and pipe.type == "|":
        reader = pipe.next_named_sibling
        while reader and reader.type == "pipeline":
            reader = reader.named_children[0]
        words = _words(_last_command(reader), parse)
    return programs.runs_its_input(words)
