"""`fs.compare` against plain loops, and its command."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations

import pandas as pd
import pyarrow as pa
import pytest

import fuzzyspark as fs
from fuzzyspark.cli import main


def random_groupings(count):
    chance, old, new = random.Random(count), [], []
    for key in range(count):
        group = key // 3 if chance.random() < 0.9 else chance.randrange(count)
        old.append({"id": str(key), "_key_in": key, "_key_out": key // 3 if chance.random() < 0.95 else None})
        score = chance.randint(*((70, 100) if group == key // 3 else (50, 80))) / 100
        new.append({"id": key, "name": f"row {key}", "_key_out": f"g{group}", "_score": score})
    chance.shuffle(old)
    return old, new


def random_lookups(count):
    chance, old, new = random.Random(count), [], []
    for key in range(count):
        theirs = chance.choice([None, key, key, key])
        ours = chance.choice([None, key + 1, *[theirs] * 6])
        score = 0.0 if ours is None else chance.randint(*((60, 100) if ours == theirs else (40, 75))) / 100
        old.append({"id": key, "id (1)": "" if theirs is None else str(theirs)})
        new.append({"id": key, "name": f"row {key}", "Ref_id": ours, "_Similarity": score})
    return old, new


def compared(old, new, **options):
    return fs.compare(pa.Table.from_pylist(old), pa.Table.from_pylist(new), key="id", **options)


def groups_of(rows):
    members = defaultdict(set)
    for row in rows:
        members[row["id"] if row["_key_out"] is None else (row["_key_out"],)].add(int(row["id"]))
    return set(map(frozenset, members.values()))


def pairs_of(rows):
    return {pair for group in groups_of(rows) for pair in combinations(sorted(group), 2)}


@pytest.mark.parametrize("count", [300, 5_000], ids=["one shard", "several"])
def test_groupings_are_compared_as_a_plain_loop_would(count):
    old, new = random_groupings(count)
    found = compared([*old, {"id": "gone", "_key_in": -1, "_key_out": 0}], new)
    olds, news, old_pairs, new_pairs = groups_of(old), groups_of(new), pairs_of(old), pairs_of(new)
    old_of, new_of = ({key: group for group in groups for key in group} for groups in (olds, news))
    split = {group for group in olds if len({new_of[key] for key in group}) > 1}
    merged = {group for group in news if len({old_of[key] for key in group}) > 1}
    assert (found.rows, found.only_old, found.only_new) == (count, 1, 0)
    assert (found.old_groups, found.new_groups, found.same_groups) == (len(olds), len(news), len(olds & news))
    assert (found.split, found.merged) == (len(split), len(merged))
    assert found.agreement == 2 * len(old_pairs & new_pairs) / (len(old_pairs) + len(new_pairs))
    kinds = {(True, True): "regrouped", (True, False): "split", (False, True): "merged"}
    changes = {key: kinds.get((old_of[key] in split, new_of[key] in merged)) for key in range(count)}
    assert {int(row["id"]): row["change"] for row in found.changes.to_pylist()} == {
        k: v for k, v in changes.items() if v
    }

    pieces = len({(old_of[key], new_of[key]) for key in range(count)})
    assert found.disagreements == 2 * pieces - len(olds) - len(news)
    assert len(found.sample) == min(found.disagreements, 500)
    for card in found.sample:
        (other,) = card["candidates"]
        pair = tuple(sorted(int(entry["key"][0]) for entry in (card, other)))
        assert (pair in old_pairs, pair in new_pairs) == (other["side"] == "old", other["side"] == "new")
        assert other["values"] == [["name", f"row {other['key'][0]}"]]

    def agreement_at(threshold):
        kept = {pair for pair in new_pairs if min(new[key]["_score"] for key in pair) >= threshold}
        return 2 * len(kept & old_pairs) / (len(kept) + len(old_pairs))

    best = max(agreement_at(step / 100) for step in range(50, 101))
    assert found.nearest.agreement == agreement_at(found.nearest.threshold) == best > found.agreement


@pytest.mark.parametrize("count", [300, 5_000], ids=["one shard", "several"])
def test_lookups_are_compared_as_a_plain_loop_would(count):
    old, new = random_lookups(count)
    runners_up = [row | {"Ref_id": -1, "_Similarity": 0.1} for row in new[:50] if row["Ref_id"] is not None]
    found = compared(old, runners_up + new)
    answers = [(int(a["id (1)"]) if a["id (1)"] else None, b["Ref_id"]) for a, b in zip(old, new, strict=True)]
    changes = {
        key: "gained" if theirs is None else "lost" if ours is None else "changed"
        for key, (theirs, ours) in enumerate(answers)
        if theirs != ours
    }
    assert {int(row["id"]): row["change"] for row in found.changes.to_pylist()} == changes
    assert Counter(changes.values()) == {"gained": found.gained, "lost": found.lost, "changed": found.changed}
    assert (found.disagreements, found.agreement) == (len(changes), (count - len(changes)) / count)
    assert found.unmatched == answers.count((None, None))

    def agreement_at(threshold):
        kept = [row["Ref_id"] if row["_Similarity"] >= threshold else None for row in new]
        return sum(ours == theirs for ours, (theirs, _) in zip(kept, answers, strict=True)) / count

    best = max(agreement_at(step / 100) for step in range(101))
    assert found.nearest.agreement == agreement_at(found.nearest.threshold) == best > found.agreement


@pytest.mark.parametrize(("results", "count"), [(random_lookups, 300), (random_groupings, 31_000)])
def test_both_engines_give_the_same_comparison(spark, results, count):
    old, new = results(count)
    found, local = fs.compare(spark.createDataFrame(old), spark.createDataFrame(new), key="id"), compared(old, new)
    assert found == replace(local, changes=None)
    assert [row.asDict() for row in found.changes.orderBy("id").collect()] == local.changes.sort_by("id").to_pylist()
    fs.release(found.changes)


FIRMS = pd.DataFrame({"code": ["M", "K", "H"], "name": ["Marigold Bakery", "Kestrel Books", "Harbour Lights Cafe"]})
ORDERS = pd.DataFrame({"id": [1, 2, 3], "name": ["Marigold Bakkery", "Kestrel Book Shop Ltd", "Harbour Lights Cafe"]})


def test_the_suggested_threshold_gives_the_old_result_again():
    def looked_up(threshold):
        return fs.lookup(
            ORDERS, FIRMS, on="name", threshold=threshold, reference_key="code", names={"Ref_code": "firm"}
        )

    old = looked_up(0.85)
    found = fs.compare(old, looked_up(0.1), key="id")
    assert found.gained and found.nearest.agreement == 1
    assert fs.compare(old, looked_up(found.nearest.threshold), key="id").agreement == 1
    assert "lower threshold" in str(fs.compare(looked_up(0.1), old, key="id"))


def test_a_composite_key_and_tables_that_hold_only_the_matchs_key():
    old = ORDERS.assign(system="shop", Clean=["M", "H", None])
    new = ORDERS.assign(system="shop", Clean=["M", "K", None])
    found = fs.compare(old, new, key=["system", "id"], match="Clean", reference=FIRMS, reference_key="code")
    assert found.changes.to_numpy().tolist() == [["shop", "2", "H", "K", "changed"]]
    assert found.nearest is None
    shown = {entry["side"]: entry["values"] for entry in found.sample[0]["candidates"]}
    assert shown == {"old": [["name", "Harbour Lights Cafe"]], "new": [["name", "Kestrel Books"]]}


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ({"id": [1, 1], "_key_out": [1, 2]}, "repeated in the old result"),
        ({"id": [1, None], "_key_out": [1, 2]}, "blank or repeated"),
        ({"id": [8, 9], "_key_out": [1, 2]}, "no value of 'id' in common"),
        ({"ident": [1, 2], "_key_out": [1, 2]}, "no column 'id'"),
        ({"id": [1, 2], "cluster": [1, 2]}, r"give old_group \(--old-group\)"),
    ],
)
def test_results_that_cannot_be_compared_are_refused(old, message):
    with pytest.raises(fs.FuzzySparkError, match=message):
        fs.compare(pa.table(old), pa.table({"id": [1, 2], "_key_out": [1, 1]}), key="id")


def test_the_command_compares_files_and_writes_the_page_and_the_changes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ORDERS.assign(_key_in=[1, 2, 3], _key_out=[1, 1, 3]).to_csv("old.csv", sep="|", index=False)
    ORDERS.assign(_key_out=[70, 80, 90], _score=1.0).to_parquet("new.parquet")
    command = ["compare", "old.csv", "new.parquet", "--key", "id", "--report", "page.html", "--out", "changes.csv"]
    command[1:1] = ["--engine=local", "--old-delimiter=|"]
    main(command)
    assert "Old groups split: 1." in capsys.readouterr().out
    assert pd.read_csv("changes.csv").to_numpy().tolist() == [[1, 1, 70, "split"], [2, 1, 80, "split"]]
    assert "Kestrel Book Shop Ltd" in (tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(SystemExit, match="exists"):
        main(command[:-2])


def test_the_command_compares_two_tables_of_a_database(spark, postgres, capsys):
    postgres.sql("""
        CREATE TABLE old_matches AS SELECT * FROM (VALUES (1, 7), (2, 8), (3, NULL)) AS rows (id, customer);
        CREATE TABLE new_matches AS SELECT * FROM (VALUES (1, 7), (2, 9), (3, 9)) AS rows (id, customer);
    """)
    login = [f"user={postgres.user}", f"password-env={postgres.password_env}"]
    options = [f"--{role}{option}" for role in ("old-", "") for option in login]
    options += ["--old-table=old_matches", "--table=new_matches", "--key=id", "--match=customer"]
    main(["compare", postgres.url, postgres.url, *options])
    assert "1 changed their match, 1 gained one" in capsys.readouterr().out
