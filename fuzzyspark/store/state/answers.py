"""The stored answers, and the current table that they make."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, mix
from fuzzyspark.engine.flow import Parcel, Parts, scatter, shard_of
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.group_rows import GroupRows
from fuzzyspark.pipeline.records import hash_ids
from fuzzyspark.store.entries import among, live

STORED = ("rows", "entries", "keys", "gone", "answers", "others")
SHOWN = ("rows", "gone", "answers", "others")


def answers_of(rows: pa.Table, answers: pa.Table) -> pa.Table:
    """The newest answer of each row."""
    answers = answers.filter(among(answers, rows)) if 2 * len(rows) < len(answers) else answers
    newest = np.argsort(-answers["run"].to_numpy(), kind="stable")
    return answers.take(newest[find(rows[ROW].to_numpy(), answers[ROW].to_numpy()[newest])])


def with_groups(entries: pa.Table, answers: pa.Table) -> pa.Table:
    return entries.append_column("group", answers_of(entries, answers.select([ROW, "run", "group"]))["group"])


def send_by(name: str, table: pa.Table, column: str, shards: int) -> Iterator[Parcel]:
    """Bring together the rows that are equal in a column of numbers."""
    return scatter(name, table, shard_of(hash_ids(mix(table[column].to_numpy())), shards), shards)


def current_rows(layout: GroupRows, parts: Parts) -> Iterator[pa.Table]:
    """The last stage. `layout` counts `group` among the row's own columns."""
    rows = live(parts, "rows")
    answers = answers_of(rows, parts["answers"])
    return layout(
        {"left": rows.append_column("group", answers["group"]), "answers": answers, "others": parts["others"]}
    )
