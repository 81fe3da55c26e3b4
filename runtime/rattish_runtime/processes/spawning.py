"""The system calls that start a process, and the pipes that it is given."""

import _posixsubprocess
import errno
import fcntl
import os
import resource
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec import Struct

_SPARE_DESCRIPTORS = 8
_must_close_descriptors = True
_fork_exec: Callable[..., int] = _posixsubprocess.fork_exec


class Launch(Struct, gc=False):
    """What to start."""

    executable: bytes
    arguments: list[bytes]
    environment: dict[str, bytes]  # whole `NAME=value` entries, by name
    folder: str
    inherited: tuple[int, ...] = ()  # descriptors that stay open in the process, under the same numbers


def _spawn_portably(launch: Launch, stdin: int, stdout: int, stderr: int) -> int:
    import subprocess

    process = subprocess.Popen(
        launch.arguments,
        executable=launch.executable,
        env=dict(entry.split(b"=", 1) for entry in launch.environment.values()),
        cwd=launch.folder,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        pass_fds=launch.inherited,
        start_new_session=True,
    )
    process.returncode = 0  # the caller reaps it, so `subprocess` must not
    return process.pid


def withhold_inherited_descriptors() -> None:
    """For a process that is ours alone. Python opens none that is inherited, so no child need then search for any."""
    global _must_close_descriptors
    with suppress(FileNotFoundError):
        for number in map(int, os.listdir("/proc/self/fd")):
            with suppress(OSError):  # the listing's own
                if number > 2:
                    os.set_inheritable(number, False)
        _must_close_descriptors = False


def _spawn_directly(launch: Launch, stdin: int, stdout: int, stderr: int) -> int:
    """The call that `Popen` makes, without the Python around it, which costs a seventh of a short command.

    `os.posix_spawn` can't stand in: it has no working folder, and in many builds no new session.
    """
    complaints, complaint = os.pipe()
    try:
        try:
            kept = tuple(sorted((complaint, *launch.inherited)))
            environment = list(launch.environment.values())
            pid = _fork_exec(
                *(launch.arguments, (launch.executable,), _must_close_descriptors, kept, launch.folder, environment),
                *(stdin, -1, -1, stdout, -1, stderr, complaints, complaint),
                *(True, True, -1, None, None, None, -1, None),
            )
        finally:
            os.close(complaint)
        report = b""
        while part := os.read(complaints, 256):
            report += part
    finally:
        os.close(complaints)
    if not report:
        return pid
    os.waitpid(pid, 0)
    _, code, step = report.split(b":", 2)
    number = int(code, 16)
    raise OSError(number, os.strerror(number), launch.folder if b"chdir" in step else os.fsdecode(launch.executable))


# Starts a process as the leader of a new session, and returns its id.
# `fork_exec` is private, so it is used only where its arguments are known.
spawn = _spawn_directly if sys.version_info[:2] == (3, 14) else _spawn_portably


def close_all(descriptors: Iterable[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


class Descriptors:
    """Keeps many long-lived descriptors without using up the limit on open files.

    Children inherit the limit, so it can't simply be raised. But it only bounds the numbers of new descriptors:
    it is lifted for the moment that it takes to move one above it.
    """

    def __init__(self) -> None:
        self._soft, self._hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._limit = sys.maxsize if self._soft == resource.RLIM_INFINITY else self._soft
        # macOS reports no hard limit, but refuses a soft one above this.
        self.ceiling = max(self._limit, 10240) if self._hard in (resource.RLIM_INFINITY, sys.maxsize) else self._hard

    def keep(self, descriptor: int) -> int:
        """The descriptor, perhaps under a new number. Closes it and raises `EMFILE` if too few would be left."""
        if descriptor < self._limit // 2:
            return descriptor
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (self.ceiling, self._hard))
            moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, self._limit)
        except OSError, ValueError:
            if descriptor < self._limit - _SPARE_DESCRIPTORS:
                return descriptor
            os.close(descriptor)
            raise OSError(errno.EMFILE, "Too many open files. Lower `parallel`, or raise `ulimit -n`") from None
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, (self._soft, self._hard))
        os.close(descriptor)
        return moved
