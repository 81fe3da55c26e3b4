import datetime
import re
from zipfile import ZipFile

import pytest
import xlsxwriter
from hypothesis import example, given
from hypothesis import strategies as st

from rattish_compiler.table_header import column_names
from rattish_runtime.outcomes import NodeError
from tests.runtime.file_jobs import output_of, rows_of

PEOPLE = [{"name": "Zoë", "city": "Köln, Süd"}, {"name": "Bo", "city": "Oslo"}]
CLEAN = 'name,city\nZoë,"Köln, Süd"\nBo,Oslo\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **fields):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return rows_of(tmp_path, "tabular", path=name, **fields)

    return read


@pytest.fixture
def column(read):
    def column(kind, cells, separator=";"):
        text = f"id{separator}x\n" + "".join(f'1{separator}"{cell}"\n' for cell in cells)
        return [row["x"] for row in read(text, columns={"X": kind})]

    return column


@pytest.mark.parametrize("needed", [(), ("Name", "city")])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"```csv\n{CLEAN}```\n",
        "name;city\nZoë;Köln, Süd\nBo;Oslo\n",
        "name\tcity\nZoë\tKöln, Süd\nBo\tOslo\n",
        "name|city\nZoë|Köln, Süd\nBo|Oslo\n",
        "sep=;\nname;city\nZoë;Köln, Süd\nBo;Oslo\n",
        "Staff, 2026\n\nname;city\nZoë;Köln, Süd\n;\n  \nBo;Oslo\n;\n",
        ' name , city \nZoë , "Köln, Süd" \n Bo,Oslo \n',
        '"name","city"\n"Zoë","Köln, Süd"\n"",""\n"Bo","Oslo"\n',
        ',name,city,\n,Zoë,"Köln, Süd",\n,Bo,Oslo,\n',
    ],
)
def test_tables_as_people_save_them(read, content, needed):
    assert read(content, needed=needed) == PEOPLE


def test_a_code_page_is_never_guessed(read):
    with pytest.raises(NodeError, match=r"table.csv, line 2: .*encoding: windows-1252"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="windows-1252") == PEOPLE


def test_cells_stay_text_and_quotes_keep_what_is_in_them(read):
    rows = read('id,note\n007," a ""b""\r\nc "\n12345678901234567890, as typed \n3,5" nail\n4\n')

    assert [list(row.values()) for row in rows] == [
        ["007", ' a "b"\r\nc '],
        ["12345678901234567890", " as typed "],
        ["3", '5" nail'],
        ["4", None],
    ]


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ('a , b\n x," y " \n', [["x", " y "]]),
        ("a,b\n1, x\n2, y\n", [["1", "x"], ["2", "y"]]),
        ("a,b\n1,x \n2,y \n", [["1", "x"], ["2", "y"]]),
        ('a,b\n1,x\n2, "y, z"\n', [["1", "x"], ["2", "y, z"]]),
    ],
)
def test_spaces_that_lay_a_table_out_are_dropped(read, content, cells):
    assert [list(row.values()) for row in read(content)] == cells


def test_a_stray_space_is_kept_and_named(read):
    notices = []

    assert read('a,"b "\n x,y \nz,w\n', notices=notices) == [{"a": " x", "b": "y "}, {"a": "z", "b": "w"}]
    assert "starts or ends with a space in line 2" in notices[0]


@pytest.mark.parametrize(
    ("content", "fields", "first"),
    [
        ("tags\na;b\nc;d;e\nf;g\n", {}, {"tags": "a;b"}),
        ("tags\na;b\nb;c\nc;d\na\n", {}, {"tags": "a;b"}),
        ("tags\na;b\nc;d\n", {"needed": ["tags"]}, {"tags": "a;b"}),
        ("tags\na;b\nc;d\n", {"optional": ["tags"]}, {"tags": "a;b"}),
        ("Title\na;b\nc;d\n", {"optional": ["b"]}, {"a": "c", "b": "d"}),
        ("Title\n\na;b\nc;d\n", {}, {"a": "c", "b": "d"}),
        ("Title;\na;b\nc;d\n", {}, {"a": "c", "b": "d"}),
        ("Title\na;b\nc;1\n", {}, {"a": "c", "b": "1"}),
    ],
)
def test_one_column_of_lists_is_told_from_a_table_under_a_title(read, content, fields, first):
    assert read(content, **fields)[0] == first


def test_a_cell_may_be_long(read):
    assert read("a,b\n1," + "x" * 200_000) == [{"a": "1", "b": "x" * 200_000}]


def test_decimal_commas_are_not_taken_for_separators(read):
    assert read("name;price\na;1,5\nb;2,5\n") == [{"name": "a", "price": "1,5"}, {"name": "b", "price": "2,5"}]


def test_the_summary_names_what_was_skipped_or_looks_odd(read):
    notices = []
    read("Report\nby Bo\n\nname,sum\na,1\nb\nname,sum\nc,2\nTotal,3\n", notices=notices)

    assert notices == [
        "table.csv: Skipped lines 1, 2, above the header.",
        "table.csv: Skipped line 7: the header again.",
        "table.csv: Skipped line 9: a row of totals.",
        "table.csv: Fewer cells than the header has in line 6; the rest are null.",
    ]


def test_a_doubtful_single_column_is_named(read):
    notices = []
    read("name;mass\nAda;60\n", "t.tsv", notices=notices)

    assert "read as one column" in notices[0]


def test_needed_columns_find_the_header_under_a_wide_title(read):
    assert read("Made by,Bo\nname,city\nAda,Oslo\n", needed=["CITY"]) == [{"name": "Ada", "city": "Oslo"}]


def test_a_column_called_index_wins_in_any_case(read):
    assert read("Index,name\n7,Ada\n", needed=["index"]) == [{"index": "7", "name": "Ada"}]
    assert read("name\nAda\n", needed=["index"]) == [{"name": "Ada"}]


@pytest.mark.parametrize("content", ["", "\n\n", "name,city\n"])
def test_no_rows(read, content):
    assert read(content, needed=["name"]) == []


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        (CLEAN, {"needed": ["citty"]}, "line 1: there is no column 'citty' (did you mean 'city'?)"),
        ("a,b\n1,2\n1,2,3\n", {}, "line 3: cell 3 holds '3'"),
        ("a,b\n1,2,3\n4,5,6\n", {}, "line 2: cell 3 holds '3'"),
        (",a,b\n0,x,y\n1,x,y\n", {}, "line 2: cell 1 holds '0'"),
        ("price\n1,5\n2,5\n", {}, "line 2: cell 2 holds '5'"),
        ("tags\na;b\nc;d\n", {}, "line 1: this could be the name of the only column, whose cells hold ';'"),
        ("tags\na|b|c\nd|e\nf|g\n", {}, "line 1: this could be the name of the only column"),
        pytest.param("a,b\n" + "1," * 10**6, {}, "line 2: a row may have at most 1,000,000 cells", id="wide"),
        ("a,a\n1,2\n", {}, "2 columns are called 'a'"),
        ("Name,NAME\n1,2\n", {"needed": ["name"]}, "could be column 'Name' or 'NAME'"),
        ('a,b\n1,"open\n2,x\n', {}, "line 2: a cell opens a quote that is never closed"),
        ('a,b\n1,"open\n2,"x"\n', {}, "line 2: a quoted cell has text after its closing quote"),
        ('a,b\n"two\nlines",1\n2,"Yes" she said\n', {}, "line 4: a quoted cell has text after its closing quote"),
        ("a\tb\n1.234\t2,5\n", {"columns": {"a": "number"}}, "line 2: '1.234' in column 'a' is ambiguous"),
        ("a;b,c\n1;2,3\n", {}, "could be separated by ',' or by ';'"),
        ("a,b\n1,2\n".encode("utf-16-le"), {}, "UTF-16 with no byte-order mark"),
        (CLEAN, {"encoding": "rot13"}, "'rot13' is not an encoding"),
        (CLEAN, {"name": "table.txt"}, "must end in .csv"),
        (CLEAN, {"name": "table.xlsx"}, "not a readable workbook"),
        (CLEAN, {"sheet": "One"}, "only an .xlsx file has sheets"),
        ('{"a": 1}\n\n[1]\n', {"name": "t.jsonl"}, "t.jsonl, line 3: each line must be one JSON object"),
        ('{"a": 1}\n{"a": NaN}\n', {"name": "t.jsonl"}, "line 2: this is not JSON. JSON has no NaN"),
        pytest.param('{"a":' * 200_000, {"name": "t.jsonl"}, "nested too deeply", id="deep"),
    ],
)
def test_a_fault_names_its_line_and_cause(read, content, fields, message):
    with pytest.raises(NodeError, match=re.escape(message)) as caught:
        read(content, **fields)
    assert caught.value.failure.kind == "configuration"


@pytest.mark.parametrize(
    ("kind", "separator", "cells", "values"),
    [
        ("integer", ",", ["007", "-3", "", "12.0", "1,000", "1.2E+03"], [7, -3, None, 12, 1000, 1200]),
        ("integer", ";", ["1.234", "12345678901234567890"], [1234, 12345678901234567890]),
        ("number", ";", ["1.234", "2,5", "1\u00a0234,5"], [1234, 2.5, 1234.5]),
        ("number", ";", ["1.234", "2.5"], [1.234, 2.5]),
        ("number", ",", ["1,234", "2.5", "−1e-3"], [1234, 2.5, -0.001]),
        ("number", ",", ["1.234"], [1.234]),
        ("number", "\t", ["1.234", "0.125"], [1.234, 0.125]),
        ("number", ";", ["0,125"], [0.125]),
        ("boolean", ",", ["TRUE", "no", "1", ""], [True, False, True, None]),
        ("string", ",", ["007", ""], ["007", None]),
        ("date", ",", ["03/04/2026", "25/12/2026"], ["2026-04-03", "2026-12-25"]),
        ("date", ",", ["3/4/2026", "12/25/2026 1:05 PM"], ["2026-03-04", "2026-12-25T13:05:00"]),
        ("date", ";", ["03.04.2026", "2026/4/3", "3 Apr 2026", "April 3rd, 2026", "20260403"], ["2026-04-03"] * 5),
        ("date", ",", ["2026-04-03T10:00:00Z", "04/04/2026"], ["2026-04-03T10:00:00+00:00", "2026-04-04"]),
    ],
)
def test_typed_columns(column, kind, separator, cells, values):
    assert column(kind, cells, separator) == values


@pytest.mark.parametrize(
    ("kind", "separator", "cells", "message"),
    [
        (
            "number",
            ";",
            ["7", "1,234"],
            "line 3: '1,234' in column 'x' is ambiguous: 1234 with a decimal point or 1.234",
        ),
        ("number", ",", ["1,234"], "ambiguous"),
        ("number", ";", ["1.234"], "ambiguous"),
        ("number", "\t", ["950", "1.234"], "ambiguous: 1.234 with a decimal point or 1234"),
        ("date", ",", ["03/04/2026"], "ambiguous: 2026-04-03 with the day first or 2026-03-04"),
        ("date", ",", ["03.04.2026"], "ambiguous"),
        ("integer", "\t", ["2.000"], "ambiguous: 2 with a decimal point or 2000"),
        ("number", ",", ["2,5"], "A decimal comma is read only where"),
        ("number", ";", ["2,5", "2.5"], "another way than '2,5' in line 2"),
        ("date", ",", ["25/12/2026", "12/25/2026"], "another way"),
        ("date", ",", ["25/12/26"], "four digits"),
        ("date", ",", ["46000"], "not a date"),
        ("date", ",", ["2026-02-30"], "no such day"),
        ("integer", ",", ["1.23457E+15"], "cut off its last digits"),
        ("integer", ",", ["2.5"], "not an integer"),
        ("number", ",", ["NaN"], "not a number"),
        ("number", ",", ["1_000"], "not a number"),
        ("number", ",", ["12 kg"], "not a number"),
    ],
)
def test_typed_columns_never_guess(column, kind, separator, cells, message):
    with pytest.raises(NodeError, match=re.escape(message)):
        column(kind, cells, separator)


def test_the_other_columns_may_show_that_a_point_is_decimal(read):
    def x(content, name="t.tsv"):
        return read(content, name, columns={"x": "number"})[0]["x"]

    assert x("x\ty\n1.234\t2.5\n") == x('{"x": "1.234"}', "t.jsonl") == 1.234
    for content, name in [("x\ty\tz\n1.234\t2.5\t31.01.2026\n", "t.tsv"), ('{"x": "1.234", "y": "2,5"}', "t.jsonl")]:
        with pytest.raises(NodeError, match="ambiguous"):
            x(content, name)


def test_a_column_that_custom_settles_is_named(read):
    notices = []
    rows = read("day\tsum\n03.04.2026\t2,5\n", columns={"day": "date"}, notices=notices)

    assert rows == [{"day": "2026-04-03", "sum": "2,5"}]
    assert notices == ["table.csv: Column 'day' was read with the day first, so '03.04.2026' is 2026-04-03."]


def test_jsonl_keeps_types_and_converts_the_declared_columns(read):
    rows = read('{"N": "2,5", "x": [1]}\r\n\r\n{"N": 1.234}\n{}\n', "t.JSONL", columns={"n": "number"})

    assert rows == [{"N": 2.5, "x": [1]}, {"N": 1.234}, {}]


def test_a_workbook_gives_its_stored_values_as_text(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write(0, 0, "Nothing here")
        sheet = book.add_worksheet("Data")
        sheet.write(2, 1, "Title")
        sheet.write_row(4, 1, ["n", "x", "day", "ok", "id", "sum"])
        sheet.write_row(5, 1, [3, 1.234, datetime.date(2026, 4, 3), True, "007"])
        sheet.write_formula(5, 6, "=1/0", value="#DIV/0!")
        sheet.write_row(7, 1, [1e15, "2,5", datetime.datetime(2026, 4, 3, 9, 30), False, 0.00001])
    notices = []

    assert rows_of(tmp_path, "tabular", path="t.xlsx", sheet="data", notices=notices) == [
        {"n": "3", "x": "1.234", "day": "2026-04-03", "ok": "true", "id": "007", "sum": "#DIV/0!"},
        {"n": "1000000000000000", "x": "2,5", "day": "2026-04-03T09:30:00", "ok": "false", "id": "0.00001", "sum": ""},
    ]
    assert "formulas that no spreadsheet program has calculated" in notices[0]
    assert notices[1:] == ["t.xlsx: Skipped row 3, above the header."]
    typed = rows_of(tmp_path, "tabular", path="t.xlsx", sheet="Data", columns={"x": "number"})
    assert [row["x"] for row in typed] == [1.234, 2.5]
    with pytest.raises(NodeError, match=r"no column 'n'.*`sheet` picks 'Data'"):
        rows_of(tmp_path, "tabular", path="t.xlsx", needed=["n"])
    with pytest.raises(NodeError, match=r"no sheet called 'Date'\. The sheets are 'Cover', 'Data'"):
        rows_of(tmp_path, "tabular", path="t.xlsx", sheet="Date")


def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "name")
        sheet.write("CW900001", "stray")
        sheet.write_blank("XFD1000000", None, book.add_format({"bold": True}))
        formatted = book.add_worksheet("Formatted")
        formatted.write_column("A1", ["name", "Ada"])
        formatted.write_blank("XFD1000000", None, book.add_format({"bold": True}))

    assert len(rows_of(tmp_path, "tabular", path="t.xlsx", sheet="Formatted")) == 1
    with pytest.raises(NodeError, match="reaches to column CW and row 900001, but only 2 of"):
        rows_of(tmp_path, "tabular", path="t.xlsx")
    monkeypatch.setattr("rattish_runtime.tables.workbooks.LARGEST_WORKBOOK", 1000)
    with pytest.raises(NodeError, match="the limit is 1,000"):
        rows_of(tmp_path, "tabular", path="t.xlsx")


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [(rb'dimension ref="[^"]*"', b'dimension ref="A1:A2"'), (b'"', b"'"), (rb'<c r="\w+"', b"<c")],
    ids=["wrong-size", "single-quotes", "cells-without-places"],
)
def test_a_stray_cell_is_found_however_the_sheet_is_written(tmp_path, pattern, replacement):
    with xlsxwriter.Workbook(tmp_path / "plain.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", list("abcdefghijklmnopqrst"))
        sheet.write("A900001", "stray")
    with ZipFile(tmp_path / "plain.xlsx") as plain, ZipFile(tmp_path / "t.xlsx", "w") as changed:
        for name in plain.namelist():
            xml = plain.read(name)
            changed.writestr(name, re.sub(pattern, replacement, xml) if name.endswith("sheet1.xml") else xml)

    with pytest.raises(NodeError, match="reaches to column T and row 900001, but only 21 of"):
        rows_of(tmp_path, "tabular", path="t.xlsx")


def test_a_part_that_is_larger_than_its_archive_says_is_refused(tmp_path):
    output_of(tmp_path, "write-table", path="t.xlsx", rows=PEOPLE)
    with ZipFile(tmp_path / "t.xlsx", "a") as archive:
        archive.getinfo("xl/worksheets/sheet1.xml").file_size = 10
        archive.comment = b""  # so that its directory is written again

    with pytest.raises(NodeError, match=r"damaged: xl/worksheets/sheet1\.xml"):
        rows_of(tmp_path, "tabular", path="t.xlsx")


def test_a_workbook_keeps_every_digit(tmp_path):
    output_of(tmp_path, "write-table", path="t.xlsx", rows=[{"a": 0.1 + 0.2, "b": 7}])

    assert rows_of(tmp_path, "tabular", path="t.xlsx") == [{"a": "0.30000000000000004", "b": "7"}]


def test_the_compiler_sees_the_same_header():
    assert column_names("Title\n\n Name ;CITY\nZoë;Köln".encode("utf-16"), "a.CSV") == ["Name", "CITY"]
    assert column_names(b"\xe9,b\n", "a.csv") is None


def test_write_table_picks_orders_and_guards(tmp_path):
    rows = [{"a": "=1+1", "B": -2.0, "c": 1}, {"a": "-1.5", "B": [1, None]}, {"a": "@x", "B": None}]

    output = output_of(tmp_path, "write-table", path="out/t.csv", rows=rows, columns=["b", "a"])

    assert (tmp_path / "out/t.csv").read_text() == "b,a\n-2,'=1+1\n\"[1,null]\",-1.5\n,'@x\n"
    assert (output["rows_written"], output["columns"]) == (3, ["b", "a"])


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("t.xlsx", {"rows": [{"a": "x" * 40_000}]}, "at most 32,767 characters"),
        ("t.csv", {"rows": [{"name": 1}], "columns": ["nane"]}, "Did you mean 'name'"),
    ],
)
def test_a_failed_write_keeps_the_old_table(tmp_path, name, fields, message):
    (tmp_path / name).write_text("old")

    with pytest.raises(NodeError, match=message):
        output_of(tmp_path, "write-table", path=name, **fields)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


AWKWARD = st.text(",;|\t\"'\r\n =-1a\u00a0\ufeff\u2028") | st.text()
NAMES = st.lists(st.text('ab,;|\t"é#').map(lambda text: f"c{text}c"), min_size=1, max_size=3, unique=True)
TABLES = NAMES.flatmap(lambda names: st.lists(st.fixed_dictionaries(dict.fromkeys(names, AWKWARD)), max_size=5))


def guarded(text):
    is_number = re.fullmatch(r"[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) and not is_number else text


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
@given(rows=TABLES)
@example(rows=[{"a": ""}, {"a": "x;y"}, {"a": "x;y"}])
@example(rows=[{"a": "", "b": ""}])
def test_separated_text_makes_the_round_trip(tmp_path, name, rows):
    output_of(tmp_path, "write-table", path=name, rows=rows)

    assert rows_of(tmp_path, "tabular", path=name) == [{key: guarded(row[key]) for key in row} for row in rows]


@given(rows=TABLES)
@example(rows=[{"a": "=1+1", "b": "<r>x</r>", "c": "_x0041_", "d": "http://a", "e": " \r\n\0"}])
def test_a_workbook_makes_the_round_trip_but_for_blank_rows(tmp_path, rows):
    output_of(tmp_path, "write-table", path="t.xlsx", rows=rows)

    assert rows_of(tmp_path, "tabular", path="t.xlsx") == [row for row in rows if "".join(row.values()).strip()]


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | AWKWARD
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(AWKWARD, inner), max_leaves=5)


@given(rows=st.lists(st.dictionaries(AWKWARD, VALUES, max_size=3), max_size=4))
@example(rows=[{"id": 10**30}])
def test_jsonl_gives_back_the_same_values(tmp_path, rows):
    output_of(tmp_path, "write-table", path="t.jsonl", rows=rows)

    assert rows_of(tmp_path, "tabular", path="t.jsonl") == rows
