"""Invariants, on seeded rows that are dirty, odd or both."""

import random

import numpy as np
import pytest
from local_runs import columns_of, dirty, group, lookup, people
from test_text_kernels import odd_values

import fuzzyspark as fs
from fuzzyspark.comparators import value_pairs
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.comparators.statistics import term_statistics
from fuzzyspark.text.records import Spec, make_records

WORDS = [
    "ann",
    "anne",
    "a",
    "marie",
    "annemarie",
    "st",
    "street",
    "am",
    "12",
    "12a",
    "1.5",
    "1.51",
    "sam",
    "2025550134",
]


def table(seed, count=60):
    rng, odd = random.Random(seed), odd_values(seed)
    wordy = [tuple(" ".join(rng.choices(WORDS, k=rng.randrange(5))) for _ in range(3)) for _ in range(count)]
    return wordy + dirty(seed, people(seed, 6), count // 3) + [tuple(rng.choices(odd, k=3)) for _ in range(count // 2)]


def columns(seed):
    rng = random.Random(seed)
    return tuple(fs.Fuzzy(name, weight=rng.choice([0.01, 1, 40]), contains=rng.random() < 0.3) for name in "abc")


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_scores_are_bounded_symmetric_and_one_only_for_equals(seed, width):
    spec = Spec(columns(seed)[:width])
    records = make_records(columns_of(table(seed), width), spec)
    texts, count = records["text"], len(records["text"])
    statistics = term_statistics(texts, width, count)
    left, right = np.divmod(np.arange(count * count), count)
    compared = Scorer(texts, spec.fuzzy, statistics).compare(left, right)
    for scores in (compared.similarity, *compared.columns.T):
        square = scores.reshape(count, count)
        assert ((square >= 0) & (square <= 1)).all()
        np.testing.assert_allclose(square, square.T, atol=2e-6)
    plain = np.array(texts.to_pylist(), object)
    assert ((compared.similarity == 1) == ((plain[left] == plain[right]) & ~records["blank"][left])).all()
    for pair in random.Random(seed).sample(range(len(left)), 40):
        alone = Scorer(texts.take([left[pair], right[pair]]), spec.fuzzy, statistics).compare(
            np.array([0]), np.array([1])
        )
        assert alone.similarity[0] == compared.similarity[pair]


@pytest.mark.parametrize("seed", range(3))
def test_repeated_values_compare_as_they_do_when_each_pair_is_aligned_whole(seed, monkeypatch):
    spec = Spec(columns(seed))
    texts = make_records(columns_of(table(seed), 3), spec)["text"]
    statistics, pairs = term_statistics(texts, 3, len(texts)), np.divmod(np.arange(len(texts) ** 2), len(texts))
    shared = Scorer(texts, spec.fuzzy, statistics).compare(*pairs)
    monkeypatch.setattr(value_pairs, "_movable", lambda ours, _: np.ones(ours.shape, bool))
    for name, whole in vars(Scorer(texts, spec.fuzzy, statistics).compare(*pairs)).items():
        np.testing.assert_allclose(getattr(shared, name), whole, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("threshold", [0, 0.6, "auto"])
@pytest.mark.parametrize("seed", range(4))
def test_no_row_is_lost(seed, threshold):
    rows, settings = table(seed), {"on": columns(seed), "threshold": threshold, "shards": 1 + seed}
    grouped = group(rows, **settings).rows
    assert list(grouped["id"]) == list(range(len(rows))) and grouped["score"].between(0, 1).all()
    found = lookup(rows, table(seed + 10) + rows[::3], max_matches=3, **settings).rows
    assert set(found["id"]) == set(range(len(rows))) and not found.duplicated(["id", "ref"]).any()
    assert found["similarity"].between(0, 1).all() and found["confidence"].between(0, 1).all()
