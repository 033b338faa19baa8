"""Find the stored groups that a run touches, and pick out their rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find
from fuzzyspark.blocking.scoring import scored
from fuzzyspark.channels import CANDIDATES, LEFT, PARTNERS, RIGHT
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter
from fuzzyspark.engine.rows import ROW, send_to_rows
from fuzzyspark.pipeline.blocking import find_candidates
from fuzzyspark.pipeline.records import tokenise
from fuzzyspark.resolve.clustering import Clusterer
from fuzzyspark.resolve.decisions import Rules
from fuzzyspark.roles import Roles
from fuzzyspark.store.changes import FRESH, NO_GROUP, TOUCHED, labels_of, send_by
from fuzzyspark.store.entries import as_side
from fuzzyspark.store.schema import ANSWERS, ROWS
from fuzzyspark.store.search import with_stored_records
from fuzzyspark.store.snapshot import Snapshot, is_among
from fuzzyspark.store.state.identity import HERITAGE
from fuzzyspark.store.state.seeds import seed_ids

_NEAR_RECORDS = Channel("near_records", id=pa.int64())
_NEAR_ROWS = Channel("near_rows", row=pa.int64())
_GROUPED = Channel("grouped", row=pa.int64(), group=pa.int64())
_MEMBERS = Channel("touched_rows", row=pa.int64())


def neighbours(fresh: Flow, stored: Flow, index: Snapshot | None, clusterer: Clusterer, exhaustive: bool) -> Flow:
    """The groups that are TOUCHED by an edge from a fresh row to one of theirs.

    Without an `index` whose keys can be used, all the `stored` rows are searched.
    """
    roles, search = Roles(clusterer.roles.texts, typical=False, as_read=clusterer.roles.as_read), clusterer.search
    # A row may tie several groups together, so it keeps its lesser candidates too.
    search = replace(search, right=RIGHT, budget=replace(search.budget, margin=np.inf))
    ours = as_side(fresh, LEFT)
    if index and not exhaustive:
        records = with_stored_records(tokenise(ours, search.spec, {LEFT: roles}), index, search, roles)
    else:
        records = tokenise(ours + as_side(stored, RIGHT), search.spec, {LEFT: roles, RIGHT: roles})
    candidates = find_candidates(records, search, Rules(), exhaustive)
    near = (candidates.only(CANDIDATES, PARTNERS) + records.only(LEFT.records)).then(partial(_near_records, clusterer))
    rows = (near + records.only(RIGHT.members)).then(partial(_near_rows, search.shards))
    return (rows + stored.only(ANSWERS)).then(partial(_their_groups, search.shards))


def members(touched: Flow, stored: Flow) -> Flow:
    """The numbers of the stored rows in the TOUCHED groups, for `chosen_rows`."""
    grouped = stored.only(ANSWERS).each(partial(_by_group, stored.shards))
    return (touched.only(TOUCHED) + grouped).then(partial(_members, stored.shards))


def chosen_rows(rows: Flow, stored: Flow, changes: Flow, touched: Flow | None, key: str, seed: str | None) -> Flow:
    """A kept flow of the current `rows` that are to be grouped, as the LEFT table, with their HERITAGE and `Size`.

    They are the fresh ones and the `touched` members, or all without those. `seed` is a column of earlier group ids.
    """
    tables = rows.only(ROWS) + stored.only(ANSWERS) + changes.only(FRESH)
    return (tables if touched is None else tables + touched).then(partial(_choose, key, seed)).keep()


def _near_records(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    for batch in scored(clusterer.search, parts[LEFT.records], parts[CANDIDATES], parts[PARTNERS]):
        strong = clusterer.scores(batch)["strength"] >= clusterer.edge_bar
        # A row belongs with its twin, whatever the model makes of them.
        near = batch.right[strong | (batch.left == batch.right)]
        yield from _NEAR_RECORDS.by_id(pa.table({"id": near}), "id", clusterer.search.shards)


def _near_rows(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows = parts[RIGHT.members]
    near = find(rows["id"].to_numpy(), parts[_NEAR_RECORDS]["id"].to_numpy()) >= 0
    return send_to_rows(_NEAR_ROWS, rows.select([ROW]).filter(near), shards)


def _their_groups(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    answers = parts[ANSWERS]
    return send_by(TOUCHED, answers.select(["group"]).filter(is_among(answers, parts[_NEAR_ROWS])), "group", shards)


def _by_group(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    return send_by(_GROUPED, parts[ANSWERS].select([ROW, "group"]), "group", shards)


def _members(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows = parts[_GROUPED]
    touched = find(rows["group"].to_numpy(), parts[TOUCHED]["group"].to_numpy()) >= 0
    return send_to_rows(_MEMBERS, rows.select([ROW]).filter(touched), shards)


def _choose(key: str, seed: str | None, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows, fresh = parts[ROWS], parts[FRESH]
    if _MEMBERS in parts:
        rows = rows.filter(is_among(rows, parts[_MEMBERS]) | is_among(rows, fresh))
    numbers = rows[ROW].to_numpy()
    new = find(numbers, fresh[ROW].to_numpy())
    was = seed_ids(rows[seed]) if seed else np.append(fresh["was"].to_numpy(), NO_GROUP)[new]
    if ANSWERS in parts:
        answers = parts[ANSWERS]
        was[new < 0] = answers["group"].to_numpy()[find(numbers[new < 0], answers[ROW].to_numpy())]
    yield LEFT.rows.at(shard, rows)
    yield counter(shard, rows=len(rows), text_bytes=rows.nbytes, bytes=rows.nbytes)
    yield HERITAGE.at(shard, pa.table({ROW: numbers, "label": labels_of(rows[key]), "was": was, "stayed": new < 0}))
