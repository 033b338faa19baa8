"""What became of some pairs in a grouping."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.arrays import find, ranges
from fuzzyspark.engine.flow import Flow, Parcel, Parts
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.group import find_edges, prepare, whole_components
from fuzzyspark.quality.explain.findings import Cause
from fuzzyspark.quality.explain.rows import numbered_rows, where
from fuzzyspark.quality.explain.scores import BY_DECISION, REFUSED, Asked, rounded, threshold_cause
from fuzzyspark.quality.explain.search import search_causes
from fuzzyspark.resolve.clustering import Clusterer, Graph
from fuzzyspark.resolve.decisions import among, as_pairs

_LOWER = f"a lower threshold, or {BY_DECISION}"
_ONE_PER = Cause(
    "one per source", "a group with both would hold two rows of one source", "leave one_per out", {"one_per": None}
)
# For two records that the pairs in their component brought within reach of each other.
_FATES = (
    Cause("linkage", "on average, the rows that one was grouped with are too unlike those of the other", _LOWER),
    Cause("decision", "a decision calls one row of their two groups different from another", "remove that decision"),
    _ONE_PER,
    Cause(
        "canonical check",
        "they were linked, but one is too unlike the canonical row of that group, and regrouped without it",
        f"another canonical=, {_LOWER}",
    ),
)
_CUT = Cause(
    "giant component",
    "it was one of the weaker links among too many rows that all hang together",
    f"a higher threshold or an exact column, so that fewer do, or {BY_DECISION}",
)


def grouping_verdicts(replay: Replay, records: Flow, asked: Asked) -> Iterator[dict[str, Any]]:
    options, layout = replace(replay.options, model=replay.outcome.model), replay.layouts["left"]
    left, right = np.minimum(asked.left.id, asked.right.id), np.maximum(asked.left.id, asked.right.id)
    canonical, labels = _canonical_rows(replay, records, np.append(asked.left.row, asked.right.row))
    apart = np.not_equal(*canonical.reshape(2, -1))
    clusterer, found, _ = prepare(records, layout, options)
    # The floors are causes of their own.
    strength = clusterer.scores(replace(asked.comparison, allowed=np.ones(asked.count, bool)))["strength"]
    fates = _fates(records, found, clusterer, left, right) if apart.any() else {}
    unseen = apart & asked.comparable & ~among(left, right, as_pairs(where(found, "candidates", "left", left)))
    unseen &= [index not in fates for index in range(asked.count)]
    lost = search_causes(records, clusterer.search, options.exhaustive, left[unseen], right[unseen])
    refused, sources = among(left, right, clusterer.rules.different), {}
    if layout.source:
        nodes = where(records, "left_records", "id", np.append(left, right))
        sources = dict(zip(nodes["id"].to_pylist(), nodes[layout.source].to_pylist(), strict=True))

    def causes(index: int) -> Iterator[Cause]:
        pair = left[index], right[index]
        yield from [REFUSED] if refused[index] else []
        yield from [_ONE_PER] if sources.get(pair[0]) is not None and sources[pair[0]] == sources[pair[1]] else []
        yield from asked.gate_causes(index)
        yield from [lost[pair]] if pair in lost else []
        yield from asked.floor_causes(index)
        if strength[index] < clusterer.edge_bar:
            yield threshold_cause(asked.similarity(index), options.threshold, strength[index])

    for index in range(asked.count):
        ours, theirs = labels[index], labels[index + asked.count]
        verdict = {"matched": not apart[index], "note": f"both are in the group of row {ours}"}
        if options.threshold is None and not asked.blank[index]:
            verdict["confidence"] = rounded(strength[index])
        if apart[index]:
            direct = [asked.blank_cause(index)] if asked.blank[index] else list(causes(index))
            if index in fates and all(cause.stage != fates[index].stage for cause in direct):
                direct.append(fates[index])
            verdict |= {
                "note": f"they are in the groups of rows {ours} and {theirs}",
                "causes": tuple(direct or [_CUT]),
            }
        yield verdict


def _canonical_rows(replay: Replay, records: Flow, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    answers = where(replay.outcome.answers, "answers", ROW, rows)
    other = answers["other"].to_numpy()[find(rows, answers[ROW].to_numpy())]
    canonical = np.where(other < 0, rows, other)
    return canonical, numbered_rows(replay, records, "left", canonical).labels


def _fates(records: Flow, found: Flow, clusterer: Clusterer, left: np.ndarray, right: np.ndarray) -> dict[int, Cause]:
    edges = (found.only("candidates", "partners") + records.only("left_records")).then(partial(find_edges, clusterer))
    gathered, _ = whole_components(edges.keep(), records)
    fates = gathered.then(partial(_follow, clusterer, left, right)).collect("fates")["fates"]
    return {row["pair"]: _FATES[row["fate"]] for row in fates.to_pylist()}


def _follow(clusterer: Clusterer, left: np.ndarray, right: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Link the components of one shard as the run did, and see where that leaves the pairs."""
    graph = Graph(clusterer, parts["nodes"], parts["edges"])
    ours, theirs = find(left, graph.ids), find(right, graph.ids)
    pair = np.flatnonzero((ours >= 0) & (theirs >= 0))
    labels = graph.linked(graph.left, graph.right) if len(pair) else graph.units
    ours, theirs = labels[ours[pair]], labels[theirs[pair]]
    bridges = np.sort(np.stack([labels[graph.left], labels[graph.right]], axis=1), axis=1)
    near = among(np.minimum(ours, theirs), np.maximum(ours, theirs), bridges)

    order = np.argsort(labels[graph.tags.node])
    holder, tag = labels[graph.tags.node[order]], graph.tags.tag[order]
    starts = np.searchsorted(holder, ours)
    owner, held = ranges(starts, np.searchsorted(holder, ours, "right") - starts)
    clash = among(theirs[owner], tag[held], np.stack([holder.astype(tag.dtype), tag], axis=1))
    fate = np.zeros(len(pair), np.int64)
    np.maximum.at(fate, owner[clash], np.where(tag[held][clash] < len(clusterer.rules.different), 1, 2))
    fate[ours == theirs] = 3
    yield Parcel(shard, "fates", pa.table({"pair": pair, "fate": fate}).filter(near))
