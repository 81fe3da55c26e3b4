"""Results as JUnit XML, which CI services show."""

import re
from itertools import groupby
from pathlib import Path
from typing import Literal

from msgspec import Struct

from rattish.writing import write_output

# XML 1.0 has no way to write these, even escaped.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Entry(Struct):
    """One test or, as an `error`, a file whose tests couldn't be run."""

    file: str
    name: str
    status: Literal["passed", "failed", "error"]
    seconds: float
    message: str = ""
    details: str = ""


def write_junit(path: Path, entries: list[Entry]) -> None:
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    root = Element("testsuites", _totals(entries))
    for file, group in groupby(entries, key=lambda entry: entry.file):
        tests = list(group)
        suite = SubElement(root, "testsuite", {"name": file, **_totals(tests)})
        for test in tests:
            case = SubElement(suite, "testcase", classname=file, name=test.name, file=file, time=f"{test.seconds:.3f}")
            if test.status != "passed":
                tag = "failure" if test.status == "failed" else "error"
                SubElement(case, tag, message=test.message).text = test.details
    indent(root)
    text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_output(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode())


def _totals(entries: list[Entry]) -> dict[str, str]:
    return {
        "tests": str(len(entries)),
        "failures": str(sum(entry.status == "failed" for entry in entries)),
        "errors": str(sum(entry.status == "error" for entry in entries)),
        "time": f"{sum(entry.seconds for entry in entries):.3f}",
    }
