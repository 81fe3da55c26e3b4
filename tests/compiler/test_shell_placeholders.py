"""A placeholder is data wherever it stands, as judged by a real bash."""

import os
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rattish_compiler.shell.planning import plan_command
from rattish_compiler.values import EvaluationError
from rattish_grammar.templates import parse_template

TEXTS = st.lists(
    st.sampled_from([*"'\"\\`$(){}[]*?&|;<>#!~ \t\n\r\x01\x7f", "$(touch ran)", "\nEND\n", "-n", "$HOME"])
    | st.characters(codec="utf-8", exclude_characters="\0")
).map("".join)

# A command, and what it prints, with @ for the value.
POSITIONS = [
    ("printf '<%s>' {{x}}", "<@>"),
    ("printf '<%s>' a{{x}}{{x}}b", "<a@@b>"),
    ("""printf '<%s>' "a {{x}} b" 'c {{x}} d'""", "<a @ b><c @ d>"),
    (r"printf '<%s>' $'a\t{{x}}\'b'", "<a\t@'b>"),
    ("""printf '<%s>' "it's {{x}}" '"{{x}}"' \\'{{x}}""", "<it's @><\"@\"><'@>"),
    ("""a=1; printf '<%s>' $a{{x}} "$a{{x}}" ${a}{{x}}""", "<1@><1@><1@>"),
    (r"""printf '<%s>' ${{x}} "${{x}}" '${{x}}' "\${{x}}" """, "<$@><$@><$@><$@>"),
    (r"""printf '<%s>' "\{{x}}" '\{{x}}' \\{{x}} "\\{{x}}" """, r"<\@><\@><\@><\@>"),
    ("cat <<END\n{{x}}\n'{{x}}' \"{{x}}\" \\{{x}} ${{x}}\nEND", "@\n'@' \"@\" \\@ $@\n"),
    ("cat <<'END'\n$HOME `a` \\{{x}} ${{x}} \\\nEND", "$HOME `a` \\@ $@ \\\n"),
    ('cat <<-"E N D" | cat\n\t{{x}}\n\tE N D', "@\n"),
    ("cat <<A; cat <<\\B\n1{{x}}\nA\n$2{{x}}\nB\nprintf %s '{{x}}'", "1@\n$2@\n@"),
    ("cat <<E\n$(printf %s. '{{x}}' ')') `printf %s. '{{x}}'` ${no:-{{x}}.}\nE", "@.). @. @.\n"),
    ("printf %s \"$(cat <<'E'\n{{x}}.\nE\n)\"", "@."),
    (r"printf '<%s>' $'\\' {{x}} '.' \\", r"<\><@><.><\>"),
    ('a=1 b={{x}} # both\nif [ ~ != .{{x}} ]; then printf %s "$b"; fi', "@"),
    (r"""printf '<%s>' "${no:-\$}" "\$"$'{{x}}' "a$"'{{x}}'""", "<$><$@><a$@>"),
    ("cat 2>&1 <<< {{x}}", "@\n"),
    ("""printf '<%s>' ${no:-{{x}}.} "${no:-{{x}}.}" ${no:-'{{x}}'} ${no:-"{{x}}"}""", "<@.><@.><@><@>"),
    ("""a=.; printf '<%s>' "${a/./{{x}}.}" """, "<@.>"),
    ("""a={{x}}end; printf '<%s>' "${a#{{x}}e}" """, "<nd>"),
    ("""printf '<%s>' "$(printf %s. {{x}} "{{x}}" '{{x}}')" """, "<@.@.@.>"),
    ("""printf '<%s>' "`printf %s. {{x}} "{{x}}" '{{x}}'`" """, "<@.@.@.>"),
    ("cat <(printf %s '{{x}}')", "@"),
    ("case other{{x}} in {{x}}) echo no;; other{{x}}) echo yes;; esac", "yes\n"),
    ("[[ a{{x}} == a{{x}} && b{{x}} != {{x}} && -n .{{x}} ]] && [ .{{x}} = .{{x}} ] && echo yes", "yes\n"),
    ("[[ a{{x}} =~ ^a{{x}}$ ]] && echo yes", "yes\n"),
    ("""a=({{x}} '{{x}}'); for m in "${a[@]}" {{x}}; do printf '<%s>' "$m"; done""", "<@><@><@>"),
    ("""f() { local a={{x}}; export B={{x}}; printf '<%s>' "$a" "$B"; }; f""", "<@><@>"),
    ("f() { printf %s {{x}}; }; export -f f; bash -c f", "@"),
    ("printf '<%s>' {a,{{x}}.}", "<a><@.>"),
    ("printf %s é '🐀{{x}}' # it's {{x}}\nprintf %s {{x}}", "é🐀@@"),
    ("""sh -c 'printf %s "$1"' sh {{x}}""", "@"),
]


def planned(command, *local_names):
    template = parse_template(command)
    assert not template.problems
    return plan_command(template.value, None, local_names)


def codes(command, *local_names):
    return [problem.code.removeprefix("RATTISH_SHELL_") for problem in planned(command, *local_names).problems]


def bash(command, value):
    assert set(codes(command)) <= {"STATUS_IGNORED"}
    plan = planned(command).value
    script = plan.fill([value] * len(plan.slots))
    environment = os.environ | script.variables
    done = subprocess.run(["bash", "-c", script.text], env=environment, capture_output=True, check=False)
    assert done.stderr == b""
    return done.stdout.decode()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("command", "printed"), POSITIONS)
@settings(max_examples=15)
@given(text=TEXTS)
@example(text="")
@example(text="a  b\n'\"$(touch ran)`touch ran`\\ * & \\& \nEND\n\\")
def test_any_text_comes_through_unchanged(command, printed, text):
    assert bash(command, text) == printed.replace("@", text)
    assert not os.listdir()


@settings(max_examples=20)
@given(members=st.lists(TEXTS))
def test_words_gives_one_word_for_each_member(members):
    assert bash("printf '<%s>' first {{x | words}}", members) == "".join(f"<{word}>" for word in ["first", *members])


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ('echo $(({{x}} + 1)) $[{{x}}] "$((2*{{x}}))"', "11 10 20"),
        ("(( {{x}} > 9 )) && echo big", "big"),
        ("for ((i = 9; i < {{x}}; i++)); do echo $i; done", "9"),
        ("[[ {{x}} -eq 10 && 9 -lt '{{x}}' ]] && echo ten", "ten"),
        ("let a={{x}}+1 'b = {{x}}'; echo $a $b", "11 10"),
        ("a[{{x}}]=v; echo ${!a[@]} ${a[{{x}}]}", "10 v"),
        ("a=([{{x}}]=v); echo ${!a[@]}", "10"),
        ("a=0123456789abc; echo ${a:{{x}}:1}", "a"),
        ("a=0123456789abc; echo ${a:0:{{x}} }", "0123456789"),
        ("declare -i a={{x}}; echo $a", "10"),
        ("declare -i a; a={{x}}; echo $a", "10"),
        ("n={{x}}; echo $((n + 1))", "11"),
        ("for n in {{x}}; do [[ $n -eq 10 ]] && echo ten; done", "ten"),
        ("cat <<E\n$(({{x}} + 1))\nE", "11"),
        ("a[10]=v; unset 'a[{{x}}]'; echo ${#a[@]}", "0"),
        ("echo {8..{{x}}}", "8 9 10"),
        ("exec 10>&1; echo hi >&{{x}}", "hi"),
    ],
)
def test_arithmetic_takes_only_integers(command, printed):
    assert bash(command, 10) == bash(command, "010") == printed + "\n"
    for value in "a[$(touch ran)]", "", 1.5, 2**63:
        with pytest.raises(EvaluationError, match=r"\{\{x\}\}.*integer"):
            bash(command, value)


def test_subtracting_a_negative_number():
    assert bash("n=1; echo $((n-{{x}}))", -2) == "3\n"


@pytest.mark.parametrize(
    "command",
    ["echo $(( $(printf %s {{x}} | wc -c) + 0 ))", "a={{x}}; echo $(( ${#a} ))", "a={{x}}; a=$(echo 4); echo $((a))"],
)
def test_text_that_only_leads_to_a_number_stays_text(command):
    assert bash(command, "four") == "4\n"


@pytest.mark.parametrize(
    "command",
    ["[[ -v {{x}} ]]", "test -v {{x}}", "read -r {{x}} <<< a", "printf -v {{x}} a", "declare {{x}}=1", "unset {{x}}"],
)
def test_a_variables_name_can_hold_no_subscript(command):
    bash(command, "name")
    with pytest.raises(EvaluationError, match="names a shell variable"):
        bash(command, "a[$(touch ran)]")


def test_a_format_cannot_become_an_option_of_printf():
    assert bash("printf {{x}} a", "<%s>") == "<a>"
    with pytest.raises(EvaluationError, match="option"):
        bash("printf {{x}} a", "-va[$(touch ran)]")


def test_code_is_asked_for():
    assert bash("{{x}}", "echo a; echo b") == bash("{{x | raw}}; true", "echo a; echo b") == "a\nb\n"
    assert bash("sh -c '{{x | raw}}'", "echo a") == "a\n"
    assert bash("cat <<'E'\n{{x | raw}}\nE", "$HOME") == "$HOME\n"


def test_a_nul_and_a_missing_list_are_refused_by_name():
    with pytest.raises(EvaluationError, match=r"\{\{row.name\}\}.*NUL"):
        bash("echo {{row.name}}", "a\0b")
    with pytest.raises(EvaluationError, match="needs a list"):
        bash("echo {{x | words}}", "a b")


@pytest.mark.parametrize(
    "command",
    [
        "eval {{x}}",
        "eval >log 'echo {{x}}'",
        "command eval echo {{x}}",
        'code="echo {{x}}"; eval "$code"',
        "sh -c 'echo {{x}}'",
        '/bin/bash -euo pipefail -c "echo {{x}}"',
        "bash -c -- {{x}}",
        "sudo -u me env A=1 bash -lc 'echo {{x}}'",
        r"find . -exec sh -c 'cp $1 {{x}}' sh {} \;",
        "echo $(ls | xargs sh -c 'echo {{x}}')",
        "\"$SHELL\" -c 'echo {{x}}'",
        "python3 -u -c 'print({{x}})'",
        "uv run python -W error -c'print({{x}})'",
        "perl -e 1 -ne 'print {{x}}'",
        "node --eval '{{x}}'",
        "trap 'rm {{x}}' EXIT",
        "ssh -p 22 host rm {{x}}",
        "su me -c 'rm {{x}}'",
        "parallel -j 2 echo {{x}} ::: a",
        "echo rm {{x}} | sh",
        "bash <<< {{x}}",
        "python3 - <<'E'\nprint({{x}})\nE",
        "cat <<E | sudo bash\nrm {{x}}\nE",
        "ssh host <<E\nrm {{x}}\nE",
    ],
)
def test_a_placeholder_in_code_is_an_error_with_a_fix(command):
    [problem] = planned(command).problems
    assert problem.code == "RATTISH_SHELL_PLACEHOLDER_IN_CODE"
    assert command[problem.span.start : problem.span.end] == "{{x}}"
    assert problem.fix


@pytest.mark.parametrize(
    "command",
    [
        "python3 -c 'import sys' {{x}} -c {{x}}",
        "python3 tool.py -c {{x}}",
        "python3 -m tool -c {{x}}",
        "bash tool.sh -c {{x}}",
        "python3 tool.py <<E\n{{x}}\nE",
        "echo {{x}} | python3 -c 'print(input())'",
        "echo {{x}} | tee node",
        "grep python -c {{x}}",
        "ssh {{x}} uptime",
        "parallel echo ::: {{x | words}}",
        "awk -v n={{x}} '{print n}' {{x}}",
        "X={{x}} sh -c 'echo \"$X\"'",
        'eval "$(direnv export {{x}})"',
    ],
)
def test_arguments_beside_code_are_data(command):
    assert codes(command) == []


@pytest.mark.parametrize("command", ["sh -c 'printf %s {{x}}'", 'eval "printf %s {{x}}"', "eval printf %s {{x}}"])
def test_the_fix_reads_the_locals_variable(command, monkeypatch):
    [edit] = planned(command, "x").problems[0].fix.edits
    monkeypatch.setenv("X", "a  'b' $(touch ran)")
    assert bash(command[: edit.span.start] + edit.text + command[edit.span.end :], None) == os.environ["X"]


@pytest.mark.parametrize(
    "command",
    [
        r"echo \{{x}}",
        r"echo $'\{{x}}'",
        "echo ${a{{x}}b}",
        "echo \"${a:-'{{x}}'}\"",
        r"echo `echo \`echo {{x}}\``",
        "{{x}}=1 env",
        "a{{x}}=1 env",
        "{{x}}() { :; }",
        "cat <<{{x}}\na\nb",
        "cat <<E\n{{x}}",
        "declare -a a={{x}}",
        "echo 'open {{x}}",
        'echo "{{x | words}}"',
        "echo a{{x | words}}",
        "a={{x | words}}",
        "cat < {{x | words}}",
    ],
)
def test_what_cannot_be_kept_as_data_is_an_error(command):
    assert codes(command) == ["PLACEHOLDER_UNSAFE"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("make\nmake install", ["STATUS_IGNORED"]),
        ("cd build; make", ["STATUS_IGNORED"]),
        ("set -euo pipefail\nmake\nmake install", []),
        ("set +e\nmake\nmake install", []),
        ("make || exit\nmake install", []),
        ("make; echo $?", []),
        ("make && make install", []),
        ("a=1\necho start\nserve &\nmake", []),
        ("echo 'open", ["SYNTAX"]),
        ("if true; then echo", ["SYNTAX"]),
        ("echo a; fi", ["SYNTAX"]),
        ("echo a &&", ["SYNTAX"]),
        ("echo (a)", ["SYNTAX"]),
        ("cat <<E\ntext", ["SYNTAX"]),
        ("grep ^a$ <> file", []),
        ("a=1 > file", []),
        ("echo $((1 << 2))", []),
        ("sed s/a/{{x}}/ file", ["PLACEHOLDER_IN_PROGRAM"]),
        ("awk -F , '{print {{x}} }'", ["PLACEHOLDER_IN_PROGRAM"]),
    ],
)
def test_warnings(command, expected):
    assert codes(command) == expected


def test_reading_a_local_that_is_not_exported():
    assert codes('cat "$PATH" $HOME $NAME', "path", "name") == ["LOCAL_NOT_EXPORTED"]


def test_a_command_is_shown_as_typed_and_masked_before_it_is_quoted():
    script = planned("""echo {{a}} "{{a}}" '{{b}}' {{c | words}}""").value.fill(["$1 a", "$1 a", "it's", ["x y", 2]])
    assert script.shown() == r"""echo '$1 a' "\$1 a" 'it'\''s' 'x y' 2"""
    assert "'***'" in script.shown(lambda text: text.replace("it's", "***"))


def test_a_plain_command_loads_no_parser():
    program = """
import sys
from rattish_compiler.shell.planning import plan_command
from rattish_grammar.templates import parse_template
plan_command(parse_template('tr a-z A-Z < {{x}} | grep "$A {{x}}" >> out.txt 2>&1 && echo done').value)
sys.exit("tree_sitter" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"'\"\\`$()[]|;<>#= \n", "{{x}}", "${a", "} ", "<<E\n", "\nE\n", "eval ", "é"])))
def test_no_command_crashes_the_planner(tokens):
    command = "".join(tokens)
    parsed = plan_command(parse_template(command).value)
    assert len(parsed.value.pieces) == len(parsed.value.slots) + 1
    assert all(0 <= problem.span.start <= problem.span.end <= len(command) for problem in parsed.problems)


@pytest.mark.parametrize(
    "command",
    [
        "if false; then :; elif true --help 2>/dev/null 1>&2; then printf %s {{x}}; fi",
        'n=$(printf %s {{x}}) 2>/dev/null && printf %s "$n"',
        "[[ a.png == *.@(jpg|png) ]] && printf %s {{x}}",
        "h=ff; (( 0x$h == 255 )) && printf %s {{x}}",
        'a=1; : "${a:-a;b}" "${a:+ (>> $a)}" "${a%]}"; printf %s "${no:-${no}{{x}}}"',
        'a=abc; i=1; [ "${a:$i:1}${a:$i+1}" = bc ] && printf %s {{x}}',
        "a=2; (( 1$a + ${a}0 == 32 )) && printf %s {{x}}",
        'declare -A grid; x=1; grid[$x,$x]={{x}}; printf %s "${grid[$x,$x]}"',
        'case {{x}} in ?*\' \'?*) printf %s {{x}};& *" "*"b"*) ;;& esac',
        '[[ "-e" == @("-e"|"--end") && va =~ "v"(.*)\'a\' ]] && printf %s {{x}}',
        ": == Done ==; printf %s {{x}}",
        'TIMEFORMAT=; time for a in {{x}}; do printf %s "$a"; done',
        "! { false; } && printf %s {{x}}",
        "{ for a in 1; do if [[ a ]] then printf %s {{x}}; fi done }",
        "n=08; (( 10#$n == 8 )) && printf %s {{x}}",
    ],
)
def test_valid_bash_that_the_parser_would_misread(command):
    assert bash(command, "a b") == "a b"


def test_a_number_with_a_base_keeps_its_text():
    assert bash("n={{x}}; echo $n $((10#$n))", "010") == "010 10\n"
    with pytest.raises(EvaluationError, match="arithmetic"):
        bash("n={{x}}; m=$n; echo $((m))", "a[$(touch ran)]")
