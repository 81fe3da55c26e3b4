"""The samples that come with a server of their own."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from python_calamine import load_workbook

from tests.commands import rattish
from tests.runtime.outside.running import request_of, result_of, start

SAMPLES = Path(__file__).parents[3] / "samples"


@pytest.fixture
def sample(tmp_path):
    """A copy of a sample, and the port of its running server."""
    servers = []

    def prepare(name):
        folder = shutil.copytree(SAMPLES / name, tmp_path / name, ignore=shutil.ignore_patterns("out"))
        command = [sys.executable, folder / "server.py", "0"]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True))
        return folder, servers[-1].stdout.readline().split()[-1]

    yield prepare
    for server in servers:
        server.kill()
        server.communicate()


def test_api_to_spreadsheet(sample):
    folder, port = sample("api-to-spreadsheet")

    result = result_of("run", folder, "--input", f"port={port}")

    assert result["outputs"].get("orders") == 23, result
    sheet = load_workbook(folder / "out/orders.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    assert [dict(zip(header, row, strict=True)) for row in rows] == json.loads((folder / "orders.json").read_bytes())


def test_site_search_by_words(sample):
    folder, port = sample("site-search")
    workflow = folder / "workflow.rattish"
    workflow.write_text(re.sub(r"  embedding-.*\n", "", workflow.read_text()))

    result = result_of("run", folder, "--input", f"port={port}", "--input", "question=hemp bedding")

    assert result["outputs"].get("pages") == ["Keeping rats", "Feeding", "Housing", "Health"], result
    assert "A cage needs" in result["outputs"]["answer"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("inputs", "answer"), [([], "pellets"), (["--input", "question=It keeps coughing"], "lung infection")]
)
def test_site_search_by_meaning(sample, downloads, inputs, answer):
    folder, port = sample("site-search")

    finished = rattish("run", folder, "--input", f"port={port}", *inputs, "--format", "json")

    assert answer in json.loads(finished.stdout)["outputs"]["answer"]
    assert "leaked" not in finished.stderr


def test_classify_tickets(sample, settings):
    folder, port = sample("classify-tickets")
    settings.write_text((folder / "settings.toml").read_text().replace("8703", port))

    with start("run", folder) as run:
        try:
            request = request_of(run)
            assert not (folder / "out").exists()
            assert rattish("approve", request).returncode == 0
            assert run.wait(60) == 0
        finally:
            run.kill()

    rows = list(csv.DictReader((folder / "out/labelled.csv").read_text("utf-8-sig").splitlines()))
    assert [row["label"] for row in rows] == ["bug", "billing", "feature"] * 2
