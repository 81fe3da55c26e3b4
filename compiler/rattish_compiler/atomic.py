"""Writing a file so that a reader sees the old content or the new, never a part."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path beside `path` to write, and move it into place if the block ends well.

    The mode follows the old file, or the umask. A link at `path` is followed, so it stays a link.
    """
    path = path.resolve()
    draft = path.with_name(f".rattish-{os.urandom(6).hex()}{path.suffix}")
    try:
        draft.touch(exist_ok=False)
        with suppress(FileNotFoundError):
            # Before the content goes in, so that a private file is never readable on the way.
            draft.chmod(path.stat().st_mode | 0o200)
        yield draft
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
