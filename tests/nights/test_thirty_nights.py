"""A customer master through thirty nights of changes, decisions, new settings and kills.

The engines take turns on the state. FUZZYSPARK_TEST_ENGINE=local or spark gives one of them all the nights.
"""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import one_night
import pandas as pd
import pytest

import fuzzyspark as fs
from benchmarks.generate import PERSON, dirty, generate
from benchmarks.labelled import pair_counts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="kills a process group")

NIGHTS, FIRST_ROWS, INSERTS, UPDATES, DELETES = 30, 2_400, 40, 8, 8
SETTINGS = {10: {"synonyms": {"Rd": "Road"}}, 20: {"on": [name for name in PERSON if name != "zip"]}}
KILLS = {7: "committing", 15: "grouped", 23: "merging"}
ON_SPARK = (1, 7, 20)
# So small a state would be compacted every night. On the other nights it takes its changes as a large one does.
COMPACTIONS = (7, NIGHTS - 1)
TABLES = """
CREATE TABLE master (_group_id BIGINT PRIMARY KEY, last_name TEXT, phone TEXT, gone BOOLEAN NOT NULL DEFAULT FALSE);
CREATE TABLE links (id TEXT PRIMARY KEY, _group_id BIGINT NOT NULL REFERENCES master);
CREATE TABLE invoices (night INT, _group_id BIGINT NOT NULL REFERENCES master ON DELETE CASCADE);
CREATE FUNCTION linger() RETURNS trigger AS $$ BEGIN PERFORM pg_sleep(2); RETURN NULL; END $$ LANGUAGE plpgsql;
"""
LINGERING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


@pytest.fixture
def database(postgres):
    postgres.sql(TABLES)
    yield postgres
    postgres.sql("DROP TABLE invoices, links, master; DROP FUNCTION linger")


def changed(rng, rows, arriving):
    rows = rows.drop(rng.choice(rows.index, DELETES, replace=False))
    updated = rng.choice(rows.index, UPDATES, replace=False)
    rows.loc[updated, PERSON] = dirty(rng, rows.loc[updated, PERSON].fillna("none"))
    return pd.concat([rows, arriving])


def corrections(rng, rows, links):
    """What a steward who knows the truth would say: of one missed pair, one wrong one, and two strangers."""
    rows = rows[rows["id"].isin(links)].assign(group=lambda some: some["id"].map(links))
    said = []
    for alike, unlike, verdict in (("entity", "group", "same"), ("group", "entity", "different")):
        pairs = rows.merge(rows, on=alike)
        pairs = pairs[pairs[f"{unlike}_x"] != pairs[f"{unlike}_y"]]
        said += [
            (*pair, verdict) for pair in pairs.sample(min(len(pairs), 1), random_state=rng)[["id_x", "id_y"]].values
        ]
    return [*said, (*rows.drop_duplicates("entity").sample(2, random_state=rng)["id"], "different")]


def killed(folder, point, database, spark_conf):
    command = [sys.executable, one_night.__file__, folder, point, json.dumps(spark_conf)]
    if point == "merging":
        database.sql("CREATE TRIGGER linger AFTER INSERT ON master EXECUTE FUNCTION linger()")
    process = subprocess.Popen(command, start_new_session=True, cwd=folder)
    if point == "merging":
        while database.sql(LINGERING) == ["0"]:
            assert process.poll() is None
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGKILL)
        database.sql("DROP TRIGGER linger ON master")  # which waits for the server to finish or roll back
    return process.wait() == -signal.SIGKILL


def tables(database):
    return [sorted(database.sql(f"TABLE {name}")) for name in ("master", "links")]


def f1(rows, groups):
    right, found, true = pair_counts(rows.assign(_key_out=rows["id"].map(groups)))
    return 2 * right / (found + true)


def fresh_f1(rows, decisions, **settings):
    return f1(
        rows, fs.group(rows[["id", *PERSON]], key="id", decisions=decisions, **settings).set_index("id")["_key_out"]
    )


def test_thirty_nights(spark, spark_conf, database, tmp_path):
    rng, state = np.random.default_rng(3), str(tmp_path / "state")
    everyone = pd.read_parquet(generate("people", FIRST_ROWS + NIGHTS * INSERTS, 3, tmp_path) / "rows.parquet")
    rows, settings, links, decided, last_run = everyone[:FIRST_ROWS], {"on": PERSON}, {}, [], 0
    for night in range(NIGHTS):
        rows = changed(rng, rows, everyone[FIRST_ROWS + night * INSERTS :][:INSERTS])
        settings |= SETTINGS.get(night, {})
        decisions = corrections(rng, rows, links) if links else []
        (folder := tmp_path / str(night)).mkdir()
        rows[["id", *PERSON]].to_parquet(folder / "rows.parquet", index=False)
        engine = os.environ.get("FUZZYSPARK_TEST_ENGINE", "spark" if night in ON_SPARK else "local")
        tonight = settings | {"state": state, "decisions": decisions}
        plan = {"engine": engine, "settings": tonight, "compacts": night in COMPACTIONS, "login": database.login}
        (folder / "night.json").write_text(json.dumps(plan))
        if night in KILLS:
            old = tables(database)
            assert killed(folder, KILLS[night], database, spark_conf)
            interrupted = tables(database)
        model = one_night.run_night(lambda: spark, folder)
        if night in KILLS:
            assert all(seen in whole for seen, *whole in zip(interrupted, old, tables(database), strict=True))

        before, decided = links, decided + decisions
        links = {id: int(group) for id, group in (line.split("|") for line in database.sql("TABLE links"))}
        assert links.keys() == set(rows["id"])
        assert set(map(int, database.sql("SELECT _group_id FROM master WHERE NOT gone"))) == set(links.values())
        for left, right, verdict in decided:
            assert not {left, right} <= links.keys() or (links[left] == links[right]) == (verdict == "same")
        events = fs.group_changes(state).query(f"run > {last_run}")
        moves = {(before[id], links[id]) for id in before.keys() & links.keys() if before[id] != links[id]}
        assert moves == set(zip(events["from_group_id"], events["to_group_id"], strict=True))
        last_run = max([last_run, *events["run"]])
        database.sql(f"INSERT INTO invoices SELECT {night}, _group_id FROM links ORDER BY md5(id || {night}) LIMIT 50")
        if night + 1 == COMPACTIONS[-1]:  # eight nights of changes since the model was fitted
            assert f1(rows, links) == pytest.approx(fresh_f1(rows, decided, model=model, **settings), abs=0.005)

    assert database.sql("SELECT count(*) FROM invoices") == [str(50 * NIGHTS)]
    assert last_run > 20 and int(database.sql("SELECT count(*) FROM master WHERE gone")[0]) > 50
    assert f1(rows, links) == pytest.approx(fresh_f1(rows, decided, **settings), abs=0.005)
