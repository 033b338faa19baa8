"""A grouping's last steps: from candidate records to each row's canonical row."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, matrix_of, run_maximum, table_of
from fuzzyspark.blocking.scoring import Batch, scored
from fuzzyspark.channels import CANDIDATES, COLUMN_SCORES, EDGES, LABELS, LEFT, NODES, PARTNERS, VERDICTS
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.join_back import send_answers
from fuzzyspark.progress import progress
from fuzzyspark.resolve.clustering import DECIDED, Clusterer, cluster
from fuzzyspark.resolve.components import by_component, connected_components, links_of
from fuzzyspark.resolve.decisions import is_listed


def score_edges(records: Flow, candidates: Flow, clusterer: Clusterer) -> Flow:
    """A kept flow of the candidates that are strong enough, as EDGES and LINKS."""
    progress(0.6, "scoring")
    inputs = candidates.only(CANDIDATES, PARTNERS) + records.only(LEFT.records)
    return inputs.then(partial(find_edges, clusterer)).keep()


def whole_components(edges: Flow, records: Flow) -> tuple[Flow, int]:
    """Each component's NODES and EDGES, addressed to one shard, and how many edges giant components lost."""
    progress(0.75, "forming groups")
    labels, edges, cut = connected_components(edges)
    labelled = labels.only(LABELS) + edges.only(EDGES) + records.only(LEFT.records)
    return labelled.then(partial(_gather, records.shards)), cut


def cluster_components(components: Flow, clusterer: Clusterer) -> Flow:
    """VERDICTS, on their way to the shards of their records."""
    return components.then(partial(_cluster, clusterer))


def answer_rows(verdicts: Flow, records: Flow, clusterer: Clusterer) -> Flow:
    """A kept flow of ANSWERS and FETCHES, which counts the `groups` and the rows that are `matched` to another."""
    return (
        (verdicts + records.only(LEFT.records, LEFT.members)).then(partial(_answer, clusterer, records.shards)).keep()
    )


def best_edges(clusterer: Clusterer, batch: Batch) -> np.ndarray:
    """Which pairs are their left record's closest match. A record needs only that one to reach its group."""
    similarity, bar = batch.comparison.similarity, 0.5 if clusterer.threshold is None else clusterer.threshold
    matches = clusterer.scores(batch)["strength"] >= bar
    return matches & (similarity == run_maximum(batch.left, np.where(matches, similarity, -1)))


def find_edges(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    for batch in scored(clusterer.search, parts[LEFT.records], parts[CANDIDATES], parts[PARTNERS]):
        scores = clusterer.scores(batch)
        scores["strength"][is_listed(batch.left, batch.right, clusterer.rules.same)] = DECIDED
        strong = clusterer.is_edge(scores["strength"])
        edges = table_of({"left": batch.left, "right": batch.right, **scores}).filter(strong)
        yield EDGES.at(shard, edges)
        yield from links_of(edges, shard)


def _gather(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield from by_component(NODES, parts[LEFT.records], "id", parts[LABELS], shards)
    yield from by_component(EDGES, parts[EDGES], "left", parts[LABELS], shards)


def _cluster(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    return VERDICTS.by_id(cluster(clusterer, parts[NODES], parts[EDGES]), "id", clusterer.search.shards)


def _answer(clusterer: Clusterer, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    members, records, verdicts = parts[LEFT.members], parts[LEFT.records], parts[VERDICTS]
    ids, row, key_in = (members[column].to_numpy() for column in ("id", ROW, "key_in"))
    # The copies of a record that says too little are each alone, as blank rows are.
    ids = np.where(find(ids, clusterer.too_thin(records)) < 0, ids, -1)
    record, verdict = find(ids, records["id"].to_numpy()), find(ids, verdicts["id"].to_numpy())

    def pick(table: pa.Table, column: str, found: np.ndarray, otherwise: np.ndarray | int) -> np.ndarray:
        values = table[column].to_numpy()
        return np.where(found >= 0, np.append(values, np.zeros(1, values.dtype))[found], otherwise)

    other = pick(verdicts, "other", verdict, pick(records, ROW, record, row))
    column_scores = matrix_of(verdicts[COLUMN_SCORES])
    answers = {
        ROW: row,
        "other": np.where(other == row, -1, other),
        "key_in": key_in,
        "key_out": pick(verdicts, "key_out", verdict, pick(records, "key_in", record, key_in)),
        "similarity": pick(verdicts, "similarity", verdict, 1),
        COLUMN_SCORES: np.vstack([column_scores, np.ones(column_scores.shape[1], np.float32)])[verdict],
    }
    yield from send_answers(table_of(answers), shards)
    yield counter(shard, groups=(other == row).sum(), matched=(other != row).sum())
