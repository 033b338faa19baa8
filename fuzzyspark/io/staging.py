"""Build a file or folder beside its place, and move it there only when it is whole."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.paths import data_files
from fuzzyspark.io.temporary import ending_cleanly, one_line_disk_errors

_ACCESS_LISTS = ("system.posix_acl_access", "system.posix_acl_default")
# On Windows, 0o700 would give the folder an owner-only access list, which a file keeps when it is moved out.
_PRIVATE = 0o777 if os.name == "nt" else 0o700


@contextmanager
def beside(target: Path) -> Iterator[Path]:
    """A path that does not exist yet, in a hidden folder on the target's disk. The folder goes with the block."""
    folder = target.parent / f".fuzzyspark-{uuid4().hex[:12]}"
    with ending_cleanly():
        try:
            with one_line_disk_errors():
                folder.mkdir(_PRIVATE, parents=True)
                yield folder / "new"
        except OSError as error:
            raise ConfigError(f"cannot write {target} ({error.strerror or error}); choose another place") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def publish(staged: Path, target: Path) -> None:
    """The target keeps its permissions. A file replaces a file in one step.

    A folder takes two renames. Between them the old one has a visible name of its own, so that a kill loses neither.
    """
    if target.exists():
        _take_permissions(staged, target)
    if not target.is_dir() and not (staged.is_dir() and target.exists()):
        staged.replace(target)
        return
    old = target.with_name(f"{target.name}.replaced-{uuid4().hex[:8]}")
    try:
        target.rename(old)
        staged.rename(target)
    finally:
        if old.exists():
            old.rename(staged.with_name("old") if target.exists() else target)


def add_to_folder(staged: Path, folder: Path, name: str) -> None:
    """The file appears in one step, with the permissions of the files that are there."""
    folder.mkdir(exist_ok=True)
    if siblings := data_files(folder):
        _copy_permissions(siblings[0], staged)
    staged.rename(folder / name)


def _take_permissions(staged: Path, old: Path) -> None:
    if staged.is_dir() and old.is_dir() and (model := next(filter(Path.is_file, data_files(old)), None)):
        for file in filter(Path.is_file, staged.rglob("*")):
            _copy_permissions(model, file)
    if staged.is_dir() == old.is_dir():
        _copy_permissions(old, staged)


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "getxattr"):
        for name in _ACCESS_LISTS:
            with suppress(OSError):  # there is none, or the disk has no such lists
                os.setxattr(new, name, os.getxattr(old, name))
    if new.stat().st_gid != status.st_gid:
        try:
            os.chown(new, -1, status.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # those rights were meant for another group
    if new.stat().st_uid != status.st_uid:
        with suppress(PermissionError):  # only an administrator can give a file away
            os.chown(new, status.st_uid, -1)
    if stat.S_IMODE(new.stat().st_mode) != mode:
        new.chmod(mode)


def real_place(path: Path) -> Path:
    """Writing follows a link, and does not replace it. Resolving every path would turn a mapped drive into a share."""
    return path.resolve() if path.is_symlink() else path


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Where to write the file, so that it appears at `path` whole or not at all."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise ConfigError(f"{path} is a folder; name a file")
    with beside(target) as draft:
        yield draft
        publish(draft, target)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with whole_file(path) as draft:
        draft.write_bytes(text.encode())
