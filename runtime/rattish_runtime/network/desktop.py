"""The desktop's notifier and opener."""

import asyncio
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from subprocess import DEVNULL
from tempfile import TemporaryFile
from typing import Final

from rattish_runtime.job import Job
from rattish_runtime.outcomes import NodeError

OPENER: Final = "open" if sys.platform == "darwin" else "xdg-open"
_NOTIFIER: Final = "osascript" if sys.platform == "darwin" else "notify-send"
_APPLESCRIPT: Final = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
_FAILED: Final = "RATTISH_NOTIFICATION_SEND_FAILED"


async def launch(job: Job, command: Sequence[str]) -> tuple[int, str]:
    """A program's exit status and stderr. Unlike a command's, what it leaves running, such as a browser, stays."""
    if any("\0" in word for word in command):
        raise NodeError("configuration", f"An argument for {command[0]!r} holds a NUL character.")
    # A file, since a pipe would stay open for as long as the browser does.
    with TemporaryFile() as stderr:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=job.site.root, stdin=DEVNULL, stdout=DEVNULL, stderr=stderr, start_new_session=True
        )
        try:
            status = await process.wait()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            raise
        return status, os.pread(stderr.fileno(), 1 << 16, 0).decode(errors="replace").strip()


def require_notifier() -> None:
    if not shutil.which(_NOTIFIER):
        message = f"A desktop notification needs {_NOTIFIER}. Install it (libnotify), or choose another `channel`."
        raise NodeError("configuration", message, _FAILED)


async def notify(job: Job, title: str, body: str, urgency: str) -> None:
    require_notifier()
    # It appears on a screen, so it is masked like all else that is shown.
    title, body = job.site.secrets.mask(title), job.site.secrets.mask(body)
    if _NOTIFIER == "osascript":
        arguments = ["-e", _APPLESCRIPT, "--", title, body]
    else:
        # notify-send reads backslash escapes in the body, and the desktop reads markup.
        body = escape(body, quote=False).replace("\\", "\\\\")
        arguments = ["--app-name=Rattish", f"--urgency={urgency}", "--", title, body]
    status, said = await launch(job, [_NOTIFIER, *arguments])
    if status:
        message = (
            f"{_NOTIFIER} failed ({said or f'exit status {status}'}). Without a desktop, choose another `channel`."
        )
        raise NodeError("configuration", message, _FAILED)
