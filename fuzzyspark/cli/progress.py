"""Warnings, and a progress bar on the terminal, from the records that the library logs."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Progress(logging.Handler):
    def __init__(self, bar: Any, *, verbose: bool) -> None:
        super().__init__()
        self.bar, self.verbose = bar, verbose
        self.warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message, is_warning = record.getMessage(), record.levelno >= logging.WARNING
        if is_warning and message in self.warned:  # a step is planned before it is run, and may warn both times
            return
        if is_warning:
            self.warned.add(message)
        if self.verbose or is_warning:
            (print if self.bar is None else self.bar.write)(message, file=sys.stderr)
        elif self.bar is not None:
            self.bar.n = getattr(record, "progress", self.bar.n)
            self.bar.set_description_str(message)


@contextmanager
def showing_progress(*, quiet: bool, verbose: bool) -> Iterator[None]:
    bar = None
    if sys.stderr.isatty() and not quiet and not verbose:
        from tqdm import tqdm

        bar = tqdm(total=1, leave=False, dynamic_ncols=True, bar_format="{percentage:3.0f}% |{bar:24}| {desc}")
    log, handler = logging.getLogger("fuzzyspark"), _Progress(bar, verbose=verbose)
    level = log.level
    log.setLevel(logging.ERROR if quiet else logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        if bar is not None:
            bar.close()
