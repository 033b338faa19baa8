"""A grouping's last steps: from candidate records to each row's canonical row."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, matrix_of, order_by, run_maximum, table_of
from fuzzyspark.blocking.scoring import Batch, scored, scored_in_order
from fuzzyspark.channels import CANDIDATES, COLUMN_SCORES, EDGES, LABELS, LEFT, LINKS, NODES, PARTNERS, VERDICTS
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.join_back import send_answers
from fuzzyspark.progress import progress
from fuzzyspark.resolve.clustering import DECIDED, Clusterer, cluster
from fuzzyspark.resolve.components import by_component, connected_components, links_of, small_components
from fuzzyspark.resolve.decisions import is_listed
from fuzzyspark.resolve.screen import COLUMNS, LEAST_CANDIDATES, Screen


def is_worth_screening(candidates: Flow, clusterer: Clusterer, exhaustive: bool) -> bool:
    """A numeric threshold and an exhaustive search promise that every candidate is scored."""
    large = candidates.counts["scored"] >= LEAST_CANDIDATES and len(clusterer.search.spec.fuzzy) in COLUMNS
    return large and clusterer.threshold is None and not exhaustive


def screened(clusterer: Clusterer, sample: Batch) -> Clusterer:
    probability = np.abs(clusterer.scores(sample)["strength"])
    return replace(clusterer, screen=Screen.fitted(sample, probability, clusterer.edge_bar))


def whole_components(records: Flow, candidates: Flow, clusterer: Clusterer) -> tuple[Flow, int]:
    """Each component's NODES and what `edges_of` needs, addressed to one shard, and how many edges giants lost."""
    progress(0.6, "scoring")
    texts, find_edges = candidates.only(PARTNERS) + records.only(LEFT.records), partial(_find_edges, clusterer)
    # What passes the screen is nearly the graph itself. Scoring that a component at a time tokenises each record
    # once, and meets the same pairs of values again and again.
    if clusterer.screen:
        passed = (candidates.only(CANDIDATES) + texts).then(partial(_screen, clusterer)).keep()
        if labels := small_components(passed):
            labelled = labels.only(LABELS) + passed.only(LINKS) + records.only(LEFT.records)
            return labelled.then(partial(_gather, LINKS, records.shards)), 0
        edges = (passed.only(LINKS) + texts).then(find_edges).keep()
        passed.drop()
    else:
        edges = (candidates.only(CANDIDATES) + texts).then(find_edges).keep()
    progress(0.75, "forming groups")
    labels, edges, cut = connected_components(edges)
    labelled = labels.only(LABELS) + edges.only(EDGES) + records.only(LEFT.records)
    return labelled.then(partial(_gather, EDGES, records.shards)), cut


def edges_of(clusterer: Clusterer, components: Parts) -> pa.Table:
    """The EDGES among one shard's NODES, which are scored now if they have not been."""
    if EDGES in components:
        return components[EDGES]
    nodes, links = components[NODES], components[LINKS]
    order = order_by(links["label"].to_numpy())
    left, right = links["left"].to_numpy()[order], links["right"].to_numpy()[order]
    return _strong(clusterer, scored_in_order(clusterer.search, nodes, nodes, left, right))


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


def passing_candidates(clusterer: Clusterer, parts: Parts) -> pa.Table:
    """The CANDIDATES that get past any screen."""
    candidates = parts[CANDIDATES]
    if not clusterer.screen:
        return candidates
    left, right = candidates["left"].to_numpy(), candidates["right"].to_numpy()
    passing = clusterer.screen.passes(parts[LEFT.records], parts[PARTNERS], left, right)
    return candidates.filter(passing | is_listed(left, right, clusterer.rules.same))


def _screen(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    return links_of(passing_candidates(clusterer, parts), shard)


def _find_edges(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    pairs = parts[LINKS if clusterer.screen else CANDIDATES]
    edges = _strong(clusterer, scored(clusterer.search, parts[LEFT.records], pairs, parts[PARTNERS]))
    yield EDGES.at(shard, edges)
    yield from links_of(edges, shard)


def _strong(clusterer: Clusterer, batches: Iterable[Batch]) -> pa.Table:
    edges = []
    for batch in batches:
        scores = clusterer.scores(batch)
        scores["strength"][is_listed(batch.left, batch.right, clusterer.rules.same)] = DECIDED
        strong = clusterer.is_edge(scores["strength"])
        edges.append(table_of({"left": batch.left, "right": batch.right, **scores}).filter(strong))
    return pa.concat_tables(edges)


def _gather(pairs: Channel, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield from by_component(NODES, parts[LEFT.records], "id", parts[LABELS], shards)
    yield from by_component(pairs, parts[pairs], "left", parts[LABELS], shards)


def _cluster(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    verdicts = cluster(clusterer, parts[NODES], edges_of(clusterer, parts))
    return VERDICTS.by_id(verdicts, "id", clusterer.search.shards)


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
