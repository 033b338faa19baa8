"""How far a run has got, for whoever listens to the logger `fuzzyspark`."""

import logging

log = logging.getLogger("fuzzyspark")


def progress(fraction: float, message: str) -> None:
    log.info(message, extra={"progress": fraction})
