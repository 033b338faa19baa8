"""Rows join stored groups, whose ids stay."""

import random
import shutil

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from pandas.testing import assert_frame_equal
from stored_data import ON, collected, commits, copies, events, group_ids, keys, listed, members, people, retyped, table

import fuzzyspark as fs
from fuzzyspark.store import local_table, manifest
from fuzzyspark.store.state import run as state_run

PEOPLE = people(1, 300)
ROWS = PEOPLE + copies(2, PEOPLE, 150, 1000)
NAMES = pa.schema({"id": pa.int64(), "name": pa.string()})


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    state = tmp_path_factory.mktemp("groups") / "state"
    return state, collected(fs.group(table(ROWS), ON, key="id", state=state))


@pytest.fixture
def state(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "state")


@pytest.fixture
def run(tmp_path):
    """Groups rows of an id and a name."""

    def run(rows, **options):
        options = {"on": "name", "key": "id", "threshold": 0.9, "state": tmp_path / "names"} | options
        return group_ids(fs.group(rows if isinstance(rows, pa.Table) else table(rows, NAMES), **options))

    return run


def test_the_first_run_is_a_full_run_with_ids(first_run):
    rows = first_run[1]
    assert_frame_equal(rows.drop(columns="_group_id"), collected(fs.group(table(ROWS), ON, key="id")))
    assert sorted(rows["_group_id"][rows["_canonical"]]) == list(range(1, rows["_key_out"].nunique() + 1))
    assert (rows.groupby("_key_out")["_group_id"].nunique() == 1).all()


@pytest.mark.parametrize("snapshot", [False, True])
def test_rounds_of_changes_end_as_a_full_run_does(tmp_path, segments, monkeypatch, snapshot):
    """The third round compacts. Groups whose rows no round has changed keep their ids."""
    monkeypatch.setattr(manifest, "MAX_SEGMENTS", 2)
    options, state = {"on": ON, "key": "id", "threshold": 0.7, "canonical": ["id desc"]}, tmp_path / "state"
    rng, current = random.Random(3), {row[0]: row for row in [*ROWS, (2000, None, None, None)]}
    before = members(group_ids(fs.group(table(current.values()), state=state, shards=2, **options)))
    for round_ in range(1, 5):
        picked = rng.sample(sorted(current.keys() - {2000}), 30)
        given = [retyped(rng, current[key]) for key in picked[10:18]] + [current[key] for key in picked[20:]]
        given += [(key, *other[1:]) for key, other in zip(picked[18:20], people(round_ + 9, 2), strict=True)]
        given += [*copies(round_, PEOPLE, 15, 3000 * round_), (2000 + round_, "", None, "")]
        current = {key: row for key, row in current.items() if key not in picked[:10]} | {row[0]: row for row in given}
        batch = {"rows": table(given), "deleted": keys([*picked[:10], -1])}
        batch = {"rows": table(current.values()), "snapshot": True} if snapshot else batch
        result = fs.group(**batch, state=state, shards=4 if round_ == 2 else None, **options)
        summary, rows = fs.summary(result), collected(result)
        after = members(dict(zip(rows["id"], rows["_group_id"], strict=True)))
        assert list(rows[["id", *ON]].itertuples(index=False, name=None)) == sorted(current.values())
        assert (summary.rows, summary.groups) == (len(current), len(after))
        same = set(before.values()) & set(after.values())
        assert len(same) > 250 and all(after[group] == held for group, held in before.items() if held in same)
        before = after
    full = collected(fs.group(table(current.values()), **options))
    columns = ["id", "_key_out", "_canonical", *(f"{name}_clean" for name in ON)]
    assert_frame_equal(rows[columns], full[columns])
    assert (rows["_score"] >= 0.7).all()


@pytest.mark.parametrize("appending", [True, False])
def test_merges_and_splits(run, tmp_path, request, appending):
    if appending:
        request.getfixturevalue("segments")
    old = run([(1, "alder grove")])[1]
    young = run([(2, "birch field"), (3, "birch field"), (4, "Birch Field")])[2]
    assert young > old
    # The oldest id survives a merge, though its group is the smaller.
    assert set(run([(key, "alder grove") for key in (2, 3, 4)]).values()) == {old}
    # The largest part keeps the id in a split, though its rows are the ones that changed.
    assert run([(key, "cedar hill") for key in (2, 3, 4)]) == {1: young + 1, 2: old, 3: old, 4: old}
    # An id outlives its canonical row, and is not given out again when its group has gone.
    assert run([(5, "alder grove")], deleted=keys([1, 2])) == {3: old, 4: old, 5: young + 2}
    assert run([], deleted=keys([3, 4, 5])) == {}
    assert run([(6, "cedar hill")]) == {6: young + 3}
    assert events(tmp_path / "names") == [(3, "merge", young, old, 3), (4, "split", old, young + 1, 1)]


def test_a_repeated_run_commits_nothing(state, first_run):
    again = collected(fs.group(table(ROWS[:50]), ON, key="id", state=state, deleted=keys([-5])))
    assert_frame_equal(again, first_run[1])
    assert commits(state) == 1


def test_decisions_are_kept_until_they_are_reversed_or_withdrawn(run, tmp_path, segments):
    run([(1, "alder grove"), (2, "birch field"), (3, "cedar hill"), (4, "cedar hill")])
    ids = run([], decisions=[(2, 1, "same"), (3, 4, "different")])
    assert ids[1] == ids[2] and ids[3] != ids[4]
    # This run forms both groups again, and is given no decisions.
    assert run([(1, "Alder Grove"), (3, "Cedar Hill")]) == ids
    assert listed(fs.group_decisions(tmp_path / "names")) == [("1", "2", "same", 2), ("3", "4", "different", 2)]
    assert run([], decisions=[(1, 2, "same")]) == ids and commits(tmp_path / "names") == 3

    with pytest.raises(fs.DataError, match="'3' and '4' different, but also say"):
        run([], decisions=[(1, 3, "same"), (2, 4, "same")])
    ids = run([], decisions=[(1, 2, "different")], withdrawn=[(4, 3)])
    assert ids[1] != ids[2] and ids[3] == ids[4]
    assert listed(fs.group_decisions(tmp_path / "names")) == [("1", "2", "different", 4)]
    run([], withdrawn=[(1, 2)])
    assert fs.group_decisions(tmp_path / "names").empty


def test_a_snapshot_that_would_delete_most_rows_is_refused(run):
    rows = [(key, name) for key, name, *_ in PEOPLE[:10]]
    ids = run(rows)
    for few in ([], rows[:4]):
        with pytest.raises(fs.DataError, match=r"lacks \d+ of the state's 10 rows.*max_deleted"):
            run(few, snapshot=True)
    assert run([(key, name.upper()) for key, name in rows], snapshot=True) == ids
    assert run(rows[:4], snapshot=True, max_deleted=1) == {key: ids[key] for key in range(4)}


def test_ids_outlive_a_change_of_settings_and_a_dry_run_shows_it_first(run, tmp_path, caplog):
    state, rows = tmp_path / "names", [(1, "alder grove"), (2, "alder wood"), (3, "cedar hill"), (4, "Cedar Hill")]
    before, options = run(rows), {"on": "name", "key": "id", "threshold": 0.9, "synonyms": {"wood": "grove"}}
    low, high = sorted((before[1], before[2]))
    trial = fs.group(table([], NAMES), state=state, dry_run=True, **options)
    assert events(trial) == [(2, "merge", high, low, 1)] and commits(state) == 1
    assert "synonyms is" in caplog.text and "would log 1 merges and 0 splits" in caplog.text
    assert run([], **options) == group_ids(trial) == before | {1: low, 2: low}

    after = run([], on=fs.Exact("name", ignore_case=False))
    assert len(set(after.values())) == 4 and {low, before[3]} < set(after.values())
    assert [event[:2] for event in events(state)] == [(2, "merge"), (3, "split"), (3, "split")]


def test_a_snapshot_may_bring_other_columns(run):
    ids = run([(1, "alder grove"), (2, "alder grove"), (3, "alder grove"), (4, "cedar hill")])
    wider = pa.table(
        {"town": ["Ely", "Ely", "Rye", "Rye"], "id": [1, 2, 3, 4], "name": ["alder grove"] * 3 + ["cedar"]}
    )
    with pytest.raises(fs.StoreError, match=r"'town' is string in the input, but missing .* snapshot=True"):
        run(wider, on=["name", fs.Exact("town")])
    assert run(wider, on=["name", fs.Exact("town")], snapshot=True) == ids | {3: 3}


def test_a_snapshot_changes_a_type_only_if_its_values_need_that(tmp_path):
    options = {"on": "name", "key": "id", "state": tmp_path / "state", "snapshot": True}
    for owed, kind in (([1, 2], pa.int64()), ([1.0, None], pa.int64()), ([1.0, 2.5], pa.float64())):
        result = fs.group(pa.table({"id": [1, 2], "name": ["alder", "birch"], "owed": owed}), **options)
        assert (result["owed"].to_pylist(), result["owed"].type) == (owed, kind)
        assert sorted(result["_group_id"].to_pylist()) == [1, 2]


def test_existing_ids_seed_a_new_state(run, tmp_path):
    names = ["alder grove", "Alder Grove", "birch field", "birch field", "cedar hill", "damson way"]
    rows = pa.table({"id": range(6), "name": names, "old": ["70", "40", "5", "5", "5", " "]})
    with pytest.raises(fs.DataError, match="seed_ids column holds 'A-1'"):
        run(rows.set_column(2, "old", [["A-1"] * 6]), seed_ids="old")
    assert run(rows[:0], seed_ids="old") == {}
    ids = run(rows, seed_ids="old")
    assert [ids[key] for key in range(4)] == [40, 40, 5, 5] and {ids[4], ids[5]} == {71, 72}
    assert events(tmp_path / "names") == [(2, "merge", 70, 40, 1), (2, "split", 5, ids[4], 1)]
    assert run(rows, seed_ids="old") == ids


@pytest.mark.parametrize("appending", [True, False])
def test_only_the_rows_that_changed_come_back_on_request(run, tmp_path, request, appending):
    if appending:
        request.getfixturevalue("segments")
    options = {"canonical": ["id desc"]}
    ids = run([(1, "alder grove"), (2, "birch field"), (3, "cedar hill"), (4, "cedar hill")], **options)
    # Row 1 has a new canonical row, and the group of row 4 loses a row that was not its canonical one.
    for _ in range(2):
        assert run([(5, "alder grove")], deleted=keys([3]), changed_since=1, **options) == {1: ids[1], 5: ids[1]}
    assert run([], changed_since=2, **options) == {}
    whole = fs.group(
        table([], NAMES), "name", key="id", threshold=0.9, state=tmp_path / "names", changed_since=0, **options
    )
    assert listed(whole.select(["id", "_run"])) == [(1, 2), (2, 1), (4, 1), (5, 2)]


def test_golden_records_are_refused_from_only_the_rows_that_changed(tmp_path):
    """The changed row is its group's canonical one, so nothing else would show that a row is missing."""
    options = {"on": "name", "key": "id", "threshold": 0.9, "canonical": ["id"], "state": tmp_path / "state"}
    fs.group(pa.table({"id": [1, 2], "name": ["alder grove"] * 2, "owed": [5, 7]}), **options)
    tonight = fs.group(pa.table({"id": [1], "name": ["alder grove"], "owed": [6]}), changed_since=1, **options)
    with pytest.raises(fs.ConfigError, match="lacks the unchanged rows"):
        fs.golden(tonight, {"owed": "sum"})


def test_a_restore_gives_out_no_id_or_run_twice(run, tmp_path, segments):
    run([(1, "alder grove")])
    lost = run([(2, "birch field")])[2]
    DeltaTable(tmp_path / "names").restore(0)
    assert run([(3, "cedar hill")], changed_since=2) == {3: lost + 1}


def test_one_per_holds_across_runs(run, segments):
    schema, options = NAMES.append(pa.field("source", pa.string())), {"one_per": "source", "threshold": 0.8}
    run(table([(1, "alder grove", "a"), (2, "birch field", "a")], schema), **options)
    ids = run(table([(3, "alder grove", "b"), (4, "birch field", "a")], schema), **options)
    assert ids[1] == ids[3] and len(set(ids.values())) == 3


def test_a_model_that_is_fitted_again_forms_every_group_again(tmp_path):
    """The first model has seen too little to judge as the last one does, and the later rows touch few of its groups."""
    first = [(key, name, None, city) for key, name, _, city in ROWS[:20] + copies(5, ROWS[:20], 20, 5000)]
    first += [(6000 + key, name.split()[0], None, city) for key, name, _, city in ROWS[:20]]
    later, options = people(4, 300, 7000), {"on": ON, "key": "id"}
    fs.group(table(first), state=tmp_path / "state", **options)
    stored = collected(fs.group(table(later), state=tmp_path / "state", **options))
    assert_frame_equal(stored.drop(columns="_group_id"), collected(fs.group(table(first + later), **options)))


def test_a_model_that_was_given_stays(first_run, tmp_path):
    model = fs.summary(fs.group(table(ROWS[::2]), ON)).model
    options = {"on": ON, "key": "id", "state": tmp_path / "state"}
    fs.group(table(ROWS[:100]), model=model, **options)
    assert fs.summary(fs.group(table(ROWS[100:]), **options)).model.to_dict() == model.to_dict()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"key": "name"}, fs.StoreError, "key is 'name'"),
        ({"rows": table([]).drop_columns(["city"])}, fs.StoreError, "'city' is missing in the input"),
        ({"rows": table(ROWS[:1]).set_column(0, "id", [["a"]]), "snapshot": True}, fs.StoreError, "'id' is string"),
        ({"rows": table(ROWS[:1]).set_column(0, "id", [[1.5]])}, fs.DataError, "'id' has a value that does not fit"),
        ({"rows": table([ROWS[0]] * 2)}, fs.DataError, "key column holds '0' 2 times"),
        ({"rows": table([(None, "a", "b", "c")])}, fs.DataError, "key column is null"),
        ({"deleted": keys([0])}, fs.DataError, "'0' is both in the input and among the deleted"),
        ({"deleted": pa.table({"other": [1]})}, fs.ConfigError, "deleted keys has no column 'id'"),
        ({"deleted": keys([]), "snapshot": True}, fs.ConfigError, "leave out deleted or snapshot"),
        ({"snapshot": "false"}, fs.ConfigError, "use True or False"),
        ({"check_recall": True}, fs.ConfigError, "run it without state"),
        ({"key": None}, fs.ConfigError, "name the id column"),
        ({"state": None, "changed_since": 0}, fs.ConfigError, "name those with state="),
    ],
)
def test_refusals_store_nothing(first_run, change, error, message):
    with pytest.raises(error, match=message):
        fs.group(**{"rows": table(ROWS[:1]), "on": ON, "key": "id", "state": first_run[0]} | change)
    assert commits(first_run[0]) == 1


def test_a_state_may_start_empty_and_its_model_grows_with_it(first_run, tmp_path, caplog):
    options = {"on": ON, "key": "id", "state": tmp_path / "state"}
    assert group_ids(fs.group(table([]), deleted=keys([1, 1, 2]), **options)) == {}
    assert "2 of the deleted keys are not in the state" in caplog.text
    assert_frame_equal(collected(fs.group(table(ROWS), shards=2, **options)), first_run[1])


def test_pandas_batches_may_differ_in_order_and_in_the_types_that_pandas_makes_up(tmp_path, segments):
    options = {"on": "city", "key": "id", "exhaustive": True, "threshold": 0.8, "state": tmp_path / "state"}
    fs.group(pd.DataFrame({"id": [9], "city": ["Mannheim"], "age": [30], "note": [None], "Note": ["A"]}), **options)
    tonight = {
        "Note": [float("nan")] * 2,
        "note": ["b", None],
        "age": [None, 41],
        "city": ["Manheim", "Ely"],
        "id": [2, 1],
    }
    result = fs.group(pd.DataFrame(tonight).astype({"city": "category"}), **options)
    assert [row[:6] for row in listed(result)] == [
        (9, "Mannheim", 30, None, "A", 1),
        (2, "Manheim", None, "b", None, 1),
        (1, "Ely", 41, None, None, 2),
    ]
    assert result["city"].dtype == "category"


def test_pandas_periods_and_intervals_are_stored_as_text(tmp_path):
    rows = pd.DataFrame({"id": [1], "name": ["alder"], "month": [pd.Period("2024-03")], "ages": [pd.Interval(18, 30)]})
    options = {"on": "name", "key": "id", "state": tmp_path / "state"}
    # A result that has just the input's rows takes its columns from the input.
    assert_frame_equal(fs.group(rows, **options)[rows.columns], rows)
    result = fs.group(rows.assign(id=2), **options)
    assert result[["month", "ages"]].values.tolist() == [["2024-03", "(18, 30]"]] * 2


def test_a_timestamp_key_is_the_same_in_any_time_zone(tmp_path):
    rows = pd.DataFrame({"at": pd.date_range("2024-03-01", periods=2, tz="Asia/Tokyo"), "name": ["alder", "birch"]})
    options = {"on": "name", "key": "at", "state": tmp_path / "state"}
    before = fs.group(rows, **options)
    after = fs.group(rows.assign(at=rows["at"].dt.tz_convert("America/Lima")), **options)
    assert after["_group_id"].tolist() == before["_group_id"].tolist() and commits(tmp_path / "state") == 1


def test_explain_reaches_rows_that_the_run_did_not_touch(state, segments):
    result, full = fs.group(table(people(7, 1, 7000)), ON, key="id", state=state), fs.group(table(ROWS), ON, key="id")
    member = next(row for row in full.to_pylist() if not row["_canonical"])
    pairs = [(member["id"], member["_key_out"]), (1, 2)]
    assert list(map(str, fs.explain_many(result, pairs))) == list(map(str, fs.explain_many(full, pairs)))


def test_a_few_rows_are_grouped_in_fewer_shards_than_the_state_has(tmp_path, segments, monkeypatch):
    fs.group(table(ROWS), ON, key="id", state=tmp_path / "fewer", shards=4)
    shutil.copytree(tmp_path / "fewer", tmp_path / "all")
    seen, group_records = [], state_run.group_records
    monkeypatch.setattr(
        state_run, "group_records", lambda *given: seen.append(given[0].shards) or group_records(*given)
    )
    monkeypatch.setattr(local_table, "shards_for", lambda size, step: 2)
    for night in (1, 2):
        batch = {"rows": table(copies(night, PEOPLE, 40, 5000 * night)), "deleted": keys(range(night, 90, 7))}
        fewer, usual = (
            collected(fs.group(**batch, on=ON, key="id", state=tmp_path / name, shards=shards))
            for name, shards in (("fewer", None), ("all", 4))
        )
        assert_frame_equal(fewer, usual)
    assert seen == [2, 4, 2, 4] and events(tmp_path / "fewer") == events(tmp_path / "all")
