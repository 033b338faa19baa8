import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from deltalake import DeltaTable

import fuzzyspark as fs
from fuzzyspark.cli import main

PEOPLE = """Customer list

id;name;city;seen
001;Margaret Okafor;Portland;2021
002;Margret Okafor;Portland;2024
003;Margaret Okafor;Denver;2022
004;Bob Lindqvist;Oslo;2020
005;Robert Lindqvist;Oslo;2019
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("people.csv").write_text(PEOPLE)
    return tmp_path


def test_group(capsys):
    line = """group people.csv --on name --exact city --threshold 0.8 --key id --canonical-by 'seen desc'
        --synonym Bob=Robert --rename _key_out=master --drop _Similarity_name --summary notes/run.json --out out.csv
        --engine local"""
    assert main(shlex.split(line)) is None
    rows = pd.read_csv("out.csv", dtype=str).set_index("id")
    assert rows.master.to_dict() == {"001": "002", "002": "002", "003": "003", "004": "004", "005": "004"}
    assert "_Similarity_name" not in rows
    summary = fs.Summary.from_json(Path("notes/run.json").read_text())
    assert (summary.rows, summary.groups) == (5, 3)
    assert capsys.readouterr().out == f"{summary}\nWrote out.csv\nWrote notes/run.json\n"


def test_several_columns_against_one():
    Path("split.csv").write_text("first,last\nRobert,Lindqvist\nOkafor,Margret\n")
    line = """lookup split.csv people.csv --on who=name --parts who=first,last --reference-key id --threshold .9
        --engine local --out out.csv"""
    main(line.split())
    rows = pd.read_csv("out.csv", dtype=str)
    assert list(rows.Ref_id) == ["005", "002"] and "_Similarity_who" in rows


def test_comparisons_and_budgets_show_only_when_asked_for(capsys):
    line = ["group", "people.csv", "--on", "name", "--engine", "local", "--overwrite", "--out", "out.csv"]
    main(line)
    plain = capsys.readouterr().out
    main([*line, "--verbose"])
    assert (
        "read as: name (" in plain
        and "local" in plain
        and "comparisons" not in plain
        and "comparisons" in capsys.readouterr().out
    )


def test_nights_of_a_state_with_a_key_of_two_columns(capsys):
    def run(line):
        main([*line.split(), "--engine", "local"])
        return capsys.readouterr().out

    def master():
        rows = DeltaTable("master.delta").to_pyarrow_dataset().to_table().to_pandas().sort_values(["system", "id"])
        return dict(zip(rows.system + rows.id, rows._group_id, strict=True))

    rows = "system,id,name\ncrm,1,Margaret Okafor\nshop,1,Peggy Smith\nshop,2,Tobias Lindqvist\nshop,3,Yuki Tanaka\n"
    Path("all.csv").write_text(rows)
    group = "group all.csv --on name --threshold 0.9 --key system --key id --state state"
    night = f"{group} --out master.delta --merge system --merge id --out-missing delete"
    run(f"{night} --snapshot")
    first = master()
    assert len(set(first.values())) == 4 and "no changes" in run("state changes state")

    Path("all.csv").write_text(rows.replace("shop,2,Tobias Lindqvist\n", ""))
    Path("decisions.csv").write_text("left,right,decision\ncrm|1,shop|1,same\n")
    assert "matched" in run(f"explain {group} --decisions decisions.csv --pair crm|1 shop|1")
    assert "no decisions" in run("state decisions state")  # explain stored nothing
    run(f"{night} --snapshot --decisions decisions.csv")
    second = master()
    assert list(second) == ["crm1", "shop1", "shop3"]
    assert second["crm1"] == second["shop1"] and second["shop3"] == first["shop3"]
    assert "merge" in run("state changes state")
    run("state decisions state --out listed.csv")
    assert pd.read_csv("listed.csv")[["left", "right", "decision"]].values.tolist() == [["crm|1", "shop|1", "same"]]

    Path("all.csv").write_text("system,id,name\n")
    Path("gone.csv").write_text("id,system\n3,shop\n")
    run(f"{night} --deleted gone.csv")
    files = set(Path("state").rglob("*.parquet"))
    assert list(master()) == ["crm1", "shop1"] and "Purged" in run("purge state")
    assert not files & set(Path("state").rglob("*.parquet"))


def test_a_warning_shows_once(capsys):
    line = "group people.csv --on name --key id --state state --engine local --overwrite --out out.csv --threshold"
    main([*line.split(), "0.9"])
    main([*line.split(), "0.8", "--dry-run"])
    assert capsys.readouterr().err.count("formed again") == 1


def test_lookup_of_a_sheet_in_a_database(spark, postgres):
    postgres.sql("CREATE TABLE cli_staff (id int, name text); INSERT INTO cli_staff VALUES (7, 'Margaret Okafor')")
    pd.DataFrame({"buyer": ["Margret Okafor", "Zhu Li"]}).to_excel("orders.xlsx", sheet_name="March", index=False)
    login = "--{0}-user {1.user} --{0}-password-env {1.password_env}"
    line = f"""lookup orders.xlsx {postgres.url} --sheet March --reference-table cli_staff --on buyer=name
        {login.format("reference", postgres)} --threshold 0.7 --copy id=staff_id --solid-similarity 1
        --out {postgres.url} --out-table cli_found {login.format("out", postgres)}"""
    main(line.split())
    found = postgres.sql('SELECT buyer, staff_id, "_Match" FROM cli_found ORDER BY 1')
    assert found == ["Margret Okafor|7|likely", "Zhu Li||none"]
    with pytest.raises(SystemExit, match="table cli_found exists"):
        main(line.split())


def test_column_settings_and_a_saved_model():
    line = """lookup people.csv people.csv --on name --on city --exact seen --weight name=2 --min-similarity city=0.5
        --numerals city=leading --contains name --distinguish name=case,accents --ignore seen=symbols --no-copy
        --summary run.json --save-model models/people.json --out out.parquet --engine local
        --kind name=person --must-agree city"""
    main(line.split())
    summary = fs.Summary.from_json(Path("run.json").read_text())
    assert summary.on == (
        fs.Fuzzy("name", kind="person", weight=2, contains=True, ignore_case=False, ignore_accents=False),
        fs.Fuzzy("city", min_similarity=0.5, numerals="leading", must_agree=True),
        fs.Exact("seen", ignore_symbols=True),
    )
    assert json.loads(Path("models/people.json").read_text()) == json.loads(summary.to_json())["model"]
    rows = pd.read_parquet("out.parquet")
    assert list(rows._Similarity) == [1] * 5 and not [name for name in rows if name.startswith("Ref_")]
