"""The stages of a lookup."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, ranges, salted
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.candidates import Search
from fuzzyspark.blocking.cross_join import MAX_PAIRS, pair_count
from fuzzyspark.blocking.scoring import Batch, scored
from fuzzyspark.comparators.statistics import TermStatistics, term_statistics
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, send_by_id
from fuzzyspark.engine.rows import ROW, send_answers
from fuzzyspark.model.fit import fit_lookup
from fuzzyspark.model.model import Model
from fuzzyspark.pipeline.outcome import Outcome
from fuzzyspark.pipeline.recall import check_recall
from fuzzyspark.pipeline.records import Layout, members_of
from fuzzyspark.pipeline.samples import first_pairs, first_records
from fuzzyspark.pipeline.steps import Options, candidate_pairs, collapsed, progress, texts_of
from fuzzyspark.resolve.decisions import among
from fuzzyspark.resolve.one_to_one import assigned, offers, seats
from fuzzyspark.resolve.ranking import Ranker, best_matches, turned_down
from fuzzyspark.text.records import Spec

NEAR_MISSES = 2_000
ONE_TO_ONE_CHOICES = 5
SMALL_REFERENCE = 5_000
TYPED_ALIKE = 50  # how many times likelier a row is for being equal as typed


def run_lookup(rows: Flow, layouts: Mapping[str, Layout], options: Options) -> Outcome:
    """Answers have `row`, `other` (the reference row), `rank` and the scores. Unmatched rows have none."""
    records = collapsed(rows, options.spec, layouts)
    return match_records(records, lookup_search(options, statistics_of(records, options.spec), records.shards), options)


def statistics_of(records: Flow, spec: Spec) -> TermStatistics:
    return term_statistics(texts_of(first_records(records, "right")), len(spec.fuzzy), records.counts["right_records"])


def match_records(records: Flow, search: Search, options: Options) -> Outcome:
    rules = options.decisions.rules(records, "right")
    candidates = candidate_pairs(records, search, rules, compares_all(records, search, options))
    return finish_lookup(
        records,
        candidates,
        Ranker(
            search,
            options.threshold,
            options.model or Model.prior("lookup", options.spec.fuzzy, search.statistics),
            rules,
            options.likely,
        ),
        options,
    )


def compares_all(records: Flow, search: Search, options: Options) -> bool:
    """Which rows meet a column's floor, however unlike they are otherwise, only comparing them all can tell."""
    floored = search.at_least > 0 and any(column.min_similarity for column in options.spec.fuzzy)
    small = records.counts["right_records"] <= SMALL_REFERENCE and pair_count(records, "right") <= MAX_PAIRS
    return options.exhaustive or (floored and small)


def lookup_search(options: Options, statistics: TermStatistics, shards: int) -> Search:
    wanted = ONE_TO_ONE_CHOICES if options.one_to_one else options.max_matches
    return Search(
        options.spec,
        statistics,
        Budget.for_size(statistics.records, wanted).widened(statistics.records),
        shards,
        right="right",
        settle_exact=wanted == 1 and not options.decisions,
        at_least=wanted + options.decisions.most_refused if options.threshold == 0 else 0,
    )


def finish_lookup(records: Flow, candidates: Flow, ranker: Ranker, options: Options) -> Outcome:
    """Fit, score and choose. Of the reference, `records` needs only the `right_members` of the candidates."""
    search, shards = ranker.search, records.shards
    fitting = options.model is None and options.threshold is None
    sample = first_records(records, "left") if fitting or options.check_recall else None
    if fitting:
        progress(0.55, "fitting")
        pairs = first_pairs(candidates, sample, search)
        ranker = replace(
            ranker, model=fit_lookup(pairs.comparison, pairs.left, pairs.right, options.spec.fuzzy, search.statistics)
        )
    recall = None
    if options.check_recall:
        recall = check_recall(records, candidates, sample, search, lambda batch: _best_accepted(ranker, batch))

    progress(0.6, "scoring")
    share = min(NEAR_MISSES / max(records.counts["left_records"], 1), 1)
    inputs = candidates.only("candidates", "partners") + records.only("left_records", "left_members")
    matches = inputs.then(partial(_rank, ranker, options, share))
    if options.one_to_one:
        offered = matches.keep()
        matches = assigned(offered, records.only("left_members")) + offered.only("near_misses")
    answers = (matches + records.only("right_members")).then(partial(_choose_rows, options.one_to_one, shards)).keep()
    candidates.drop()
    near = answers.collect("near_misses")["near_misses"].sort_by("left")
    near_misses = list(zip(near["similarity"].to_pylist(), near["confidence"].to_pylist(), strict=True))
    copies = records.counts["left_members"] / max(records.counts["left_records"], 1)
    counts = records.counts + candidates.counts + answers.counts
    return Outcome(answers, search.statistics, ranker.model, counts, near_misses, copies / share, recall)


def _best_accepted(ranker: Ranker, batch: Batch) -> np.ndarray:
    best = best_matches(ranker.rank(batch), 1)
    return among(batch.left, batch.right, np.stack([best["left"].to_numpy(), best["right"].to_numpy()], axis=1))


def _rank(ranker: Ranker, options: Options, share: float, shard: int, parts: Parts) -> Iterator[Parcel]:
    chosen, missed = [], []
    for batch in scored(ranker.search, parts["left_records"], parts["candidates"], parts["partners"]):
        ranked = ranker.rank(batch)
        missed.append(turned_down(ranked).select(["left", "similarity", "confidence"]))
        if options.one_to_one:
            by = "confidence" if ranker.threshold is None else "similarity"
            yield from offers(ranked, by, parts["left_records"], shard)
        else:
            chosen.append(best_matches(ranked, options.max_matches))
    near = pa.concat_tables(missed)
    yield Parcel(shard, "near_misses", near.filter(near["left"].to_numpy() <= share * 2.0**63))
    if chosen:
        yield from _spread(pa.concat_tables(chosen), parts["left_members"], ranker.search.shards)


def _spread(matches: pa.Table, members: pa.Table, shards: int) -> Iterator[Parcel]:
    """Give every input row its record's matches, and send them to the homes of their reference records."""
    members, starts, counts = members_of(members, matches["left"].to_numpy())
    match, member = ranges(starts, counts)
    spread = matches.drop_columns(["left", "accepted", "copies"]).take(match)
    for column in (ROW, "typed"):
        spread = spread.append_column(column, members[column].take(member))
    return send_by_id("matches", spread, "right", shards)


def _choose_rows(one_to_one: bool, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Of the reference rows that normalise alike, one that is equal as typed comes first, and they share confidence."""
    matches = parts["matches"]
    right, typed = matches["right"].to_numpy(), matches["typed"].to_numpy()
    members, starts, copies = members_of(parts["right_members"], right)
    spellings = salted(members["typed"].to_numpy(), members["id"].to_numpy())
    twin = find(salted(typed, right), spellings)
    twins = np.append(np.bincount(find(spellings, spellings), minlength=len(spellings)), 0)[twin]

    match, slot = ranges(np.zeros(len(matches), np.int64), matches["slots"].to_numpy())
    starts, copies, twin, twins = starts[match], copies[match], twin[match], twins[match]
    member = np.where(twin < 0, starts + slot, np.where(slot == 0, twin, starts + slot - (starts + slot <= twin)))
    member = seats(matches, members) if one_to_one else member
    votes = np.where(spellings[member] == salted(typed, right)[match], TYPED_ALIKE, 1)
    confidence = matches["confidence"].to_numpy()[match] * votes / (copies + twins * (TYPED_ALIKE - 1))

    rank = (matches["before"].to_numpy()[match] + slot + 1).astype(np.int32)
    answers = {
        ROW: matches[ROW].take(match),
        "other": members[ROW].take(member),
        "rank": rank,
        "confidence": confidence,
    }
    scores = {
        name: matches[name].take(match) for name in matches.column_names if name.startswith("s") and name != "slots"
    }
    yield from send_answers(pa.table(answers | scores), shards)
    yield counter(shard, matched=(rank == 1).sum())
    if "near_misses" in parts:
        yield Parcel(shard, "near_misses", parts["near_misses"])
