"""What a run did, for people and for the review page."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from fuzzyspark.columns import Compared, column_from_dict, column_to_dict
from fuzzyspark.model.model import Model
from fuzzyspark.notebook import as_html

_ENGINES = {"local": "local", "spark": "Spark"}


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    blank_share: float  # in the reference's distinct rows, with placeholders
    placeholders: tuple[str, ...]  # values found to be fillers, normalised
    weight: float  # its share of what the columns' agreement is worth
    kind: str = "text"  # of value, as it was read


@dataclass(frozen=True)
class Summary:
    task: Literal["lookup", "group"]
    on: tuple[Compared, ...]
    threshold: float | Literal["auto"]
    rows: int
    matched: int  # input rows with a match, or rows that are not their group's canonical one
    groups: int | None
    seconds: float
    engine: Literal["local", "spark"] = "spark"
    model: Model | None = None
    columns: tuple[ColumnSummary, ...] = ()
    names: dict[str, str | None] = field(default_factory=dict)  # each added column's default name, and its actual one
    key: str | None = None
    reference_key: str | None = None
    compared: int = 0  # pairs that met under a key, or in the cross join
    scored: int = 0
    skipped: int = 0  # pairs under oversized blocks' keys that the budget left out
    cut: int = 0  # edges dropped to break up components too large for a task
    recall: float | None = None
    recall_sample: int = 0  # the matches that `recall` rests on
    near_misses: tuple[tuple[float, float], ...] = ()  # similarity and confidence of some best candidates turned down
    near_miss_scale: float = 1  # input rows that each stands for
    max_matches: int | None = None  # of a lookup
    one_to_one: bool = False
    decisions: tuple[tuple[str, str, str], ...] = field(default=(), repr=False)  # as given: left, right and decision
    decisions_applied: int = 0  # those whose rows are both there

    def __str__(self) -> str:
        return self.describe()

    def describe(self, verbose: bool = False) -> str:
        """A few lines for a person. `verbose` adds how much work the search was."""
        if self.task == "lookup":
            found = f"{self.matched:,} matched, {self.rows - self.matched:,} unmatched"
        else:
            found = f"{self.groups:,} groups, {self.matched:,} matched to a canonical row"
        lines = [
            f"{self.task}: {self.rows:,} rows, {found}, in {self.seconds:.1f} s on the {_ENGINES[self.engine]} engine"
        ]
        decided = f" ({self.model.describe()})" if self.model and self.threshold == "auto" else ""
        lines.append(f"threshold: {self.threshold}{decided}")
        heaviest = sorted(self.columns, key=lambda column: -column.weight)[:10]
        if heaviest:
            lines.append("read as: " + ", ".join(f"{column.name} ({column.kind})" for column in heaviest))
        if decided and len(self.columns) > 1:
            lines.append("weights: " + ", ".join(f"{column.name} {column.weight:.0%}" for column in heaviest))
        lines += filter(None, [self.decided()])
        if verbose:
            pairs = f"{self.scored:,} pairs scored, {self.skipped:,} skipped by the budget"
            lines.append(f"work: {self.compared:,} comparisons, {pairs}")
        if self.cut:
            lines.append(f"{self.cut:,} weak links were cut, to split sets of rows that were too large to group")
        if self.recall is not None:
            lines.append(f"recall: the index found {self.recall:.1%} of {self.recall_sample:,} sampled matches")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        headline, *lines = (each for each in self.describe().splitlines() if not each.startswith(("weights", "read")))
        rows = [
            (each.name, each.kind, f"{each.weight:.0%}", f"{each.blank_share:.0%}", ", ".join(each.placeholders[:12]))
            for each in self.columns
        ]
        return as_html(headline, lines, ("Column", "Read as", "Weight", "Blank", "Placeholders"), rows)

    def decided(self) -> str:
        """What the decisions that the run was given did."""
        if not self.decisions:
            return ""
        applied = f"decisions: {self.decisions_applied:,} of {len(self.decisions):,} applied"
        if not (lesson := self.model.lesson if self.model and self.threshold == "auto" else None):
            return applied
        sample = f"{lesson.judged:,} sampled {'rows' if self.task == 'lookup' else 'pairs'}"
        return (
            f"{applied}; taught by {lesson.answers:,}, the model accepts {lesson.moved_in:,} more and "
            f"{lesson.moved_out:,} fewer of {sample}, at an estimated precision of {lesson.precision:.1%} "
            f"(95% interval {lesson.precision_low:.1%} to {lesson.precision_high:.1%})"
        )

    def to_json(self) -> str:
        stored: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(self)}
        stored["on"], stored["columns"] = list(map(column_to_dict, self.on)), list(map(asdict, self.columns))
        return json.dumps(stored | {"model": self.model and self.model.to_dict()})

    @staticmethod
    def from_json(text: str) -> "Summary":
        stored = json.loads(text)
        columns = (ColumnSummary(**each | {"placeholders": tuple(each["placeholders"])}) for each in stored["columns"])
        stored["on"], stored["columns"] = tuple(map(column_from_dict, stored["on"])), tuple(columns)
        for name in ("near_misses", "decisions"):
            stored[name] = tuple(map(tuple, stored.get(name, ())))
        return Summary(**stored | {"model": stored["model"] and Model.from_dict(stored["model"])})
