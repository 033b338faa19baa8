"""fs.evaluate against listing every pair."""

import math
import random
from itertools import combinations

import pandas as pd
import pytest
from results import table

import fuzzyspark as fs

PAIRS = "left right"
DECISIONS = f"{PAIRS} decision"
KEYS = {"key": "id", "reference_key": "id"}


@pytest.fixture(autouse=True, params=[1, 3], ids="{} shards".format)
def shards(request, monkeypatch):
    monkeypatch.setattr("fuzzyspark.engine.local.engine.shards_for", lambda *_: request.param)


def assert_curve(evaluation, scored, true, judged=None):
    for point in evaluation.curve:
        found = {pair for pair, score in scored.items() if score >= point.threshold}
        found &= found if judged is None else judged
        counts = (point.true_positives, point.false_positives, point.false_negatives)
        assert counts == (len(found & true), len(found - true), len(true - found))
    assert evaluation.f1 == evaluation.curve[0].f1 > 0


def decisions(judged, true):
    return table([(*pair, "same" if pair in true else "different") for pair in judged], DECISIONS)


@pytest.mark.parametrize("form", ["column", "pairs", "decisions"])
def test_grouping(form):
    chance = random.Random(1)
    rows = [(str(n), str(n % 9), 1.0 if n < 9 else chance.randint(20, 100) / 100) for n in range(60)]
    rows = [(*row, chance.choice([row[1], row[1], "x", None])) for row in rows]
    result = table(rows, "_key_in _key_out _score entity")
    scored = {(a[0], b[0]): min(a[2], b[2]) for a, b in combinations(rows, 2) if a[1] == b[1]}
    true = {(a[0], b[0]) for a, b in combinations(rows, 2) if a[3] and a[3] == b[3]}
    if form == "column":
        labelled = {(a[0], b[0]) for a, b in combinations(rows, 2) if a[3] and b[3]}
        assert_curve(fs.evaluate(result, "entity"), scored, true, labelled)
    elif form == "pairs":
        both_ways = [*true, *(pair[::-1] for pair in true), ("1", "1")]
        assert_curve(fs.evaluate(result, table(both_ways, PAIRS)), scored, true)
    else:
        judged = set(chance.sample(sorted({*scored, *true}), 120))
        assert_curve(fs.evaluate(result, decisions(judged, true)), scored, true & judged, judged)


@pytest.mark.parametrize("form", ["column", "pairs", "decisions"])
def test_lookup(form):
    chance = random.Random(2)
    rows = []
    for n in range(80):
        right = chance.choice(["0", "1", None])
        matches = chance.sample("012", chance.randint(0, 2))
        rows += [(str(n), right, to, chance.randint(1, 100) / 100, rank + 1) for rank, to in enumerate(matches)]
        rows += [] if matches else [(str(n), right, None, 0.0, 1)]
    result = table(rows, "id right Ref_id _Similarity _Rank")
    scored = {(row[0], row[2]): row[3] for row in rows if row[2]}
    true = {row[:2] for row in rows if row[1]}
    if form == "column":
        assert_curve(fs.evaluate(result, "right", reference_key="id"), scored, true)
    elif form == "pairs":
        labels = table([(int(a), int(b)) for a, b in true], "ours theirs")
        assert_curve(fs.evaluate(result, labels, **KEYS), scored, true)
    else:
        judged = set(chance.sample(sorted({*scored, *true}), 50))
        assert_curve(fs.evaluate(result, decisions(judged, true), **KEYS), scored, true & judged, judged)


@pytest.fixture(scope="module")
def small():
    rows = [("1", "a", 0.9), ("2", "b", 0.83), ("3", "c", 0.8), ("4", None, 0.0)]
    return table(rows, "id Ref_id _Similarity")


def test_text_gives_the_measures_the_best_threshold_and_what_it_cannot_know(small):
    labels = table([("1", "a"), ("2", "b"), ("4", "d"), ("9", "z")], PAIRS)
    assert str(fs.evaluate(small, labels, **KEYS)).splitlines() == [
        "Precision 0.667, recall 0.500, F1 0.571",
        "Pairs: 2 right, 1 wrong, 2 missed",
        "Labels that name a row which the result lacks, and count as not matched: 1",
        "",
        "threshold  precision  recall     F1",
        "     0.80      0.667   0.500  0.571",
        "     0.83      1.000   0.500  0.667  best",
        "     0.85      1.000   0.250  0.400",
        "     0.90      1.000   0.250  0.400",
        "The result holds no lower scores; to see them, run again with a lower threshold.",
    ]


def test_precision_of_no_matches_is_nan(small):
    evaluation = fs.evaluate(small[3:], "id", **KEYS)
    assert math.isnan(evaluation.precision)
    assert evaluation.recall == evaluation.f1 == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("1", "a", "same"), ("1", "a", "Different")], "'1', 'a' is labelled 'different and same'"),
        ([("1", "a", "yes")], "is labelled 'yes'"),
        ([("x", "a", "same")], "no label names a row"),
        ([], "hold no pair"),
    ],
)
def test_bad_labels_are_refused(small, rows, message):
    with pytest.raises(fs.DataError, match=message):
        fs.evaluate(small, table(rows, DECISIONS), **KEYS)


def test_a_lookup_needs_its_keys(small):
    with pytest.raises(fs.ConfigError, match="key and reference_key"):
        fs.evaluate(small, "id")


def test_the_output_of_an_ssis_grouping_as_labels():
    """Its _key_in numbers the rows in its own way, and it names only each row's canonical row."""
    result = table([(n, n, "bc"[n == "c"], 0.9) for n in "abcd"], "id _key_in _key_out _score")
    ssis = table([(1, 1, "d", 1.0), (2, 1, "a", 0.8), (3, 1, "c", 0.8), (4, 4, "b", 1.0)], "_key_in _key_out id _score")
    evaluation = fs.evaluate(result, ssis, key="id")
    assert (evaluation.true_positives, evaluation.false_positives, evaluation.false_negatives) == (1, 2, 2)
    assert fs.evaluate(result, result.select(["_key_in", "_key_out"])).f1 == 1
    lacking = fs.evaluate(result[:3], ssis, key="id")
    assert (lacking.unknown, lacking.false_negatives) == (1, 3)
    with pytest.raises(fs.ConfigError, match="name an id column that both tables have"):
        fs.evaluate(result, ssis)


def test_the_output_of_an_ssis_lookup_as_labels(small, tmp_path):
    ssis = pd.DataFrame({"buyer": "x", "id": ["1", "2", "3", "4"], "Ref_id": ["a", "z", None, "d"], "_Similarity": 0.5})
    ssis.to_csv(tmp_path / "ssis.csv", index=False)
    for labels in (ssis, tmp_path / "ssis.csv"):
        evaluation = fs.evaluate(small, labels, **KEYS)
        assert (evaluation.true_positives, evaluation.false_positives, evaluation.false_negatives) == (1, 2, 2)
    with pytest.raises(fs.ConfigError, match="call that 'Ref_id'"):
        fs.evaluate(small, ssis.drop(columns="Ref_id"), **KEYS)
