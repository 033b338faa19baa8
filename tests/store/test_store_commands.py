"""Stores from the command line and from job files."""

import json

import pandas as pd
import pytest
from deltalake import write_deltalake
from stored_data import ON, copies, people, table

from fuzzyspark import cli

PEOPLE = people(1, 40)
COLUMNS = [word for name in ON for word in ("--on", name)]


def main(arguments):
    cli.main([*arguments, "--engine", "local"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"old": PEOPLE[:30], "new": PEOPLE[5:], "typed": copies(2, PEOPLE[30:31], 1, 100), "gone": PEOPLE[:2]}
    for name, rows in files.items():
        pd.DataFrame(rows, columns=["id", *ON]).to_csv(f"{name}.csv", index=False)


def test_index_build_refresh_info_and_lookup(capsys):
    main(["index", "build", "old.csv", *COLUMNS, "--key", "id", "--synonym", "Rd=Road", "--out", "stores/people"])
    main(["index", "refresh", "stores/people", "new.csv"])
    assert "10 rows added and 5 removed, by row hashes" in capsys.readouterr().out
    main(["index", "info", "stores/people"])
    info = json.loads(capsys.readouterr().out)
    assert (info["rows"], info["key"], info["format"], info["synonyms"]) == (35, "id", 2, {"Rd": "Road"})
    main(["lookup", "typed.csv", "--index", "stores/people", "--out", "found.csv"])
    assert pd.read_csv("found.csv")["Ref_id"].tolist() == [30]

    with open("job.toml", "w") as job:
        job.write(
            '[source.typed]\npath = "typed.csv"\n[lookup.found]\nfrom = "typed"\nindex = "stores/people"\n'
            '[destination.out]\nfrom = "found"\npath = "job.csv"\n'
        )
    main(["run", "job.toml"])
    assert pd.read_csv("job.csv").equals(pd.read_csv("found.csv"))
    for arguments, message in (
        (["refresh", "stores/people"], "give the reference"),
        (["info", "nowhere"], "there is no index at nowhere"),
        (["build", "old.csv", "--on", "name", "--out", "stores/people"], r"on is \['name'\].*--overwrite"),
        (["build", "old.csv", "--on", "nam", "--out", "other"], "did you mean 'name'"),
    ):
        with pytest.raises(SystemExit, match=message):
            main(["index", *arguments])


def test_the_index_of_a_delta_table_refreshes_without_naming_it(tmp_path, capsys):
    write_deltalake(tmp_path / "people", table(PEOPLE[:30]))
    main(["index", "build", "people", *COLUMNS, "--out", "index"])
    write_deltalake(tmp_path / "people", table(PEOPLE[30:]), mode="append")
    with pytest.raises(SystemExit, match="now at version 1; refresh it"):
        main(["lookup", "typed.csv", "--index", "index", "--stale", "error", "--out", "found.csv"])
    main(["index", "refresh", "index"])
    assert "10 rows added and 0 removed" in capsys.readouterr().out


def test_a_state_is_shared_by_the_command_and_a_job():
    main(["group", "new.csv", *COLUMNS, "--key", "id", "--state", "state", "--out", "first.csv"])
    pd.DataFrame({"id": [5, 6]}).to_csv("gone.csv", index=False)
    with open("job.toml", "w") as job:
        job.write(
            '[source.typed]\npath = "typed.csv"\n[source.gone]\npath = "gone.csv"\n'
            f'[group.all]\nfrom = "typed"\non = {ON}\nkey = "id"\nstate = "state"\ndeleted = "gone"\n'
            '[destination.out]\nfrom = "all"\npath = "second.csv"\n'
        )
    main(["run", "job.toml"])
    first, second = (pd.read_csv(f"{name}.csv").set_index("id")["_group_id"] for name in ("first", "second"))
    assert second.to_dict() == first.drop([5, 6]).to_dict() | {100: first[30]}
    state = ["--key", "id", "--state", "state", "--deleted", "typed.csv"]
    main(["group", "new.csv", *COLUMNS, *state, "--out", "third.csv"])
    assert sorted(pd.read_csv("third.csv")["id"]) == list(range(5, 40))
