"""Whether an index has kept up with the Delta tables that it follows, and what a lookup does if not."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from fuzzyspark.api.index_upkeep import refresh
from fuzzyspark.errors import DataError, StoreError
from fuzzyspark.io.paths import local_path
from fuzzyspark.progress import log
from fuzzyspark.store.following import followed_by
from fuzzyspark.store.publishing import LostRace
from fuzzyspark.store.snapshot import Snapshot

Stale = Literal["refresh", "error", "warn"]


def why_stale(snapshot: Snapshot) -> str | None:
    """None unless it is known to be."""
    path = snapshot.table.path
    for mark in followed_by(snapshot.manifest).marks:
        try:
            latest = snapshot.table.follower.latest(mark)
        except DataError as error:
            return f"the index at {path} may be out of date ({error})"
        if not mark.is_current(latest):
            held = "an earlier version" if mark.held is None else f"version {mark.held}"
            return f"the index at {path} holds {held} of {mark.place}, which is now at version {latest.version}"
    return None


def needs_refresh(snapshot: Snapshot, stale: Stale) -> bool:
    """Whether a lookup must first call `caught_up`. Of a stale index that it may not refresh, this warns or raises."""
    if (reason := why_stale(snapshot)) is None:
        return False
    if stale == "error" or (stale == "refresh" and not followed_by(snapshot.manifest).whole):
        raise StoreError(f"{reason}; refresh it first")
    log.warning("%s%s", reason, "; refreshing it" if stale == "refresh" else "")
    return stale == "refresh"


def caught_up(snapshot: Snapshot) -> Snapshot:
    while True:
        with suppress(LostRace):
            return refresh(snapshot, None, None, allow_empty=False)[0]
        snapshot = Snapshot.existing(snapshot.table, "index")


def log_times(snapshot: Snapshot) -> list[int | None]:
    """Changes with any commit to an index on this machine or to a table that it follows, and costs next to nothing."""
    followed = [local_path(mark.place) for mark in followed_by(snapshot.manifest).marks if mark.is_path]
    return [_changed_at(folder / "_delta_log") for folder in (snapshot.table.folder, *followed) if folder]


def _changed_at(folder: Path) -> int | None:
    try:
        return folder.stat().st_mtime_ns
    except OSError:
        return None
