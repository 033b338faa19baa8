"""The pairs asked about, through the run's own normalising and scorer, and what rules them out whatever is around."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from math import floor
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.arrays import row_sums
from fuzzyspark.blocking.scoring import ComparedPairs
from fuzzyspark.columns import Compared, Fuzzy
from fuzzyspark.comparators.comparison import Comparison
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.quality.explain.findings import Cause, ColumnPart, Value, Word, shown
from fuzzyspark.quality.explain.rows import Rows
from fuzzyspark.quality.reasons import Pair, reasons
from fuzzyspark.text.normalise import END, normalise_exact
from fuzzyspark.text.records import Spec, make_records

BY_DECISION = "a 'same' decision for the two rows"
REFUSED = Cause("decision", "a decision calls the two rows different", "remove that decision")


class Asked:
    """Pair `i` is of the entries `i` and `count + i` of everything here."""

    def __init__(self, replay: Replay, left: Rows, right: Rows) -> None:
        self.left, self.right, self.count = left, right, len(left.row)
        search = replay.trace.resolver.search
        self.spec = spec = search.spec
        values = [
            pa.concat_arrays([side.cast(pa.large_string()) for side in sides])
            for sides in zip(left.values, right.values, strict=True)
        ]
        records, pairs = make_records(values, spec), np.arange(self.count)
        scorer = search.scorer(records["text"])
        self.comparison = scorer.compare(pairs, pairs + self.count)
        self.compared = ComparedPairs(scorer, pairs, pairs + self.count, self.comparison)
        self.records = pa.table({name: records[name] for name in ("text", "exact_key")})
        self._disagreeing = scorer.disagreeing(pairs, pairs + self.count)
        self._shares = _shares(self.comparison)
        self._blank = records["blank"].reshape(2, -1)
        self._exact_keys = [
            make_records([raw], Spec((column,)))["exact_key"].reshape(2, -1)
            for column, raw in zip(spec.on, values, strict=True)
        ]
        self._typed = [raw.to_pylist() for raw in values]
        self._words = _words(scorer, self.count)
        cells = [text.split(chr(END)) for text in records["text"].tolist()]
        self._normalised = [
            [cell[spec.fuzzy.index(column)] for cell in cells]
            if isinstance(column, Fuzzy)
            else normalise_exact(raw, column).to_pylist()
            for column, raw in zip(spec.on, values, strict=True)
        ]
        self.blank = self._blank[0] | self._blank[1]
        # Only these can meet in a search.
        self.comparable = ~self.blank & np.equal(*records["exact_key"].reshape(2, -1))

    def similarity(self, pair: int) -> float:
        return 0.0 if self.blank[pair] else rounded(self.comparison.similarity[pair])

    def columns(self, pair: int) -> tuple[ColumnPart, ...]:
        parts, fuzzy = [], 0
        for column, typed, normalised in zip(self.spec.on, self._typed, self._normalised, strict=True):
            words, scores = {}, []
            if isinstance(column, Fuzzy):
                words = {at: self._words[at * len(self.spec.fuzzy) + fuzzy] for at in (pair, pair + self.count)}
                scores = [rounded(values[pair, fuzzy]) for values in (self.comparison.columns, self._shares)]
                fuzzy += 1
            left, right = (
                Value(typed[at], normalised[at], tuple(words.get(at, ()))) for at in (pair, pair + self.count)
            )
            parts.append(ColumnPart(column.column, left, right, *scores))
        return tuple(parts)

    def reasons(self) -> list[str]:
        rows, scores = (
            list(zip(*self._typed, strict=True)),
            self.comparison.columns.astype(np.float64).round(6).tolist(),
        )
        at = [self.spec.fuzzy.index(column) if isinstance(column, Fuzzy) else None for column in self.spec.on]
        by_column = ([None if index is None else parts[index] for index in at] for parts in scores)
        pairs = list(map(Pair, rows[: self.count], rows[self.count :], by_column))
        return reasons(self.spec.on, pairs, range(self.count), self.spec.delimiters)

    def blank_cause(self, pair: int) -> Cause:
        sides = [side for side, blank in zip(("left", "right"), self._blank[:, pair], strict=True) if blank]
        reason = f"the {' and the '.join(sides)} row: every column to match on is blank or a placeholder"
        return Cause("blank", reason, f"match on another column too, or {BY_DECISION}")

    def exact_causes(self, pair: int) -> Iterator[Cause]:
        for column, exact_keys, typed in zip(self.spec.on, self._exact_keys, self._typed, strict=True):
            if exact_keys[0, pair] == exact_keys[1, pair]:
                continue
            name, values = column.column, f"{shown(typed[pair])} and {shown(typed[pair + self.count])}"
            if isinstance(column, Fuzzy):
                reason = f"{values} in {name!r} differ in their significant numerals ({column.numerals})"
                yield Cause("numerals", reason, f"numerals='neither' for {name!r}", self._loosened(pair))
            else:
                remedy = f"leave {name!r} out of the columns to match on, or make it fuzzy"
                yield Cause("exact column", f"{values} in {name!r} are not equal", remedy, self._loosened(pair))

    def floor_causes(self, pair: int) -> Iterator[Cause]:
        for name in (column.column for column in self._disagreeing_in(pair)):
            reason = f"both rows have a value in {name!r}, and it is not the same one"
            yield Cause("must agree", reason, f"must_agree=False for {name!r}", self._loosened(pair))
        for column, score in self._under_floor(pair).items():
            reason = f"{column.column!r} scores {rounded(score)}, under its min_similarity of {column.min_similarity}"
            remedy = f"min_similarity={just_under(score)} for {column.column!r}"
            yield Cause("column floor", reason, remedy, self._loosened(pair))

    def _disagreeing_in(self, pair: int) -> list[Fuzzy]:
        return list(compress(self.spec.fuzzy, self._disagreeing[pair]))

    def _under_floor(self, pair: int) -> dict[Fuzzy, float]:
        scores = zip(self.spec.fuzzy, self.comparison.columns[pair], strict=True)
        return {column: score for column, score in scores if score < score.dtype.type(column.min_similarity)}

    def _loosened(self, pair: int) -> dict[str, tuple]:
        """`on`, without the constraints that the pair fails."""
        under = self._under_floor(pair)
        columns: list[Compared] = []
        for column, exact_keys in zip(self.spec.on, self._exact_keys, strict=True):
            shut = exact_keys[0, pair] != exact_keys[1, pair]
            if isinstance(column, Fuzzy):
                least = just_under(under[column]) if column in under else column.min_similarity
                agree = column.must_agree and column not in self._disagreeing_in(pair)
                numerals = "neither" if shut else column.numerals
                columns.append(replace(column, min_similarity=least, must_agree=agree, numerals=numerals))
            elif not shut:
                columns.append(column)
        return {"on": tuple(columns)}


def threshold_cause(similarity: float, threshold: float | None, probability: float) -> Cause:
    remedy, settings = f"threshold={just_under(similarity)}", {"threshold": just_under(similarity)}
    if threshold is None:
        reason = f"threshold='auto' turns it down, at a confidence of {probability:.3f}"
        return Cause("model", reason, f"{remedy}, or {BY_DECISION}", settings)
    return Cause("threshold", f"its similarity of {similarity} is under the threshold of {threshold}", remedy, settings)


def rounded(score: float) -> float:
    """As the result shows it."""
    return float(np.float64(score).round(6))


def just_under(score: float) -> float:
    """The highest setting, in hundredths, that a score reaches."""
    hundredths = floor(score * 100) + 1
    return next(step / 100 for step in range(hundredths, -1, -1) if step / 100 <= score)


def _shares(comparison: Comparison) -> np.ndarray:
    """Each column's share, less what a conflict cost the whole row, so that the parts add up to the similarity."""
    parts = row_sums(comparison.share * comparison.columns)
    kept = np.divide(comparison.similarity, parts, out=np.ones(len(parts)), where=parts > 0)
    return comparison.share * np.minimum(kept, 1)[:, None]


def _words(scorer: Scorer, count: int) -> list[list[Word]]:
    """For each cell. As in the score, values that are equal but for their spaces need no aligning."""
    tokens, pairs = scorer.tokens, np.arange(count)
    every = np.arange(len(tokens.cell))
    weight, credit, partner = scorer.weights.copy(), np.ones(len(every)), every.copy()
    for side in scorer.aligned(pairs, pairs + count, np.flatnonzero(np.not_equal(*tokens.cell_hash.reshape(2, -1)))):
        weight[side.token], credit[side.token], partner[side.token] = side.weight, side.credit, side.partner
    texts: list[Any] = [*tokens.words(every), None]  # for a partner of -1
    cells: list[list[Word]] = [[] for _ in tokens.cell_size]
    for token, cell in enumerate(tokens.cell.tolist()):
        cells[cell].append(Word(texts[token], rounded(weight[token]), rounded(credit[token]), texts[partner[token]]))
    return cells
