"""What is fixed about a run when it is created."""

import os
import re
import time

from msgspec import Struct


class Header(Struct, frozen=True):
    workflow: str
    root: str
    working_folder: str
    source: str | None  # the workflow's file, which a resume compiles again
    env_file: str | None
    started: float
    mark: str  # tells references to secrets from data
    passwords: list[str]  # the inputs that a resume must be given again


def new_run_id() -> str:
    """Ids sort by age: the time in UTC, the fraction of its second, then chance."""
    now = time.time()
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 0x10000):04x}{os.urandom(2).hex()}"


def is_run_id(text: str) -> bool:
    return re.fullmatch(r"\w[\w-]{0,99}", text, re.ASCII) is not None


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
