"""Stands where a database or a service would."""

import csv
from itertools import islice


def page(offset: int, size: int) -> list[dict[str, str]]:
    with open("books.csv", encoding="utf-8-sig", newline="") as file:
        return list(islice(csv.DictReader(file), offset, offset + size))
