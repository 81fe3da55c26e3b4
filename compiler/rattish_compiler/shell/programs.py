"""What commands do with their arguments: which ones they run as code, evaluate, or take as a variable's name."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from rattish_compiler.shell.places import ARGUMENTS, INPUT, MARK, QUOTED, Places, Word


class Interpreter(Struct, frozen=True):
    """Each member is a pattern."""

    name: str
    code_option: str  # the code follows it, in the same word or the next
    valued_option: str = "(?!)"  # takes the next word, which is then not the script
    module_option: str = "(?!)"  # names the program, as a script's path would


SHELLS = r"(?:ba|da|a|z|k|mk|c|tc|fi)?sh|\$\{?\w*(?:SHELL|BASH)\}?"
_INTERPRETERS = (
    Interpreter(SHELLS, r"-[A-Za-z]*c[A-Za-z]*$", r"[-+][A-Za-z]*[oO]|--rcfile|--init-file"),
    Interpreter(r"(?:python|pypy)[\d.]*|\$\{?\w*(?:PYTHON|python)\d?\}?", r"-[bBdEiIOPqsSuv]*c", r"-[WX]", r"-\w*m"),
    Interpreter(r"perl[\d.]*", r"-[0-9alnpstTwW]*[eE]", r"-I"),
    Interpreter(r"ruby|lua(?:jit)?[\d.]*|Rscript|osascript|julia", r"-[alnpw]*e", r"-[rI]"),
    Interpreter(r"node(?:js)?|bun", r"-p?e|-p$|--(?:eval|print)\b", r"-r|--require|--import|--input-type"),
    Interpreter(r"php[\d.]*", r"-[rBRE]", r"-[dc]"),
    Interpreter(r"pwsh|powershell", r"(?i:-c(?:ommand)?)$", r"(?i:-ExecutionPolicy)"),
)
_ANY_INTERPRETER = re.compile("|".join(f"({interpreter.name})" for interpreter in _INTERPRETERS))
# These run the command in their arguments, after options of their own.
_WRAPPERS = frozenset(
    {"builtin", "command", "doas", "env", "exec", "nice", "nohup", "setsid", "sshpass", "stdbuf", "sudo", "time"}
    | {"timeout", "xargs"}
)
# To these, `sh` or `python` among the arguments is just a word.
_READERS = frozenset({"echo", "printf", "grep", "egrep", "fgrep", "rg", "pgrep", "wc", "ls", "which", "test", "["})
_DECLARERS = frozenset({"declare", "typeset", "local", "readonly", "export"})
_COMPARISONS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})
_SHELL_OPTION = {"su", "runuser", "flock", "script", "sg"}
_AWKS = frozenset({"awk", "gawk", "mawk", "nawk"})
_KNOWN = {"eval", "trap", "alias", "watch", "parallel", "ssh", "let", "unset", "read", "printf", "test", "sed"}
_KNOWN |= _DECLARERS | _SHELL_OPTION | _AWKS
_PRINTERS = frozenset({"echo", "printf", "basename", "dirname", "realpath"})
_CODE_VARIABLES = frozenset({"PS4", "BASH_ENV", "PROMPT_COMMAND"})
_FORMAT = re.compile(r'"[^"@]*(?:\\n|%[sd])"')  # no variable's name ends like this
_SSH_VALUED = r"-\w*[BbcDEeFIiJLlmOoPpQRSWw]"


def note_arguments(words: Sequence[Word], places: Places) -> None:
    """Note what one simple command makes of its words."""
    for word in words:
        places.note_argument(word)
    for name, interpreter, arguments in _interpreters(words):
        for code in _read_options(interpreter, arguments)[0]:
            places.note_code(code, name)
            places.derive(ARGUMENTS, (word for word in arguments if word.start > code.start))
        places.expanded_again += (word for word in _operands(arguments, "(?!)")[:1] if word.text.startswith("<("))
    name, arguments = unwrap(words)
    _note_passing_on(name, arguments, places)
    for code in _shell_code(name, arguments):
        places.note_code(code, name)
    for variable in _variables(name, arguments):
        _note_variable(variable, places)
    if name == "let":
        for argument in arguments:
            places.note_arithmetic(argument)
    elif name == "[[":
        for left, operator, right in zip(arguments, arguments[1:], arguments[2:], strict=False):
            if operator.text in _COMPARISONS:
                places.note_arithmetic(left)
                places.note_arithmetic(right)
    elif name == "printf" and len(arguments) > 1 and arguments[0].plain.startswith(MARK):
        places.note(arguments[0].part(0, arguments[0].text.index(MARK) + 1), demand="format")
    elif name in _DECLARERS:
        _note_declarations(name, arguments, places)
    elif name in _AWKS or name == "sed":
        for program in _small_programs(name, arguments):
            places.note(program, program_of=name)


def note_assignment(variable: str, value: Word, places: Places) -> None:
    places.assigned.setdefault(variable, []).append(value)
    if variable in _CODE_VARIABLES:
        places.expanded_again.append(value)


def _note_passing_on(name: str, arguments: Sequence[Word], places: Places) -> None:
    """Note where else a command's arguments, or its input, may turn up."""
    is_quoting = name == "printf" and any("%q" in word.text for word in arguments[:3])
    if name == "printf" and (variables := _variables(name, arguments)):
        places.derive(variables[0].plain, [QUOTED] if is_quoting else arguments[2:])
    elif name in _PRINTERS and not is_quoting:
        places.printed += arguments
    elif name in ("read", "mapfile", "readarray"):
        for variable in ["REPLY", "MAPFILE", *(word.plain for word in arguments)]:
            places.derive(variable, [INPUT])
    elif name == "set" or name in places.functions:
        places.derive(ARGUMENTS, arguments)
    elif name in ("source", "."):
        places.expanded_again += (word for word in arguments[:1] if word.text.startswith("<("))
    # These words may turn out to be `-v` and a name.
    if name in ("test", "["):
        places.named += (word for word in arguments if word.text.startswith("$"))
    elif name == "printf" and arguments and not _FORMAT.fullmatch(arguments[0].text):
        places.named += (word for word in arguments[:1] if word.plain.startswith("$"))


def takes_shell_code(program: str) -> bool:
    """Whether the code that this program is given is shell code."""
    return not _ANY_INTERPRETER.fullmatch(program) or bool(re.fullmatch(SHELLS, program))


def runs_its_input(words: Sequence[Word]) -> str | None:
    """The program's name, if this command runs its standard input as code."""
    name, arguments = unwrap(words)
    if name == "ssh" and len(_operands(arguments, _SSH_VALUED)) == 1:
        return name
    if name in ("source", ".") and arguments and arguments[0].plain == "/dev/stdin":
        return name
    for program, interpreter, rest in _interpreters(words):
        # Past another program's name, a last word such as `node` is more likely a file than an interpreter.
        is_run = program == name or rest or name in ("ssh", "docker", "podman", "kubectl", "uv")
        if is_run and _read_options(interpreter, rest)[1]:
            return program
    return None


def note_pipeline(commands: Sequence[Sequence[Word]], places: Places) -> None:
    """`echo … | sh` runs its arguments as surely as `sh -c` does."""
    runners = [runs_its_input(command) for command in commands]
    for index, writer in enumerate(commands[:-1]):
        name, arguments = unwrap(writer)
        if name not in ("echo", "printf"):
            continue
        places.derive(INPUT, arguments)
        if program := runners[index + 1]:
            for argument in arguments:
                places.note_code(argument, program)
        elif any(runners[index + 2 :]):
            places.expanded_again += arguments


def unwrap(words: Sequence[Word]) -> tuple[str, Sequence[Word]]:
    """The program's name and its arguments, seen through `sudo` and the like."""
    if not words:
        return "", ()
    if _name(words[0]) in _WRAPPERS:
        for index, word in enumerate(words):
            if (name := _name(word)) in _KNOWN or name in _READERS or _ANY_INTERPRETER.fullmatch(name):
                return name, words[index + 1 :]
    return _name(words[0]), words[1:]


def _name(word: Word) -> str:
    return word.plain.rpartition("/")[2]


def _interpreters(words: Sequence[Word]) -> Iterator[tuple[str, Interpreter, Sequence[Word]]]:
    """At any position, for `find -exec`, `docker run` and every other program that starts one."""
    if unwrap(words)[0] not in _READERS:
        for index, word in enumerate(words):
            if (found := _ANY_INTERPRETER.fullmatch(_name(word))) and found.lastindex:
                yield found[0], _INTERPRETERS[found.lastindex - 1], words[index + 1 :]


def _read_options(interpreter: Interpreter, arguments: Sequence[Word]) -> tuple[list[Word], bool]:
    """The arguments that are code, and whether standard input is."""
    is_shell = interpreter.name == SHELLS
    code: list[Word] = []
    expected = False
    remaining = iter(arguments)
    for word in remaining:
        text = word.plain
        is_option = text.startswith(("-", "+") if is_shell else "-")
        if expected and not (is_shell and is_option):
            code.append(word)
            expected = False
        elif option := re.match(interpreter.code_option, text):
            expected = option.end() == len(text)
            code += [] if expected else [word]
        elif re.fullmatch(interpreter.valued_option, text):
            next(remaining, None)
        elif not expected and (text in ("-", "/dev/stdin") or (is_shell and re.fullmatch(r"-[a-z]*s[a-z]*", text))):
            return code, not code
        elif not is_option or re.match(interpreter.module_option, text):
            return code, False
        # After `-c` the rest are the code's own arguments, but `-e` may come again.
        if code and "c" in interpreter.code_option:
            break
    return code, not code


def _operands(arguments: Sequence[Word], valued_option: str) -> Sequence[Word]:
    """What follows the leading options."""
    index = 0
    while index < len(arguments) and arguments[index].plain.startswith("-"):
        index += 2 if re.fullmatch(valued_option, arguments[index].plain) else 1
    return arguments[index:]


def _option_values(arguments: Sequence[Word], option: str) -> list[Word]:
    return [value for flag, value in zip(arguments, arguments[1:], strict=False) if re.fullmatch(option, flag.plain)]  # noqa: RUF007


def _shell_code(name: str, arguments: Sequence[Word]) -> Sequence[Word]:
    """The arguments that a program hands to a shell."""
    match name:
        case "eval" | "alias":
            return arguments
        case "trap":
            return _operands(arguments, "(?!)")[:1]
        case "watch":
            return _operands(arguments, "-n|--interval")
        case "ssh":
            return _operands(_operands(arguments, _SSH_VALUED)[1:], _SSH_VALUED)
        case "parallel":
            command = _operands(arguments, "-[aCdIjLnNPS]|--(?:jobs|joblog|colsep|results|timeout|delay|retries)")
            return command[: next((at for at, word in enumerate(command) if word.text.startswith(":::")), None)]
        case "mapfile" | "readarray" | "compgen":
            return _option_values(arguments, "-[CW]")
    return _option_values(arguments, r"-\w*c|--command") if name in _SHELL_OPTION else ()


def _small_programs(name: str, arguments: Sequence[Word]) -> Sequence[Word]:
    if given := _option_values(arguments, r"-[nErs]*e|--expression|--source"):
        return given
    return () if _option_values(arguments, "-f|--file") else _operands(arguments, "-[vF]")[:1]


def _variables(name: str, arguments: Sequence[Word]) -> Sequence[Word]:
    """The arguments that name a variable. Bash evaluates a subscript in such a name."""
    match name:
        case "unset":
            return arguments
        case "read":
            return _operands(arguments, r"-\w*[dinNptu]")
        case "printf":
            return _option_values(arguments[:2], "-v")
        case "wait":
            return _option_values(arguments, r"-\w*p")
        case "test" | "[" | "[[":
            return _option_values(arguments, "-[vR]")
    return ()


def _note_variable(word: Word, places: Places) -> None:
    places.note(word, demand="name")
    places.named += [word] if "$" in word.text or "`" in word.text else []
    if "[" in word.text:
        places.note_arithmetic(word.part(word.text.index("[")))


def _note_declarations(name: str, arguments: Sequence[Word], places: Places) -> None:
    options = "".join(word.plain for word in arguments if word.plain.startswith("-"))
    for word in arguments:
        variable, _, text = word.text.partition("=")
        value = word.part(len(variable) + 1)
        if name != "export":
            _note_variable(word.part(0, len(variable)), places)
        if "i" in options:
            places.note_arithmetic(word.part(0, len(variable)) if MARK not in variable else value)
            places.note_arithmetic(value)
        elif "n" in options and name != "export":
            _note_variable(value, places)
            places.derive(variable, [value.plain])
        elif "a" in options.lower() and not text.startswith("("):
            places.expanded_again.append(value)
            places.note(value, unsafe=f"`{name}` would read it as an array's members. Write `name=(…)` around it")
