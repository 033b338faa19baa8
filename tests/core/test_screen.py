"""The screen of a large grouping, on a table that is small enough to be scored in full beside it."""

import random

import numpy as np
import pyarrow as pa
import pytest
from local_runs import dirty, frame_of, group, people
from pandas.testing import assert_frame_equal

import fuzzyspark as fs
from fuzzyspark.channels import CANDIDATES, LEFT, PARTNERS
from fuzzyspark.pipeline import groups
from fuzzyspark.resolve import screen
from fuzzyspark.resolve.decisions import as_pairs
from fuzzyspark.resolve.screen import BLANK, EQUAL, LEVELS, STEPS, Ends, Screen

PEOPLE = people(3, 500)
ROWS = PEOPLE + dirty(4, PEOPLE, 700)


@pytest.fixture
def screening(monkeypatch):
    monkeypatch.setattr(groups, "LEAST_CANDIDATES", 1)
    monkeypatch.setattr(screen, "LEAST_KEPT", 100)
    monkeypatch.setattr(screen, "CHUNK", 300)


def expected_level(ours, theirs):
    if not ours or not theirs:
        return BLANK
    if (ours[:8], ours[-8:], min(len(ours), 16)) == (theirs[:8], theirs[-8:], min(len(theirs), 16)):
        return EQUAL
    ends = [[a == b for a, b in zip(ours[::way][:8], theirs[::way], strict=False)] for way in (1, -1)]
    shorter, longer = sorted(map(len, (ours, theirs)))
    gap = min(max(min(shorter, 16) - sum([*end, False].index(False) for end in ends), 0), screen.MAX_GAP)
    return gap * STEPS + min(STEPS * max(map(sum, ends)) // min(longer, 8), STEPS - 1)


def test_agreement_levels_are_those_of_a_plain_loop():
    rng = random.Random(0)
    values = ["".join(rng.choices("aaaab", k=rng.randrange(20))) for _ in range(4000)]
    pairs = list(zip(values[:2000], values[2000:], strict=True))
    sides = (Ends.of(pa.array([f"{value}\x1f" for value in side]), 1) for side in zip(*pairs, strict=True))
    assert screen._levels(*sides)[0].tolist() == [expected_level(*pair) for pair in pairs]


def test_values_that_have_changed_columns_pass():
    texts = ["ann\x1flee\x1fyork\x1f", "lee\x1fann\x1fyork\x1f", "bob\x1fray\x1fyork\x1f"]
    records = pa.table({"id": [0, 1, 2], "text": texts})
    strict = Screen(np.zeros((3, LEVELS), np.int32), bar=1)
    assert strict.passes(records, records, np.array([0, 0]), np.array([1, 2])).tolist() == [True, False]


def test_it_drops_many_candidates_and_keeps_the_groups(request):
    whole = group(ROWS, threshold="auto")
    assert whole.outcome.trace.resolver.screen is None
    request.getfixturevalue("screening")
    screened = group(ROWS, threshold="auto")
    trace = screened.outcome.trace
    parts = trace.candidates.collect(CANDIDATES, PARTNERS)
    tables = trace.records.table(LEFT.records), parts[PARTNERS]
    assert trace.resolver.screen.passes(*tables, *as_pairs(parts[CANDIDATES]).T).mean() < 2 / 3
    assert (screened.rows["canonical"] != whole.rows["canonical"]).sum() <= 2


def test_the_answer_is_the_same_for_any_shards_a_saved_model_and_giant_components(screening, monkeypatch):
    first = group(ROWS, threshold="auto", shards=1)
    assert first.outcome.trace.resolver.screen
    assert_frame_equal(group(ROWS, threshold="auto", shards=5, shuffle=1).rows, first.rows)
    assert_frame_equal(group(ROWS, threshold="auto", model=first.summary.model).rows, first.rows)
    monkeypatch.setattr(groups, "small_components", lambda links: None)
    assert_frame_equal(group(ROWS, threshold="auto", shards=3).rows, first.rows)


def test_a_giant_component_does_not_repeat_it(screening, monkeypatch):
    calls, passes = [], Screen.passes
    monkeypatch.setattr(Screen, "passes", lambda *args: calls.append(1) or passes(*args))
    monkeypatch.setattr(groups, "small_components", lambda links: None)
    group(ROWS, threshold="auto", shards=1)
    assert len(calls) == 1


@pytest.mark.parametrize("settings", [{"threshold": 0.7}, {"threshold": "auto", "exhaustive": True}])
def test_a_number_and_an_exhaustive_search_score_every_candidate(screening, settings):
    assert group(ROWS[:200] + ROWS[-400:], **settings).outcome.trace.resolver.screen is None


def test_a_decision_gets_past_it_and_explain_names_it(screening, monkeypatch):
    monkeypatch.setattr(Screen, "fitted", lambda *_: Screen(np.zeros((3, LEVELS), np.int32), bar=1))
    twins = [(name, f"{street}s", city) for name, street, city in PEOPLE[:2]]
    rows, on = frame_of(twins + ROWS, ["name", "street", "city"]), ["name", "street", "city"]
    decisions = pa.table({"left": [0], "right": [2], "decision": ["same"]})
    result = fs.group(rows, on, key="id", decisions=decisions)
    assert result["_key_out"][0] == result["_key_out"][2]
    assert fs.explain(result, 1, 3).stage == "screen"


def test_check_recall_counts_what_it_loses(screening, monkeypatch):
    def recall(bar):
        monkeypatch.setattr(Screen, "fitted", lambda *_: Screen(np.zeros((3, LEVELS), np.int32), bar))
        return group(ROWS, threshold="auto", check_recall=True).outcome.recall

    found, total = recall(bar=0)
    assert found > 0.9 * total > 0
    assert recall(bar=1) == (0, total)
