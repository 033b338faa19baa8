"""Write the index and the group state that later releases must open:  python tests/store/write_fixtures.py

Run it only for a format version that has not been released. The folders of released ones stay as they are.
"""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from stored_data import copies, events, group_ids, keys, people, table

import fuzzyspark as fs
from fuzzyspark.api.index_upkeep import stored_reference
from fuzzyspark.store import manifest
from fuzzyspark.store.entries import enter
from fuzzyspark.store.index import default_search
from fuzzyspark.store.schema import ENTRIES, ROW_KEYS, ROWS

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
CURRENT = FIRST[3:] + ADDED
# A column of each kind of value.
KINDS = {
    "text": ["Two 5 kg bags, not C++", "Fund II &amp; III"],
    "person": ["Smith, Dr. Bill Jr.", "Иван Петров"],
    "organisation": ["Acme Limited", "Straße GmbH & Co. KG"],
    "address": ["Flat 2, 12a North Fifth St", "PO Box 7"],
    "date": ["25/12/1980", "3 March 1999"],
    "number": ["-1,250.50", "12"],
    "phone": ["+44 20 7946 0123", "(020) 7946-0124"],
    "email": ["Ann.Lee+shop@example.org", "bo@example.com"],
    "code": ["ABC-12O45", "xy 9"],
}


def digests(index):
    """Of what this release makes of an index's rows. Large stores choose their keys otherwise than small ones."""
    snapshot = index.snapshot
    stored, roles = stored_reference(snapshot.table, snapshot.manifest)
    rows = snapshot.live_rows(snapshot.table.engine.flow(), stored, repack=True)
    found = {}
    for records in (snapshot.statistics.records, 10**7):
        search = default_search(snapshot.manifest.spec, replace(snapshot.statistics, records=records), 1)
        made = (rows + enter(rows, search, roles)).collect(ROWS, ENTRIES, ROW_KEYS)
        for section, values in made.items():
            text = json.dumps(values.sort_by("row").to_pydict(), sort_keys=True, default=str)
            found[f"{section.name} among {records}"] = hashlib.sha256(text.encode()).hexdigest()[:16]
    return found


def write(folder):
    shutil.rmtree(folder, ignore_errors=True)
    manifest.SMALL = 0  # so that each has an appended commit
    index = fs.Index.build(table(FIRST), ON, folder / "index", key="id", train=table(ADDED), **WORDS)
    index.refresh(table(CURRENT))
    kinds = fs.Index.build(pa.table(KINDS), [fs.Fuzzy(kind, kind=kind) for kind in KINDS], folder / "kinds")
    options = {"on": ON, "key": "id", "state": folder / "state", **WORDS}
    fs.group(table(FIRST), **options)
    ids = group_ids(fs.group(table(ADDED), deleted=keys(range(3)), decisions=[(8, 9, "same")], **options))
    expected = {"group_ids": sorted(ids.items()), "events": events(folder / "state")}
    expected["digests"] = {"index": digests(index), "kinds": digests(kinds)}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write(FIXTURES / f"format{manifest.FORMAT}")
