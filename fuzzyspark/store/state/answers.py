"""The answers of a state's current rows, and the table that they make."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find
from fuzzyspark.channels import LEFT
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter
from fuzzyspark.engine.rows import ROW, in_order
from fuzzyspark.pipeline.group_rows import GroupRows
from fuzzyspark.pipeline.join_back import send_answers
from fuzzyspark.store.schema import ANSWERS, GONE
from fuzzyspark.store.snapshot import is_among, live
from fuzzyspark.store.state.identity import NAMED


def current_answers(answers: Flow) -> Flow:
    """From stored ANSWERS, what is GONE and the newly NAMED, to a kept flow for the pipeline's `join_back`.

    An answer that comes out as it was keeps its `run`. The flow counts the `rows` and the `groups`.
    """
    return answers.only(ANSWERS, GONE, NAMED).then(partial(_merge, answers.shards)).keep()


def of_run(answers: Flow, run: int) -> Flow:
    return answers.only(ANSWERS).then(partial(_of_run, run))


def state_rows(lay_out: GroupRows, since: int | None, parts: Parts) -> Iterator[pa.Table]:
    """The last stage. `lay_out` counts `group`, and perhaps `run`, among the rows' own columns."""
    rows, answers = in_order(parts[LEFT.rows]), in_order(parts[ANSWERS])
    rows = rows.append_column("group", answers["group"]).append_column("run", answers["run"])
    if since is not None:
        later = answers["run"].to_numpy() > since
        rows, answers = rows.filter(later), answers.filter(later)
    return lay_out(parts | {LEFT.rows: rows, ANSWERS: answers})


def _merge(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    answers = live(parts[ANSWERS], parts) if ANSWERS in parts else parts[NAMED]
    if ANSWERS in parts and NAMED in parts:
        named = parts[NAMED]
        before = find(named[ROW].to_numpy(), answers[ROW].to_numpy())
        changed = before < 0
        for name in ("group", "other", "similarity"):
            changed |= named[name].to_numpy() != np.append(answers[name].to_numpy(), 0)[before]
        named = named.filter(changed)
        answers = pa.concat_tables([answers.filter(~is_among(answers, named)), named])
    yield from send_answers(answers, shards)
    yield counter(shard, rows=len(answers), groups=(answers["other"].to_numpy() < 0).sum())


def _of_run(run: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield ANSWERS.at(shard, parts[ANSWERS].filter(parts[ANSWERS]["run"].to_numpy() == run))
