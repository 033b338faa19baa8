"""What an engine must do with a store's Delta table. Everything else about a store is the same on both."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fuzzyspark.engine.base import Engine
from fuzzyspark.engine.flow import Channel, Flow, Stage
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.packing import Size
from fuzzyspark.errors import ConfigError
from fuzzyspark.io.paths import local_path, require_native
from fuzzyspark.io.staging import beside
from fuzzyspark.store.following import Follower
from fuzzyspark.store.manifest import Manifest

APPLICATION = "fuzzyspark"  # in Delta's record of transactions
# Delta's log would otherwise quote the first and last value of each file, and VACUUM does not clean the log.
PROPERTIES = {"delta.dataSkippingNumIndexedCols": "0"}


@dataclass(frozen=True)
class Commit:
    """Delta commits a `transaction` number only once: it refuses a writer that overlaps the winner, and skips a later
    one. All writers that follow one version use the same number."""

    sections: Flow  # addressed to the store's shards, whose number it has; its ROW_KEYS are inverted on the way
    replaces: bool  # whether it takes the place of all the table's rows
    transaction: int
    note: str  # for the table's history, which outlasts a RESTORE


class StoreTable(ABC):
    """A method that takes `like` returns a flow that can be added to that one."""

    engine: Engine
    follower: Follower

    def __init__(self, path: str) -> None:
        require_native(path)
        self.path, self.folder = path, local_path(path)
        self.absolute_path = str(self.folder or path)

    @abstractmethod
    def latest(self) -> tuple[int, list[str]] | None:
        """The latest version and its columns, or None if nothing has been committed."""

    def is_taken(self) -> bool:
        """Whether a path with no commit holds anything but what a first write left when it was killed."""
        assert self.folder is not None
        return self.folder.is_file() or (not (self.folder / "_delta_log").exists() and any(self.folder.glob("*")))

    @abstractmethod
    def cells(self, version: int, section: Channel, column: str, limit: int | None = None) -> list[Any]:
        """A column of a small section, in the driver."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Those of the commits that the table's history still lists."""

    @abstractmethod
    def placed(self, loaded: Flow, size: Size, shards: int | None, pairs: int) -> tuple[Flow, int]:
        """A flow, moved to where work of this size and so many pairs is done, and the shards that would suit it."""

    @abstractmethod
    def meet(self, version: int, sections: Sequence[Channel], shards: int, flow: Flow, stage: Stage) -> Flow:
        """Run a stage in each of the store's shards, on some packed sections and on what a flow sends there."""

    @abstractmethod
    def events(self, version: int, like: Flow) -> Flow:
        """EVENTS, addressed to the first shard."""

    @abstractmethod
    def posting_lists(self, version: int, probes: Flow, shards: int) -> Flow:
        """The rows of INVERTED_INDEX that have the keys of some PROBES. Only the files of those keys' shards are read.

        `probes` is kept, is addressed to those shards, and counts the keys for each as `probes_0`, `probes_1`, ...
        """

    def write(self, commit: Commit) -> None:
        """Commit, or skip a transaction number that the table has seen.

        A new local folder appears whole or not at all. Clearing up in place could delete a rival writer's files.
        """
        if self.folder is None or os.path.lexists(self.folder):
            self._write(commit, self.folder)
            return
        with beside(self.folder) as draft:
            self._write(commit, draft)
            draft.rename(self.folder)

    @abstractmethod
    def _write(self, commit: Commit, folder: Path | None) -> None:
        """Commit to the table in a local folder or, without one, at this one's URI."""

    @abstractmethod
    def set_properties(self) -> None:
        """Give a table of format 1 the `PROPERTIES` that a new one gets."""

    @abstractmethod
    def vacuum(self) -> None:
        """Delete every file that the latest version does not use."""

    @abstractmethod
    def clock_zone(self, stored: Column) -> str:
        """The time zone in which a direct lookup would read a column of instants, to match it with text or dates."""

    @abstractmethod
    def native_schema(self, given: Intake) -> dict[str, Any] | None:
        """What this engine needs, beside their Arrow types, to give some columns back as they came."""

    @abstractmethod
    def columns(self, manifest: Manifest, given: Intake | None = None) -> list[Column]:
        """The stored columns, to be given back as those of a `given` frame would be."""


def table_at(engine: Engine, path: object) -> StoreTable:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ConfigError(f"the path of the store is {path!r:.60}; name a folder, such as 'stores/customers'")
    if engine.name == "spark":
        from fuzzyspark.engine.spark.store_table import SparkTable

        return SparkTable(engine, os.fspath(path))
    from fuzzyspark.store.local_table import LocalTable

    return LocalTable(engine, os.fspath(path))
