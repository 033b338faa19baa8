"""Write the index and the group state that later releases must open:  python tests/store/write_fixtures.py

Run it only for a format version that has not been released. The folders of released ones stay as they are.
"""

import hashlib
import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from stored_data import copies, frame, group_ids, people

import fuzzyspark as fs
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.engine.flow import Parcel
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.io.session import spark_for
from fuzzyspark.store import manifest
from fuzzyspark.store.entries import keys_of

FIXTURES = Path(__file__).parent / "fixtures"
ON = ["name", fs.Fuzzy("street", numerals="leading"), fs.Exact("city")]
WORDS = {"synonyms": {"Rd": "Road"}}
AWKWARD = [
    ("Zoë  O'Brien-Müller", "007 St. John's Rd", " Århus"),
    ("J. R. Straße GmbH & Co. KG", "1,005 Route 3.50", "KÖLN"),
    ("ﾔﾏﾀﾞ 太郎", "東京都港区１－２", "東京"),
    ("Иван Петров", "3/4/1999", None),
    ("Solitary", "(020) 7946-0123", ""),
    ("n/a", "AB-12x of the and", "Ely"),
    (" ".join(row[1] for row in people(9, 15)), None, "Ely"),
    (None, "", "Ely"),
]
FIRST = people(1, 80) + [(500 + at, *values) for at, values in enumerate(AWKWARD)]
ADDED = copies(2, FIRST[10:80], 6, 1000)
ROWS = FIRST[3:] + ADDED


def stored(snapshot, *names):
    flow, shelf = snapshot.beside(LocalFlow(), Scratch(snapshot.site.spark), names)
    return shelf.meet(flow, names, lambda shard, parts: [Parcel(shard, *part) for part in parts.items()]).collect(
        *names
    )


def digest_at_scale(snapshot, budget):
    """Large stores choose their keys otherwise than small ones, so the fixture's rows are keyed as if in one."""
    basis = replace(
        snapshot.basis, statistics=replace(snapshot.basis.statistics, records=10**6), budget=Budget(**budget)
    )
    entries = stored(snapshot, "entries")["entries"].sort_by("content")
    keys = keys_of(entries, basis.search(snapshot.manifest.spec, 1, "right")).drop_columns(["row"])
    return hashlib.sha256(json.dumps(keys.to_pydict()).encode()).hexdigest()


def write(spark, folder):
    shutil.rmtree(folder, ignore_errors=True)
    manifest.SMALL = 0  # so that each has an appended commit
    index = fs.Index.build(frame(spark, FIRST), ON, folder / "index", key="id", train=frame(spark, ADDED), **WORDS)
    index.refresh(frame(spark, ROWS))
    options = {"on": ON, "key": "id", "state": folder / "state", **WORDS}
    fs.group(frame(spark, FIRST), **options)
    ids = group_ids(fs.group(frame(spark, ADDED), deleted=spark.range(3), **options))
    budget = asdict(Budget.for_size(10**6))
    expected = {"group_ids": sorted(ids.items()), "effort": budget, "digest": digest_at_scale(index.snapshot, budget)}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
    for checksum in folder.rglob("*.crc"):
        checksum.unlink()


if __name__ == "__main__":
    with spark_for(delta=True) as session:
        write(session, FIXTURES / f"format{manifest.FORMAT}")
