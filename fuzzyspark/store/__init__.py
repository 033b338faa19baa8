"""A stored index or group state: one Delta table, changed a commit at a time.

`schema.py` lists its sections. A commit appends to them, and marks the rows that it deletes or replaces as gone; now
and then one compacts the store, which drops those rows and works everything out again from the rest.

| Step | Module |
|---|---|
| open a version | `snapshot.py`, `manifest.py`, and `table.py` for what each engine does with Delta |
| tell which rows are new and which are gone | `changes.py` |
| normalise rows and list their blocking keys | `entries.py` |
| find the stored records that share a key with some others | `search.py` |
| commit | `publishing.py` |

`index.py` and `state/run.py` string these together with the pipeline's own steps.
"""
