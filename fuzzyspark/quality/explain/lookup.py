"""What became of some pairs in a lookup."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.arrays import find, mix, rank_in_run, sum_before
from fuzzyspark.blocking.inverted_index import exact_twins
from fuzzyspark.blocking.scoring import scored
from fuzzyspark.channels import ANSWERS, CANDIDATES, LEFT, PARTNERS, RECORD_COLUMNS, RIGHT
from fuzzyspark.columns import Cutoff
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.outcome import Trace
from fuzzyspark.pipeline.records import hash_ids
from fuzzyspark.quality.explain.findings import Cause
from fuzzyspark.quality.explain.rows import numbered_rows
from fuzzyspark.quality.explain.scores import REFUSED, Asked, just_under, rounded, threshold_cause
from fuzzyspark.quality.explain.search import LIMIT, search_causes
from fuzzyspark.quality.trace import where
from fuzzyspark.resolve.decisions import as_pairs, is_listed
from fuzzyspark.resolve.ranking import Ranker
from fuzzyspark.settings import LookupSettings


@dataclass(frozen=True)
class Standing:
    """How a pair does among its input row's candidates, if it is let in."""

    confidence: float
    accepted: bool  # by the threshold or the model
    likely: bool  # by the cut-off as well
    rank: int  # of the last reference row that normalises alike
    rank_by_similarity: int


def lookup_verdicts(replay: Replay, asked: Asked) -> Iterator[dict[str, Any]]:
    trace, settings = replay.trace, replay.options.settings
    ranker, left = trace.resolver, asked.left.id
    assert isinstance(ranker, Ranker) and isinstance(settings, LookupSettings)
    candidates = where(trace.candidates, CANDIDATES, "left", left)
    ours = where(trace.records, LEFT.records, "id", left)
    right, theirs = _reference_records(trace, asked, candidates)
    standings = _standings(
        ranker, ours, theirs, candidates, np.stack([left, right], axis=1)[(left >= 0) & (right >= 0)]
    )
    unseen = asked.comparable & ~is_listed(left, right, as_pairs(candidates))
    lost = search_causes(trace, left[unseen], right[unseen])
    ends_early = ranker.search.settle_exact and not trace.exhaustive
    settled = set(ours["id"].to_numpy()[exact_twins(ours, theirs)] if ends_early else ())
    refused, decided = (is_listed(left, right, pairs) for pairs in (ranker.rules.different, ranker.rules.same))
    answers, takers = _answers(replay, asked, settings)

    def causes(index: int, standing: Standing, own: list[dict[str, Any]]) -> Iterator[Cause]:
        pair, similarity = (left[index], right[index]), asked.similarity(index)
        by_model = ranker.threshold is None and not standing.accepted
        rank = standing.rank_by_similarity if by_model else standing.rank
        more = f"max_matches={rank}", {"max_matches": rank}
        ahead = (
            f"reference row {own[-1]['label']}, with a similarity of {rounded(own[-1]['similarity'])}" if own else ""
        )
        if not decided[index]:
            yield from [REFUSED] if refused[index] else []
            yield from asked.exact_causes(index)
            if pair[0] in settled and pair in lost:
                yield Cause("exact match", f"the search ended at {ahead}", *more)
            if pair in lost and not (pair[0] in settled and lost[pair] is LIMIT):
                yield lost[pair]
            yield from asked.floor_causes(index)
        later = []
        if not standing.accepted:
            later.append(threshold_cause(similarity, ranker.threshold, standing.confidence))
        elif not standing.likely:
            cutoff = Cutoff(
                similarity=min(ranker.likely.similarity, just_under(similarity)),
                confidence=min(ranker.likely.confidence, just_under(standing.confidence)),
            )
            later.append(
                Cause("cut-off", f"it falls short of likely={ranker.likely}", f"likely={cutoff}", {"likely": cutoff})
            )
        if settings.one_to_one:
            if (taker := takers.get(asked.right.row[index])) or own:
                reason = f"the reference row went to input row {taker}" if taker else f"the input row took {ahead}"
                later.append(
                    Cause("one-to-one", reason, f"one_to_one=False, {more[0]}", {"one_to_one": False, **more[1]})
                )
        elif rank > settings.max_matches and not (pair[0] in settled and pair in lost):
            reason = f"the last place went to {ahead}" if own else f"it ranks {rank:,} among the candidates"
            # The model turns a pair down because of a competing candidate that it accepts.
            later.insert(0 if by_model and own else len(later), Cause("rival", reason, *more))
        yield from later

    for index in range(asked.count):
        own = answers[asked.left.row[index]]
        if match := next((answer for answer in own if answer["other"] == asked.right.row[index]), None):
            note = f"match {match['rank']} of the input row{', by a decision' if decided[index] else ''}"
            yield {"matched": True, "confidence": rounded(match["confidence"]), "rank": match["rank"], "note": note}
        elif asked.blank[index] and not decided[index]:
            yield {"matched": False, "causes": (asked.blank_cause(index),)}
        else:
            standing = standings[left[index], right[index]]
            yield {"matched": False, "confidence": standing.confidence, "causes": tuple(causes(index, standing, own))}


def _reference_records(trace: Trace, asked: Asked, candidates: pa.Table) -> tuple[np.ndarray, pa.Table]:
    """The ids of the reference rows asked about, and their records together with those of the candidates.

    A stored index fetches only the rows that its search meets, so the others get their records here.
    """
    partners = where(trace.candidates, PARTNERS, "id", candidates["right"].to_numpy())
    fetched = where(trace.records, RIGHT.records, "id", asked.right.id)
    absent = (asked.right.id < 0) & ~asked.blank
    ids = np.where(absent, hash_ids(mix(asked.right.row)), asked.right.id)
    made = asked.records[asked.count :].append_column("id", [ids]).append_column("copies", [np.ones_like(ids)])
    tables = [table.select(RECORD_COLUMNS) for table in (partners, fetched, made.filter(absent))]
    return ids, pa.concat_tables(tables)


def _answers(
    replay: Replay, asked: Asked, settings: LookupSettings
) -> tuple[dict[int, list[dict[str, Any]]], dict[int, str]]:
    """The run's matches for each input row, best first, and under `one_to_one` who has each reference row."""
    answers = where(replay.outcome.answers, ANSWERS, ROW, asked.left.row).sort_by("rank")
    own = defaultdict(list)
    labels = numbered_rows(replay, RIGHT, answers["other"].to_numpy()).labels
    for answer, label in zip(answers.to_pylist(), labels, strict=True):
        own[answer[ROW]].append(answer | {"label": label})
    if not settings.one_to_one:
        return own, {}
    taken = where(replay.outcome.answers, ANSWERS, "other", asked.right.row)
    labels = numbered_rows(replay, LEFT, taken[ROW].to_numpy()).labels
    return own, dict(zip(taken["other"].to_pylist(), labels, strict=True))


def _standings(
    ranker: Ranker, ours: pa.Table, theirs: pa.Table, candidates: pa.Table, pairs: np.ndarray
) -> dict[tuple[int, int], Standing]:
    """Pairs of one input record take turns, so that each meets only the competitors that the run gave it."""
    pairs, real, standings = np.unique(pairs, axis=0), as_pairs(candidates), {}
    turns = rank_in_run(pairs[:, 0])
    for turn in np.unique(turns):
        now = pairs[turns == turn]
        field = np.unique(np.concatenate([now, real[find(real[:, 0], now[:, 0]) >= 0]]), axis=0)
        different = ranker.rules.different
        lenient = replace(
            ranker, rules=replace(ranker.rules, different=different[~is_listed(different[:, 0], different[:, 1], now)])
        )
        for batch in scored(ranker.search, ours, pa.table({"left": field[:, 0], "right": field[:, 1]}), theirs):
            batch.comparison.allowed |= is_listed(batch.left, batch.right, now)
            ranked = replace(lenient, likely=Cutoff()).rank(batch)
            left, right, copies, similarity, confidence, accepted, decided = (
                ranked[name].to_numpy()
                for name in ("left", "right", "copies", "similarity", "confidence", "accepted", "decided")
            )
            likely = lenient.rank(batch)["accepted"].to_numpy()
            ranks = sum_before(left, copies) + copies + ranked["vacated"].to_numpy()
            for at in np.flatnonzero(is_listed(left, right, now)):
                competition = slice(np.searchsorted(left, left[at]), np.searchsorted(left, left[at], "right"))
                alike = copies[competition][(similarity[competition] >= similarity[at]) | decided[competition]].sum()
                facts = rounded(confidence[at]), accepted[at], likely[at], int(ranks[at]), int(alike)
                standings[left[at], right[at]] = Standing(*facts)
    return standings
