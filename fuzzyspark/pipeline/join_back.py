"""Bring each answer, and the other row that it names, to where its input row lies."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, firsts, order_by
from fuzzyspark.channels import ANSWERS, FETCHED, FETCHES, LEFT, Side
from fuzzyspark.engine.base import shards_for
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, shard_order
from fuzzyspark.engine.packing import Size, carried_on
from fuzzyspark.engine.rows import ROW, block_of, send_to_rows


def send_answers(answers: pa.Table, shards: int) -> Iterator[Parcel]:
    """Send ANSWERS to their rows, and FETCHES to the other rows that they name."""
    yield from send_to_rows(ANSWERS, answers, shards)
    target, other = block_of(answers[ROW].to_numpy()) % shards, answers["other"].to_numpy()
    wanted = np.flatnonzero(other >= 0)
    wanted = wanted[order_by(other[wanted] * shards + target[wanted])]
    wanted = wanted[firsts(other[wanted], target[wanted])]
    yield from send_to_rows(FETCHES, pa.table({ROW: other[wanted], "target": target[wanted].astype(np.int32)}), shards)
    yield FETCHES.counted(0, len(wanted))


def join_back(rows: Flow, answers: Flow, others: Side, columns: Sequence[str]) -> Flow:
    """What a last stage needs: the input's rows, their ANSWERS, and some FETCHED `columns` of the other rows."""
    # A grouping fetches only columns that it matches on, where a lookup copies those that are carried too.
    theirs, ours = rows.only(others.rows), rows.only(LEFT.rows)
    if others == LEFT:
        theirs = theirs.narrow()
    elif (shards := _shards_for_copies(rows, answers, others)) > rows.shards:
        answers = answers.only(ANSWERS).then(partial(_send_again, shards)).over(shards).keep()
        theirs, ours = theirs.over(shards), ours.over(shards)
    fetch = partial(fetch_rows, others.rows, columns, ours.shards)
    return theirs.serve(answers.only(FETCHES), answers.count(FETCHES), fetch) + answers.only(ANSWERS) + ours


def answers_for(rows: pa.Table, answers: pa.Table) -> pa.Table:
    """A last stage may get its shard's rows a piece at a time, and all the shard's ANSWERS with each piece."""
    theirs = find(answers[ROW].to_numpy(), rows[ROW].to_numpy()) >= 0
    return answers if theirs.all() else answers.filter(theirs)


def fetch_rows(channel: Channel, columns: Sequence[str], shards: int, shard: int, parts: Parts) -> Iterable[Parcel]:
    """A stage that meets the FETCHES from any of the packed rows on a channel."""
    if channel in parts:
        rows, wanted = parts[channel].select([ROW, *columns]), parts[FETCHES]
        found = find(wanted[ROW].to_numpy(), rows[ROW].to_numpy())
        here = np.flatnonzero(found >= 0)
        order, counts = shard_order(wanted["target"].to_numpy().take(here), shards)
        yield from FETCHED.sliced(rows.take(found.take(here.take(order))), counts)


def _shards_for_copies(rows: Flow, answers: Flow, others: Side) -> int:
    """Carried columns set no shards for the matching, but a last stage holds all that its rows have fetched."""
    copied = answers.count(FETCHES) * rows.counts[carried_on(others.rows)] // max(rows.count(others.rows), 1)
    return shards_for(Size(0, 0, copied), rows.shards)


def _send_again(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    return send_answers(parts[ANSWERS], shards)
