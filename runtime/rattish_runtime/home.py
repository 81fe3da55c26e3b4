"""The folder in which Rattish keeps what outlives a process."""

import os
from pathlib import Path

from rattish_runtime.outcomes import Refusal


def home() -> Path:
    """`RATTISH_HOME`, or the user's state folder. It may not exist yet."""
    if chosen := os.environ.get("RATTISH_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_state_path

    return user_state_path("rattish", appauthor=False)


def private_folder(name: str) -> Path:
    """A folder of the home, made if need be, that only the user can enter."""
    folder = home() / name
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        raise Refusal(
            f"Rattish can't keep its records in {folder}: {error.strerror}. Set RATTISH_HOME to a folder of your own.",
            "RATTISH_JOURNAL_UNAVAILABLE",
        ) from error
    return folder
