"""The profile and the effort that a store's keys were made with. They stay as they are until it is written afresh."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, fields, replace
from json import dumps, loads
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.search import Search
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.engine.flow import Parcel
from fuzzyspark.text.records import Spec


@dataclass(frozen=True)
class Basis:
    statistics: TermStatistics
    budget: Budget

    def search(self, spec: Spec, shards: int, right: str) -> Search:
        return Search(spec, self.statistics, self.budget, shards, right)

    def budget_like(self, wanted: Budget) -> Budget:
        """The stored effort, with what a lookup asks for beyond the usual."""
        usual = _values(Budget.for_size(self.statistics.records))
        return replace(self.budget, **{name: value for name, value in _values(wanted).items() if value != usual[name]})

    def parcel(self) -> Parcel:
        text = dumps([_values(self.statistics), _values(self.budget)], default=_plain)
        return Parcel(0, "basis", pa.table({"json": [text]}))

    @staticmethod
    def of(table: pa.Table) -> "Basis":
        statistics, budget = (
            {name: _restored(value) for name, value in stored.items()} for stored in loads(table["json"][0].as_py())
        )
        return Basis(TermStatistics(**statistics), Budget(**budget))


def _values(instance: TermStatistics | Budget) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance) if field.init}


def _plain(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return {"type": value.dtype.str, "shape": value.shape, "bytes": b64encode(value.tobytes()).decode()}


def _restored(value: Any) -> Any:
    if isinstance(value, dict):
        return np.frombuffer(b64decode(value["bytes"]), value["type"]).reshape(value["shape"]).copy()
    return tuple(map(_restored, value)) if isinstance(value, list) else value
