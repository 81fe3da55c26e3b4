"""Events: reading a file of them, and the `trigger-events` source."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rattish_compiler.contracts.sources import TriggerEventsSource
from rattish_compiler.text_lines import DataError, decode_text
from rattish_compiler.values import Json
from rattish_runtime.files.reading import LARGEST_TEXT, naming, read_text
from rattish_runtime.items import Listing, Row
from rattish_runtime.job import Job
from rattish_runtime.outcomes import Refusal
from rattish_runtime.sources.listings import Spool
from rattish_runtime.steps import run_steps
from rattish_runtime.tables.json_lines import json_objects, parse_json


def read_events(file: BinaryIO, name: str) -> list[Json]:
    """The events in a JSON array, in JSON lines, or in one object."""
    data = file.read(LARGEST_TEXT + 1)  # a pipe has no size to ask for
    if len(data) > LARGEST_TEXT:
        raise Refusal(
            f"The events in {name} take more than {LARGEST_TEXT // 2**20} MiB, the most that is read as one value. "
            "Split them, or loop over a .jsonl file with a `tabular` source."
        )
    try:
        return _parse_events(decode_text(data))
    except DataError as error:
        raise Refusal(error.describe(name)) from None


def _parse_events(text: str) -> list[Json]:
    first_line = text.lstrip().partition("\n")[0].rstrip()
    if not first_line.startswith("[") and not first_line.endswith(("{", "[", ",")):
        return [event for _, event in json_objects(text.split("\n"))]
    document = parse_json(text, 1)
    events = document if isinstance(document, list) else [document]
    for number, event in enumerate(events, 1):
        if not isinstance(event, dict):
            raise DataError(f'event {number} is not a JSON object, such as {{"type": "file"}}.')
    return events


async def open_events(config: TriggerEventsSource, job: Job) -> Listing:
    return await run_steps(Spool(job.site.folder).fill(_rows(config, job)))


def event_json(event: Json) -> str:
    return json.dumps(event, sort_keys=True, ensure_ascii=False)


def _rows(config: TriggerEventsSource, job: Job) -> Iterator[Row]:
    for event in job.events:
        row = {**event, "event_json": event_json(event)}
        if config.include_content and isinstance(named := event.get("path"), str):
            path = os.path.join(job.site.root, os.path.expanduser(named))
            if os.path.isfile(path):
                with naming(path):
                    row["file_content"] = read_text(Path(path))
        yield row
