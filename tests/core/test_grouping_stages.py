import random
from itertools import combinations

import numpy as np
import pytest
from local_runs import dirty, group, people, word
from pandas.testing import assert_frame_equal

import fuzzyspark as fs
from fuzzyspark.blocking import scoring as batches
from fuzzyspark.blocking import token_join
from fuzzyspark.pipeline import group_rows as output
from fuzzyspark.resolve import clustering

pytestmark = pytest.mark.usefixtures("with_blocking")
ROWS = dirty(2, people(1, 90), 260) + [(None, None, None)] * 2


def test_one_more_letter_groups_at_the_usual_threshold():
    assert group(["jayant", "jayanth", "joanna"]).groups == [[0, 1], [2]]


@pytest.mark.parametrize("typical", [True, False])
@pytest.mark.parametrize("threshold", [0, 0.3, 0.6, 0.9, 1])
@pytest.mark.parametrize(
    "on",
    [None, [fs.Fuzzy("name", min_similarity=0.6), fs.Fuzzy("street", numerals="leading"), fs.Exact("city")]],
    ids=["plain", "constrained"],
)
def test_every_member_answers_to_its_canonical_row(on, threshold, typical):
    rows = ROWS[-120:]
    result = group(rows, on=on, threshold=threshold, typical=typical, shards=3)
    found = result.rows
    assert list(found["id"]) == list(range(len(rows)))
    assert (found["is_canonical"] == (found["id"] == found["canonical"])).all()
    assert found["is_canonical"][found["canonical"]].all() and (found["score"][found["is_canonical"]] == 1).all()
    members = found[~found["is_canonical"]]
    same = np.array([rows[a] == rows[b] for a, b in zip(members["id"], members["canonical"], strict=True)], bool)
    scores = result.all_pairs(rows, rows)[members["id"], members["canonical"]]
    # Rows that normalise alike are together even where a blank fails a floor.
    assert ((scores == members["score"]) | ((scores < 0) & (members["score"] == 1)) | same).all()
    assert (members["score"] >= threshold).all()
    assert result.outcome.counts["groups"] == found["is_canonical"].sum()
    assert found["is_canonical"][-2:].all()


def test_a_small_table_has_every_pair_scored(monkeypatch):
    monkeypatch.undo()
    rng = random.Random(1)
    names = sorted({f"{word(rng)} {word(rng)}" for _ in range(300)})
    assert group(names, threshold=0.5).outcome.counts["scored"] == len(names) * (len(names) - 1) // 2


@pytest.mark.parametrize("threshold", [0.5, 0.8, "auto"])
def test_settling_cliques_in_advance_gives_the_groups_that_linkage_does(threshold, monkeypatch):
    settled = group(ROWS, threshold=threshold).rows
    monkeypatch.setattr(clustering, "SMALL_COMPONENT", 0)
    assert_frame_equal(group(ROWS, threshold=threshold).rows, settled)


def test_a_chain_does_not_become_one_group_and_the_rest_regroup():
    rng = random.Random(0)
    words = [word(rng) for _ in range(70)]
    result = group([" ".join(words[start : start + 10]) for start in range(60)], threshold=0.75)
    assert all(members[-1] - members[0] <= 6 for members in result.groups)
    assert len(result.groups) <= 30


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": "auto"},
        {"threshold": 0.3},
        {"threshold": 0.6, "exhaustive": True},
        {"typical": False, "check_recall": True},
        {
            "sources": list("abc" * 100)[: len(ROWS)],
            "threshold": 0.5,
            "decisions": [(0, 1, "same"), (1, 2, "different")],
        },
    ],
    ids=["auto", "low", "exhaustive", "ordered", "rules"],
)
def test_row_order_shards_and_batch_sizes_change_nothing(monkeypatch, settings):
    plain = group(ROWS, **settings)
    monkeypatch.setattr(batches, "BATCH_BYTES", 30_000)
    monkeypatch.setattr(output, "CHUNK_ROWS", 7)
    monkeypatch.setattr(token_join, "CHUNK_POSTINGS", 500)
    for shards in (2, 13):
        other = group(ROWS, **settings, shards=shards, shuffle=shards)
        assert_frame_equal(other.rows, plain.rows, check_exact=True)
        assert other.outcome.recall == plain.outcome.recall


def test_256_shards_change_nothing():
    assert_frame_equal(group(ROWS[:40], shards=256).rows, group(ROWS[:40]).rows, check_exact=True)


@pytest.mark.parametrize("threshold", [0.8, "auto"])
def test_copies_are_together_and_blanks_alone(threshold):
    rows = ["Ida Voss", "IDA  VOSS.", "Ïda Voss", None, None, "", "N/A", "n/a"]
    assert group(rows, threshold=threshold).groups == [[0, 1, 2], [3], [4], [5], [6], [7]]


def test_the_typical_row_is_the_one_most_like_the_others():
    rows = ["Marlow Quintero", "Marlowe Quinterro", "Marlowe Quintero", "Marlowe Qintero"]
    assert set(group(rows).rows["canonical"]) == {2}
    assert set(group(rows, typical=False).rows["canonical"]) == {0}
    assert set(group(["ACME", "Acme", "acme", "Acme"]).rows["canonical"]) == {1}


def test_many_spellings_of_one_thing_make_one_group():
    rows = [f"Quillfeather Stationers and Bookbinders of Marrowby {a}{b}" for a in "bcdfghjklm" for b in "aeiouy"]
    assert len(group(rows + [name for name, *_ in people(1, 200)], threshold=0.5).groups[0]) == len(rows)


@pytest.mark.parametrize("threshold", [0.5, "auto"])
@pytest.mark.parametrize("seed", range(4))
def test_decisions_hold_through_chains(seed, threshold):
    rng, rows = random.Random(seed), [*dirty(seed, people(seed, 8), 80), (None, None, None)]
    side = [rng.randrange(6) for _ in rows]  # decisions that follow one partition cannot contradict each other
    pairs = [*rng.sample(list(combinations(range(len(rows)), 2)), 150), (0, 80)]
    decisions = [(a, b, "same" if side[a] == side[b] else "different") for a, b in pairs]
    canonical = group(rows, threshold=threshold, decisions=decisions, shards=1 + seed).rows["canonical"]
    for a, b, verdict in decisions:
        assert (canonical[a] == canonical[b]) == (verdict == "same")


def test_a_never_rule_holds_against_a_go_between_and_against_copies():
    rows = ["Marlowe Quintero", "Marlowe Quinterro", "Marlowe Quinterros"]
    assert len(group(rows).groups) == 1
    assert group(rows, decisions=[(0, 2, "different")]).groups in ([[0, 1], [2]], [[0], [1, 2]])
    assert sorted(map(len, group(["Ida"] * 5, decisions=[(0, 1, "different")]).groups)) == [1, 4]


@pytest.mark.parametrize("threshold", [0.8, "auto"])
def test_decisions_about_copies_leave_them_together(threshold):
    rows = ["Ida"] * 300 + ["Zed Okafor"] + [name for name, *_ in people(1, 100)]
    decisions = [(row, 300, "different") for row in range(250)]
    assert group(rows, decisions=decisions, threshold=threshold).groups[0] == list(range(300))


def test_a_decision_about_a_copy_with_a_blank_under_a_floor_leaves_it_with_the_others():
    rows, on = [("Ida Voss", None)] * 3 + [("Zed", "York")], ["a", fs.Fuzzy("b", min_similarity=0.5)]
    assert group(rows, on=on, decisions=[(0, 3, "different")]).groups == group(rows, on=on).groups


def test_contradictions_name_the_chain():
    with pytest.raises(fs.DataError, match="'3' and '0' different, but also say '3' = '2' = '1' = '0'"):
        group(
            list("abcde"),
            decisions=[(0, 1, "same"), (2, 1, "same"), (2, 3, "same"), (2, 4, "same"), (3, 0, "different")],
        )
    with pytest.raises(fs.DataError, match="'1' and '1' different"):
        group(list("ab"), decisions=[(1, 1, "different")])


@pytest.mark.parametrize("threshold", [0.4, "auto"])
def test_one_row_for_each_source(threshold):
    sources = random.Random(1).choices(["crm", "web", "till", None], k=len(ROWS))
    groups = group(ROWS, sources=sources, threshold=threshold, shards=2).groups
    for members in groups:
        named = [sources[row] for row in members if sources[row]]
        assert len(named) == len(set(named))
    assert len(groups) < 0.7 * len(ROWS)


@pytest.mark.parametrize(("copies", "sources"), [(3, 2), (150, 2), (40, 5), (1, 200)])
def test_copies_from_several_sources_fill_their_groups(copies, sources):
    labels = [str(row // copies) for row in range(copies * sources)]
    groups = group(["Marlowe Quintero"] * len(labels), sources=labels).groups
    assert list(map(len, groups)) == [sources] * copies


def test_one_per_with_decisions():
    rows, sources = ["Ida Voss", "Ida Voss", "Ida Vosss", "Zed Okafor"], ["crm", "web", "web", "web"]
    assert group(rows, sources=sources).groups == [[0, 1], [2], [3]]
    assert group(rows, sources=sources, decisions=[(0, 1, "different")]).groups == [[0, 2], [1], [3]]
    assert group(rows, sources=sources, decisions=[(0, 3, "same")]).groups == [[0, 3], [1], [2]]


def test_a_decision_overrules_one_per_and_the_group_still_grows():
    rows, sources = ["Ida Voss"] * 4, ["crm", "crm", "web", "web"]
    assert group(rows, sources=sources, decisions=[(0, 1, "same")]).groups in ([[0, 1, 2], [3]], [[0, 1, 3], [2]])


def test_exact_columns_alone():
    assert group(["a", "A ", "b", None, None], on=fs.Exact("code"), threshold="auto").groups == [[0, 1], [2], [3], [4]]


@pytest.mark.parametrize("settings", [{}, {"threshold": "auto", "check_recall": True}, {"exhaustive": True}])
@pytest.mark.parametrize("rows", [[], [None], ["a"], [None, None]])
def test_nothing_to_group(rows, settings):
    for shards in (1, 3):
        assert group(rows, shards=shards, **settings).groups == [[row] for row in range(len(rows))]
