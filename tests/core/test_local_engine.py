"""pandas, Polars and Arrow tables come back as they went in, with no Spark."""

import datetime
import gc
import re
import subprocess
import sys
from decimal import Decimal
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from local_runs import dirty, frame_of, people

import fuzzyspark as fs
from fuzzyspark.api import results
from fuzzyspark.engine.local import spill
from fuzzyspark.engine.local.spill import Workspace, held, releasing

COLUMNS = ["name", "street", "city"]
NAMES = ["Marlowe Quintero", "Zed Okafor", "Marlowe Quinterro", None]


def odd_pandas():
    columns = {
        "name": pd.array(NAMES, "string"),
        "big": np.array([2**62 + 1, 2, 3, 4]),
        "small": pd.array([1, None, 3, 4], "Int8"),
        "flag": [True, False, True, False],
        "mixed": [7, "seven", 7.5, None],
        "grade": pd.Categorical(["b", "a", "b", None], ["b", "a", "unused"], ordered=True),
        "seen": pd.to_datetime(["2020-03-08 01:30", None, "2020-01-01 00:00", "1999-01-01 00:00"]).tz_localize("CET"),
        "month": pd.period_range("2020-01", periods=4, freq="M"),
        "things": [[1], {"a": 2}, Decimal("1.10"), object()],
        0: [0.5, np.nan, 1e30, -0.0],
    }
    return pd.DataFrame(columns, index=pd.MultiIndex.from_tuples([("x", 9), ("x", 9), ("a", 1), ("b", 0)]))


def odd_arrow():
    return pa.table(
        {
            "name": pa.array(NAMES, pa.large_string()),
            "grade": pa.DictionaryArray.from_arrays(pa.array([1, 0, 1, None], pa.int8()), ["b", "a"], ordered=True),
            "big": pa.array([2**64 - 1, 0, None, 1], pa.uint64()),
            "money": pa.array([Decimal("1.10"), None, 0, 5], pa.decimal128(38, 18)),
            "seen": pa.array([1, None, 3, 4], pa.timestamp("ns", "UTC")),
            "time": pa.array([datetime.time(1, 2), None, None, None], pa.time32("s")),
            "span": pa.array([1, 2, None, 4], pa.duration("ms")),
            "bytes": pa.array([b"\0\xff", b"ab", None, b"cd"], pa.binary(2)),
            "list": [[[1, None], None], [], None, [[]]],
            "map": pa.array([[("k", 1)], [], None, None], pa.map_(pa.string(), pa.int8())),
            "struct": [{"a": 1.5, "b": "x"}, None, {"a": None, "b": None}, None],
            "nothing": pa.nulls(4),
        }
    )


@pytest.mark.parametrize("shards", [None, 3])
def test_pandas_keeps_its_types_labels_and_index(shards):
    rows = odd_pandas()
    grouped = fs.group(rows, "name", threshold=0.8, key="big", canonical=["grade", "big desc"], shards=shards)
    pd.testing.assert_frame_equal(grouped[list(rows)], rows)
    assert list(grouped["_key_out"]) == [2**62 + 1, 2, 2**62 + 1, 4] and grouped["name_clean"].dtype == "string"

    found = fs.lookup(rows, rows[:1], "name", threshold=0.8, shards=shards)
    pd.testing.assert_frame_equal(found[list(rows)], rows)
    assert list(found["Ref_big"]) == [2**62 + 1, pd.NA, 2**62 + 1, pd.NA]
    assert list(found["Ref_mixed"]) == [7, None, 7, None]
    assert all(found[f"Ref_{name}"].dtype == rows[name].dtype for name in ("small", "grade", "seen", "month", 0))
    assert list(fs.lookup(rows, rows, "name", threshold=0.8, max_matches=2).index) == list(
        rows.index[[0, 0, 1, 2, 2, 3]]
    )


@pytest.mark.parametrize("shards", [None, 3])
def test_arrow_keeps_its_types(shards):
    rows = odd_arrow()
    found = fs.lookup(rows, rows[:1], rows.column_names, threshold=1, shards=shards)
    assert found.select(rows.column_names).equals(rows)
    copied = found.select([f"Ref_{name}" for name in rows.column_names]).rename_columns(rows.column_names)
    assert copied.schema == rows.schema and copied[:1].equals(rows[:1]) and copied["name"].null_count == 3
    grouped = fs.group(pa.concat_tables([rows, rows]), rows.column_names, threshold=1, canonical=rows.column_names)
    assert grouped["_key_out"][:4].equals(grouped["_key_out"][4:]) and fs.summary(grouped).groups == 4


def test_polars_keeps_its_types():
    pl = pytest.importorskip("polars")
    rows = pl.from_arrow(odd_arrow()).with_columns(size=pl.Series(["S", "L", "S", None], dtype=pl.Enum(["S", "L"])))
    grouped = fs.group(rows, ["name", "size"], threshold=0.8, canonical="complete")
    assert grouped.select(rows.columns).equals(rows) and grouped.schema["size_clean"] == rows.schema["size"]
    assert grouped["_canonical"].to_list() == [True, True, False, True]
    found = fs.lookup(rows, odd_pandas()[["name", "big"]], "name", threshold=1)
    assert found["Ref_big"].to_list() == [2**62 + 1, 2, 3, None]
    with pytest.raises(fs.ConfigError, match=r"polars\.LazyFrame; pass a pandas, Polars or Spark"):
        fs.group(rows.lazy(), "name")


@pytest.mark.parametrize("make", [odd_pandas, odd_arrow])
def test_empty_tables(make):
    rows = make()
    assert len(fs.group(rows[:0], "name")) == len(fs.lookup(rows[:0], rows, "name")) == 0
    assert np.asarray(fs.lookup(rows, rows[:0], "name")["_Match"]).tolist() == ["none"] * 4


def test_spilling_changes_nothing_and_leaves_nothing(tmp_path, monkeypatch):
    rows = pa.Table.from_pandas(frame_of(dirty(2, people(1, 1_000), 3_000), COLUMNS, shuffle=1), preserve_index=False)
    spilled, encode = [], spill.encode_table
    monkeypatch.setattr(spill, "encode_table", lambda table: spilled.append(len(table)) or encode(table))
    whole = fs.group(rows, COLUMNS)
    assert not spilled and whole["id"].equals(rows["id"])
    assert fs.group(rows, COLUMNS, memory="64k", shards=3, scratch=tmp_path).equals(whole)
    assert sum(spilled) > 5 * len(rows) and not list(tmp_path.iterdir())


def test_a_run_is_forgotten_with_its_result():
    result = fs.group(odd_arrow(), "name")
    assert fs.summary(result).engine == "local"
    known = id(result)
    del result
    gc.collect()
    assert known not in results._RUNS


def test_decisions_and_synonyms_as_lists_and_files(tmp_path):
    rows = pd.DataFrame({"id": ["007", "2", "3", "4"], "name": ["Ida Voss", "Zed Okafor", "Qx Mills", "Quarry Mills"]})
    (tmp_path / "decisions.csv").write_text("left,right,decision\n'007,2,same\n")
    (tmp_path / "synonyms.csv").write_text("word,meaning\nQx,Quarry\n")
    for decisions, synonyms in [
        ([("007", 2, "same")], [("Qx", "Quarry")]),
        ([{"left": "007", "right": 2.0, "decision": "same"}], pa.table({"a": ["Qx"], "b": ["Quarry"]})),
        (tmp_path / "decisions.csv", str(tmp_path / "synonyms.csv")),
    ]:
        found = list(fs.group(rows, "name", key="id", threshold=1, decisions=decisions, synonyms=synonyms)["_key_out"])
        assert found[0] == found[1] != found[2] == found[3]


def test_a_saved_model_repeats_the_run(tmp_path):
    source, reference = frame_of(dirty(2, people(1, 120), 150), COLUMNS), frame_of(people(1, 120), COLUMNS)
    result = fs.lookup(source, reference, COLUMNS)
    fs.summary(result).model.save(path := tmp_path / "model.json")
    pd.testing.assert_frame_equal(fs.lookup(source[:9], reference, COLUMNS, model=path), result[:9], check_dtype=False)
    with pytest.raises(fs.ConfigError, match="fitted for a lookup"):
        fs.group(source, COLUMNS, model=path)
    with pytest.raises(fs.ConfigError, match="fitted on"):
        fs.lookup(source, reference, "name", model=path)


def test_numbers_in_text_choose_the_canonical_row_as_numbers(tmp_path):
    rows = pd.DataFrame({"id": [1, 2, 3, 4, 5], "name": "Ida Voss", "visits": ["5", " 14", "many", None, "+2.5"]})
    for order, chosen in (("visits desc", 2), ("visits", 5)):
        for state in (None, tmp_path / order):
            assert set(fs.group(rows, "name", key="id", canonical=[order], state=state)["_key_out"]) == {chosen}


def test_a_state_gives_a_snapshot_back_in_its_order_and_with_its_index(tmp_path):
    first = odd_pandas().drop(columns=[0, "things"]).rename(columns=str)
    second = first[::-1].assign(small=first["small"][::-1] + 1)
    for rows in (first, second):
        result = fs.group(rows, "name", threshold=0.8, key="big", state=tmp_path / "state", snapshot=True)
        pd.testing.assert_frame_equal(result[list(rows)], rows)
        groups = dict(zip(result["big"], result["_group_id"], strict=True))
        assert groups[2**62 + 1] == groups[3] != groups[2] and fs.summary(result).groups == 3


def test_strings_that_are_not_utf8_can_be_matched_on():
    rows = pa.table({"name": pa.array([b"Ida Voss \xff", b"Ida Voss", b"Zed \xc3"]).view(pa.string())})
    assert fs.summary(fs.group(rows, "name", threshold=0.8)).groups == 2


def test_a_cut_off_holds_for_the_confidence_that_is_returned():
    source, reference = pd.DataFrame({"name": ["Ida Voss"]}), pd.DataFrame({"name": ["Ida Voss"] * 4})
    assert fs.lookup(source, reference, "name")["_Confidence"][0] < 0.26
    found = fs.lookup(source, reference, "name", likely=fs.Cutoff(confidence=0.9), max_matches=2)
    assert list(found["_Match"]) == ["none"] and fs.summary(found).matched == 0


def test_instants_do_not_depend_on_their_zone_but_meet_dates_on_their_own_clock():
    moments = pd.to_datetime(["2020-07-03", "2020-07-04"]).tz_localize("Asia/Tokyo")
    rows = pd.DataFrame({"at": moments})
    for theirs in (moments.tz_convert("America/Lima"), moments.tz_localize(None)):
        found = fs.lookup(rows, pd.DataFrame({"at": theirs, "n": [1, 2]}), fs.Exact("at"))
        assert list(found["Ref_n"]) == [1, 2]


def test_similarity_of_series():
    left = pd.Series(["Jayant", "ACME Ltd.", None], index=[5, 5, 1])
    scores = fs.similarity(left, pd.Series(["jayanth", "acme ltd", "x"]))
    assert list(scores.index) == [5, 5, 1] and 0.8 < scores.iloc[0] < 1 and list(scores[1:]) == [1, 0]
    assert fs.similarity("12", pa.array([12.0, None])).to_pylist() == [1, 0]
    assert [fs.similarity("Ida", missing) for missing in (None, np.nan, pd.NA)] == [0, 0, 0]


def test_nothing_imports_pyspark_and_two_strings_need_no_session():
    script = """
import sys, pandas, fuzzyspark as fs
rows = pandas.DataFrame({"name": ["Ida Voss", "Ida Vos"]})
fs.lookup(rows, fs.golden(fs.group(rows, "name")), "name")
assert fs.similarity("Ida", "IDA") == 1 and "pyspark" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_options_show_in_help_and_a_misspelt_one_is_named():
    assert signature(fs.lookup).parameters["max_matches"].default == 1 and "one_per: " in fs.group.__doc__
    with pytest.raises(fs.ConfigError, match="did you mean 'threshold'"):
        fs.group(odd_arrow(), "name", treshold=0.8)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_pass_over_a_spilled_table_leaves_little_of_it_in_memory():
    def mapped_bytes():
        return int(re.search(r"RssFile:\s+(\d+)", Path("/proc/self/status").read_text())[1]) << 10

    piece = pa.table({"number": np.arange(1 << 19)})
    table = held([piece] * 16, piece.schema, Workspace(memory="1m"))
    before = mapped_bytes()
    assert sum(batch["number"].to_numpy().sum() for batch in releasing(table.to_batches())) == 16 * sum(range(1 << 19))
    assert mapped_bytes() - before < table.nbytes / 4
