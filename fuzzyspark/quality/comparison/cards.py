"""The sampled disagreements as the page shows them: a row, and the one or two rows that a result puts with it."""

from collections.abc import Mapping
from typing import Any

from fuzzyspark.engine.composite_keys import key_value
from fuzzyspark.quality.comparison.columns import Columns, original
from fuzzyspark.quality.comparison.pairing import KEY_SEPARATOR, Compared

Row = Mapping[str, Any]


def group_card(row: Row, new: Compared) -> dict[str, Any]:
    partner = {name.removeprefix("partner_"): value for name, value in row.items() if name.startswith("partner_")}
    side = "old" if row["change"] == "split" else "new"
    candidate = _entry(partner["key"], values_of(partner, new)) | {"side": side}
    return _entry(row["key"], values_of(row, new)) | {"candidates": [candidate]}


def lookup_card(
    row: Row, old_result: Compared, new_result: Compared, columns: Columns, reference: Mapping[str, Row]
) -> dict[str, Any]:
    """A column belongs to the match if it was copied, or if the two results differ in it; else to the input row."""
    old, new = values_of(row, old_result), values_of(row, new_result)
    own = {name: v for name, v in new.items() if not columns.is_copied(name) and old.get(name, v) == v}
    candidates = []
    for side, values in (("old", old), ("new", new)):
        if row[side] is not None:
            copied = {original(name): value for name, value in values.items() if name not in own}
            candidates.append(_entry(row[side], reference.get(row[side], copied)) | {"side": side})
    # Their order must not give away which result chose which.
    return _entry(row["key"], own) | {"candidates": candidates[:: 1 if row["lot"] & 1 else -1]}


def values_of(row: Row, table: Compared) -> dict[str, str | None]:
    return {name: row[f"{table.channel.name}{index}"] for index, name in enumerate(table.shown)}


def _entry(key: str, values: Row) -> dict[str, Any]:
    parts, shown = key.split(KEY_SEPARATOR), [[name, value] for name, value in values.items() if value]
    return {"key": parts, "id": key_value(parts), "values": shown}
