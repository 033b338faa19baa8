from collections import Counter
from functools import partial

import numpy as np
import pytest
from local_runs import dirty, lookup, people
from pandas.testing import assert_frame_equal

import fuzzyspark as fs
from fuzzyspark.pipeline import matches as run
from fuzzyspark.resolve import one_to_one


def taken(result):
    return [found for matches in result.matches for found in matches]


@pytest.mark.parametrize("seed", range(4))
def test_no_pair_would_rather_have_each_other(seed):
    clean = people(seed, 25)
    source, reference = dirty(seed, clean, 60), clean + clean[:10] + dirty(seed + 50, clean, 15)
    result = lookup(source, reference, one_to_one=True, threshold=0.5, exhaustive=True)
    assert max(Counter(taken(result)).values()) == 1
    scores, found = result.all_pairs(source, reference), result.rows.dropna(subset="ref")
    left, right = found["id"].to_numpy(), found["ref"].to_numpy(int)
    assert np.allclose(scores[left, right], found["similarity"])
    held = [np.zeros(len(source)), np.zeros(len(reference))]
    held[0][left] = held[1][right] = scores[left, right]
    assert not ((scores >= 0.5) & (scores > held[0][:, None]) & (scores > held[1])).any()


def test_the_loser_takes_its_second_choice():
    result = lookup(["Marlowe Quint", "Marlowe Quintt"], ["Marlowe Quint", "Marlow Quintts"], one_to_one=True)
    assert result.matches == [[0], [1]]


@pytest.mark.parametrize("threshold", [0.8, "auto"])
@pytest.mark.parametrize("spelling", ["Marlowe Quintero", "Marlowe Quinterro"])
@pytest.mark.parametrize(("inputs", "references"), [(300, 200), (200, 300)])
def test_copies_of_one_value_pair_off(spelling, inputs, references, threshold):
    others = [name for name, *_ in people(1, 100)]
    reference = ["Marlowe Quintero"] * references + others
    result = lookup([spelling] * inputs, reference, one_to_one=True, threshold=threshold, shards=3)
    assert sorted(taken(result)) == list(range(200))
    assert all(result.matches[:200])


def test_copies_go_to_those_equal_as_typed():
    result = lookup(["acme", "Acme", "ACME"], ["ACME", "acme.", "Acme"], one_to_one=True)
    assert result.matches == [[1], [2], [0]]


@pytest.mark.parametrize("task_edges", [0, 40])
def test_rounds_across_shards_end_as_one_task_does(monkeypatch, task_edges):
    clean = people(7, 150)
    source, reference = dirty(8, clean, 400), clean + clean[:60]
    alone = lookup(source, reference, one_to_one=True, threshold=0.2)
    monkeypatch.setattr(run, "assigned", partial(one_to_one.assigned, task_edges=task_edges))
    assert_frame_equal(lookup(source, reference, one_to_one=True, threshold=0.2, shards=5, shuffle=1).rows, alone.rows)


def test_decisions_choose_first():
    source, reference = ["Marlowe Quint", "Zed Okafor"], ["Marlowe Quint", "Marlowe Quintt"]
    assert lookup(source, reference, one_to_one=True, decisions=[(1, 0, "same")]).matches == [[1], [0]]
    assert lookup(source, reference, one_to_one=True, decisions=[(0, 0, "different")]).matches == [[1], []]


def test_a_decision_takes_one_copy_of_many():
    result = lookup(
        ["Ida Voss"] * 4, ["Ida Voss"] * 4, one_to_one=True, decisions=[(0, 3, "same"), (1, 0, "different")]
    )
    assert sorted(taken(result)) == [0, 1, 2, 3]
    assert result.matches[0] == [3] and result.matches[1] != [0]


@pytest.mark.parametrize("second", [(1, 0), (0, 1)])
def test_two_decisions_for_one_row_are_refused(second):
    with pytest.raises(fs.DataError, match=r"\('0', '0'\).*only once"):
        lookup(["a", "b"], ["a", "b"], one_to_one=True, decisions=[(0, 0, "same"), (*second, "same")])


@pytest.mark.parametrize(("source", "reference"), [([], ["Ida"]), (["Ida"], []), ([None], [None])])
def test_nothing_to_assign(source, reference):
    assert lookup(source, reference, one_to_one=True, shards=2).matches == [[]] * len(source)
