"""Temporary files that go however a run ends, and a full disk as one line."""

import errno
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from fuzzyspark.errors import LimitError

NO_SPACE = "a disk is full; free some space there, or point TMPDIR (TEMP on Windows) at a larger disk"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Terminated(KeyboardInterrupt):
    """SIGTERM. Libraries already know how to let go of their work on a KeyboardInterrupt."""


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """In the block, SIGTERM raises `Terminated`, so that cleanups run. A program's own handler is left in place."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def unwind(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one would cut the cleanups short
        raise Terminated

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def one_line_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # tempfile reports that it could write to none of its folders as ENOENT, with no file name.
        if error.errno in _FULL or "No usable temporary directory" in str(error):
            raise LimitError(f"cannot write {error.filename or 'a file'}: {NO_SPACE}") from None
        raise


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A private folder in TMPDIR, which goes with the block."""
    with (
        ending_cleanly(),
        one_line_disk_errors(),
        tempfile.TemporaryDirectory(prefix="fuzzyspark-", ignore_cleanup_errors=True) as folder,
    ):
        yield Path(folder)
