"""Read a store of format 1.

Its users' rows, answers, events and model are kept. Its entries and keys are not read, and the next commit compacts the
store, which makes them anew.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import table_of
from fuzzyspark.channels import COLUMN_SCORES
from fuzzyspark.engine.rows import PARTITION_BITS, ROW
from fuzzyspark.store.manifest import Manifest, readings_of, spec_settings
from fuzzyspark.store.row_types import stored_type
from fuzzyspark.text.records import Spec

# Format 1 numbered new rows within Spark's partitions, and did not count those. No job has this many.
_PARTITIONS = 1 << 20


def upgraded_manifest(manifest: Manifest, rows: pa.Table) -> Manifest:
    """Any of the store's packed `rows` show their Arrow types."""
    assert manifest.schema is not None
    names = [field["name"] for field in manifest.schema["fields"]]
    columns = pa.schema([(name, stored_type(rows[f"c{at}"].type)) for at, name in enumerate(names)])
    spec = Spec.from_dict(manifest.settings)
    return replace(
        manifest.with_columns(columns, manifest.schema),
        settings=manifest.settings | spec_settings(spec),
        readings=readings_of(spec),
        next_row=_PARTITIONS << PARTITION_BITS,
    )


def upgraded_answers(answers: pa.Table, width: int) -> pa.Table:
    """Each of the `width` fuzzy columns had its score in a column of its own."""
    scores = np.array([answers[f"s{at}"].to_numpy() for at in range(width)], np.float32).reshape(width, len(answers))
    kept = {name: answers[name] for name in (ROW, "other", "similarity")}
    return table_of(kept | {COLUMN_SCORES: scores.T, "group": answers["group"], "run": answers["run"].cast(pa.int64())})


def newest_first(rows: np.ndarray) -> np.ndarray:
    """An order of row numbers. Each run began every partition past the positions that earlier runs had used."""
    return np.argsort(-(rows % (1 << PARTITION_BITS)), kind="stable")
