"""The program that a worker runs: it reads one call a line from a socket, and answers each with one line.

Invariant: it runs under the user's interpreter, from Python 3.9 on, and imports only the standard library.
Standard output and error belong to the user's code.
"""

from __future__ import annotations

import fcntl
import json
import os
import sys

TYPE_CHECKING = False  # `typing` takes longer to import than all the rest
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any


class Mistake(Exception):
    """Something other than an exception in the user's code. Its arguments are a failure's kind and message."""


class Functions:
    def __init__(self) -> None:
        self._root = os.getcwd()
        self._files: dict[str, ModuleType] = {}
        self._found: dict[str, tuple[Callable[..., Any], str]] = {}
        self._loop: AbstractEventLoop | None = None

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        if name not in self._found:
            os.chdir(self._root)
            self._found[name] = with_paths(self._find(name)), os.getcwd()
        function, folder = self._found[name]
        os.chdir(folder)  # an earlier call may have left it
        result = function(**arguments)
        if hasattr(result, "__await__"):
            if self._loop is None:
                import asyncio

                # One for all calls, so that a client which the module keeps stays usable.
                self._loop = asyncio.new_event_loop()
                asyncio.set_event_loop(self._loop)
            return self._loop.run_until_complete(result)
        return result

    def _find(self, name: str) -> Callable[..., Any]:
        place, _, attributes = name.rpartition(":")
        if place.endswith(".py"):
            found: Any = self._files.get(place) or self._load(place)
        else:
            __import__(place)
            found = sys.modules[place]
        for attribute in attributes.split("."):
            found = getattr(found, attribute, None)
        if not callable(found):
            raise Mistake("configuration", f"{place} has no function `{attributes}`.")
        return found  # type: ignore[no-any-return]

    def _load(self, file: str) -> ModuleType:
        """From its source, as a script is: cached bytecode can miss an edit, and would litter the project."""
        from importlib.machinery import ModuleSpec

        path = os.path.abspath(os.path.expanduser(file))
        folder, name = os.path.split(path[: -len(".py")])
        sys.path.insert(0, folder)
        while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder).isidentifier():
            folder, package = os.path.split(folder)
            name = f"{package}.{name}"
        sys.path.append(folder)
        if name in sys.modules and getattr(sys.modules[name], "__file__", None) == path:
            return sys.modules[name]
        while name in sys.modules:
            name += "_"
        try:
            with open(path, "rb") as source:
                text = source.read()
        except OSError as error:
            raise Mistake("filesystem", f"Can't read {path}: {error.strerror}.") from None
        module = sys.modules[name] = type(sys)(name)
        module.__file__, module.__spec__ = path, ModuleSpec(name, None, origin=path)
        module.__package__ = module.__spec__.parent
        try:
            exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        self._files[file] = module
        return module


def with_paths(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, given a `Path` in place of text wherever its annotations ask for one."""
    if "pathlib" not in sys.modules:
        return function
    from pathlib import Path
    from typing import get_args, get_origin, get_type_hints

    def converted(value: Any, hint: Any) -> Any:
        if get_origin(hint) is not list and set(get_args(hint)[1:]) == {type(None)}:
            hint = get_args(hint)[0]
        if hint is Path and isinstance(value, str):
            return Path(value)
        if hint == list[Path] and isinstance(value, list):
            return [converted(each, Path) for each in value]
        return value

    try:
        hints = get_type_hints(function)
    except Exception:  # such as a name that is imported only for a type checker
        return function
    hints = {name: hint for name, hint in hints.items() if "Path" in repr(hint)}
    if not hints:
        return function
    return lambda **arguments: function(**{name: converted(each, hints.get(name)) for name, each in arguments.items()})


def as_object(value: Any) -> dict[str, Any]:
    if not hasattr(type(value), "__dataclass_fields__"):
        raise TypeError(f"it holds a value of type {type(value).__name__}")
    import dataclasses

    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


encode = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=as_object).encode
decode = json.JSONDecoder().raw_decode


def describe(error: BaseException) -> dict[str, str]:
    import traceback

    library = os.path.dirname(traceback.__file__)
    ours = (__file__, os.path.join(library, "asyncio"), "<frozen importlib")
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    name = type(error).__name__
    try:
        message = f"{name}: {error}" if str(error) else name
    except Exception:
        message = name
    text = "".join(traceback.format_exception(type(error), error, frames))
    # With no frame of the user's, the arguments didn't fit or the module isn't there. A retry would fail alike.
    kind = "configuration" if frames is None and isinstance(error, (TypeError, ImportError)) else "command"
    return {"kind": kind, "message": message, "exception": name, "traceback": text}


def answer(functions: Functions, name: str, arguments: dict[str, Any]) -> str:
    try:
        result = functions.call(name, arguments)
    except Mistake as mistake:
        return encode({"kind": mistake.args[0], "message": mistake.args[1]})
    except BaseException as error:
        return encode(describe(error))
    try:
        return encode([result])
    except Exception as error:
        advice = "Return strings, finite numbers, booleans, None, lists, dicts or dataclasses."
        return encode({"kind": "output_validation", "message": f"The result of `{name}` isn't JSON: {error}. {advice}"})


def die_with_the_runner(lifeline: int) -> None:
    """When the runner's end of this pipe closes, the system sends SIGIO to our process group.

    On Linux that is fatal, with no help from an interpreter that may be busy. Elsewhere it needs a handler.
    """
    if sys.platform != "linux":
        import signal

        signal.signal(signal.SIGIO, lambda *_: os.killpg(0, signal.SIGKILL))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def main(channel: int, lifeline: int) -> None:
    die_with_the_runner(lifeline)
    os.set_inheritable(channel, False)
    os.set_inheritable(lifeline, False)
    # A fork that kept the socket would hide a crash from the runner.
    os.register_at_fork(after_in_child=lambda: os.dup2(lifeline, channel, inheritable=False))
    del sys.argv[1:]
    sys.path[:] = [os.getcwd(), *(folder for folder in sys.path if folder != os.path.dirname(__file__))]
    streams: list[Any] = [sys.stdout, sys.stderr]
    for stream in streams:
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    functions, ourselves = Functions(), os.getpid()
    with open(channel, "rb", closefd=False) as calls, open(channel, "wb", closefd=False) as answers:
        for line in calls:
            name, arguments, os.environ["RATTISH_ACTIVATION_ID"] = decode(line.decode())[0]
            reply = answer(functions, name, arguments)
            for stream in streams:
                if not stream.closed:
                    stream.flush()
            if os.getpid() != ourselves:
                os._exit(0)
            answers.write(reply.encode() + b"\n")
            answers.flush()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
