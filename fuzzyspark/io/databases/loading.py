"""The statements that take rows from a staging table to their destination, in one transaction.

Spark commits each partition to the stage in a transaction of its own, and may do so twice if an executor is lost. The
database marks each row with that transaction's id, so one attempt of each partition can be kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from uuid import uuid4

from fuzzyspark.io.databases.dialect import Column
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.merging import key_columns

_ROW = "fuzzyspark_row"  # the stage's alias


@dataclass(frozen=True)
class Load:
    """The stage has the columns c0, c1, ... for `columns`, then each row's `part` and its `place` in that, from 0."""

    destination: Destination
    columns: Sequence[Column]
    given_types: Sequence[str]
    table_columns: Sequence[Column] | None  # None if the table is to be created
    token: str = field(default_factory=lambda: uuid4().hex)

    @cached_property
    def slots(self) -> dict[str, Column]:
        return {f"c{at}": column for at, column in enumerate(self.columns)}

    @cached_property
    def keys(self) -> dict[str, Column]:
        names = key_columns([column.name for column in self.columns], self.destination)
        return {slot: column for slot, column in self.slots.items() if column.name in names}

    @cached_property
    def updated(self) -> dict[str, Column]:
        """The columns that a merge may change in a row."""
        return {slot: each for slot, each in self.slots.items() if slot not in self.keys and not each.is_identity}

    @property
    def target(self) -> str:
        return self.destination.database.name(self._parts)

    @property
    def stage(self) -> str:
        return self.destination.database.name([*self._parts[:-1], f"fuzzyspark_stage_{self.token}"])

    @property
    def _parts(self) -> list[str]:
        return self.destination.database.parts(self.destination.table or "")

    def create_stage(self) -> str:
        database = self.destination.database
        pairs = zip(self.slots.items(), self.given_types, strict=True)
        columns = [f"{slot} {database.stage_type(column, given)}" for (slot, column), given in pairs]
        columns += ["part INTEGER", "place BIGINT", f"attempt BIGINT DEFAULT ({database.transaction_id})"]
        create = f"CREATE TABLE {self.stage} ({', '.join(columns)})"
        return database.transaction(f"NOT ({database.exists(self.stage)})", [create])

    def drop_stage(self) -> str:
        return self._if_staged([f"DROP TABLE {self.stage}"])

    def drop_earlier_attempts(self) -> str:
        last = f"SELECT MAX(attempt) FROM {self.stage} GROUP BY part"
        return self._if_staged([f"DELETE FROM {self.stage} WHERE attempt NOT IN ({last})"])

    def counts(self) -> str:
        """A query for the partitions that lack rows and, in a merge, for what `check_keys` takes."""
        counted = {"broken": f"SELECT part FROM {self.stage} GROUP BY part HAVING COUNT(*) <> MAX(place) + 1"}
        if self.keys:
            keys = ", ".join(f"{self._staged(slot)} AS {slot}" for slot in self.keys)
            counted |= {
                "total": f"SELECT part FROM {self.stage}",
                "different": f"SELECT DISTINCT {keys} FROM {self.stage} {_ROW}",
                "blank": f"SELECT part FROM {self.stage} WHERE {' OR '.join(f'{slot} IS NULL' for slot in self.keys)}",
            }
        return "SELECT " + ", ".join(f"(SELECT COUNT(*) FROM ({rows}) q) AS {name}" for name, rows in counted.items())

    def commit(self) -> str:
        """Safe to run twice, since it drops the stage."""
        return self._if_staged([*self._steps(rehearsal=False), f"DROP TABLE {self.stage}"])

    def rehearsal(self) -> str:
        """With an empty stage, the same statements touch no row and are undone. They prove the user's rights."""
        return self._if_staged(self._steps(rehearsal=True), commit=False)

    def _if_staged(self, statements: Sequence[str], *, commit: bool = True) -> str:
        database = self.destination.database
        return database.transaction(database.exists(self.stage), statements, commit=commit)

    def _steps(self, *, rehearsal: bool) -> list[str]:
        destination, database = self.destination, self.destination.database
        if self.table_columns is None:
            columns = ", ".join(f"{database.quote(column.name)} {column.declared}" for column in self.columns)
            return [f"CREATE TABLE {self.target} ({columns})", *self._insert()]
        if destination.mode == "append":
            return self._insert()
        lock = [] if rehearsal else [database.lock(self.target)]  # else two runs at once would each add their rows
        if destination.mode == "merge":
            is_new = f"NOT EXISTS (SELECT 1 FROM {self.target} WHERE {self._same_row})"
            return [*lock, *self._gone(rehearsal=rehearsal), *self._update(), *self._insert(is_new)]
        restarted = [column for column in self.table_columns if column.is_identity and destination.restart_identity]
        return [*lock, *database.emptied(self.target, restarted, rehearsal=rehearsal), *self._insert()]

    def _insert(self, condition: str = "1 = 1") -> list[str]:
        database = self.destination.database
        names = ", ".join(database.quote(column.name) for column in self.columns)
        values = ", ".join(map(self._inserted, self.slots))
        # In order, so that an identity numbers the same rows alike in every run.
        select = f"SELECT {values} FROM {self.stage} {_ROW} WHERE {condition} ORDER BY {_ROW}.part, {_ROW}.place"
        kept = {slot: each for slot, each in self.slots.items() if each.is_identity and self.destination.keep_identity}
        return database.insert(self.target, names, select, kept, self.stage)

    def _inserted(self, slot: str) -> str:
        column = self.slots[slot]
        if self.destination.keep_nulls or not column.default_sql:
            return f"{_ROW}.{slot}"
        return f"COALESCE({self._staged(slot)}, {self.destination.database.typed(column.default_sql, column)})"

    def _update(self) -> list[str]:
        if not self.updated:
            return []
        database, columns = self.destination.database, list(self.updated.values())
        old, new = list(map(self._held, columns)), [f"{_ROW}.{slot}" for slot in self.updated]
        changes = ", ".join(f"{database.quote(each.name)} = {value}" for each, value in zip(columns, new, strict=True))
        changed = database.differ(old, new, columns)
        return [f"UPDATE {self.target} SET {changes} FROM {self.stage} {_ROW} WHERE {self._same_row} AND {changed}"]

    def _gone(self, *, rehearsal: bool) -> list[str]:
        gone = "1 = 0" if rehearsal else f"NOT EXISTS (SELECT 1 FROM {self.stage} {_ROW} WHERE {self._same_row})"
        if self.destination.missing == "delete":
            return [f"DELETE FROM {self.target} WHERE {gone}"]
        if self.destination.missing == "flag":  # the flag is the rows' last column; both databases take '1' for true
            flag = self.destination.database.quote(self.columns[-1].name)
            return [f"UPDATE {self.target} SET {flag} = '1' WHERE COALESCE({flag}, '0') <> '1' AND {gone}"]
        return []

    @property
    def _same_row(self) -> str:
        return " AND ".join(f"{self._held(column)} = {self._staged(slot)}" for slot, column in self.keys.items())

    def _held(self, column: Column) -> str:
        return self.destination.database.name([self._parts[-1], column.name])

    def _staged(self, slot: str) -> str:
        return self.destination.database.typed(f"{_ROW}.{slot}", self.slots[slot])
