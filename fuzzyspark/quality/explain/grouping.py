"""What became of some pairs in a grouping."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.arrays import find, ranges
from fuzzyspark.channels import CANDIDATES, LEFT, NODES, NUMBER
from fuzzyspark.engine.flow import Channel, Parcel, Parts
from fuzzyspark.pipeline.groups import edges_of, whole_components
from fuzzyspark.pipeline.outcome import Trace
from fuzzyspark.quality.explain.findings import Cause
from fuzzyspark.quality.explain.rows import numbered_rows
from fuzzyspark.quality.explain.scores import BY_DECISION, REFUSED, Asked, rounded, threshold_cause
from fuzzyspark.quality.explain.search import search_causes
from fuzzyspark.quality.trace import canonical_rows, where
from fuzzyspark.resolve.clustering import Clusterer, Graph
from fuzzyspark.resolve.decisions import as_pairs, is_listed

FATES = Channel("fates", pair=NUMBER, fate=NUMBER)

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
_SCREEN = Cause(
    "screen",
    "the starts and ends of their values agree less than in nearly all matches, so they were not scored",
    "a numeric threshold, or exhaustive=True",
    {"exhaustive": True},
)
_CUT = Cause(
    "giant component",
    "it was one of the weaker links among too many rows that all hang together",
    f"a higher threshold or an exact column, so that fewer do, or {BY_DECISION}",
)


def grouping_verdicts(replay: Replay, asked: Asked) -> Iterator[dict[str, Any]]:
    trace, source = replay.trace, replay.tables[LEFT].source
    clusterer = trace.resolver
    assert isinstance(clusterer, Clusterer)
    left, right = np.minimum(asked.left.id, asked.right.id), np.maximum(asked.left.id, asked.right.id)
    canonical = canonical_rows(replay, np.append(asked.left.row, asked.right.row))
    labels, apart = numbered_rows(replay, LEFT, canonical).labels, np.not_equal(*canonical.reshape(2, -1))
    # The floors are causes of their own.
    allowed = replace(asked.comparison, allowed=np.ones(asked.count, bool))
    strength = clusterer.scores(replace(asked.compared, comparison=allowed))["strength"]
    fates = _fates(trace, clusterer, left, right) if apart.any() else {}
    candidates = as_pairs(where(trace.candidates, CANDIDATES, "left", left))
    unseen = apart & asked.comparable & ~is_listed(left, right, candidates)
    unseen &= [index not in fates for index in range(asked.count)]
    lost = search_causes(trace, left[unseen], right[unseen])
    refused, sources = is_listed(left, right, clusterer.rules.different), {}
    if source:
        nodes = where(trace.records, LEFT.records, "id", np.append(left, right))
        sources = dict(zip(nodes["id"].to_pylist(), nodes[source].to_pylist(), strict=True))
    if clusterer.screen:
        # A pair that the model would turn down is better explained by that.
        strong = is_listed(left, right, candidates) & (strength >= clusterer.edge_bar)
        nodes = where(trace.records, LEFT.records, "id", np.append(left, right))
        failed = np.flatnonzero(strong)[~clusterer.screen.passes(nodes, nodes, left[strong], right[strong])]
        lost |= {(left[index], right[index]): _SCREEN for index in failed}

    def causes(index: int) -> Iterator[Cause]:
        pair = left[index], right[index]
        yield from [REFUSED] if refused[index] else []
        yield from [_ONE_PER] if sources.get(pair[0]) is not None and sources[pair[0]] == sources[pair[1]] else []
        yield from asked.exact_causes(index)
        yield from [lost[pair]] if pair in lost else []
        yield from asked.floor_causes(index)
        if strength[index] < clusterer.edge_bar:
            yield threshold_cause(asked.similarity(index), clusterer.threshold, strength[index])

    for index in range(asked.count):
        ours, theirs = labels[index], labels[index + asked.count]
        verdict = {"matched": not apart[index], "note": f"both are in the group of row {ours}"}
        if clusterer.threshold is None and not asked.blank[index]:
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


def _fates(trace: Trace, clusterer: Clusterer, left: np.ndarray, right: np.ndarray) -> dict[int, Cause]:
    components, _ = whole_components(trace.records, trace.candidates, clusterer)
    fates = components.then(partial(_follow, clusterer, left, right)).table(FATES)
    return {row["pair"]: _FATES[row["fate"]] for row in fates.to_pylist()}


def _follow(clusterer: Clusterer, left: np.ndarray, right: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Link the components of one shard as the run did, and see where that leaves the pairs."""
    graph = Graph(clusterer, parts[NODES], edges_of(clusterer, parts))
    ours, theirs = find(left, graph.ids), find(right, graph.ids)
    pair = np.flatnonzero((ours >= 0) & (theirs >= 0))
    labels = graph.linked() if len(pair) else graph.units
    ours, theirs = labels[ours[pair]], labels[theirs[pair]]
    bridges = np.sort(np.stack([labels[graph.left], labels[graph.right]], axis=1), axis=1)
    near = is_listed(np.minimum(ours, theirs), np.maximum(ours, theirs), bridges)

    order = np.argsort(labels[graph.cannot_link.node])
    holder, tag = labels[graph.cannot_link.node[order]], graph.cannot_link.tag[order]
    starts = np.searchsorted(holder, ours)
    owner, held = ranges(starts, np.searchsorted(holder, ours, "right") - starts)
    clash = is_listed(theirs[owner], tag[held], np.stack([holder.astype(tag.dtype), tag], axis=1))
    fate = np.zeros(len(pair), np.int64)
    np.maximum.at(fate, owner[clash], np.where(tag[held][clash] < len(clusterer.rules.different), 1, 2))
    fate[ours == theirs] = 3
    yield FATES.at(shard, pa.table({"pair": pair, "fate": fate}).filter(near))
