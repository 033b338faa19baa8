"""Overwriting, appending and merging: what is there is never lost, crossed or opened to others."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from fuzzyspark import io
from fuzzyspark.errors import ConfigError, DataError, NeedsSpark
from fuzzyspark.io import Destination

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and signals")
MERGE = {"path": "out.delta", "mode": "merge", "keys": ["system", "ID"]}


def people(ids, names, **more):
    return {"system": ["crm"] * len(ids), "id": ids, "full name": names, **more}


@pytest.mark.parametrize(("path", "format"), [("out", "csv"), ("out", None), ("out.csv", None), ("out.delta", None)])
def test_rows_are_appended_by_name(engine, local, path, format):
    engine.save({"id": [1], "name": ["Ann"], "city": ["Oslo"]}, path, format=format, mode="append")
    engine.save({"Name": ["Bob"], "id": pa.array([2], pa.int32())}, path, format=format, mode="append")
    with pytest.raises(ConfigError, match="no column 'town'"):
        engine.check({"id": [3], "town": ["Bern"]}, path, format=format, mode="append")
    names, rows = local.load(path)
    assert names == ["id", "name", "city"]
    assert [(int(row[0]), *row[1:]) for row in rows] == [(1, "Ann", "Oslo"), (2, "Bob", None)]
    if format == "csv":  # as another program reads it: by position
        assert {part.read_text().splitlines()[0] for part in Path(path).glob("*.csv")} == {'"id","name","city"'}


@pytest.mark.parametrize("path", ["out", "out.delta"])
@pytest.mark.parametrize("other", [["2"], [2.5], [2**40]])
def test_appending_another_type_is_refused(local, path, other):
    local.save({"id": pa.array([1], pa.int32())}, path)
    for attempt in (local.check, local.save):
        with pytest.raises(ConfigError, match=r"column 'id' of out.* holds int32"):
            attempt({"id": other}, path, mode="append")
    assert local.load(path)[1] == [(1,)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_appending_to_a_file_that_lacks_its_last_line_break(local, folder, encoding):
    (folder / "out.csv").write_text("a,b\n1,é", encoding=encoding)
    for value in (2, 3):
        local.save({"b": ["ü"], "a": [value]}, "out.csv", mode="append", encoding=encoding, quote="none")
    assert (folder / "out.csv").read_text(encoding=encoding) == "a,b\n1,é\n2,ü\n3,ü\n"


def test_a_failure_leaves_every_output_as_it_was(local, folder):
    places = [("old.csv", "overwrite"), ("old", "overwrite"), ("log", "append"), ("log.delta", "append")]
    for path, _ in places:
        local.save({"id": [1]}, path)
    rows = pa.table({"id": [2, 2]})
    outputs = [(rows, Destination(path=path, mode=mode)) for path, mode in places]
    with pytest.raises(DataError, match="2 rows have only 1 distinct keys"):
        io.write([*outputs, (rows, Destination(path="new.delta", mode="merge", keys=["id"]))])
    assert sorted(os.listdir(folder)) == sorted(path for path, _ in places)
    assert [len(local.load(path)[1]) for path, _ in places] == [1, 1, 1, 1]
    io.write(outputs)
    assert [len(local.load(path)[1]) for path, _ in places] == [2, 2, 3, 3]


def test_a_delta_table_keeps_its_history(local):
    for mode, name in (("error", "a"), ("overwrite", "b"), ("append", "b")):
        local.save({name: [1]}, "out.delta", mode=mode)
    assert local.load("out.delta") == (["b"], [(1,), (1,)])
    assert DeltaTable("out.delta").version() == 2


def test_a_merge_changes_only_what_differs(engine, local):
    local.save(people([1, 2, 3, 5], ["Ann", "Bob", None, None], note=list("abce")), "out.delta")
    tonight = people([2, 3, 4, 5], ["BOB", "Cy", "Di", None])
    engine.save(tonight, **MERGE)
    expected = [(1, "Ann", "a"), (2, "BOB", "b"), (3, "Cy", "c"), (4, "Di", None), (5, None, "e")]
    assert [row[1:] for row in local.load("out.delta")[1]] == expected
    engine.save(tonight, **MERGE, missing="delete")
    assert [row[1:] for row in local.load("out.delta")[1]] == expected[1:]
    metrics = [commit["operationMetrics"] for commit in DeltaTable("out.delta").history()][:2]
    assert [int(each.get("numTargetRowsUpdated", each.get("num_target_rows_updated"))) for each in metrics] == [0, 2]


def test_a_merge_flags_rows_that_are_gone_until_they_come_back(engine, local):
    for ids, flags in (([1, 2], [False, False]), ([2], [True, False]), ([1], [False, True])):
        tags = pa.array([[("k", 1)]] * len(ids), pa.map_(pa.string(), pa.int64()))
        engine.save(people(ids, ["Ann"] * len(ids), tags=tags), **MERGE, missing="flag", flag_column="left")
        assert [row[-1] for row in local.load("out.delta")[1]] == flags


@pytest.mark.parametrize(
    ("ids", "message"), [([1, 1], "only 1 distinct keys"), ([1, None], "hold a null"), ([], "delete every row")]
)
def test_a_merge_refuses_keys_that_name_no_single_row(engine, local, ids, message):
    local.save({"id": [7]}, "out.delta")
    with pytest.raises(DataError, match=message):
        engine.save({"id": pa.array(ids, pa.int64())}, "out.delta", mode="merge", keys=["id"], missing="delete")
    assert local.load("out.delta")[1] == [(7,)]


def test_a_check_changes_nothing(engine, folder):
    for path in ("deep/down/out.csv", "deep/out.xlsx", "deep/out"):
        engine.check({"id": [1]}, path)
    with pytest.raises(ConfigError, match="lack the key 'system'"):
        engine.check({"id": [1]}, **MERGE)
    assert not os.listdir(folder)


@posix
@pytest.mark.parametrize("mode", ["overwrite", "append"])
def test_a_private_output_stays_private(engine, local, folder, mode):
    for path in ("out", "out.csv"):
        local.save({"id": [1]}, path)
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    for path in ("out", "out.csv"):
        engine.save({"id": [2]}, path, mode=mode)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in folder.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


def run_python(code, folder):
    (folder / "tmp").mkdir()
    start = "import os, resource, signal, pyarrow as pa; from fuzzyspark import io\n"
    env = os.environ | {"TMPDIR": str(folder / "tmp"), "PYTHONPATH": str(Path(io.__file__).parents[2])}
    return subprocess.run([sys.executable, "-c", start + code], env=env, capture_output=True, text=True)


@posix
def test_sigterm_leaves_no_copy_of_the_rows(folder):
    """The signal comes as the finished workbook is about to leave TMPDIR."""
    code = """
import sys
sys.addaudithook(lambda event, _: event == "shutil.copyfile" and os.kill(os.getpid(), signal.SIGTERM))
io.write([(pa.table({"name": ["Ann"]}), io.Destination(path="out.xlsx"))])
"""
    done = run_python(code, folder)
    assert done.returncode not in (0, -signal.SIGTERM) and "Terminated" in done.stderr
    assert [path.name for path in folder.rglob("*")] == ["tmp"]


@posix
def test_a_disk_that_takes_no_more_gets_one_line(folder):
    code = """
rows = pa.table({"name": [os.urandom(8).hex() for _ in range(5000)]})
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
for path in ("out.xlsx", "out.csv", "out.parquet", "out.jsonl"):
    try:
        io.write([(rows, io.Destination(path=path))])
    except Exception as error:
        print(type(error).__name__, error)
"""
    lines = run_python(code, folder).stdout.splitlines()
    assert len(lines) == 4 and all(line.startswith("LimitError") and "TMPDIR" in line for line in lines), lines
    assert [path.name for path in folder.rglob("*")] == ["tmp"]


@pytest.mark.parametrize("path", ["out.csv", "out.delta"])
def test_rows_that_another_run_adds_meanwhile_are_not_replaced(local, monkeypatch, path):
    from fuzzyspark.io import writing

    check, calls = writing.check, []

    def interrupted(*arguments):
        calls.append(check(*arguments))
        if len(calls) == 2:  # the last look before the rename
            local.save({"id": ["theirs"]}, path)

    monkeypatch.setattr(writing, "check", interrupted)
    with pytest.raises(DataError, match="something else wrote"):
        local.save({"id": ["ours"]}, path, mode="append")
    assert local.load(path)[1] == [("theirs",)]


def test_a_partitioned_delta_table(local):
    write_deltalake("out.delta", pa.table({"id": [1], "year": [2023]}), partition_by="year")
    local.save({"year": [2024], "id": [2]}, "out.delta", mode="append")
    local.save({"year": [2025], "id": [1]}, "out.delta", mode="merge", keys=["id"])
    assert local.load("out.delta") == (["id", "year"], [(1, 2025), (2, 2024)])
    local.save({"id": [3], "year": [2026]}, "out.delta", mode="overwrite")
    assert DeltaTable("out.delta").metadata().partition_columns == ["year"]
    local.save({"name": ["Ann"]}, "out.delta", mode="overwrite")
    assert local.load("out.delta") == (["name"], [("Ann",)])


def test_a_generated_column_is_left_to_spark(local):
    twice = pa.field("twice", pa.int64(), metadata={"delta.generationExpression": "id * 2"})
    DeltaTable.create("out.delta", pa.schema([("id", pa.int64()), twice]))
    with pytest.raises(NeedsSpark, match="generated column"):
        local.check({"id": [1]}, "out.delta", mode="append")


@posix
def test_sigterm_is_never_lost_while_a_csv_file_is_parsed(folder):
    (folder / "in.csv").write_text("a,b\n" + "1,2\n" * 500_000)
    code = """
import threading
from fuzzyspark.io import csv_reader
csv_reader.BLOCK_CHARACTERS = 20_000
io.read(None, io.Source(path="in.csv"))
for delay in range(1, 41):
    timer = threading.Timer(delay / 4000, os.kill, (os.getpid(), signal.SIGTERM))
    try:
        with io.ending_cleanly():
            timer.start()
            io.read(None, io.Source(path="in.csv"))
            timer.join()
            threading.Event().wait(0.2)
    except io.Terminated:
        print("stopped")
"""
    assert run_python(code, folder).stdout.split() == ["stopped"] * 40


def test_appended_json_lines_take_the_folders_spelling_and_bring_no_new_column(local):
    local.save({"id": [1], "name": ["Ann"], "town": [None]}, "out", format="jsonl")
    with pytest.raises(ConfigError, match=r"has no column 'twon'.* did you mean 'town'"):
        local.save({"id": [4], "twon": ["Ely"]}, "out", format="jsonl", mode="append")
    local.save({"NAME": ["Bob"], "Id": [2], "town": ["Bern"]}, "out", format="jsonl", mode="append")
    local.save({"id": [3], "Town": ["Oslo"]}, "out", format="jsonl", mode="append")
    assert sorted(io.read(None, io.Source(path="out", format="jsonl")).to_pylist(), key=lambda row: row["id"]) == [
        {"id": 1, "name": "Ann", "town": None},
        {"id": 2, "name": "Bob", "town": "Bern"},
        {"id": 3, "name": None, "town": "Oslo"},
    ]
