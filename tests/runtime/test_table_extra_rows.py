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
