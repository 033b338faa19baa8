"""The Delta tables that a reference is read from, and how far they have got."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.paths import spark_path
from fuzzyspark.settings import Frame, refuse
from fuzzyspark.store.manifest import Manifest


@dataclass(frozen=True)
class Mark:
    """A Delta table, at the `version` that was its latest when the reference was read."""

    place: str
    is_path: bool
    version: int = -1
    table_id: str | None = None  # tells it from a table that was dropped and made again; format 1 has none
    # A query may read an older version than the latest. None stands for what cannot be told.
    held: int | None = None
    behind: bool | None = None

    @staticmethod
    def named(place: str) -> "Mark":
        if "/" in place or "\\" in place:
            return Mark(spark_path(Endpoint(path=place, format="delta")), True)
        return Mark(place, False)

    def holding(self, version: int) -> "Mark":
        return replace(self, held=version, behind=version != self.version)

    def is_current(self, latest: "Mark") -> bool:
        return not self.behind and self.version == latest.version and self.table_id in (None, latest.table_id)


@dataclass(frozen=True)
class Followed:
    marks: tuple[Mark, ...] = ()
    whole: bool = False  # whether the reference is one table just as it stands, which an index can read for itself


def followed_by(index: Manifest) -> Followed:
    stored = index.facts["followed"]
    marks = [Mark(**{name: value for name, value in each.items() if name != "time"}) for each in stored["marks"]]
    # Format 1 took every query for one of the latest version, which is certain only of a whole table.
    return Followed(tuple(mark.holding(mark.version) if stored["whole"] else mark for mark in marks), stored["whole"])


def checked_follow(follow: object) -> bool | str:
    """As an index keeps it: with an absolute path."""
    if isinstance(follow, bool):
        return follow
    if isinstance(follow, os.PathLike):
        return Mark.named(os.path.abspath(follow)).place
    if not isinstance(follow, str) or follow.strip().lower() in ("", "true", "false"):
        refuse("follow", follow, "use True or False, or name a Delta table or its path")
    return Mark.named(follow).place


class Follower(ABC):
    """How an engine looks at those tables."""

    @abstractmethod
    def latest(self, mark: Mark) -> Mark:
        """Raises DataError if the table cannot be read."""

    @abstractmethod
    def read(self, mark: Mark) -> Frame:
        """The whole table at its mark."""

    @abstractmethod
    def followed(self, reference: Frame, named: Mark | None) -> Followed:
        """The `named` table, or else those that the reference is found to read. The marks are never ahead of it."""

    def pinned(self, reference: Frame, followed: Followed) -> Frame:
        """A frame that stays as the reference was at its marks, where that can be had."""
        return reference

    def changes(self, earlier: Mark, now: Mark) -> tuple[Frame, Frame] | None:
        """The rows that the table's change data feed adds and drops, or None if it cannot be read."""
        return None
