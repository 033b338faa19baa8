import random
from dataclasses import replace

import numpy as np
import pytest
from local_runs import dirty, group, lookup, people, slip, word
from pandas.testing import assert_frame_equal

import fuzzyspark as fs
from fuzzyspark.blocking import cross_join as exhaustive
from fuzzyspark.blocking import scoring as batches
from fuzzyspark.blocking import token_join
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.pipeline import lookup_rows as output

REFERENCE = people(1, 400)
SOURCE = dirty(2, REFERENCE, 200) + people(3, 30) + [(None, "", " ")]


def test_a_digit_in_an_address_leaves_it_above_the_usual_threshold():
    result = lookup(["james@shop.example"], ["James9@shop.example", "maria@shop.example"])
    assert result.matches == [[0]] and result.rows["similarity"][0] > 0.8


def test_the_index_finds_what_exhaustive_search_finds():
    reference = people(4, 1_500)
    source = dirty(5, reference, 300)
    every, indexed = (lookup(source, reference, threshold=0.6, exhaustive=flag).rows for flag in (True, False))
    strong = every["similarity"] >= 0.6
    assert strong.sum() > 250
    assert (indexed["ref"] == every["ref"])[strong].mean() >= 0.99


@pytest.mark.parametrize("shards", [1, 3])
def test_exhaustive_search_is_brute_force(monkeypatch, shards):
    monkeypatch.setattr(exhaustive, "BLOCK_RECORDS", 30)
    source, reference = SOURCE[-70:], REFERENCE[:100] + REFERENCE[:10] + [(None, None, None)]
    on = ["name", fs.Fuzzy("street", min_similarity=0.2), "city"]
    result = lookup(source, reference, on=on, threshold=0.25, max_matches=3, exhaustive=True, shards=shards)
    for scores, found, (_, rows) in zip(
        result.all_pairs(source, reference), result.matches, result.rows.groupby("id"), strict=True
    ):
        best = sorted(scores[scores >= 0.25], reverse=True)[:3]
        assert list(scores[found]) == best and len(set(found)) == len(found)
        assert list(rows["similarity"]) == (best or [0])
        assert list(rows["rank"].dropna()) == list(range(1, len(best) + 1))


def test_exhaustive_search_has_a_limit(monkeypatch):
    monkeypatch.setattr(exhaustive, "MAX_PAIRS", 1_000)
    with pytest.raises(fs.LimitError, match="leave it off"):
        lookup(SOURCE, REFERENCE, exhaustive=True)


def test_an_unmatched_row_comes_once_with_zeros():
    rows = lookup(["Zed Okafor", None], ["Ida Voss"], max_matches=3).rows
    assert list(rows["id"]) == [0, 1] and list(rows["match"]) == ["none"] * 2
    assert rows[["ref", "rank"]].isna().all(axis=None) and (rows[["similarity", "confidence", "name"]] == 0).all(
        axis=None
    )


@pytest.mark.parametrize("shards", [1, 5])
@pytest.mark.parametrize("wanted", [1, 4, 150])
@pytest.mark.parametrize(
    "on",
    [
        ["name", "street", "city"],
        ["name", "street", fs.Exact("city")],
        [fs.Fuzzy("name", min_similarity=0.25), fs.Fuzzy("street", numerals="leading"), "city"],
        [fs.Fuzzy("name", min_similarity=0.25), "street", fs.Exact("city")],
    ],
    ids=["plain", "exact", "numerals and floor", "exact and floor"],
)
def test_threshold_zero_fills_every_place_that_can_be_filled(on, wanted, shards):
    source = [*SOURCE[-45:], ("ψψψ", None, None), ("ψψψ", None, REFERENCE[0][2]), REFERENCE[5]]
    reference = REFERENCE[:200] + REFERENCE[:20] + [("n/a", None, None)]
    result = lookup(source, reference, on=on, threshold=0, max_matches=wanted, shards=shards)
    allowed = result.all_pairs(source, reference) >= 0
    assert [len(set(found)) for found in result.matches] == list(np.minimum(allowed.sum(axis=1), wanted))
    assert all(row[found].all() for row, found in zip(allowed, result.matches, strict=True))


def test_threshold_zero_makes_up_for_refused_rows():
    first = lookup(["ψψψ"], [name for name, *_ in REFERENCE], threshold=0, max_matches=2).matches[0]
    decisions = [(0, found, "different") for found in first]
    (second,) = lookup(
        ["ψψψ"], [name for name, *_ in REFERENCE], threshold=0, max_matches=2, decisions=decisions
    ).matches
    assert len(second) == 2 and not set(first) & set(second)


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": "auto"},
        {"threshold": 0, "max_matches": 3},
        {"threshold": 0.4, "max_matches": 2, "exhaustive": True},
        {"threshold": "auto", "one_to_one": True},
        {"decisions": [(0, 1, "same"), (1, 1, "different")], "check_recall": True},
    ],
    ids=str,
)
def test_row_order_shards_and_batch_sizes_change_nothing(monkeypatch, settings):
    source, reference = SOURCE[-120:] + SOURCE[-60:], REFERENCE[:300] + REFERENCE[:50]
    plain = lookup(source, reference, **settings)
    monkeypatch.setattr(batches, "BATCH_BYTES", 30_000)
    monkeypatch.setattr(output, "CHUNK_ROWS", 7)
    monkeypatch.setattr(token_join, "CHUNK_POSTINGS", 500)
    for shards in (2, 13):
        other = lookup(source, reference, **settings, shards=shards, shuffle=shards)
        assert_frame_equal(other.rows, plain.rows, check_exact=True)
        assert other.outcome.recall == plain.outcome.recall


@pytest.mark.parametrize("threshold", [0, 0.5, "auto"])
def test_a_rows_matches_do_not_depend_on_its_batch(threshold):
    model = lookup(SOURCE, REFERENCE, threshold=threshold).outcome.model if threshold != 0.5 else None
    settings = {"threshold": threshold, "max_matches": 2, "model": model}
    whole = lookup(SOURCE, REFERENCE, **settings).rows
    for count in (1, 40):
        assert_frame_equal(
            lookup(SOURCE[:count], REFERENCE, **settings).rows,
            whole[whole["id"] < count],
            check_dtype=False,
            check_exact=True,
        )


def test_a_higher_threshold_only_removes_matches():
    low = lookup(SOURCE, REFERENCE, threshold=0.3, max_matches=3).rows
    for threshold in (0.5, float(low["similarity"].sort_values().iloc[-100]), 0.9, 1):
        high = lookup(SOURCE, REFERENCE, threshold=threshold, max_matches=3).rows
        assert set(high["id"]) == set(range(len(SOURCE)))
        expected = low[low["similarity"] >= threshold]
        assert high.dropna(subset="ref").to_numpy().tolist() == expected.to_numpy().tolist()


def test_equal_as_typed_comes_first_and_then_the_lowest_key():
    reference = ["ACME", "acme", "Acme", "Acme."]
    assert lookup(["Acme", "aCME"], reference, max_matches=4).matches == [[2, 0, 1, 3], [0, 1, 2, 3]]


def test_rivals_lower_confidence_but_not_similarity():
    sole, rivalled = (lookup(["Marlowe Quint"], ["Marlowe Quint"] * copies).rows.loc[0] for copies in (1, 2))
    assert sole["similarity"] == rivalled["similarity"] == 1
    assert sole["confidence"] > 0.9 > rivalled["confidence"]
    assert (sole["match"], rivalled["match"]) == ("solid", "likely")


def test_the_likely_cutoff_turns_matches_down():
    rows = lookup(
        SOURCE, REFERENCE, threshold=0.2, max_matches=3, likely=fs.Cutoff(similarity=0.5, confidence=0.4)
    ).rows
    found = rows.dropna(subset="ref")
    assert len(found) > 100 and (found["similarity"] >= 0.5).all() and (found["confidence"] >= 0.4).all()


def test_a_weight_decides_between_columns():
    source, reference = [("Marlowe", "Tansy")], [("Marlowe", "Orchid"), ("Quentin", "Tansy")]
    assert lookup(source, reference, on=[fs.Fuzzy("a", weight=5), "b"], threshold=0).matches == [[0]]
    assert lookup(source, reference, on=["a", fs.Fuzzy("b", weight=5)], threshold=0).matches == [[1]]


def test_a_blank_passes_a_floor_or_an_exact_column_only_against_a_blank():
    source, reference = [("Ida Voss", None)], [("Ida Voss", "Leeds"), ("Ida Voss", "")]
    assert lookup(
        source, reference, on=["a", fs.Fuzzy("b", min_similarity=0.1)], threshold=0, max_matches=2
    ).matches == [[1]]
    assert lookup(source, reference, on=["a", fs.Exact("b")], max_matches=2).matches == [[1]]


def test_exact_columns_alone():
    result = lookup(["a-1", "A 1", "b", None], ["A-1", "B", "b", None], on=fs.Exact("code"), max_matches=3)
    assert result.matches == [[0], [], [2, 1], []]
    assert set(result.rows.dropna(subset="ref")["similarity"]) == {1}


def test_decisions_overrule_scores_constraints_and_blanks():
    source = [("Ida Voss", "Leeds"), ("Ida Voss", "Leeds"), ("Ida Voss", "Leeds"), (None, None)]
    reference = [("Ida Voss", "Leeds"), ("Ida Vos", "Leeds"), ("Zed Okafor", "York")]
    decisions = [(0, 2, "same"), (1, 0, "Different "), (3, 0, "same"), (9, 9, "same")]
    for flag in (False, True):
        result = lookup(source, reference, on=["a", fs.Exact("b")], decisions=decisions, shards=3, exhaustive=flag)
        assert result.matches == [[2], [1], [0], [0]]
        assert result.rows["confidence"][0] == 1 and result.rows["similarity"][0] < 0.5


def test_bad_decisions_are_named():
    with pytest.raises(fs.DataError, match="'0' and '1' both same and different"):
        lookup(["a"], ["a", "b"], decisions=[(0, 1, "same"), (0, 1, "different")])
    with pytest.raises(fs.DataError, match="'maybe'"):
        lookup(["a"], ["a"], decisions=[(0, 0, "maybe")])


def test_synonyms():
    source, reference = ["IBM", "12 High St."], ["International Business Machines", "12 High Street", "IBN"]
    synonyms = {"St": "Street", "I.B.M.": "International Business Machines"}
    assert lookup(source, reference, threshold=1).matches == [[], []]
    assert lookup(source, reference, threshold=1, synonyms=synonyms).matches == [[0], [1]]


def test_containment():
    reference = ["Ana Reyes, staff writer at the Evening Courier", "Ana Keyes"]
    assert lookup(["Ana Reyes"], reference[:1]).matches == [[]]
    assert lookup(["Ana Reyes"], reference, on=fs.Fuzzy("name", contains=True), threshold=0.85).matches == [[0]]


def notes(characters):
    rng = random.Random(characters)
    vocabulary, weights = [word(rng) for _ in range(30_000)], 1 / np.arange(3, 30_003)
    originals = [rng.choices(vocabulary, weights, k=characters // 9) for _ in range(12)]
    edited = [[slip(rng, each) if rng.random() < 0.02 else each for each in note[5:]] for note in originals]
    return [[" ".join(note)[:characters] for note in side] for side in (edited, originals)]


def test_long_notes_take_work_in_proportion_to_their_length(monkeypatch):
    """Edit distances are the one thing that could be quadratic, so the cells of their tables are counted."""
    from fuzzyspark.comparators import likeness, similarity

    cells = []
    for module in (likeness, similarity):

        def counting(left, right, usual=module.cpdist, **options):
            cells.extend(len(a) * len(b) for a, b in zip(left, right, strict=True))
            return usual(left, right, **options)

        monkeypatch.setattr(module, "cpdist", counting)
    edited, originals = notes(100_000)
    others = [name for name, *_ in REFERENCE]
    assert lookup(edited, originals + others, threshold=0.8).matches == [[row] for row in range(12)]
    assert group(edited + originals + others, threshold=0.8).groups[:12] == [[row, row + 12] for row in range(12)]
    assert lookup(["x" * 100_000], ["x" * 99_999 + "y", "x" * 100_000], threshold=1).matches == [[1]]
    assert 0 < sum(cells) < 40 * sum(map(len, edited))


def test_recall_is_what_exhaustive_search_would_add():
    found, total = lookup(SOURCE, REFERENCE, threshold=0.6, check_recall=True).outcome.recall
    assert total > 150 and found / total > 0.97
    names = [name for name, *_ in REFERENCE] + ["ymarlowey yquinteroy"]
    assert lookup(["xmarlowex xquinterox"], names, threshold=0.4, check_recall=True).outcome.recall == (0, 1)


@pytest.mark.parametrize(
    "settings", [{}, {"threshold": "auto", "check_recall": True}, {"threshold": 0}, {"exhaustive": True}]
)
@pytest.mark.parametrize(
    ("source", "reference"), [([], []), ([], ["a"]), (["a"], []), ([None], [None]), (["a"], [None])]
)
def test_nothing_to_match(source, reference, settings):
    for shards in (1, 3):
        assert lookup(source, reference, shards=shards, **settings).matches == [[]] * len(source)


def test_the_budget_widens_past_a_million_records_but_the_keys_stay():
    usual = Budget.for_size(10**6)
    assert usual.widened(10**6) == replace(usual, slack=0.1)
    wide = usual.widened(10**7)
    assert (wide.window, wide.candidates) == (160, 10) and usual.widened(10**9) == wide
    assert (wide.words, wide.lone_words, wide.pair_keys) == (usual.words, usual.lone_words, usual.pair_keys)
