"""What only the run itself can add to the page: candidates, questions, and rows that the result does not list."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.channels import COLUMN_SCORES, LEFT, RIGHT, Side
from fuzzyspark.engine.rows import ROW
from fuzzyspark.engine.values import TEXT, as_text
from fuzzyspark.pipeline.questions import questions
from fuzzyspark.quality.candidates import SHOWN, outsiders, runners_up
from fuzzyspark.quality.cards import Card, Cards
from fuzzyspark.quality.explain.rows import numbered_rows
from fuzzyspark.quality.explain.scores import Asked
from fuzzyspark.quality.layout import Layout
from fuzzyspark.quality.reading import Reader
from fuzzyspark.quality.shown import Row, Shape, as_rows, as_scores, fetched, fetched_if_few
from fuzzyspark.quality.trace import key_columns, members_at, name_ids, rows_named, rows_with_contents

QUESTIONS = 30
LEAST_SIMILARITY = 0.15  # of any candidate but a card's best; the rest would only lengthen the page
SMALL_REFERENCE = 5_000
MAX_DECIDED_ROWS = 2_000  # of each table, whose values are shown


class Extras:
    def __init__(self, replay: Replay, layout: Layout) -> None:
        self.replay, self.layout = replay, layout
        self.other = RIGHT if layout.task == "lookup" else LEFT
        fuzzy = [column.column for column in replay.trace.resolver.search.spec.fuzzy]
        compared = [field.compared.column for field in layout.fields if field.compared]
        self._fuzzy_positions = [fuzzy.index(name) if name in fuzzy else None for name in compared]

    def add_candidates(self, cards: Cards) -> None:
        rows = rows_with_contents(self.replay, cards.contents)
        if self.other == RIGHT:
            found = runners_up(self.replay, rows, max((len(card["members"]) for card in cards.cards), default=0))
        else:
            found = outsiders(self.replay, rows, cards.owners)
        for of, row in zip(found["of"].to_pylist(), self._scored(found), strict=True):
            card = cards.cards[cards.owners[of]]
            shown = [(other["key"], other["values"]) for other in (*card["members"], *card["candidates"])]
            room = SHOWN if row["score"] >= LEAST_SIMILARITY else 1
            if len(card["candidates"]) < room and (row["key"], row["values"]) not in shown:
                near = {} if cards.rows[of] is card["head"] else {"near": card["members"].index(cards.rows[of])}
                card["candidates"].append(row | near)

    def questions(self) -> list[Card]:
        """None are asked unless the same run would learn from the answers."""
        replay = self.replay
        if not replay.options.fits_model or not len(pairs := questions(replay.trace, QUESTIONS)):
            return []
        ends = [(LEFT, pairs["left"].to_numpy()), (self.other, pairs["right"].to_numpy())]
        reasons = Asked(replay, *(numbered_rows(replay, *end) for end in ends)).reasons()
        return [
            {"head": left, "members": [], "candidates": [right | {"why": why}]}
            for left, right, why in zip(*(self._rows(*end) for end in ends), reasons, strict=True)
        ]

    def small_reference(self) -> list[Row] | None:
        if self.other == LEFT or self.replay.outcome.statistics.records > SMALL_REFERENCE:
            return None
        table = fetched_if_few(self.replay.rows, RIGHT.rows, SMALL_REFERENCE, partial(_show, self._shape(RIGHT)))
        return None if table is None else as_rows(table["shown"])

    def keyed_rows(self, side: Side, keys: Sequence[str]) -> list[Row]:
        """The first of the rows that have these keys."""
        if not keys:
            return []
        names = name_ids([pa.array(keys[:MAX_DECIDED_ROWS], TEXT)])
        rows = rows_named(self.replay, side, key_columns(self.replay, side), names)
        return self._rows(side, rows[rows >= 0])

    def _scored(self, pairs: pa.Table) -> list[Row]:
        """The other rows of some pairs, with their scores."""
        rows = self._rows(self.other, pairs[ROW].to_numpy())
        for row, score, parts in zip(
            rows, as_scores(pairs["similarity"]), as_scores(pairs[COLUMN_SCORES]), strict=True
        ):
            row.update(score=score, scores=[None if at is None else parts[at] for at in self._fuzzy_positions])
        if "confidence" in pairs.column_names:
            for row, confidence in zip(rows, as_scores(pairs["confidence"]), strict=True):
                row["confidence"] = confidence
        return rows

    def _rows(self, side: Side, numbers: np.ndarray) -> list[Row]:
        rows = as_rows(fetched(self.replay.rows, side.rows, numbers, partial(_show, self._shape(side)))["shown"])
        if self.other == LEFT and not self.replay.tables[LEFT].key:
            generated = as_text(members_at(self.replay, LEFT, numbers)["key_in"])
            for row, key in zip(rows, generated.to_pylist(), strict=True):
                row["key"] = key
        return rows

    def _shape(self, side: Side) -> Shape:
        """The same key and fields as the result's rows have, read from the run's own tables."""
        layout, intake = self.layout, self.replay.intakes[side]
        if side == LEFT:
            key = layout.key if self.other == RIGHT else self.replay.options.settings.key
            fields = [list(field.left) for field in layout.fields]
        else:
            key = layout.reference_key and layout.in_reference(layout.reference_key)
            fields = [list(map(layout.in_reference, field.right)) for field in layout.fields]
        # Such as a state's _group_id, which the run added.
        fields = [[name for name in names if name in intake.names] for names in fields]
        return Shape(Reader.of(intake, [key, *(name for names in fields for name in names)]), key, fields)


def _show(shape: Shape, table: pa.Table) -> dict[str, Any]:
    return {"shown": shape(table)}
