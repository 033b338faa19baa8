"""What each commit says about the whole store."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NoReturn

from pyspark.sql import types as T

from fuzzyspark.columns import column_from_dict, column_to_dict
from fuzzyspark.errors import StoreError
from fuzzyspark.model.model import Model
from fuzzyspark.text.records import Spec

# Covers the tables' layout, and the functions that normalise, hash and make keys.
FORMAT = 1
# A store is written afresh after this many commits, when this share of its rows has changed, or if it is this small.
MAX_SEGMENTS, MAX_DRIFT, SMALL = 32, 0.2, 20_000

Kind = Literal["index", "group state"]


@dataclass(frozen=True)
class Manifest:
    kind: Kind
    settings: dict[str, Any]  # under the names of their arguments
    schema: dict[str, Any]  # of the user's rows
    format: int = FORMAT
    run: int = 0  # commits since the store began
    transaction: int = 0
    writers: list[str] = field(default_factory=list)  # a token for each of the last few commits
    shards: int = 1
    rows: int = 0
    sizes: list[int] = field(default_factory=lambda: [0, 0, 0])  # rows, bytes to match and bytes, with what is gone
    next_row: int = 0
    segments: int = 0  # commits since the store was last written afresh,
    changed: int = 0  # the rows that they changed,
    base_rows: int = 0  # and the rows that it had then
    model: dict[str, Any] | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # what only one kind of store needs

    @property
    def spec(self) -> Spec:
        on = tuple(map(column_from_dict, self.settings["on"]))
        return Spec(on, self.settings["delimiters"], self.settings["synonyms"])

    @property
    def struct(self) -> T.StructType:
        return T.StructType.fromJson(self.schema)

    @property
    def fitted(self) -> Model | None:
        return None if self.model is None else Model.from_dict(self.model)

    def has_model(self, model: dict[str, Any]) -> bool:
        return _as_json(model) == self.model

    def is_due(self, changed: int) -> bool:
        """Whether a run that changes so many rows should write the store afresh, and profile it again."""
        worn = self.segments >= MAX_SEGMENTS or self.changed + changed > MAX_DRIFT * self.base_rows
        return worn or self.rows <= SMALL

    def with_segment(self, added: int, removed: int, sizes: list[int]) -> "Manifest":
        return replace(
            self,
            rows=self.rows + added - removed,
            sizes=[ours + theirs for ours, theirs in zip(self.sizes, sizes, strict=True)],
            segments=self.segments + 1,
            changed=self.changed + max(added, removed),
        )

    def afresh(self, shards: int) -> "Manifest":
        sizes = [size * self.rows // max(self.sizes[0], 1) for size in self.sizes]
        return replace(self, shards=shards, sizes=sizes, segments=0, changed=0, base_rows=self.rows)

    def to_json(self) -> str:
        return json.dumps(_as_json(asdict(self)))

    @staticmethod
    def latest(texts: list[str], path: str, kind: Kind) -> "Manifest":
        try:
            stored = max(map(json.loads, texts), key=lambda each: each["run"])
            found, version = stored["kind"], stored["format"]
        except (ValueError, KeyError, TypeError):
            refuse_foreign(path, kind)
        if version > FORMAT:
            raise StoreError(
                f"{path} has format version {version}, and this release reads up to {FORMAT}; upgrade fuzzyspark"
            )
        if found != kind:
            raise StoreError(f"{path} holds a stored {found}, not a stored {kind}; choose another path")
        return Manifest(**stored)

    def require(self, settings: Mapping[str, Any], path: str, remedy: str) -> None:
        """Refuse the first of the `settings` that is not the stored one."""
        for name, given in _as_json(settings).items():
            for what, ours, theirs in _differences(name, given, self.settings[name]):
                raise StoreError(
                    f"{what} is {ours!r:.200}, but the {self.kind} at {path} was made with {theirs!r:.200}; "
                    f"use that, or {remedy}"
                )


def spec_settings(spec: Spec) -> dict[str, Any]:
    return {"on": list(map(column_to_dict, spec.on)), "delimiters": spec.delimiters, "synonyms": dict(spec.synonyms)}


def refuse_foreign(path: str, kind: Kind) -> NoReturn:
    raise StoreError(f"{path} holds something other than a stored {kind}; choose another path") from None


def _as_json(value: Any) -> Any:
    """With lists for tuples, and Python's numbers for NumPy's."""
    return json.loads(json.dumps(value, default=lambda number: number.item()))


def _differences(name: str, given: Any, stored: Any) -> list[tuple[str, Any, Any]]:
    if name != "on":
        return [] if given == stored else [(name, given, stored)]
    names = [[column["column"] for column in side] for side in (given, stored)]
    if names[0] != names[1]:
        return [(name, names[0], names[1])]
    return [
        (f"{setting} of {ours['column']!r}", value, theirs.get(setting))
        for ours, theirs in zip(given, stored, strict=True)
        for setting, value in ours.items()
        if value != theirs.get(setting)
    ]
