import csv
from math import hypot
from statistics import fmean
from typing import TypedDict


class Point(TypedDict):
    x: float
    y: float


def load(path: str) -> list[Point]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [{"x": float(row["x"]), "y": float(row["y"])} for row in csv.DictReader(file)]


def assign(customers: list[Point], depots: list[Point]) -> list[list[Point]]:
    """For each depot, the customers that are nearest to it."""
    groups: list[list[Point]] = [[] for _ in depots]
    for customer in customers:
        distances = [distance(customer, depot) for depot in depots]
        groups[distances.index(min(distances))].append(customer)
    return groups


def move(groups: list[list[Point]], depots: list[Point]) -> tuple[list[Point], float]:
    """Each depot in the middle of its customers, and the furthest that one has moved."""
    moved = [middle(group) if group else depot for group, depot in zip(groups, depots, strict=True)]
    return moved, max(distance(old, new) for old, new in zip(depots, moved, strict=True))


def middle(points: list[Point]) -> Point:
    return {"x": fmean(point["x"] for point in points), "y": fmean(point["y"] for point in points)}


def distance(one: Point, other: Point) -> float:
    return hypot(one["x"] - other["x"], one["y"] - other["y"])
