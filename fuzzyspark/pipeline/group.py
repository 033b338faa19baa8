"""The stages of a grouping."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, run_maximum
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.candidates import Search
from fuzzyspark.blocking.scoring import Batch, scored
from fuzzyspark.comparators.statistics import term_statistics
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, send_by_id
from fuzzyspark.engine.rows import ROW, send_answers
from fuzzyspark.model.fit import fit_grouping
from fuzzyspark.pipeline.outcome import Outcome
from fuzzyspark.pipeline.recall import check_recall
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.pipeline.samples import first_pairs, first_records
from fuzzyspark.pipeline.steps import Options, candidate_pairs, collapsed, progress, texts_of
from fuzzyspark.resolve.clustering import DECIDED, Clusterer, cluster
from fuzzyspark.resolve.components import by_component, components, links_of
from fuzzyspark.resolve.decisions import among


def run_grouping(rows: Flow, layout: Layout, options: Options) -> Outcome:
    """Answers have `row`, `key_in`, `key_out`, `other` (the canonical row, or -1 for itself) and the scores."""
    records = collapsed(rows, options.spec, {"left": layout})
    clusterer, candidates, sample = prepare(records, layout, options)
    recall = None
    if options.check_recall:
        recall = check_recall(
            records,
            candidates,
            sample,
            clusterer.search,
            partial(_best_matches, clusterer),
        )
    answers, cut = answer_rows(records, candidates, clusterer)
    counts = records.counts + candidates.counts + answers.counts
    counts["cut"] = cut
    return Outcome(answers, clusterer.search.statistics, clusterer.model, counts, recall=recall)


def answer_rows(records: Flow, candidates: Flow, clusterer: Clusterer) -> tuple[Flow, int]:
    """A kept flow of answers, and how many edges giant components lost."""
    progress(0.6, "scoring")
    edges = (
        (candidates.only("candidates", "partners") + records.only("left_records"))
        .then(partial(find_edges, clusterer))
        .keep()
    )
    candidates.drop()
    progress(0.75, "forming groups")
    verdicts, cut = form_groups(edges, records, clusterer)
    answers = (
        (verdicts + records.only("left_records", "left_members")).then(partial(_answer, clusterer.search.shards)).keep()
    )
    return answers, cut


def prepare(records: Flow, layout: Layout, options: Options) -> tuple[Clusterer, Flow, pa.Table]:
    """Profile the records, find their candidates and fit the model. Also returns the sample that this rests on."""
    sample, count = first_records(records, "left"), records.counts["left_records"]
    statistics = term_statistics(texts_of(sample), len(options.spec.fuzzy), count)
    search = Search(options.spec, statistics, Budget.for_size(count), records.shards, right="left")
    rules = options.decisions.rules(records, "left")
    candidates = candidate_pairs(records, search, rules, options.exhaustive)
    model = options.model
    if model is None and options.threshold is None:
        progress(0.55, "fitting")
        pairs = first_pairs(candidates, sample, search)
        model = fit_grouping(pairs.comparison, options.spec.fuzzy, statistics)
    return Clusterer(search, layout, options.threshold, model, rules), candidates, sample


def _best_matches(clusterer: Clusterer, batch: Batch) -> np.ndarray:
    """A record needs only its best edge to reach its group."""
    similarity = batch.comparison.similarity
    matches = clusterer.scores(batch.comparison)["strength"] >= (
        0.5 if clusterer.threshold is None else clusterer.threshold
    )
    return matches & (similarity == run_maximum(batch.left, np.where(matches, similarity, -1)))


def find_edges(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: leave the `candidates` that are strong enough in their shard, as `edges`."""
    for batch in scored(clusterer.search, parts["left_records"], parts["candidates"], parts["partners"]):
        scores = clusterer.scores(batch.comparison)
        scores["strength"][among(batch.left, batch.right, clusterer.rules.same)] = DECIDED
        edges = pa.table({"left": batch.left, "right": batch.right, **scores}).filter(
            scores["strength"] >= clusterer.edge_bar
        )
        yield Parcel(shard, "edges", edges)
        yield from links_of(edges, shard)


def form_groups(edges: Flow, records: Flow, clusterer: Clusterer) -> tuple[Flow, int]:
    """The `verdicts` of `refine`, addressed to their records' homes, and how many edges giant components lost."""
    gathered, cut = whole_components(edges, records)
    return gathered.then(partial(_cluster, clusterer)), cut


def whole_components(edges: Flow, records: Flow) -> tuple[Flow, int]:
    """Each component's `nodes` and `edges`, addressed to one shard, and how many edges giant components lost."""
    labels, edges, cut = components(edges)
    labelled = labels.only("labels") + edges.only("edges") + records.only("left_records")
    return labelled.then(partial(_gather, records.shards)), cut


def _gather(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield from by_component("nodes", parts["left_records"], "id", parts["labels"], shards)
    yield from by_component("edges", parts["edges"], "left", parts["labels"], shards)


def _cluster(clusterer: Clusterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    return send_by_id("verdicts", cluster(clusterer, parts["nodes"], parts["edges"]), "id", clusterer.search.shards)


def _answer(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    members, records, verdicts = parts["left_members"], parts["left_records"], parts["verdicts"]
    ids, row, key_in = (members[column].to_numpy() for column in ("id", ROW, "key_in"))
    record, verdict = find(ids, records["id"].to_numpy()), find(ids, verdicts["id"].to_numpy())

    def pick(table: pa.Table, column: str, found: np.ndarray, otherwise: np.ndarray | int) -> np.ndarray:
        values = table[column].to_numpy()
        return np.where(found >= 0, np.append(values, np.zeros(1, values.dtype))[found], otherwise)

    other = pick(verdicts, "other", verdict, pick(records, ROW, record, row))
    key_out = pick(verdicts, "key_out", verdict, pick(records, "key_in", record, key_in))
    scores = {name: pick(verdicts, name, verdict, 1) for name in verdicts.column_names if name.startswith("s")}
    answers = {ROW: row, "other": np.where(other == row, -1, other), "key_in": key_in, "key_out": key_out}
    yield from send_answers(pa.table(answers | scores), shards)
    yield counter(shard, groups=(other == row).sum(), matched=(other != row).sum())
