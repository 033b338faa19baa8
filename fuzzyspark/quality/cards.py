"""The page's cards, from the sampled rows of a result: a `head` row, its `members`, and room for `candidates`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import runs
from fuzzyspark.engine.flow import Flow
from fuzzyspark.engine.rows import ROW
from fuzzyspark.engine.values import row_hashes
from fuzzyspark.quality.layout import Layout
from fuzzyspark.quality.reading import RESULT, Reader, ResultRows
from fuzzyspark.quality.sample import Sample
from fuzzyspark.quality.shown import Row, Shape, as_rows, as_scores, fetched

Card = dict[str, Any]
SCORE_DIGITS = 11  # rounding must not lift a score over a threshold
MAX_VERDICT = 20


@dataclass(frozen=True)
class Cards:
    """`rows`, `owners` and `contents` have an entry for each input row that is shown."""

    cards: list[Card]
    rows: list[Row]
    owners: np.ndarray  # the position of its card
    contents: np.ndarray  # the hash that its run packed it with


def cards_of(loaded: Flow, layout: Layout, reader: Reader, sample: Sample, own: Sequence[str]) -> Cards:
    """`own` are the packed columns that came from the run's input."""
    table = fetched(loaded, RESULT, sample.members[ROW].to_numpy(), partial(_show, layout, reader, own))
    starts, lengths = runs(sample.members["card"].to_numpy())
    spans = [range(start, start + length) for start, length in zip(starts.tolist(), lengths.tolist(), strict=True)]
    matched, contents = sample.members["matched"].to_pylist(), table["content"].to_numpy()
    lefts = as_rows(table["left"])
    others = as_rows(table["right"]) if layout.task == "lookup" else lefts
    scores = {"score": as_scores(table["score"], SCORE_DIGITS), "scores": _column_scores(table, layout)}
    if layout.task == "lookup":
        scores |= {"confidence": as_scores(table["confidence"], SCORE_DIGITS), "rank": as_scores(table["rank"])}
        scores["verdict"] = table["verdict"].to_pylist()
    for row, is_matched, *values in zip(others, matched, *scores.values(), strict=True):
        row.update(zip(scores, values, strict=True) if is_matched else ())
    cards: list[Card] = [
        {"head": lefts[span[0]], "members": [others[at] for at in span if matched[at]], "candidates": []}
        for span in spans
    ]
    if layout.task == "lookup":
        return Cards(cards, [card["head"] for card in cards], np.arange(len(cards)), contents[starts])

    sizes, means, names = sample.units["size"].to_pylist(), as_scores(sample.units["mean"]), table["group"].to_pylist()
    for card, span, size, mean in zip(cards, spans, sizes, means, strict=True):
        card.update(size=size, mean=mean)
        if matched[span[0]]:  # a filtered result may have lost its canonical rows
            card["head"] = {"key": names[span[0]], "values": [None] * len(layout.fields), "absent": True}
    return Cards(cards, lefts, sample.members["card"].to_numpy(), contents)


def _show(layout: Layout, reader: Reader, own: Sequence[str], table: pa.Table) -> dict[str, Any]:
    rows = ResultRows(layout, reader, table)
    shown = {
        "content": row_hashes(table.select(own).columns, len(table)).view(np.int64),
        "left": Shape(reader, layout.key, [field.left for field in layout.fields])(table),
        "score": rows.score,
        **{f"score_{index}": reader.number(table, field.score) for index, field in enumerate(layout.compared)},
    }
    if layout.task == "group":
        return shown | {"group": rows.text("_key_out")}
    return shown | {
        "right": Shape(reader, layout.reference_key, [field.right for field in layout.fields])(table),
        "confidence": rows.number("_Confidence"),
        "rank": rows.number("_Rank"),
        "verdict": pc.utf8_slice_codeunits(rows.text("_Match"), 0, MAX_VERDICT),
    }


def _column_scores(table: pa.Table, layout: Layout) -> list[list[float | None]]:
    columns = [table[f"score_{index}"].to_numpy() for index in range(len(layout.compared))]
    return as_scores(np.array(columns).reshape(len(columns), len(table)).T)
