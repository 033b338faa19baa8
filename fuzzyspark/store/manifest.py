"""What each commit says about the whole store."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import pyarrow as pa

from fuzzyspark.columns import Reading
from fuzzyspark.engine.packing import Size
from fuzzyspark.model.model import Model
from fuzzyspark.text.records import Spec

# Covers the table's layout, and the functions that normalise, hash and make keys.
FORMAT = 2
# A store is compacted after this many commits, when this share of its rows has changed, or if it is this small.
MAX_SEGMENTS, MAX_DRIFT, SMALL = 32, 0.2, 20_000

Kind = Literal["index", "group state"]


@dataclass(frozen=True)
class Manifest:
    kind: Kind
    settings: dict[str, Any]  # as the user gave them, under the names of their arguments
    arrow_schema: str = ""  # of the user's rows
    schema: dict[str, Any] | None = None  # the same as Spark had it, if they came from Spark
    format: int = FORMAT
    run: int = 0  # commits since the store began
    transaction: int = 0
    writers: list[str] = field(default_factory=list)  # a token for each of the last few commits
    shards: int = 1
    rows: int = 0
    sizes: list[int] = field(default_factory=lambda: [0, 0, 0])  # a `Size`, with what is gone
    next_row: int = 0  # the first number of a partition that no stored row has
    segments: int = 0  # commits since the store was last compacted,
    changed: int = 0  # the rows that they changed,
    base_rows: int = 0  # and the rows that it had then
    # What the entries and their keys were made with, beside the STATISTICS:
    readings: list[dict[str, Any]] = field(default_factory=list)
    budget: dict[str, Any] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    model: dict[str, Any] | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # what only one kind of store needs

    @cached_property
    def spec(self) -> Spec:
        """With the kinds of value that have been settled."""
        spec = declared_spec(self.settings)
        return spec.settled_as(map(Reading.from_dict, self.readings)) if self.readings else spec

    @cached_property
    def row_schema(self) -> pa.Schema:
        return pa.ipc.read_schema(pa.py_buffer(b64decode(self.arrow_schema)))

    @cached_property
    def fitted(self) -> Model | None:
        return None if self.model is None else Model.from_dict(self.model)

    @property
    def size(self) -> Size:
        return Size(*self.sizes)

    def with_columns(self, arrow: pa.Schema, native: dict[str, Any] | None) -> "Manifest":
        return replace(self, arrow_schema=b64encode(arrow.serialize()).decode(), schema=native)

    def with_facts(self, **facts: Any) -> "Manifest":
        return replace(self, facts=self.facts | facts)

    def is_due(self, changed: int) -> bool:
        """Whether a commit that changes so many rows should compact the store."""
        worn = self.segments >= MAX_SEGMENTS or self.changed + changed > MAX_DRIFT * self.base_rows
        return worn or self.rows <= SMALL

    def to_json(self) -> str:
        return json.dumps(as_json(asdict(self)))


def spec_settings(spec: Spec) -> dict[str, Any]:
    """What the user declared, without what has been settled since."""
    settings = spec.to_dict()
    on = [{name: value for name, value in column.items() if name != "reading"} for column in settings["on"]]
    return as_json(settings | {"on": on})


def declared_spec(settings: Mapping[str, Any]) -> Spec:
    spec = Spec.from_dict(settings)
    return spec.settled_as([None] * len(spec.fuzzy))


def readings_of(spec: Spec) -> list[dict[str, Any]]:
    return as_json([asdict(column.read_as) for column in spec.fuzzy])


def as_json(value: Any) -> Any:
    """With lists for tuples, and Python's numbers for NumPy's."""
    return json.loads(json.dumps(value, default=lambda number: number.item()))


def differences(given: Mapping[str, Any], stored: Mapping[str, Any], store: str) -> Iterator[str]:
    """A phrase for each of the `given` settings that is not the `stored` one."""
    for name, value in as_json(given).items():
        found = [(name, value, stored[name])]
        if name == "on":
            ours, theirs = ([column["column"] for column in side] for side in (value, stored[name]))
            found = [(name, ours, theirs)] if ours != theirs else list(_column_options(value, stored[name]))
        for what, new, old in found:
            if new != old:
                yield f"{what} is {new!r:.200}, but the {store} was made with {old!r:.200}"


def _column_options(given: list[dict[str, Any]], stored: list[dict[str, Any]]) -> Iterator[tuple[str, Any, Any]]:
    for ours, theirs in zip(given, stored, strict=True):
        yield from ((f"{option} of {ours['column']!r}", value, theirs.get(option)) for option, value in ours.items())
