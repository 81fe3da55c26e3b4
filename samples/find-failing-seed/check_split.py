"""Checks, on one random bill, that the shares add up. `split` has a bug for the workflow to find."""

import random
import sys


def split(cents: int, people: int) -> list[int]:
    return [round(cents / people)] * people


dice = random.Random(int(sys.argv[1]))
bill, people = 500 * (1 + int(dice.random() * 40)), 1 + int(dice.random() * 5)
if (total := sum(split(bill, people))) != bill:
    sys.exit(f"{bill} cents among {people} people came to {total}.")
