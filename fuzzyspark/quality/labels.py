"""What a table of labels says: pairs of rows, or the true entity of each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.api.arguments import as_keys
from fuzzyspark.arrays import firsts
from fuzzyspark.channels import ID, TEXT
from fuzzyspark.engine.composite_keys import with_key
from fuzzyspark.engine.flow import Channel, Parcel
from fuzzyspark.errors import ConfigError, DataError, suggestion
from fuzzyspark.quality.layout import Layout, column_names
from fuzzyspark.quality.reading import Reader, as_mask, ids_of
from fuzzyspark.settings import Frame, key_parts

ROLE = "table of labels"
LABEL_ROWS = Channel("label_rows", row=pa.int64())
# In the shard of their left id. For entities, the right id is the entity's.
LABELS = Channel("labelled_pairs", left=ID, right=ID, left_key=TEXT, right_key=TEXT, decision=TEXT)
BAD_LABELS = Channel("bad_labels", left_key=TEXT, right_key=TEXT, decision=TEXT)
DECISIONS = ("same", "different")


@dataclass(frozen=True)
class LabelColumns:
    left: str
    right: str
    decision: str | None = None
    entities: bool = False  # whether `right` names a row's true entity, and not its partner

    @property
    def names(self) -> list[str]:
        return [self.left, self.right, *filter(None, [self.decision])]


def with_keys(labels: Frame, layout: Layout) -> Frame:
    """Another matcher's output has the parts of a composite key, and not the column that a run makes of them."""
    names = column_names(labels, ROLE)
    own = key_parts(layout.input_key or "", names) or []
    if own and layout.input_key not in names:
        labels = with_key(labels, own, ROLE)
    if (copy := layout.reference_key) and copy not in names:
        key = layout.in_reference(copy)
        prefix = copy.removesuffix(key)
        copies = {name.removeprefix(prefix): name for name in sorted(names, key=len) if name not in own}
        if parts := key_parts(key, list(copies)):
            labels = with_key(labels, [copies[part] for part in parts], ROLE, copy)
    return labels


def label_columns(names: Sequence[str], layout: Layout) -> LabelColumns:
    """Pairs by their column names; or else another matcher's output, by the keys that it shares with the result."""
    decided = "decision" if "decision" in names else None
    if {"left", "right"} <= {*names}:
        return LabelColumns("left", "right", decided)
    key = layout.input_key
    if layout.task == "group" and "_key_out" in names:
        if key not in names and {*names} != {"_key_in", "_key_out"}:
            raise ConfigError(
                "the labels are the output of a grouping, whose _key_in may number the rows otherwise; "
                "name an id column that both tables have with key (--key)"
            )
        return LabelColumns(key if key and key in names else "_key_in", "_key_out", entities=True)
    if len(names) == 2 and not {"left", "right", "decision"} & {*names}:
        return LabelColumns(names[0], names[1])
    if layout.reference_key and key and key in names:
        spellings = (layout.reference_key, layout.in_reference(layout.reference_key))
        if copied := [name for name in spellings if name in names and name != key]:
            return LabelColumns(key, copied[0])
        raise ConfigError(f"the {ROLE} has {key!r} but no copy of the reference's key; call that {spellings[0]!r}")
    missing = "right" if "left" in names else "left"
    raise ConfigError(f"the {ROLE} has no column {missing!r}; {suggestion(missing, names)}")


def send_labels(
    columns: LabelColumns, reader: Reader, unordered: bool, table: pa.Table, shards: int
) -> Iterator[Parcel]:
    """A row that is listed with no partner has no true pair."""
    table = table.filter(as_mask(pc.and_(*(pc.is_valid(reader.text(table, name)) for name in columns.names[:2]))))
    left, right = (as_keys(reader.text(table, name)) for name in columns.names[:2])
    said = reader.text(table, columns.decision).fill_null("" if columns.decision else "same")
    if unordered:
        left, right = pc.min_element_wise(left, right), pc.max_element_wise(left, right)
    labels = pa.table(
        {
            "left": ids_of(left),
            "right": ids_of(right),
            "left_key": left,
            "right_key": right,
            "decision": pc.utf8_lower(pc.utf8_trim_whitespace(said)),
        }
    )
    return LABELS.by_id(labels.filter(pc.not_equal(left, right)) if unordered else labels, "left", shards)


def distinct_labels(labels: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Each pair once, as `left`, `right` and `same`; and the labels of one pair that is not just one or the other."""
    labels = labels.sort_by([("left", "ascending"), ("right", "ascending"), ("decision", "ascending")])
    left, right, said = labels["left"].to_numpy(), labels["right"].to_numpy(), ids_of(labels["decision"])
    first, new = firsts(left, right), firsts(left, right, said)
    bad = np.flatnonzero((new & ~first) | ~as_mask(pc.is_in(labels["decision"], pa.array(DECISIONS, TEXT))))[:1]
    pairs = pa.table({"left": left, "right": right, "same": pc.equal(labels["decision"], "same")})
    example = labels.filter(new & np.isin(left, left[bad]) & np.isin(right, right[bad]))
    return pairs.filter(first), example.select(list(BAD_LABELS.columns))[: len(DECISIONS)]


def refuse_bad_labels(examples: pa.Table) -> None:
    listed = sorted(zip(*examples.to_pydict().values(), strict=True))
    for left, right, _ in listed[:1]:
        said = " and ".join(label[2] for label in listed if label[:2] == (left, right))
        raise DataError(f"the pair {left!r}, {right!r} is labelled {said!r}; use either same or different")
