from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from local_runs import dirty, group, lookup, people

import fuzzyspark as fs
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.pipeline import groups
from fuzzyspark.resolve.components import connected_components

pytestmark = pytest.mark.usefixtures("with_blocking")
OTHERS = [name for name, *_ in people(1, 200)]


def explained(result, pairs):
    return fs.explain_many(result.result, pairs)


def why(result, left, right):
    return fs.explain(result.result, left, right)


def stages(explanation):
    return [cause.stage for cause in explanation.causes]


def with_budget(monkeypatch, **changes):
    usual = Budget.for_size
    monkeypatch.setattr(Budget, "for_size", lambda *size: replace(usual(*size), **changes))


@pytest.mark.parametrize("threshold", [0.6, "auto"])
def test_a_lookups_numbers_are_the_runs(threshold):
    reference = people(1, 300)
    result = lookup(dirty(2, reference, 150), reference + reference[:30], threshold=threshold, max_matches=2, shards=3)
    found = result.rows.dropna(subset="ref")
    assert len(found) > 100
    for row, each in zip(
        found.to_dict("records"),
        explained(result, zip(found["id"], found["ref"].astype(int), strict=True)),
        strict=True,
    ):
        assert each.matched and each.stage is None
        assert (each.similarity, each.confidence, each.rank) == (row["similarity"], row["confidence"], row["rank"])
        assert [column.similarity for column in each.columns] == [row[column.name] for column in each.columns]
        assert sum(column.similarity * column.share for column in each.columns) == pytest.approx(
            each.similarity, abs=2e-4
        )


@pytest.mark.parametrize("threshold", [0.6, "auto"])
def test_a_groupings_numbers_are_the_runs(threshold):
    result = group(dirty(2, people(1, 100), 300), threshold=threshold, shards=3)
    members = result.rows[~result.rows["is_canonical"]]
    assert len(members) > 100
    for row, each in zip(
        members.to_dict("records"),
        explained(result, zip(members["id"], members["canonical"], strict=True)),
        strict=True,
    ):
        assert each.matched and each.similarity == row["score"]
        assert [column.similarity for column in each.columns] == [row[column.name] for column in each.columns]


def test_words_come_with_their_weights_and_partners():
    (column,) = why(lookup(["Dr. Marlowe QUINT"], ["Quint, Marlow", *OTHERS], threshold=0.5), 0, 0).columns
    assert (column.left.typed, column.left.normalised, column.right.normalised) == (
        "Dr. Marlowe QUINT",
        "dr marlowe quint",
        "quint marlow",
    )
    title, first, last = column.left.words
    assert [word.found_as for word in column.left.words] == [None, "marlow", "quint"]
    assert title.credit == 0 < first.credit < last.credit == 1
    assert title.weight < last.weight


def test_the_reason_is_in_a_persons_words():
    on = [fs.Fuzzy(name, kind=kind) for name, kind in {"name": "person", "home": "address", "born_on": "date"}.items()]
    rows = [("William Okafor", "12 Tansy Close", "1980-03-14"), ("Bill Okafor", "907 Mill Lane", "1980-03-14")]
    reason = why(group(rows, on=on), 0, 1).why
    assert reason == "same born on; similar name (Bill: short for William); different home (moved house?)"


def test_a_placeholder_is_not_called_different():
    result = group([("Ida Voss", "541-555-0186"), ("IDA VOSS", "unknown")], on=["name", "phone"])
    assert why(result, 0, 1).why == "same name"


TWO = ["name", "city"]


@pytest.mark.parametrize(
    ("stage", "source", "reference", "settings"),
    [
        ("threshold", ["Marlowe Quint"], ["Marlowe Quaile"], {}),
        ("model", ["Marlowe Quint"], ["Zed Okafor"], {"threshold": "auto"}),
        ("cut-off", ["Marlowe Quint"], ["Marlowe Quintt"], {"likely": fs.Cutoff(similarity=0.99)}),
        ("rival", ["Marlowe Quint"], ["Marlow Quintt", "Marlowe Quintt"], {}),
        ("rival", ["Marlowe Quint"], ["MARLOWE QUINT", "Marlowe Quint"], {}),
        ("exact match", ["Marlowe Quint"], ["Marlowe Quintt", "Marlowe Quint"], {}),
        ("one-to-one", ["Marlowe Quintt", "Marlowe Quint"], ["Marlowe Quint"], {"one_to_one": True}),
        ("one-to-one", ["Marlowe Quint"], ["Marlowe Quintt", "Marlowe Quint"], {"one_to_one": True}),
        ("exact column", [("Ida Voss", "Leeds")], [("Ida Voss", "York")], {"on": ["name", fs.Exact("city")]}),
        (
            "numerals",
            ["12 Tansy Close"],
            ["14 Tansy Close"],
            {"on": fs.Fuzzy("name", numerals="leading"), "threshold": 0.3},
        ),
        (
            "column floor",
            [("Ida Voss", "Leeds")],
            [("Ida Voss", "Leedz")],
            {"on": ["name", fs.Fuzzy("city", min_similarity=0.99)]},
        ),
        (
            "must agree",
            [("Ida Voss", "Leeds")],
            [("Ida Voss", "York")],
            {"on": ["name", fs.Fuzzy("city", must_agree=True)], "threshold": 0.2},
        ),
        ("no shared key", ["xmarlowex xquinterox"], ["ymarlowey yquinteroy", *OTHERS], {"threshold": 0.4}),
    ],
)
def test_each_stage_of_a_lookup_and_the_setting_that_keeps_the_pair(stage, source, reference, settings):
    explanation = why(lookup(source, reference, **settings), 0, 0)
    assert not explanation.matched and stages(explanation) == [stage]
    assert f"lost at {stage}: " in str(explanation)
    assert 0 in lookup(source, reference, **settings | explanation.settings).matches[0]


@pytest.mark.parametrize("threshold", [0.7, "auto"])
def test_every_pair_of_a_lookup_is_accounted_for_and_can_be_kept(threshold):
    reference = people(3, 12)
    source = dirty(4, reference, 8)
    settings = {"on": ["name", fs.Fuzzy("street", min_similarity=0.3), fs.Exact("city")], "threshold": threshold}
    result = lookup(source, reference, **settings)
    explanations = explained(result, product(range(8), range(12)))
    for each in explanations:
        assert each.matched == (each.right in result.matches[each.left]) == (each.stage is None)
    for each in explanations[::11]:
        assert each == why(result, each.left, each.right)
        # A looser setting lets rivals in too.
        kept = lookup(source, reference, **settings | each.settings | {"max_matches": 12})
        assert each.right in kept.matches[each.left]


@pytest.mark.parametrize("shards", [1, 4])
@pytest.mark.parametrize("task", ["lookup", "group"])
@pytest.mark.parametrize(
    ("stage", "limit"),
    [("crowded key", {"window": 2}), ("sketch bar", {"slack": -9}), ("candidate limit", {"candidates": 1})],
)
def test_each_limit_of_the_search_is_blamed_when_it_alone_is_tight(monkeypatch, stage, limit, task, shards):
    loose = {"window": 10_000, "slack": np.inf, "margin": np.inf, "candidates": 10_000}
    with_budget(monkeypatch, **loose | limit)
    alike = [f"Marlowe Quintero {name.split()[0]}{number}x" for number, name in enumerate(OTHERS[:30])]
    if task == "lookup":
        result = lookup(["Marlowe Quintero"], alike + OTHERS, threshold=0.99, shards=shards)
        pairs = product([0], range(30))
    else:
        result, pairs = group(alike + OTHERS, threshold=0.99, shards=shards), combinations(range(30), 2)
    assert {each.stage for each in explained(result, pairs)} - {"threshold"} == {stage}


def test_blanks_and_decisions():
    decisions = [(1, 0, "different"), (2, 1, "same")]
    result = lookup(["n/a", "Ida Voss", None], ["Ida Voss", None], decisions=decisions)
    blank, refused, decided, both = explained(result, [(0, 0), (1, 0), (2, 1), (0, 1)])
    assert (stages(blank), stages(refused), stages(both)) == (["blank"], ["decision"], ["blank"])
    assert decided.matched and "decision" in decided.note
    assert stages(why(group([None, None]), 0, 1)) == ["blank"]
    assert why(group([None, "Ida"]), 1, 1).matched


@pytest.mark.parametrize(
    ("expected", "rows", "settings"),
    [
        (["threshold"], ["Marlowe Quint", "Marlowe Quaile"], {}),
        (["model"], ["Marlowe Quint", "Zed Okafor"], {"threshold": "auto"}),
        (["exact column"], [("Ida Voss", "Leeds"), ("Ida Voss", "York")], {"on": ["name", fs.Exact("city")]}),
        (["no shared key"], ["xmarlowex xquinterox", "ymarlowey yquinteroy", *OTHERS], {"threshold": 0.4}),
    ],
)
def test_each_stage_of_a_grouping_and_the_setting_that_keeps_the_pair(expected, rows, settings):
    explanation = why(group(rows, **settings), 0, 1)
    assert stages(explanation) == expected
    assert why(group(rows, **settings | explanation.settings), 0, 1).matched


def test_rules_between_other_members_of_two_groups():
    rows = ["Marlowe Quint", "Marlowe Quintt", "Marlowe Quint"]
    assert stages(why(group(rows, decisions=[(1, 2, "different")]), 0, 1)) == ["decision"]
    sourced = group(rows, sources=["a", "b", "b"])
    assert [stages(each) for each in explained(sourced, [(0, 1), (1, 2)])] == [["one per source"]] * 2


def test_every_pair_of_a_grouping_is_accounted_for():
    words = list(dict.fromkeys(name.split()[0] for name in OTHERS))
    rows = [" ".join(words[start : start + 8]) for start in range(30)]  # each shades into the next
    result = group(rows, on=fs.Fuzzy("name", kind="text"), threshold=0.7, typical=False, shards=2)
    canonical, scores = result.rows["canonical"], result.all_pairs(rows, rows)
    explanations = explained(result, combinations(range(30), 2))
    for each in explanations:
        assert each.matched == (canonical[each.left] == canonical[each.right]) == (each.stage is None)
        if not each.matched:
            assert ("threshold" in stages(each)) == (scores[each.left, each.right] < 0.7)
    assert {"linkage", "canonical check"} <= {each.stage for each in explanations}
    assert "giant component" not in {each.stage for each in explanations}


def test_a_link_cut_from_a_giant_component(monkeypatch):
    monkeypatch.setattr(groups, "connected_components", lambda edges: connected_components(edges, largest=1))
    assert stages(why(group(["Marlowe Quint", "Marlowe Quintt"]), 0, 1)) == ["giant component"]


def test_rows_named_by_their_values():
    result = lookup([("Ida Voss", "Leeds"), ("Ida Voss", "York")], [("Ida Vos", "Leeds")] * 2, on=TWO)
    assert why(result, {"city": "Leeds"}, {"name": "Ida Vos"}).matched
    with pytest.raises(fs.DataError, match="fits rows of the input that differ"):
        why(result, {"name": "Ida Voss"}, 0)
    with pytest.raises(fs.ConfigError, match="did you mean 'city'"):
        why(result, {"citi": "Leeds"}, 0)
    with pytest.raises(fs.DataError, match="the reference has no row 7"):
        why(result, 0, 7)


def test_the_text_is_short_and_shows_control_characters_as_escapes():
    note = " ".join(OTHERS) * 20
    text = str(why(lookup(["\x1b[2J\n" + note], [note + " end"]), 0, 0))
    assert len(text) < 3_000 and "\x1b" not in text and "more words" in text
