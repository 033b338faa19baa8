"""Precision, recall and F1 of a result against the user's labels."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import nan
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame

from fuzzyspark.quality.layout import STEPS, read_layout
from fuzzyspark.quality.tally import tally

if TYPE_CHECKING:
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
    unknown: int  # labelled pairs that name a row which the result lacks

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
            lines.append(
                f"Labelled pairs that name a row which the result lacks, and count as not matched: {self.unknown:,}"
            )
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
    result: DataFrame,
    labels: DataFrame | str,
    *,
    summary: Summary | None = None,
    key: str | None = None,
    reference_key: str | None = None,
    prefix: str = "Ref_",
) -> Evaluation:
    """Measure a lookup or a grouping, over pairs of rows. `labels` is one of:

    - the name of a column of the result. In a lookup it holds the right `reference_key`, blank if there is none.
      In a grouping it holds the true entity, and rows where it is blank are left out.
    - a DataFrame of every true pair, as keys in `left` and `right` (or in its only two columns).
    - a DataFrame of `left`, `right` and `decision` ("same" or "different"). Only those pairs are judged.

    Every match of a lookup counts, whatever its rank. Two rows of a group are a pair with the lower of their
    `_score`s. Keys are compared as text. The other arguments are those of `fs.review`. Starts Spark jobs.
    """
    counts = tally(result, read_layout(result, summary, None, key, reference_key, prefix), labels)
    curve = []
    for at in range(STEPS + 1):
        right, found = sum(counts.right[at:]), sum(counts.found[at:])
        curve.append(Point(right, found - right, counts.true - right, at / STEPS))
    whole = curve[0]
    measures = (whole.true_positives, whole.false_positives, whole.false_negatives)
    return Evaluation(*measures, tuple(curve), counts.labelled_only, counts.unknown)


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else nan
