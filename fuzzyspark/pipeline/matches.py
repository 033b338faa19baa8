"""A lookup's last steps: from candidate records to the reference rows that each input row gets."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, ranges, salted
from fuzzyspark.blocking.scoring import Batch, scored
from fuzzyspark.channels import CANDIDATES, COLUMN_SCORES, LEFT, MATCHES, NEAR_MISSES, PARTNERS, RIGHT
from fuzzyspark.columns import Cutoff
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.join_back import send_answers
from fuzzyspark.progress import progress
from fuzzyspark.resolve.decisions import as_pairs, is_listed
from fuzzyspark.resolve.one_to_one import assigned, offers, seats
from fuzzyspark.resolve.ranking import Ranker, best_matches, turned_down
from fuzzyspark.roles import members_of
from fuzzyspark.settings import LookupSettings

SAMPLED_NEAR_MISSES = 2_000
TYPED_ALIKE = 50  # how many times likelier a row is for being equal as typed


def score_and_rank(records: Flow, candidates: Flow, ranker: Ranker, settings: LookupSettings) -> Flow:
    """MATCHES, on their way to the shards of their reference records, and a sample of NEAR_MISSES."""
    progress(0.6, "scoring")
    inputs = candidates.only(CANDIDATES, PARTNERS) + records.only(LEFT.records, LEFT.members)
    most = None if settings.one_to_one else int(settings.max_matches)
    ranked = inputs.then(partial(_rank, ranker, most, _near_miss_share(records)))
    if not settings.one_to_one:
        return ranked
    offered = ranked.keep()
    return assigned(offered, records.only(LEFT.members)) + offered.only(NEAR_MISSES)


def choose_reference_rows(matches: Flow, records: Flow, settings: LookupSettings) -> Flow:
    """A kept flow of ANSWERS and FETCHES, which counts the input rows that are `matched`."""
    stage = partial(_choose_rows, bool(settings.one_to_one), settings.likely, records.shards)
    return (matches + records.only(RIGHT.members)).then(stage).keep()


def near_misses(answers: Flow, records: Flow) -> tuple[list[tuple[float, float]], float]:
    """The similarity and confidence of some best candidates that were turned down, and the rows each stands for."""
    near = answers.table(NEAR_MISSES).sort_by("left")
    copies = records.count(LEFT.members) / max(records.count(LEFT.records), 1)
    scores = zip(near["similarity"].to_pylist(), near["confidence"].to_pylist(), strict=True)
    return list(scores), copies / _near_miss_share(records)


def best_accepted(ranker: Ranker, batch: Batch) -> np.ndarray:
    """Which pairs are their left record's match."""
    return is_listed(batch.left, batch.right, as_pairs(best_matches(ranker.rank(batch), 1)))


def _near_miss_share(records: Flow) -> float:
    return min(SAMPLED_NEAR_MISSES / max(records.count(LEFT.records), 1), 1)


def _rank(ranker: Ranker, most: int | None, share: float, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Keep the `most` best matches of each record or, for one-to-one, offer them all."""
    chosen, missed = [], []
    for batch in scored(ranker.search, parts[LEFT.records], parts[CANDIDATES], parts[PARTNERS]):
        ranked = ranker.rank(batch)
        missed.append(turned_down(ranked).select(list(NEAR_MISSES.columns)))
        if most is None:
            by = "confidence" if ranker.threshold is None else "similarity"
            yield from offers(ranked, by, parts[LEFT.records], shard)
        else:
            chosen.append(best_matches(ranked, most))
    near = pa.concat_tables(missed)
    yield NEAR_MISSES.at(shard, near.filter(near["left"].to_numpy() <= share * 2.0**63))
    if chosen:
        yield from _spread(pa.concat_tables(chosen), parts[LEFT.members], ranker.search.shards)


def _spread(matches: pa.Table, members: pa.Table, shards: int) -> Iterator[Parcel]:
    """Give every input row its record's matches."""
    members, starts, counts = members_of(members, matches["left"].to_numpy())
    match, member = ranges(starts, counts)
    spread = matches.drop_columns(["left", "accepted", "copies", "vacated"]).take(match)
    for column in (ROW, "typed"):
        spread = spread.append_column(column, members[column].take(member))
    return MATCHES.by_id(spread, "right", shards)


def _choose_rows(one_to_one: bool, likely: Cutoff, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Of the reference rows that normalise alike, one that is equal as typed comes first, and they share confidence."""
    matches = parts[MATCHES]
    right, typed = matches["right"].to_numpy(), matches["typed"].to_numpy()
    members, starts, copies = members_of(parts[RIGHT.members], right)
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
    answers = matches.select([ROW, "similarity", COLUMN_SCORES]).take(match)
    for name, values in (("other", members[ROW].to_numpy()[member]), ("rank", rank), ("confidence", confidence)):
        answers = answers.append_column(name, [values])
    # The cut-off holds for the share that is returned, and not just for the record's whole confidence.
    answers = answers.filter((confidence.round(6) >= likely.confidence) | matches["decided"].to_numpy()[match])
    yield from send_answers(answers, shards)
    yield counter(shard, matched=(answers["rank"].to_numpy() == 1).sum())
    if NEAR_MISSES in parts:
        yield NEAR_MISSES.at(shard, parts[NEAR_MISSES])
