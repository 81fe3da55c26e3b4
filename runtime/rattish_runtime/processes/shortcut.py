"""Runs one plain call of a program without the shell, where the program couldn't tell the difference.

Bash would only look the program up, adjust a few variables, and replace itself with it. What those adjustments are,
and which names it keeps for itself, differs between versions, so this bash is asked once.
"""

import os
import stat
from collections.abc import Collection
from contextlib import nullcontext

from msgspec import Struct

from rattish_runtime.job import Job
from rattish_runtime.processes.launcher import Launcher
from rattish_runtime.processes.roster import ACTIVATION_VARIABLE
from rattish_runtime.processes.spawning import Launch

# Asking costs as much as a few commands.
_CALLS_BEFORE_ASKING = 4
# With one of these, bash runs code of its own, or searches differently.
_BUSY_SHELL = frozenset({"BASH_ENV", "SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT", "POSIX_PEDANTIC", "EXECIGNORE"})
# Bash acts on these, though it doesn't set them.
_WATCHED = _BUSY_SHELL | {"PATH", "OLDPWD", "PS0", "PS1", "PS2", "PS3", "FUNCNAME", "PIPESTATUS"}


class _Shell(Struct, frozen=True):
    commands: frozenset[str]  # built-ins, keywords and inherited functions
    variables: frozenset[str]  # those it sets by itself
    environment: dict[str, bytes]  # as it passes it on
    folders: list[bytes]  # of the PATH


class Shortcut:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._calls = 0
        self._shell: _Shell | None = None

    @staticmethod
    async def of(job: Job, launcher: Launcher) -> Shortcut:
        return await job.site.shared(Shortcut, lambda: nullcontext(Shortcut(launcher)))

    async def launch(self, call: list[str], entries: dict[str, bytes]) -> Launch | None:
        """How to start the call in the project's folder, or nothing if bash has to."""
        self._calls += 1
        if self._calls == _CALLS_BEFORE_ASKING:
            self._shell = await self._ask()
        shell = self._shell
        if shell is None or call[0] in shell.commands or _concern_bash(entries, shell):
            return None
        arguments = [os.fsencode(word) for word in call]
        if (executable := self._find(arguments[0], shell)) is None:
            return None
        environment = shell.environment | entries
        environment["_"] = b"_=" + executable
        return Launch(executable, arguments, environment, self._launcher.folder)

    def _find(self, program: bytes, shell: _Shell) -> bytes | None:
        """Afresh each time, as an earlier node may have installed it."""
        if b"/" in program:
            return program
        for folder in shell.folders:
            if os.access(path := folder + program, os.X_OK):
                return path if stat.S_ISREG(os.stat(path).st_mode) else None
        return None

    async def _ask(self) -> _Shell | None:
        inherited = self._launcher.environment
        folders = inherited.get("PATH", b"").removeprefix(b"PATH=").split(b":")
        if not _BUSY_SHELL.isdisjoint(inherited) or not all(folder.startswith(b"/") for folder in folders):
            return None
        # The first shell under sshd reads ~/.bashrc.
        if inherited.keys() & {"SSH_CLIENT", "SSH2_CLIENT"} and inherited.get("SHLVL", b"SHLVL=0") == b"SHLVL=0":
            return None
        commands = await self._answer(b"compgen -b -k -A function", inherited)
        variables = await self._answer(b"compgen -v", {})
        listing = await self._answer(b"env -0", inherited)
        if not (commands and variables and listing):
            return None
        return _Shell(
            frozenset(os.fsdecode(commands).split()),
            frozenset(os.fsdecode(variables).split()) | _WATCHED,
            {os.fsdecode(entry.partition(b"=")[0]): entry for entry in listing.split(b"\0") if entry},
            [folder.removesuffix(b"/") + b"/" for folder in folders],
        )

    async def _answer(self, command: bytes, environment: dict[str, bytes]) -> bytes:
        """What bash prints, unless it has anything to complain of."""
        launcher = self._launcher
        marker = os.urandom(8).hex()
        marked = environment | {ACTIVATION_VARIABLE: f"{ACTIVATION_VARIABLE}={marker}".encode()}
        launch = Launch(launcher.bash, [b"bash", b"-c", command], marked, launcher.folder)
        stdout, stderr = bytearray(), bytearray()
        child = await launcher.start(launch, marker, stdout.extend, stderr.extend)
        return b"" if await child.wait() or stderr else bytes(stdout)


def _concern_bash(names: Collection[str], shell: _Shell) -> bool:
    return any(
        name in shell.variables or name.startswith(("BASH", "LC_", "LD_", "DYLD_"))
        for name in names
        if name != ACTIVATION_VARIABLE
    )
