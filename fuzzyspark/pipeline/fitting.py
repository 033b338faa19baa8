"""Fit a model on the driver, to a sample of the candidates and to those that decisions name."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fuzzyspark.arrays import U64, find, mix
from fuzzyspark.blocking.scoring import Batch
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import LEFT
from fuzzyspark.engine.flow import Flow, Parcel, Parts
from fuzzyspark.model.answers import Answers
from fuzzyspark.model.fit import calibrate, fit, untrained
from fuzzyspark.model.model import Model
from fuzzyspark.pipeline.blocking import find_candidates
from fuzzyspark.pipeline.samples import SAMPLE_RECORDS, first_pairs
from fuzzyspark.progress import progress
from fuzzyspark.resolve.decisions import Rules, is_listed

MOST_TEACHERS = 2_000  # left records whose decisions teach. All decisions overrule.
NO_IDS = np.zeros(0, np.int64)


def fitting_sample(records: Flow, candidates: Flow, search: Search, rules: Rules) -> tuple[Batch, np.ndarray]:
    """Some scored candidates, and which of them were drawn at random."""
    progress(0.55, "fitting")
    decided = np.unique(np.append(rules.same[:, 0], rules.different[:, 0]))
    teachers = decided[np.argsort(mix(decided))[:MOST_TEACHERS]]
    if search.self_join and search.spec.has_exact_key and search.spec.fuzzy:
        candidates = _regardless_of_exact_keys(records, search, rules)
    return first_pairs(records, candidates, search, teachers)


def fitted_model(batch: Batch, drawn: np.ndarray, search: Search, rules: Rules) -> Model:
    same, different = (is_listed(batch.left, batch.right, pairs) for pairs in (rules.same, rules.different))
    answered = np.flatnonzero(same | different)
    return fit(*untrained(batch, drawn, search), Answers(answered, same[answered]))


def calibrated_model(records: Flow, candidates: Flow, search: Search) -> Model:
    progress(0.55, "fitting")
    return calibrate(*untrained(*first_pairs(records, candidates, search, NO_IDS), search))


def _regardless_of_exact_keys(records: Flow, search: Search, rules: Rules) -> Flow:
    """The candidates among the first records if there were no exact columns.

    Those hide the strangers whose scores show where matches end. Without them the fit would be more lenient, and an
    exact column would add matches.
    """
    share = SAMPLE_RECORDS / max(records.count(LEFT.records), 1)
    stage = partial(_without_exact_keys, share, np.append(rules.same, rules.different))
    return find_candidates(records.only(LEFT.records).each(stage), search, rules, exhaustive=False)


def _without_exact_keys(share: float, decided: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    ids = parts[LEFT.records]["id"].to_numpy()
    records = (
        parts[LEFT.records]
        .select(list(LEFT.records.columns))
        .filter((ids <= share * 2.0**63) | (find(ids, decided) >= 0))
    )
    yield LEFT.records.at(
        shard, records.drop_columns("exact_key").append_column("exact_key", [np.zeros(len(records), U64)])
    )
