"""A value stays data on its way through `read`, arguments, output and nested shells, as judged by a real bash."""

import os
import subprocess

import pytest

from rattish_compiler.shell.planning import plan_command
from rattish_compiler.values import EvaluationError
from rattish_grammar.templates import parse_template

MARKING = "a[$(>ran)]"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, **values):
    planned = plan_command(parse_template(command).value, None, values)
    assert {problem.code for problem in planned.problems} <= {"RATTISH_SHELL_STATUS_IGNORED"}
    plan, variables = planned.value, {name.upper(): str(value) for name, value in values.items()}
    script = plan.fill([values[slot.name] for slot in plan.slots])
    script.check_data(variables)
    environment = os.environ | variables | script.variables
    return subprocess.run(["bash", "-c", script.text], env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("value", ["{{x}}", '"$X"'])
@pytest.mark.parametrize(
    "command",
    [
        "read -r n <<< @; echo $((n))",
        "echo @ | while read; do echo $((REPLY)); done",
        "mapfile -t a < <(echo @); echo $((a[0]))",
        "declare -i n; read n <<< @; echo $n",
        "printf -v n %s @; echo $((n))",
        "f() { local n=$1; echo $((n)); }; f @",
        "set -- @; for n; do echo $((n)); done",
        "n=$(basename @ .txt); echo $((n))",
        "echo @ > file; echo $(( $(cat file) ))",
        ": ${n:=@ }; echo $((n))",
        "[[ @ =~ (.*) ]]; echo $((BASH_REMATCH[1]))",
        "n=@; m=n; echo $((m))",
        "n=$(echo @ || wc -l); echo $((n))",
        "n=$(echo @ && : < /dev/null | xargs -r wc); echo $((n))",
        "n=$(echo @; : | grep -c . | tr -d 0); echo $((n))",
        "n=$(date +@); echo $((n))",
        "n=$(echo @ | tr -d ' '); echo $((n))",
        "touch @; n=$(wc -l @); echo $((${n#0}))",
        "n=$(wc -l < /dev/null); n=@; echo $((n))",
        "bash -c 'echo $(($1))' sh @",
        "env N=@ bash <<< 'echo $((N))'",
        "n=@; eval 'echo $((n))'",
        "n=@; set -- 1 2 3 4 5 6 7; echo ${!n}",
        'n=@; [[ -v $n ]] || echo "$n"',
        "PS4=@; set -x; echo 7",
        'f() { eval "echo $1"; }; f @',
        'n=@; m=$n; sh -c "echo $m"',
        'eval "echo $(echo @)"',
        'read -r n <<< @; trap "echo $n" EXIT',
        "source <(echo echo @)",
        "echo echo @ | cat | bash",
        "bash -c 'eval \"echo $1\"' sh @",
    ],
)
def test_a_value_that_bash_would_evaluate_is_refused(command, value):
    command = command.replace("@", value)

    assert run(command, x="7").stdout == "7\n"
    with pytest.raises(EvaluationError, match=r"\{\{x\}\}|\$X"):
        run(command, x=MARKING)


@pytest.mark.parametrize(
    "command", ['eval "echo $X"', "bash <<E\necho '$X'\nE", "echo ${X@P}", 'echo "echo $X" | sh', "eval echo  $X"]
)
def test_a_local_that_is_pasted_into_code_has_no_punctuation(command):
    assert run(command, x="my file.txt").stdout == "my file.txt\n"
    with pytest.raises(EvaluationError, match=r"\$X.*pasted into code"):
        run(command, x="a'; >ran; '")


def test_a_value_cannot_lead_arithmetic_to_another():
    with pytest.raises(EvaluationError, match=r"\$X.*subscript"):
        run("echo $((${WIDTH%px}))", width="Xpx", x=MARKING)


@pytest.mark.parametrize("text", [r"a[\$(>ran)]", 'a["]"`>ran`]', "a[b[0]$Y]", "[$(>ran)]"])
def test_a_subscript_is_known_however_it_is_spelt(text):
    with pytest.raises(EvaluationError, match="subscript"):
        run("read n <<< {{x}}; echo $((n))", x=text)


@pytest.mark.parametrize("text", ["photo [1].jpg", '{"a": [1], "b": "$5"}', 'Use `row["a"]` or `x[0]`: [`y`](z)'])
def test_everyday_text_passes_beside_arithmetic(text):
    assert run("read n <<< 1; echo $((n + 1)) {{x}}", x=text).stdout == f"2 {text}\n"


@pytest.mark.parametrize(
    "command",
    [
        "for i in 1; do n=$((i + 1)); echo {{x}}; done",
        "n=$(echo {{x}} | wc -c); ((n > 0)) && echo {{x}}",
        'echo {{x}} | while read -r line; do echo "$line"; done',
        "sh -c 'echo \"$X\"'",
        'eval "echo $(printf %q {{x}})"',
        'eval "echo ${X@Q}"',
    ],
)
def test_any_text_passes_where_nothing_evaluates_it(command):
    assert run(command, x=MARKING).stdout == MARKING + "\n"
    assert not os.listdir()


@pytest.mark.parametrize(
    "command",
    [
        'n=$(stat -c %s "$X"); [[ $n -eq 3 ]]',
        "n=$(wc -c < {{x}} | tr -d ' '); ((n == 3))",
        "n=$(cd . && ls | wc -l | xargs); ((n == 1))",
        'n=$(grep -c absent "$X" || true); [[ $n -eq 0 ]]',
        "n=$(awk 'END { print NR }' < {{x}}); ((n == 1))",
        'n=$(du -k "$X" | cut -f1); echo $((${n//[^0-9]/} + 1)) > /dev/null',
        'n=$(du -k "$X" | cut -f1); [ "$n" -ge 0 ]',
        'mapfile -t lines < "$X"; for i in "${!lines[@]}"; do : "${lines[$i]}"; done',
        ': "${LIMIT:=5}"; ((LIMIT == 5))',
        'bold=$(echo); printf "${bold}%s" ""',
        "n=$INDEX; [ $INDEX = 4 ] && ((n == 4))",
    ],
)
def test_source_code_passes_where_arithmetic_gets_only_digits(command, tmp_path):
    (tmp_path / MARKING).write_text("ab\n")

    assert run(command + " && echo {{x}}", x=MARKING, index="4").stdout == MARKING + "\n"
    assert os.listdir() == [MARKING]


@pytest.mark.parametrize(
    "command",
    [
        'n=$(grep -c . "$X" other); echo $((n))',
        "n=$(grep -c . *); echo $((n))",
        "n=$(wc -l < {{x}} 2>&1); echo $((n))",
        "for n in $(stat -c %s {{files | words}}); do echo $((n)); done",
        "declare -A seen=({{x}} 1); for key in ${!seen[@]}; do echo $((key)); done",
    ],
)
def test_a_count_that_may_come_with_text_is_refused_with_advice(command):
    with pytest.raises(EvaluationError, match="Give arithmetic only digits"):
        run(command, x=MARKING, files=[MARKING])


def test_a_json_array_may_be_counted():
    assert not plan_command(parse_template("n=$(jq '.rows | length'); echo $((n + 1))").value).value.is_wary
    assert plan_command(parse_template("n=$(jq -r '.rows | length, .[0]'); echo $((n + 1))").value).value.is_wary


def test_code_that_is_one_local_is_asked_for():
    assert run('bash -c "$STEP"', step="echo a && echo b").stdout == "a\nb\n"
