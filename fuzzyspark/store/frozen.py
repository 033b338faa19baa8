"""What decides a store's entries and keys. It stays as it is from one compaction to the next."""

import json
from base64 import b64decode, b64encode
from dataclasses import asdict, fields
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.blocking.budget import Budget
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.store.manifest import as_json

# The packages whose data or rules go into normalised values. With another version, a store works its entries out anew.
KNOWLEDGE = ("anyascii", "ftfy")
_NOT_FOR_KEYS = ("candidates", "margin", "slack", "completes")  # the parts of a budget that no stored key rests on


def key_budget(budget: Budget) -> dict[str, Any]:
    return as_json({name: value for name, value in asdict(budget).items() if name not in _NOT_FOR_KEYS})


@cache
def library_versions() -> dict[str, str]:
    def installed(name: str) -> str:
        try:
            return version(name)
        except PackageNotFoundError:  # shipped without its metadata, as in a zip file
            return ""

    return {name: installed(name) for name in KNOWLEDGE}


def statistics_table(statistics: TermStatistics) -> pa.Table:
    values = {each.name: getattr(statistics, each.name) for each in fields(statistics) if each.init}
    return pa.table({"json": [json.dumps(values, default=_plain)]})


def statistics_from(table: pa.Table) -> TermStatistics:
    return TermStatistics(**{name: _restored(value) for name, value in json.loads(table["json"][0].as_py()).items()})


def _plain(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return {"type": value.dtype.str, "shape": value.shape, "bytes": b64encode(value.tobytes()).decode()}


def _restored(value: Any) -> Any:
    if isinstance(value, dict):
        return np.frombuffer(b64decode(value["bytes"]), value["type"]).reshape(value["shape"]).copy()
    return tuple(map(_restored, value)) if isinstance(value, list) else value
