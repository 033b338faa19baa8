"""Bring each answer, and the other row that it names, to where its input row lies."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, firsts, order_by
from fuzzyspark.channels import ANSWERS, FETCHED, FETCHES, LEFT, Side
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts
from fuzzyspark.engine.rows import ROW, block_of, send_to_rows


def send_answers(answers: pa.Table, shards: int) -> Iterator[Parcel]:
    """Send ANSWERS to their rows, and FETCHES to the other rows that they name."""
    yield from send_to_rows(ANSWERS, answers, shards)
    target, other = block_of(answers[ROW].to_numpy()) % shards, answers["other"].to_numpy()
    wanted = np.flatnonzero(other >= 0)
    wanted = wanted[order_by(other[wanted] * shards + target[wanted])]
    wanted = wanted[firsts(other[wanted], target[wanted])]
    yield from send_to_rows(FETCHES, pa.table({ROW: other[wanted], "target": target[wanted].astype(np.int32)}), shards)


def join_back(rows: Flow, answers: Flow, others: Side, columns: Sequence[str]) -> Flow:
    """What a last stage needs: the input's rows, their ANSWERS, and some FETCHED `columns` of the other rows."""
    wanted = answers.only(FETCHES) + rows.only(others.rows).narrow()
    fetched = wanted.then(partial(fetch_rows, others.rows, columns, rows.shards))
    return fetched + answers.only(ANSWERS) + rows.only(LEFT.rows)


def answers_for(rows: pa.Table, answers: pa.Table) -> pa.Table:
    """A last stage may get its shard's rows a piece at a time, and all the shard's ANSWERS with each piece."""
    theirs = find(answers[ROW].to_numpy(), rows[ROW].to_numpy()) >= 0
    return answers if theirs.all() else answers.filter(theirs)


def fetch_rows(channel: Channel, columns: Sequence[str], shards: int, shard: int, parts: Parts) -> Iterable[Parcel]:
    """A stage that meets the FETCHES from the packed rows on a channel."""
    if channel in parts:
        rows, wanted = parts[channel].select([ROW, *columns]), parts[FETCHES]
        fetched = rows.take(find(wanted[ROW].to_numpy(), rows[ROW].to_numpy()))
        yield from FETCHED.scatter(fetched, wanted["target"].to_numpy(), shards)
