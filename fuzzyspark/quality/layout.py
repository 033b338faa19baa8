"""Which column of a result means what: from the run's summary if there is one, else from the default names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from fuzzyspark.api import results
from fuzzyspark.columns import Compared, Exact, Fuzzy, On, parse_on
from fuzzyspark.engine.intake import as_text
from fuzzyspark.engine.spark.frames import quote, require_columns, require_frame
from fuzzyspark.errors import ConfigError, DataError, suggestion
from fuzzyspark.summaries import Summary

ADDED = {
    "lookup": ("_Similarity", "_Confidence", "_Rank", "_Match"),
    "group": ("_key_in", "_key_out", "_score", "_canonical"),
}
NEEDED = {"lookup": ("_Similarity",), "group": ("_key_in", "_key_out", "_score")}
COLUMN_SCORE = "_Similarity_"
STEPS = 100  # scores are counted in hundredths


@dataclass(frozen=True)
class Field:
    """One thing shown about a pair: the result's columns for its two sides, and for their similarity."""

    left: str | None
    right: str | None = None
    score: str | None = None
    kind: str = "other"  # or "fuzzy" or "exact", if the run compared it


@dataclass(frozen=True)
class Layout:
    """`added` maps the default names of the run's own columns to those in the result; keys are result columns."""

    task: str
    added: Mapping[str, str]
    fields: tuple[Field, ...]
    key: str | None
    reference_key: str | None
    reference_names: Mapping[str, str]  # a copied column's name in the result -> its name in the reference
    summary: Summary | None
    schema: StructType

    def value(self, name: str | None) -> Column:
        return text(self.schema, name)

    def text(self, name: str) -> Column:
        return self.value(self.added.get(name))

    def number(self, name: str) -> Column:
        return number(self.added.get(name))

    @property
    def score(self) -> Column:
        return self.number("_Similarity" if self.task == "lookup" else "_score")

    @property
    def matched(self) -> Column:
        """Whether the row has a match: a reference row, or a canonical row other than itself."""
        if self.task == "group":
            return self.text("_key_in") != self.text("_key_out")
        return F.coalesce(self.text("_Match") != "none", self.score > 0, F.lit(False))

    @property
    def first(self) -> Column:
        """True once for each input row."""
        return F.coalesce(self.number("_Rank") <= 1, F.lit(True))


def text(schema: StructType, name: str | None) -> Column:
    """A column as the text that a run compares, which is also how decisions name a key."""
    return F.lit(None).cast("string") if name is None else F.expr(as_text(quote(name), schema[name].dataType))


def number(name: str | None) -> Column:
    """A column as a number, since a result read from CSV or Excel is all text."""
    return F.expr(f"try_cast({'NULL' if name is None else quote(name)} AS double)")


def step(score: Column) -> Column:
    """The highest threshold, in hundredths, that a score meets; null if it is no score. 0.29 * 100 is under 29."""
    return F.when(score.between(0, 1 + 1e-9), F.floor(score * STEPS + 1e-9).cast("int"))


def bad_scores(layout: Layout) -> DataError:
    name = layout.added["_Similarity" if layout.task == "lookup" else "_score"]
    return DataError(
        f"column {name!r} holds values that are not numbers from 0 to 1; pass the result as it was written"
    )


def read_layout(
    result: DataFrame,
    summary: Summary | None = None,
    on: On | None = None,
    key: str | None = None,
    reference_key: str | None = None,
    prefix: str = "Ref_",
) -> Layout:
    require_frame(result, "result")
    summary = _summary_of(result, summary)
    present = result.columns
    names = dict(summary.names) if summary else {}
    task = summary.task if summary else _task(present)

    def actual(default: str) -> str | None:
        name = names.get(default, default)
        return name if name in present else None

    added = {default: name for default in ADDED[task] if (name := actual(default))}
    key = key or (summary.key if summary else None)
    if task == "group" and key and "_key_in" not in added:
        added["_key_in"] = key
    if missing := [name for name in NEEDED[task] if name not in added]:
        raise ConfigError(f"the result lacks its {missing[0]} column; keep it, and pass the summary of the same run")
    if key and task == "lookup":
        require_columns(result, [key], "result")

    scored = [Fuzzy(name.removeprefix(COLUMN_SCORE)) for name in present if name.startswith(COLUMN_SCORE)]
    if on is not None:
        compared: Sequence[Compared] = parse_on(on)
        require_columns(result, [column.column for column in compared], "result")
    else:
        compared = [column for column in (summary.on if summary else scored) if column.column in present]
    derived = {*added.values(), *(COLUMN_SCORE + column.column for column in scored)}
    derived |= {actual(COLUMN_SCORE + column.column) or "" for column in compared}
    if task == "group":
        derived |= {actual(f"{name}_clean") or "" for name in present}
    plain = [name for name in present if name not in derived]

    copied: dict[str, str] = {}
    if task == "lookup" and summary:
        copied = {ours: theirs for ours, theirs in _copied(summary, prefix).items() if ours in present}
    elif task == "lookup":
        copied = {name: name.removeprefix(prefix) for name in plain if prefix and name.startswith(prefix)}
    by_reference_name = {theirs: ours for ours, theirs in copied.items()}

    fields = [
        Field(
            column.column,
            by_reference_name.get(column.reference_column),
            actual(COLUMN_SCORE + column.column),
            "exact" if isinstance(column, Exact) else "fuzzy",
        )
        for column in compared
    ]
    fields += _others(plain, copied, fields)
    if task == "group":
        return Layout(task, added, tuple(fields), added["_key_in"], None, {}, summary, result.schema)
    if reference_key is None:
        right_key = by_reference_name.get(summary.reference_key or "") if summary else None
    elif (right_key := by_reference_name.get(reference_key, reference_key)) not in present:
        hint = suggestion(reference_key, by_reference_name or present)
        raise ConfigError(f"the result has no copy of the reference's column {reference_key!r}; {hint}")
    return Layout(task, added, tuple(fields), key, right_key, copied, summary, result.schema)


def _others(plain: list[str], copied: Mapping[str, str], compared: list[Field]) -> list[Field]:
    """The columns that were not compared, with an input column and its namesake in the reference as one field."""
    used = {name for field in compared for name in (field.left, field.right)}
    rights = {theirs: ours for ours, theirs in copied.items() if ours not in used}
    lefts = [Field(name, rights.pop(name, None)) for name in plain if name not in used and name not in copied]
    return lefts + [Field(None, name) for name in rights.values()]


def _task(present: list[str]) -> str:
    # A run appends its columns, so when one run's result was the input of another, the later ones are the last run's.
    marks = {"_Similarity": "lookup", "_key_out": "group"}
    if tasks := [marks[name] for name in present if name in marks]:
        return tasks[-1]
    raise ConfigError(
        "the result has neither _Similarity nor _key_out; pass the output of a lookup or a grouping, "
        "with its summary (--summary) if those columns were renamed"
    )


def _copied(summary: Summary, prefix: str) -> dict[str, str]:
    """The summary lists copied columns first, by default names whose prefix the known reference columns reveal."""
    defaults = list(takewhile(lambda name: name != "_Similarity", summary.names))
    known = [name for name in (summary.reference_key, *(column.reference_column for column in summary.on)) if name]
    endings = [default.removesuffix(name) for name in known for default in defaults if default.endswith(name)]
    prefix = next((each for each in (prefix, *endings) if all(name.startswith(each) for name in defaults)), "")
    return {name: default.removeprefix(prefix) for default in defaults if (name := summary.names[default])}


def _summary_of(result: DataFrame, given: Summary | None) -> Summary | None:
    if isinstance(given, Summary):
        return given
    if given is not None:
        raise ConfigError(f"summary is a {type(given).__name__}; pass fs.summary(result) or fs.Summary.from_json(text)")
    try:
        return results.summary(result)
    except ConfigError:  # filtered, or read back from a file
        return None
