"""The samples, the templates of `init` and the examples in the docs all work."""

import csv
import gzip
import json
import re
import shutil
import tarfile
from pathlib import Path
from typing import get_args

import pytest

from rattish.commands.init import TEMPLATES, Template
from rattish_compiler.analysis import analyse
from tests.commands import invoke

PROJECT = Path(__file__).parents[2]
SAMPLES = PROJECT / "samples"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a copy of a sample from inside its folder, and gives what `--format json` prints."""

    def run(name, *arguments):
        folder = tmp_path / name
        if not folder.exists():
            shutil.copytree(SAMPLES / name, folder, ignore=shutil.ignore_patterns("out"))
        monkeypatch.chdir(folder)
        before = files_in(folder)
        report = json.loads(invoke("run", *arguments, "--format", "json").stdout)
        assert {path.parts[0] for path in files_in(folder) - before} <= {"out"}
        return report["outputs"] if report["outcome"] == "pass" else report["error"]["kind"]

    return run


def table(path):
    return list(csv.reader(Path(path).read_text().splitlines()))


def test_word_counts(run):
    assert run("word-counts") == {"total": 41}
    assert table("out/word-counts.csv")[1:] == [
        ["bread.md", "16"],
        ["shopping list.txt", "6"],
        ["trips/coast.md", "19"],
    ]


def test_place_depots(run):
    assert run("place-depots")["depots"] == [{"x": 2, "y": 2}, {"x": 10, "y": 9}]
    assert table("out/depots.csv") == [["x", "y"], ["2", "2"], ["10", "9"]]


def test_export_pages(run):
    assert run("export-pages") == {"books": 10, "pages": 3}
    assert [row for page in (1, 2, 3) for row in table(f"out/page-{page}.csv")[1:]] == table("books.csv")[1:]


def test_wait_and_retry(run):
    assert run("wait-and-retry") == {"receipt": "delivered"}
    assert len(table("out/status.log")) == len(table("out/deliver.log")) == 3


def test_release_notes(run):
    assert run("release-notes", "-i", "version=2.0.0") == "command"
    assert not Path("out").exists()
    assert run("release-notes", "-i", "publish=true") == {"archive": "out/manual-1.4.0.tar.gz"}
    with tarfile.open("out/published/latest.tar.gz") as archive:
        assert "manual/changes.md" in archive.getnames()


def test_check_configs(run):
    assert run("check-configs") == {"ports": [8080, 9200, 2525], "broken": ["billing"]}
    assert (
        run("check-configs", "-i", "policy=report") == run("check-configs", "-i", "policy=stop") == "output_validation"
    )


def test_crawl_wiki(run):
    assert run("crawl-wiki", "-i", "clicks=1") == {"pages": ["home.md", "food.md", "housing.md"]}
    assert sorted(run("crawl-wiki", "-i", "clicks=9")["pages"]) == sorted(path.name for path in Path("wiki").iterdir())


def test_enrich_orders(run):
    assert run("enrich-orders") == {"priced": 3, "failed": 2}
    assert table("out/priced.csv")[2] == ["0102", "JP", "2.2", "world", "33"]
    assert table("out/failed.csv")[1] == ["0103", "ValueError: We don't ship to AQ."]


def test_compare_compression(run):
    smallest = run("compare-compression")["smallest"]
    sizes = {(method, level): int(size) for method, level, size in table("out/sizes.csv")[1:]}
    assert len(sizes) == 6
    assert sizes["gzip", "1"] == len(gzip.compress(Path("readings.csv").read_bytes(), 1))
    assert smallest == min(sizes.values())


def test_log_errors(run):
    assert run("log-errors") == {"errors": 4, "digests": 2}
    assert Path("out/digest-2.txt").read_text() == "10:05:55 ERROR /login: too many tries\n"


def test_order_receipts(run):
    assert run("order-receipts", "--events", "events.jsonl") == {"paid": ["A17", "A19"]}
    assert Path("out/receipt-A17.txt").read_text() == "Order A17: we have received 24.5 EUR. Thank you.\n"


def test_find_failing_seed(run):
    [report] = run("find-failing-seed")["reports"]
    assert Path(report).name == "seed-3.txt"
    assert Path(report).read_text() == "5000 cents among 3 people came to 5001.\n"


def test_every_sample_has_tests_and_they_pass_without_writing(tmp_path):
    copy = shutil.copytree(SAMPLES, tmp_path / "samples", ignore=shutil.ignore_patterns("out"))
    before = files_in(copy)
    result = invoke("test", copy)

    assert result.exit_code == 0, result.output
    assert all(f"{sample.name}/workflow.test.rattish" in result.output for sample in copy.iterdir() if sample.is_dir())
    assert files_in(copy) == before


@pytest.mark.parametrize("arguments", [("check", "--strict"), ("format", "--check")], ids=["check", "format"])
def test_samples_and_templates_are_tidy(arguments):
    result = invoke(*arguments, SAMPLES, TEMPLATES)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(("template", "outputs"), [("files", {"total": 5}), ("table", {"total": 39}), ("poll", {})])
def test_init_writes_a_working_project(template, outputs, tmp_path):
    folder = tmp_path / "new project"
    assert invoke("init", template, "--folder", folder).exit_code == 0
    assert invoke("test", folder).exit_code == 0
    report = json.loads(invoke("run", folder, "--format", "json").stdout)
    assert (report["outcome"], report["outputs"]) == ("pass", outputs)


def test_init_offers_every_template():
    assert set(get_args(Template)) == {folder.name for folder in TEMPLATES.iterdir()}


@pytest.mark.parametrize("name", ["workflow.test.rattish", "data"])
def test_init_writes_nothing_if_anything_is_in_its_way(name, tmp_path):
    (tmp_path / name).write_text("mine")
    result = invoke("init", "--folder", tmp_path)

    assert result.exit_code == 2
    assert name in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_docs_are_valid(page, tmp_path):
    """A block of tests is about the workflow above it, and must pass."""
    blocks = re.findall(r"(?ms)^```rattish\n((?:#[^\n]*\n)*Rattish: 1\n.*?)^```", page.read_text())
    for block in blocks:
        if re.search(r"(?m)^Test ", block):
            (tmp_path / "workflow.test.rattish").write_text(block)
            result = invoke("test", tmp_path)
            assert result.exit_code == 0, result.output
        else:
            (tmp_path / "workflow.rattish").write_text(block)
            analysis = analyse(block, tmp_path / "workflow.rattish")
            assert analysis.ok, [each.message for each in analysis.diagnostics]
