"""Precision, recall and F1 of a result against the user's labels."""

import os
from collections import Counter
from dataclasses import dataclass, field
from math import nan

from fuzzyspark import io
from fuzzyspark.engine import engine_for, is_spark_frame
from fuzzyspark.engine.base import Engine
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.quality.labels import LABEL_ROWS, ROLE, LabelColumns, label_columns, with_keys
from fuzzyspark.quality.layout import Layout, column_names, read_layout
from fuzzyspark.quality.pair_counts import FOUND, KNOWN, RIGHT, TRUE, UNKNOWN, PairCounter
from fuzzyspark.quality.reading import RESULT, STEPS, engine_of, histogram, result_reader
from fuzzyspark.settings import Frame, Key
from fuzzyspark.summaries import Summary


@dataclass(frozen=True)
class Measures:
    """Counts of pairs, and their ratios. A ratio of nothing is nan."""

    true_positives: int
    false_positives: int
    false_negatives: int

    @property
    def precision(self) -> float:
        return _ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float:
        return _ratio(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def f1(self) -> float:
        return _ratio(2 * self.true_positives, 2 * self.true_positives + self.false_positives + self.false_negatives)


@dataclass(frozen=True)
class Point(Measures):
    """The measures if only the matches that score `threshold` or more were kept."""

    threshold: float


@dataclass(frozen=True)
class Evaluation(Measures):
    """The result's measures as it stands, and its `curve`: a Point for every hundredth from 0 to 1."""

    curve: tuple[Point, ...] = field(repr=False)
    labelled_only: bool  # the labels were decisions, so pairs without one were not judged
    unknown: int  # labels that name a row which the result lacks

    @property
    def best(self) -> Point:
        """The point with the highest F1; of equals, the one with the highest threshold."""
        return max(reversed(self.curve), key=lambda point: point.f1 if point.true_positives else 0)

    def __str__(self) -> str:
        lines = [
            f"Precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}",
            f"Pairs: {self.true_positives:,} right, {self.false_positives:,} wrong, {self.false_negatives:,} missed",
        ]
        if self.labelled_only:
            lines.append("Only labelled pairs were judged; if they are the doubtful ones, they understate the rest.")
        if self.unknown:
            lines.append(f"Labels that name a row which the result lacks, and count as not matched: {self.unknown:,}")
        found = self.true_positives + self.false_positives
        if found:
            whole = [point for point in self.curve if point.true_positives + point.false_positives == found][-1]
            shown = {whole, self.best, *self.curve[:: STEPS // 20]}
            lines += ["", "threshold  precision  recall     F1"]
            lines += [
                f"{point.threshold:9.2f}  {point.precision:9.3f}  {point.recall:6.3f}  {point.f1:5.3f}"
                + ("  best" if point is self.best else "")
                for point in self.curve
                if point in shown
                and point.threshold >= whole.threshold
                and point.true_positives + point.false_positives
            ]
            if whole.threshold > 0:
                lines.append("The result holds no lower scores; to see them, run again with a lower threshold.")
        return "\n".join(lines)


def evaluate(
    result: Frame,
    labels: Frame | str | os.PathLike[str],
    *,
    summary: Summary | None = None,
    key: Key = None,
    reference_key: Key = None,
    prefix: str = "Ref_",
) -> Evaluation:
    """Measure a lookup or a grouping, over pairs of rows. `labels` is one of:

    - the name of a column of the result. In a lookup it holds the right `reference_key`, blank if there is none.
      In a grouping it holds the true entity, and rows where it is blank are left out.
    - a table of every true pair, as keys in `left` and `right` (or in its only two columns).
    - a table of `left`, `right` and `decision` ("same" or "different"). Only those pairs are judged.
    - another matcher's output, such as that of SSIS: a table with the `key` and `_key_out` for a grouping, or with
      the `key` and a copy of the `reference_key` for a lookup.

    A table is a frame of any kind, or a file's `pathlib.Path`.

    Every match of a lookup counts, whatever its rank. Two rows of a group are a pair with the lower of their
    `_score`s. Keys are compared as text. The other arguments are those of `fs.review`.
    """
    layout = read_layout(result, summary, None, key, reference_key, prefix)
    if layout.task == "lookup" and not (layout.reference_key and (layout.key or isinstance(labels, str))):
        raise ConfigError(
            "labels name rows by their ids; say which with key and reference_key (--key, --reference-key)"
        )
    if isinstance(labels, os.PathLike):
        labels = io.read(None, io.Source(path=os.fspath(labels)))
    columns = None
    if not isinstance(labels, str):
        labels = with_keys(labels, layout)
        columns = label_columns(column_names(labels, ROLE), layout)
    with engine_of(result) as engine:
        if columns:
            counts = _against_table(engine, result, layout, labels, columns)
        else:
            counts = _against_column(engine, result, layout, str(labels))
    found, right = histogram(counts, FOUND), histogram(counts, RIGHT)
    curve = []
    for at in range(STEPS + 1):
        hits = sum(right[at:])
        curve.append(Point(hits, sum(found[at:]) - hits, counts[TRUE] - hits, at / STEPS))
    measures = (curve[0].true_positives, curve[0].false_positives, curve[0].false_negatives)
    return Evaluation(*measures, tuple(curve), bool(columns and columns.decision), counts[UNKNOWN])


def _against_column(engine: Engine, result: Frame, layout: Layout, label: str) -> Counter[str]:
    names = _needed(layout, label)
    intake = engine.intake(result, "result", names)
    reader = result_reader(intake, names)
    loaded = engine.load({RESULT: intake})
    return PairCounter(layout, reader, loaded.shards).by_column(loaded, label)


def _against_table(engine: Engine, result: Frame, layout: Layout, labels: Frame, columns: LabelColumns) -> Counter[str]:
    if is_spark_frame(result) and not is_spark_frame(labels):
        labels = engine.small_frame(engine_for(labels).collect(labels, ROLE, columns.names, limit=len(labels)))
    key = columns.left if columns.entities and columns.left == layout.input_key else layout.key
    names = _needed(layout, key)
    ours, theirs = engine.intake(result, "result", names), engine.intake(labels, ROLE, columns.names)
    reader, label_reader = result_reader(ours, names), result_reader(theirs, columns.names)
    loaded = engine.load({RESULT: ours, LABEL_ROWS: theirs})
    counts = PairCounter(layout, reader, loaded.shards).by_table(loaded, columns, label_reader, key)
    if not counts[KNOWN] + counts[UNKNOWN]:
        raise DataError("the labels hold no pair of two rows; give at least one")
    if not counts[KNOWN]:
        raise DataError(f"no label names a row of the result; its keys must be values of column {key!r}")
    return counts


def _needed(layout: Layout, column: str | None) -> list[str]:
    return [*layout.added.values(), *filter(None, [layout.reference_key, column])]


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else nan
