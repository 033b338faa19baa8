"""Rows bound for a destination: what each engine must do with them, and how the local engine does it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.checks import require_local
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.files import part_name, write_file
from fuzzyspark.io.merging import key_columns
from fuzzyspark.io.rows import Rows, repeated_name
from fuzzyspark.io.temporary import temporary_folder

Commit = Callable[[], object]


class Output(ABC):
    def __init__(self, names: list[str], destination: Destination) -> None:
        self.destination = destination
        if repeated := repeated_name(names):
            raise ConfigError(f"the rows for {destination} have two columns named {repeated!r}; rename one")
        key_columns(names, destination)
        if destination.missing == "flag" and repeated_name([*names, destination.flag_column]):
            raise ConfigError(
                f"the rows for {destination} have a column {destination.flag_column!r}; choose another flag_column"
            )

    @property
    def is_one_file(self) -> bool:
        """Rows are added to a local folder as one file, which appears whole or not at all."""
        destination = self.destination
        appends = destination.mode == "append" and destination.local and destination.kind != "delta"
        return destination.is_file or bool(appends)

    @cached_property
    def is_in_place(self) -> bool:
        """Whether the destination changes by a commit of its own, and not by a rename.

        A Delta table that exists keeps its history. A new one that failed in place would leave its folder behind.
        """
        place = self.destination.local
        return place is None or (place / "_delta_log").is_dir()

    @abstractmethod
    def check(self, *, rehearse: bool) -> None:
        """Refuse, from the columns alone, a folder or table. `rehearse` also tries what only trying can tell."""

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def rows(self, folder: Path) -> Rows:
        """The rows in order, for one file. `folder` is for temporary files."""

    @abstractmethod
    def build_folder(self, draft: Path) -> None:
        """Write a new folder or Delta table at `draft`."""

    @abstractmethod
    def staged(self) -> AbstractContextManager[Commit]:
        """Do what can be done without changing the destination. The commit then changes it in place."""

    def failures(self) -> AbstractContextManager[object]:
        """Turns the engine's own errors into one line."""
        return nullcontext()


class LocalOutput(Output):
    def __init__(self, table: pa.Table, destination: Destination) -> None:
        super().__init__(table.column_names, destination)
        require_local(destination)
        if destination.missing == "flag":
            table = table.append_column(destination.flag_column, pa.repeat(False, len(table)))
        self.table = table

    def check(self, *, rehearse: bool) -> None:
        if self.destination.kind != "delta":
            return
        from fuzzyspark.io.delta_tables import check_delta, create_delta

        if self.is_in_place:
            check_delta(self.table.schema, self.destination)
        if rehearse:
            with temporary_folder() as folder:
                create_delta(self.table[:0], self.destination, folder)

    def count(self) -> int:
        return len(self.table)

    def rows(self, folder: Path) -> Rows:
        return Rows.of(self.table.replace_schema_metadata())

    def build_folder(self, draft: Path) -> None:
        if self.destination.kind == "delta":
            from fuzzyspark.io.delta_tables import create_delta

            self._check_keys()
            create_delta(self.table, self.destination, draft)
        else:
            draft.mkdir()
            write_file([(self.rows(draft), self.destination)], draft / part_name(self.destination))
            (draft / "_SUCCESS").touch()

    @contextmanager
    def staged(self) -> Iterator[Commit]:
        from fuzzyspark.io.delta_tables import change_delta

        self._check_keys()
        yield lambda: change_delta(self.table, self.destination)

    def _check_keys(self) -> None:
        from fuzzyspark.io.delta_tables import check_merge_keys

        if self.destination.mode == "merge":
            check_merge_keys(self.table, self.destination)
