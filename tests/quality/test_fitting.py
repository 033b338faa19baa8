"""`threshold="auto"` on generated tables: it finds the matches, and holds when the table changes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fuzzyspark as fs
from benchmarks import hostile
from benchmarks.examples import f1, run
from benchmarks.generate import dirty, persons, words
from benchmarks.training.tables import Labelled
from fuzzyspark.model.boundary import MOST_LENIENT
from fuzzyspark.model.features import COLUMN_SIGNS, NOT_MONOTONE, SIGNS
from fuzzyspark.model.notes import note_on
from fuzzyspark.model.priors import shipped_priors
from fuzzyspark.text.lexicon import listed


def merged(data):
    return 1 - run(data)["_canonical"].mean()


def strangers(rows):
    return Labelled(list(rows.columns), rows.assign(entity=np.arange(len(rows))))


def pairs_of(result):
    if "Ref_row" in result:
        return set(result.dropna(subset="Ref_row")[["row", "Ref_row"]].itertuples(index=False))
    both = result[["row", "_key_out"]].merge(result[["row", "_key_out"]], on="_key_out").query("row_x < row_y")
    return set(zip(both["row_x"], both["row_y"], strict=True))


@pytest.mark.parametrize("kind", ["people", "customers", "companies"])
def test_defaults_find_the_matches(made, kind):
    result = run(made[kind])
    assert fs.summary(result).model.note.startswith("fitted")
    assert f1(made[kind], result) > 0.95


def test_a_country_code_before_some_phones_changes_little(made):
    data = made["people"]
    phones = data.rows["phone"].mask(np.arange(len(data.rows)) % 3 == 0, "+1" + data.rows["phone"])
    changed = replace(data, rows=data.rows.assign(phone=phones))
    assert f1(changed, run(changed)) > f1(data, run(data)) - 0.02


def test_words_after_half_of_the_inputs_change_little(made):
    data = made["companies"]
    names = data.rows["name"].mask(np.arange(len(data.rows)) % 2 == 0, data.rows["name"] + " - Common Stock")
    magnet = pd.DataFrame({"name": ["Common Stock Company"], "entity": [10**6]})
    changed = Labelled(["name"], data.rows.assign(name=names), pd.concat([data.reference, magnet], ignore_index=True))
    result = run(changed)
    assert set(fs.summary(result).model.frequent_words["name"]) >= {"common", "stock"}
    assert f1(changed, result) > f1(data, run(data)) - 0.02


@pytest.mark.parametrize("columns", [None, ["first_name", "last_name", "street", "city"]])
def test_new_customers_do_not_match_their_relatives(made, columns):
    data = made["customers"]
    new = data.rows[~data.rows["entity"].isin(data.reference["entity"])]
    kinds = run(Labelled(columns or data.columns, new, data.reference))["_Match"]
    assert (kinds == "solid").mean() <= 0.005
    assert (kinds != "none").mean() <= 0.05


def test_unknown_vendors_do_not_match_strangers():
    rng = np.random.default_rng(0)
    trades = rng.choice(["Logistics", "Dental", "Motors", "Foods", "Capital", "Roofing", "Marine", "Media"], 3_000)
    owners = words(rng, 400, 6_000).reshape(2, -1)
    firms = pd.DataFrame({"name": pd.unique(owners[0] + " & " + owners[1] + " " + trades)})
    firms = firms.assign(entity=np.arange(len(firms)))
    result = run(Labelled(["name"], firms[:600].assign(name=firms["name"] + " Ltd"), firms[500:]))
    matched = result["_Match"] != "none"
    assert matched[:500].mean() <= 0.05
    assert matched[500:].mean() >= 0.95


def test_duplicates_in_the_reference_do_not_make_a_lookup_strict(made):
    data, rng = made["customers"], np.random.default_rng(0)
    again = dirty(rng, data.reference[data.columns].dropna()).assign(entity=data.reference["entity"])
    doubled = replace(data, reference=pd.concat([data.reference, again], ignore_index=True))
    assert f1(doubled, run(doubled)) > f1(data, run(data)) - 0.03


def test_distinct_surnames_stay_apart():
    surnames = pd.unique(words(np.random.default_rng(0), 20_000, 3_000))[:1_000]
    assert merged(strangers(pd.DataFrame({"surname": surnames}))) < 0.05


def test_a_table_without_duplicates_stays_apart(made):
    assert merged(strangers(made["customers"].reference[made["customers"].columns])) < 0.02


@pytest.mark.parametrize(("names", "retyped"), [(100, 0), (300, 0), (300, 600)])
def test_namesakes_with_other_phones_stay_apart(names, retyped):
    rng, count = np.random.default_rng(1), 6_000
    commonness = 1 / np.arange(10, 10 + names)

    def common(lexicon):
        chosen = rng.choice([name for name in listed(lexicon) if len(name) > 4], names, replace=False)
        return rng.choice(chosen, count, p=commonness / commonness.sum())

    rows = pd.DataFrame({"first": common("names_given"), "last": common("names_family")})
    rows["phone"] = persons(rng, count)["phone"]
    table = pd.concat([rows, dirty(rng, rows[:retyped])]).rename_axis("entity").reset_index()
    result = run(Labelled(list(rows), table))
    assert (result.groupby("_key_out")["entity"].transform("nunique") > 1).mean() < 0.02
    assert (~result["_canonical"]).sum() >= 0.8 * retyped


def test_the_summary_points_to_the_questions_when_nothing_matches(made):
    assert "unsure" not in fs.summary(run(made["people"])).model.note
    unrelated = strangers(persons(np.random.default_rng(0), 1_500)[["first_name", "last_name"]])
    assert "fs.questions" in fs.summary(run(unrelated)).model.note


@pytest.mark.parametrize(
    ("odds", "shift", "ending"),
    [
        ([-9, 0, 5, 5], 0, "unsure of 33% of the matches"),
        ([-9, -3], 0, "unsure whether very unlike rows match"),
        ([-9, 5], MOST_LENIENT, "unsure, as it took very unlike rows for matches"),
        ([-9, 5], 3, "about 1 of them matches$"),
    ],
)
def test_a_note_says_why_the_fit_is_unsure(odds, shift, ending):
    model = fs.Model("group", (), (), (), score={}, decision={}, leniency=shift)
    assert re.search(ending, note_on(model, np.array(odds, float)))


def test_easy_duplicates_do_not_hide_the_harder_ones():
    rng = np.random.default_rng(0)
    people = persons(rng, 1_500).assign(entity=np.arange(1_500))
    hard = people[:150].assign(**persons(rng, 150)[["street", "city", "zip"]])
    easy = people[150:].assign(last_name=people["last_name"] + "e")
    for tables in ([people, hard], [people, hard, easy]):
        groups = run(Labelled(list(people.columns[:-1]), pd.concat(tables, ignore_index=True)))["_key_out"].to_numpy()
        assert (groups[:150] == groups[1_500:1_650]).mean() > 0.95


@pytest.mark.parametrize("kind", ["people", "customers"])
@pytest.mark.parametrize("floor", [0.5, 0.95])
def test_a_floor_only_removes_matches(made, kind, floor):
    data = made[kind]
    plain, floored = run(data), run(data, on=[fs.Fuzzy("first_name", min_similarity=floor), *data.columns[1:]])
    assert fs.summary(floored).model == fs.summary(plain).model
    assert pairs_of(floored) < pairs_of(plain)


@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize("most", [1, 2])
def test_a_floor_does_not_promote_the_runner_up(exhaustive, most):
    """The best row differs only in its house number, and the next has that right but mistypes all else."""
    rng = np.random.default_rng(0)
    people = persons(rng, 150)[["first_name", "last_name", "city", "born", "phone"]].assign(entity=np.arange(150))
    columns, people = [*people.columns[:-1], "house"], people.assign(house=(100 + people["entity"]).astype(str))
    mistyped = people.assign(first_name=people["first_name"] + "e", last_name=people["last_name"] + "s", phone=None)
    reference = pd.concat([people.assign(house=people["house"] + "1"), mistyped], ignore_index=True)
    data, options = Labelled(columns, people, reference), {"exhaustive": exhaustive, "max_matches": most}
    plain = run(data, **options)
    floored = run(data, on=[*columns[:-1], fs.Fuzzy("house", min_similarity=0.99)], **options)
    assert fs.summary(floored).model == fs.summary(plain).model
    assert pairs_of(floored) < pairs_of(plain)


@pytest.mark.parametrize("exact", ["city", "last_name"])
def test_an_exact_column_merges_no_more_strangers(made, exact):
    def wrong(result):
        return sum(result["entity"][a] != result["entity"][b] for a, b in pairs_of(result))

    data = made["people"]
    doubled = Labelled([*data.columns, "again"], data.rows.assign(again=data.rows[exact]))
    assert wrong(run(doubled, on=[*data.columns, fs.Exact("again")])) <= wrong(run(data))


@pytest.mark.parametrize("everywhere", ["", " limited"])
def test_a_household_is_not_one_person_with_whole_names_in_one_column(everywhere):
    """Relatives outnumber the duplicates, and only a first name tells them apart."""
    rows = hostile.clean(1_500) + everywhere
    data = Labelled(hostile.ON, rows.assign(entity=np.arange(1_500) % 1_350))
    assert f1(data, run(data)) > 0.9
    assert merged(strangers(rows[:1_350])) < 0.02


@pytest.mark.parametrize("count", [60, 1_000])
def test_rows_without_a_name_stay_alone_however_equal_their_town_is(count):
    people, place = hostile.clean(2 * count)[:count], np.arange(count) % (1 + count // 100)
    rows = pd.DataFrame(
        {"name": people["name"].mask(np.arange(count) % 7 < 3), "town": people["city"][place].to_numpy()}
    )
    result = run(strangers(rows.assign(postcode=[f"AB{at} 4XY" for at in place])))
    assert (result.groupby("_key_out")["row"].transform("size")[rows["name"].isna()] == 1).all()


def test_a_blank_does_not_join_two_rows_that_must_agree_and_do_not():
    rows = pd.DataFrame({"name": "Orla Fenwick", "street": "12 Mill Lane", "born": ["1980-03-04", None, "1990-11-23"]})
    for threshold in ("auto", 0.3):
        groups = fs.group(rows, on=["name", "street", fs.Fuzzy("born", must_agree=True)], threshold=threshold)
        assert groups["_key_out"][0] != groups["_key_out"][2]
        assert groups["_key_out"].nunique() == 2


@pytest.mark.parametrize("width", [12, 30, 200])
def test_strangers_stay_apart_and_copies_meet_however_many_columns(width):
    rows = hostile.wide(4_000).iloc[:, :width]
    rows = pd.concat([rows, dirty(np.random.default_rng(0), rows[:10])], ignore_index=True)
    data = Labelled(list(rows.columns), rows.assign(entity=np.arange(70) % 60))
    assert f1(data, run(data)) > 0.9


def best(value, reference, **options):
    return fs.lookup(pd.DataFrame({"a": [value]}), pd.DataFrame({"a": reference}), on="a", **options).iloc[0]


def test_close_competitors_lower_the_confidence_but_not_the_similarity():
    sole, crowded = (best("Chapter 4", [f"Chapter {n}" for n in range(1, end)], threshold=0) for end in (2, 4))
    assert crowded["_Similarity"] > 0.3
    assert crowded["_Confidence"] < min(sole["_Confidence"], 0.2)


def test_a_sole_good_match_is_confident():
    assert best("St. Anne Road", ["Saint Anne Road"])["_Confidence"] > 0.9


def test_no_weight_lets_agreement_lower_a_score(made):
    priors, fitted = shipped_priors(), [fs.summary(run(data)).model for data in made.values()]
    for model in (priors.small, priors.large, *fitted):
        for weights in (model.score, *model.network.bonuses, *model.network.penalties):
            assert all(weight * SIGNS.get(name, 1) >= 0 for name, weight in weights.items())
            assert not set(weights) & set(NOT_MONOTONE)
    for model in fitted:
        assert model.column_scores
        for weights in model.column_scores.values():
            assert all(weight * COLUMN_SIGNS[name] >= 0 for name, weight in weights.items())


def test_a_name_that_many_inputs_share_is_no_boilerplate(made):
    data, rng = made["companies"], np.random.default_rng(0)
    firm = data.reference[data.reference["name"].str.count(" ") == 3][:1]
    spellings = dirty(rng, firm[["name"]].iloc[[0] * 300]).assign(entity=firm["entity"])
    result = run(replace(data, rows=pd.concat([spellings, data.rows[:100]], ignore_index=True)))[:300]
    assert (result["Ref_entity"] == result["entity"]).fillna(False).mean() > 0.95


def test_a_town_and_its_postcode_do_not_match_two_rows_with_no_name():
    rng = np.random.default_rng(0)
    places = pd.DataFrame({"town": [f"Town {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]})
    places["postcode"] = [f"LS{at} {at * 7 % 9}AX" for at in range(20)]
    named = places.sample(300, replace=True, random_state=0).assign(
        name=words(rng, 900, 300) + " " + words(rng, 900, 300)
    )
    nameless = places.assign(name=None)
    result = fs.lookup(nameless, pd.concat([named, nameless]), ["name", "town", "postcode"])
    assert set(result["_Match"]) == {"none"}


def test_the_veto_fades_where_contradictions_are_too_many_to_be_twins():
    rng = np.random.default_rng(0)
    rows = persons(rng, 1_500).assign(first_name=rng.choice(["Mary", "Susan", "Karen", "Linda"], 1_500))

    def veto(renamed):
        table = pd.concat([rows, dirty(rng, rows[700:]), rows[:renamed].assign(first_name="Robert")])
        return fs.summary(fs.group(table, list(rows))).model.veto

    assert veto(600) < 0.5 and veto(10) == 0.9


def test_abbreviated_titles_find_their_rows():
    rng = np.random.default_rng(0)
    vocabulary = pd.Series(words(rng, 3_000, 3_000))
    vocabulary = vocabulary[vocabulary.str.len() > 7].groupby(vocabulary.str[:3]).first().to_numpy()
    titles = pd.DataFrame({"title": [" ".join(rng.choice(vocabulary, 2)) for _ in range(6_000)]}).drop_duplicates()
    titles = titles.assign(entity=np.arange(len(titles)))
    short = titles[:200].assign(title=titles["title"].str.replace(r"(\w{3})\w+", r"\1", regex=True))
    data = Labelled(["title"], short, titles)
    assert f1(data, run(data)) > 0.9
