"""What a comparison found."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fuzzyspark.quality.comparison.thresholds import NearestThreshold
from fuzzyspark.quality.pages import Report, build_page
from fuzzyspark.settings import Frame

_ASSETS = ("list.css", "compare.css", "compare.html", "diff.js", "compare.js")


@dataclass(frozen=True, kw_only=True)
class Comparison(ABC):
    """`rows` are those in both results; every other figure is about them.

    `changes` is a frame of the results' kind with a row for each whose answer differs: its key, `old` and `new` as
    text, and the kind of `change`. `sample` is a random sample of the `disagreements`, as the page lists them.
    """

    rows: int
    only_old: int
    only_new: int
    disagreements: int
    nearest: NearestThreshold | None
    changes: Frame = field(repr=False, compare=False)
    sample: Sequence[dict[str, Any]] = field(repr=False)

    @property
    @abstractmethod
    def agreement(self) -> float:
        """From 0 to 1, where 1 means that the results give the same answers."""

    @abstractmethod
    def _findings(self) -> Iterator[str]: ...

    def report(self, title: str = "The old result against the new") -> Report:
        """A page on which to judge the disagreements, which then says which result is right how often."""
        totals = {"rows": self.rows, "agreement": self.agreement, "disagreements": self.disagreements}
        return build_page(title, _ASSETS, totals | {"findings": str(self).splitlines(), "sample": self.sample})

    def __str__(self) -> str:
        lines = list(self._findings())
        if self.only_old or self.only_new:
            lines.append(f"Left out: {self.only_old:,} rows only in the old result, {self.only_new:,} only in the new.")
        if nearest := self.nearest:
            lines.append(
                f"A threshold of {nearest.threshold:.2f} comes nearest to the old result, "
                f"with an agreement of {_percent(nearest.agreement)}."
            )
            if nearest.may_be_lower:
                lines.append("The new result has no weaker matches to try; run with a lower threshold to see them.")
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class LookupComparison(Comparison):
    """Rows with the `same` match, `unmatched` in both, and whose match was `changed`, `gained` or `lost`."""

    same: int
    unmatched: int
    changed: int
    gained: int
    lost: int

    @property
    def agreement(self) -> float:
        """The share of rows with the same answer."""
        return (self.same + self.unmatched) / self.rows

    def _findings(self) -> Iterator[str]:
        yield f"The lookups agree on {_percent(self.agreement)} of {self.rows:,} rows."
        yield f"Alike: {self.same:,} with the same match, {self.unmatched:,} with none."
        yield f"Different: {self.changed:,} changed their match, {self.gained:,} gained one, {self.lost:,} lost theirs."


@dataclass(frozen=True, kw_only=True)
class GroupComparison(Comparison):
    """`split` counts old groups, `merged` new groups, and `changed` the rows of either. Pairs are rows together."""

    old_groups: int
    new_groups: int
    same_groups: int
    merged: int
    split: int
    changed: int
    old_pairs: int
    new_pairs: int
    shared_pairs: int

    @property
    def agreement(self) -> float:
        """The pairwise F1 of either grouping against the other."""
        pairs = self.old_pairs + self.new_pairs
        return 2 * self.shared_pairs / pairs if pairs else 1.0

    def _findings(self) -> Iterator[str]:
        yield f"The groupings of {self.rows:,} rows agree on {_percent(self.agreement)} of their pairs."
        yield f"Pairs of rows together: {self.old_pairs:,} old, {self.new_pairs:,} new, {self.shared_pairs:,} in both."
        yield f"Groups: {self.old_groups:,} old, {self.new_groups:,} new, {self.same_groups:,} the same."
        yield f"Old groups split: {self.split:,}. New groups merged: {self.merged:,}. Rows in them: {self.changed:,}."


def _percent(share: float) -> str:
    """Only full agreement shows as 100%."""
    return f"{share if share == 1 else min(share, 0.999):.1%}"
