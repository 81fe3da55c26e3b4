"""Copying, moving and removing files, folders and links. An old destination stays until the new one is whole."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rattish_compiler.contracts.files import Transfer
from rattish_compiler.values import Json
from rattish_runtime.files.foresight import foresee
from rattish_runtime.files.reading import missing
from rattish_runtime.files.writing import already_there, check_folder_of, claiming, kind_of, make_folder_of
from rattish_runtime.home import home
from rattish_runtime.job import Preflight, resolve_path
from rattish_runtime.outcomes import NodeError
from rattish_runtime.steps import SLOW, SMALL_FILE, Steps

_COPIED_AT_ONCE = 64 * 2**20  # bytes; a larger file goes in pieces, so that it can be stopped


def refuse_protected(path: Path, root: Path) -> None:
    """Fail if removing the folder `path` would take the project, the home folder or the records of runs with it."""
    protected = {"the project's folder": root, "your home folder": Path.home(), "Rattish's own records": home()}
    for name, folder in protected.items():
        folder = folder.resolve()
        # By identity, as a file system may ignore case.
        for candidate in (folder, *folder.parents):
            if candidate.exists() and candidate.samefile(path):
                relation = "is" if candidate == folder else "holds"
                raise NodeError("configuration", f"{path} {relation} {name}, so it is never removed or replaced.")


def is_full_folder(path: Path) -> bool:
    if kind_of(path) != "directory":
        return False
    with os.scandir(path) as entries:
        return any(entries)


def check_transfer(config: Transfer, root: Path, moves: bool) -> tuple[Path, Path, str]:
    """The source, the destination and the source's kind, unless the transfer is sure to fail."""
    source, destination = resolve_path(root, config.source_path), resolve_path(root, config.destination_path)
    kind, old_kind = kind_of(source), kind_of(destination)
    if kind == "missing":
        raise missing(source, "file or folder")
    if source == destination or (old_kind != "missing" and os.path.samestat(source.lstat(), destination.lstat())):
        raise NodeError("configuration", f"The source and the destination are both {source}.")
    if source.is_relative_to(destination) or source.resolve().is_relative_to(destination):
        raise NodeError("configuration", f"The destination {destination} holds the source {source}.")
    if kind == "directory" and destination.is_relative_to(source):
        raise NodeError("configuration", f"The folder {source} can't go inside itself.")
    if "special" in (kind, old_kind):
        raise NodeError("filesystem", f"{source if kind == 'special' else destination} is a device or a pipe.")
    if kind != "directory" and (config.destination_path.endswith("/") or is_full_folder(destination)):
        whole = os.path.join(config.destination_path, source.name)
        raise NodeError("filesystem", f"{destination} is a folder. Give the whole new path, such as {whole}.")
    if old_kind != "missing" and not config.overwrite:
        raise already_there(destination)
    if old_kind == "directory":
        refuse_protected(destination, root)
    if moves and kind == "directory":
        refuse_protected(source, root)
    check_folder_of(destination, config.create_dirs)
    return source, destination, kind


def foresee_transfer(check: Preflight, moves: bool) -> Iterator[NodeError]:
    def test(**fields: Json) -> None:
        check_transfer(Transfer(**fields), check.root, moves)

    return foresee(check, test, source_path=None, destination_path=None, create_dirs=True, overwrite=False)


def transfer(config: Transfer, root: Path, moves: bool) -> Steps[Json]:
    source, destination, kind = check_transfer(config, root, moves)
    make_folder_of(destination)
    if moves:
        yield from move(source, destination, config.overwrite)
    else:
        yield from _copy(source, destination, config.overwrite, keeps_old_mode=True)
    return {
        "source_path": str(source),
        "destination_path": str(destination),
        "source_name": source.name,
        "destination_name": destination.name,
        "destination_directory": str(destination.parent),
        "path_kind": kind,
    }


def move(source: Path, destination: Path, overwrite: bool) -> Steps[None]:
    if kind_of(destination) == "directory":
        yield SLOW
    try:
        _install(source, destination, overwrite)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        yield SLOW
        yield from _copy(source, destination, overwrite, keeps_old_mode=False)
        remove(source)


def remove(path: Path) -> None:
    if kind_of(path) == "directory":
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _beside(path: Path) -> Path:
    return path.with_name(f".rattish-{os.urandom(6).hex()}")


def _copy(source: Path, destination: Path, overwrite: bool, keeps_old_mode: bool) -> Steps[None]:
    if "directory" in (kind_of(source), kind_of(destination)):
        yield SLOW
    draft = _beside(destination)
    try:
        yield from _duplicate(source, draft)
        if keeps_old_mode and kind_of(draft) == kind_of(destination) == "file":
            shutil.copymode(destination, draft)
        _install(draft, destination, overwrite)
    except OSError as error:
        # The draft's name means nothing to the user.
        error.filename = str(error.filename or draft).replace(str(draft), str(destination))
        raise
    finally:
        with suppress(OSError):
            remove(draft)


def _duplicate(source: Path, copy: Path) -> Steps[None]:
    """Each part is private until it is whole, and then gets its source's mode and times."""
    match kind_of(source):
        case "symlink":
            copy.symlink_to(os.readlink(source))
        case "directory":
            copy.mkdir(mode=0o700)
            for name in os.listdir(source):
                yield from _duplicate(source / name, copy / name)
                yield None
        case "file":
            yield from _duplicate_bytes(source, copy)
        case "special":
            raise NodeError("filesystem", f"{source} is a device or a pipe, which can't be copied.")
    shutil.copystat(source, copy, follow_symlinks=False)


def _duplicate_bytes(source: Path, copy: Path) -> Steps[None]:
    copy.touch(mode=0o600, exist_ok=False)
    if (size := source.stat().st_size) > SMALL_FILE:
        yield SLOW
    if size <= _COPIED_AT_ONCE:
        shutil.copyfile(source, copy)
        return
    with source.open("rb") as reader, copy.open("wb") as writer:
        while piece := reader.read(SMALL_FILE):
            writer.write(piece)
            yield None


def _install(new: Path, destination: Path, overwrite: bool) -> None:
    with claiming:
        old_kind = kind_of(destination)
        if old_kind != "missing" and not overwrite:
            raise already_there(destination)
        if old_kind == "missing" or "directory" not in (old_kind, kind_of(new)):
            new.replace(destination)
            return
        # One rename can't put a folder over something, nor something over a folder.
        old = destination.rename(_beside(destination))
        try:
            new.rename(destination)
        except OSError:
            old.rename(destination)
            raise
    remove(old)
