"""Totals, units and a repeated header are skipped, kept or refused, by what the rows around them show."""

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from rattish_runtime.outcomes import NodeError
from tests.runtime.file_jobs import output_of, rows_of

HEADER, ADA, BO = "name,city,mass", "Ada,Oslo,60.5", "Bo,Rome,1200"


@pytest.fixture
def names(tmp_path):
    def names(*lines, **fields):
        (tmp_path / "t.csv").write_text("\n".join(lines) + "\n")
        return [row["name"] for row in rows_of(tmp_path, "tabular", path="t.csv", **fields)]

    return names


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, ADA, BO, "Total,,1260.5"],
        [HEADER, ADA, BO, ',Grand total:,"$1,260.50"'],
        [HEADER, ADA, "Subtotal,,60.5", BO, "Subtotal,,1200", "TOTAL,-,1260.5"],
        ["name;mass", "Ada;0,33", "Bo;1.000,33", "Summe;1.000,67"],
        ['"name","mass"', '"Ada","1"', '"Bo","2"', '"Total","3"'],
        [HEADER, ",,kg", ADA, BO, "Total,,1260.5"],
        [HEADER, "Unit,-,[stone]", ADA, BO],
        [HEADER, ADA, f"\ufeff{HEADER}", BO],
    ],
)
def test_what_is_plainly_no_data_is_skipped_before_the_cells_are_typed(names, lines):
    notices = []

    assert names(*lines, columns={"mass": "number"}, notices=notices) == ["Ada", "Bo"]
    assert notices[0].startswith("t.csv: Skipped line")


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, ADA, BO, "Total,Paris,900"],
        [HEADER, ADA, BO, "Total Recall,Mars,1260.5"],
        [HEADER, ADA, BO, '"Total",,1260.5'],
        [HEADER, ADA, BO, ",,17"],
        [HEADER, "Cy,Bern,m", ADA, BO],
        [HEADER, ",,n/a", ADA, BO],
        ["name,value", "min,5", "sum,5"],
        ["name", "name", "m", "total"],
    ],
)
def test_data_that_only_resembles_them_is_kept(names, lines):
    assert len(names(*lines)) == len(lines) - 1


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([ADA, BO, "Total,,900"], "line 4: this could be data, or a row of totals that don't add up"),
        ([ADA, BO, "Total,Paris,1260.5"], "line 4: this could be data, or a row of totals"),
        ([ADA, BO, "Europe total,,1260.5"], "line 4: this could be data, or a row of totals"),
        ([ADA, BO, ",,1260.5"], "line 4: this could be data, or a row of totals"),
        ([",,stone", ADA, BO], "line 2: this could be data, or a row of units"),
    ],
)
def test_a_row_that_could_be_either_fails_the_loop(names, lines, message):
    with pytest.raises(NodeError, match=message):
        names(HEADER, *lines)


@pytest.mark.parametrize(
    "first",
    [
        *("m,", "K,", "X,", "latest,", "A12,", "A12,B7", "<0.1,<5", "(100),(2.50)", "[1],[2]", "m,m"),
        *("(none),(none)", ",(none)", "[missing],(n/a)", "(other),(other)", ",TBD", "-inf,inf", ",#DIV/0!", ",\\N"),
    ],
)
def test_codes_and_missing_values_in_the_first_row_are_no_units(names, first):
    assert names("name,size", first, "1,38", "2,40") == [first.split(",")[0], "1", "2"]


@pytest.mark.parametrize("first", ["m,s", "K,A", ",m", ",(other)", ",mg/100g", "kg,1000 EUR"])
def test_a_first_row_of_codes_or_units_is_never_skipped_on_a_guess(names, first):
    with pytest.raises(NodeError, match="line 2: this could be data, or a row of units"):
        names("name,size", first, "1,38", "2,40")


@pytest.mark.parametrize(("first", "size"), [("s,m", "1.5"), ("[s],(m)", "1"), ("s,m2", "1"), ("Units,stone", "1")])
def test_fractions_brackets_or_a_label_bear_units_out(names, first, size):
    assert names("name,size", first, f"1,{size}", "2,40") == ["1", "2"]


@pytest.mark.parametrize("last", [",2,17,x", ",2,17,", "Total,5,17,x", "Total,,17,x"])
def test_a_last_row_that_is_no_sum_is_data(names, last):
    assert len(names("name,sites,staff,note", "Shell,1,50,x", "BP,1,70,x", last)) == 3


def test_one_figure_that_adds_up_may_be_chance_under_two_rows_but_not_under_three(names):
    top = "name,sites,mean", "Shell,1,50", "BP,1,70"

    assert names(*top, "Eni,5,60", "Total,7,60") == ["Shell", "BP", "Eni"]
    with pytest.raises(NodeError, match="line 4: this could be data, or a row of totals"):
        names(*top, "Total,2,33")


def test_a_row_may_have_the_cells_of_a_header_of_figures(tmp_path):
    (tmp_path / "t.csv").write_text("0,1\n0,1\n1,0\n")

    assert rows_of(tmp_path, "tabular", path="t.csv") == [{"0": "0", "1": "1"}, {"0": "1", "1": "0"}]


def test_a_total_with_a_figure_of_its_own_is_kept_and_named(names):
    notices = []

    assert names("name,count", "errors,3", "warnings,4", "total,100", notices=notices)[-1] == "total"
    assert notices == ["t.csv: The last row, in line 4, is called a total, but was taken as data."]


def test_a_workbook_loses_its_totals_too(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("B1", ["name", "Ada", "Bo", "Total"])
        sheet.write_column("C1", ["mass", 0.1, 0.2, 0.1 + 0.2])

    assert [row["name"] for row in rows_of(tmp_path, "tabular", path="t.xlsx")] == ["Ada", "Bo"]


ROWS = st.sampled_from(
    [("x", "1"), ("y", "1"), ("Total", "2"), ("Total", "1"), ("", "2"), ("", "kg"), ("a", "b"), ("", "Total")]
)


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.xlsx"])
@given(cells=st.lists(ROWS, max_size=6))
def test_every_row_that_was_written_comes_back(tmp_path, name, cells):
    rows = [{"a": a, "b": b} for a, b in [*cells, ("x", "1"), ("y", "1"), ("Total", "2")]]
    output_of(tmp_path, "write-table", path=name, rows=rows)

    assert rows_of(tmp_path, "tabular", path=name) == rows
