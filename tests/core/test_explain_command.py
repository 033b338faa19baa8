import json

import pandas as pd
import pytest

from fuzzyspark import cli


def main(arguments):
    cli.main([*arguments, "--engine", "local"])


def run(line):
    main(line.split())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("id,name\n007,Marlowe Quint\n8,Marlowe Quintt\n9,Marlowe Quaile\n")
    return tmp_path


def test_a_runs_command_line_is_explained_and_writes_nothing(folder, capsys):
    (folder / "out.csv").write_text("kept")
    (folder / "pairs.csv").write_text("left,right\n007,8\n'007,9\n")
    command = "group rows.csv --on name --key id --threshold 0.8 --out out.csv --overwrite --summary s.json"
    main(f"explain {command} --pairs pairs.csv".split())
    printed = capsys.readouterr().out
    assert (
        "'007' and '8': matched" in printed and "lost at threshold" in printed and "to keep it: threshold=" in printed
    )
    assert printed.endswith("matched: 1, threshold: 1\n")
    assert (folder / "out.csv").read_text() == "kept" and not (folder / "s.json").exists()


def test_rows_by_their_values_as_json(folder, capsys):
    rows = ["--left", "name=Marlowe Quint", "--right", "name=Marlowe Quaile"]
    main(["explain", "lookup", "rows.csv", "rows.csv", "--on", "name", "--min-similarity", "name=0.9", "--json", *rows])
    found = json.loads(capsys.readouterr().out)
    assert not found["matched"] and "column floor" in [cause["stage"] for cause in found["causes"]]
    assert found["columns"][0]["right"]["normalised"] == "marlowe quaile"


def test_an_index_and_a_state_are_explained_and_left_as_they_are(folder, capsys):
    (folder / "new.csv").write_text("id,name\n10,Marlowe Quaille\n")
    run("index build rows.csv --out index --on name --key id")
    run("group rows.csv --on name --key id --threshold 0.8 --state groups --out out.csv")
    files = sorted(folder.rglob("*"))
    capsys.readouterr()
    run("explain lookup new.csv --index index --key id --threshold 0.8 --pair 10 9")
    run("explain group new.csv --on name --key id --threshold 0.8 --state groups --pair 10 9")
    assert capsys.readouterr().out.count("'10' and '9': matched") == 2
    assert sorted(folder.rglob("*")) == files


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("group rows.csv --on name", "name the rows"),
        ("group rows.csv --on name --left name=a", "name the rows"),
        ("group rows.csv --on name --left a --right b", "needs a value"),
        ("lookup rows.csv rows.csv --on name --pair 8 9", "--reference-key"),
        ("group nothing.csv --on name --pair 8 9", "nothing.csv"),
    ],
)
def test_bad_arguments(folder, arguments, words):
    with pytest.raises(SystemExit, match=words):
        main(["explain", *arguments.split()])


def test_every_miss_of_a_labelled_set_has_a_stage(spark, tmp_path):
    from benchmarks import misses
    from benchmarks.generate import generate

    labelled = generate("people", 300, 1, tmp_path / "people")
    rows = pd.read_parquet(labelled / "rows.parquet")
    rows.assign(entity=rows.index // 2).to_parquet(labelled / "rows.parquet")  # labels that no matcher could meet
    true, missed = misses.explained_misses(spark, labelled)
    assert true == 150 and len(missed) > 50 and all(each.stage for each in missed)
    assert f"{len(missed)} of 150 true pairs missed" in misses.table("people", true, missed)
