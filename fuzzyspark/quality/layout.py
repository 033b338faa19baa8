"""Which column of a result means what: from the run's summary if there is one, else from the default names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from fuzzyspark.api.results import run_behind
from fuzzyspark.columns import Compared, Fuzzy, On, parse_on
from fuzzyspark.engine import is_spark_frame
from fuzzyspark.engine.intake import require_columns
from fuzzyspark.engine.local.libraries import library_of
from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.settings import Frame, Key, key_column
from fuzzyspark.summaries import Summary

ADDED = {
    "lookup": ("_Similarity", "_Confidence", "_Rank", "_Match"),
    "group": ("_key_in", "_key_out", "_score", "_canonical"),
}
NEEDED = {"lookup": ("_Similarity",), "group": ("_key_in", "_key_out", "_score")}
COLUMN_SCORE = "_Similarity_"


@dataclass(frozen=True)
class Field:
    """One thing shown about a pair: the result's columns that make up its two sides, and their similarity."""

    left: tuple[str, ...]
    right: tuple[str, ...] = ()
    score: str | None = None
    compared: Compared | None = None


@dataclass(frozen=True)
class Layout:
    """`added` maps the default names of the run's own columns to those in the result; keys are result columns."""

    task: str
    added: Mapping[str, str]
    fields: tuple[Field, ...]  # those that the run compared come first
    key: str | None  # that decisions name a row by
    reference_key: str | None
    reference_names: Mapping[str, str]  # a copied column's name in the result -> its name in the reference
    summary: Summary | None
    input_key: str | None  # the input's own id column, of which a grouping's `key` is a copy

    @property
    def score(self) -> str:
        return self.added["_Similarity" if self.task == "lookup" else "_score"]

    @property
    def compared(self) -> list[Field]:
        return [field for field in self.fields if field.compared]

    def in_reference(self, name: str) -> str:
        return self.reference_names.get(name, name)


def column_names(frame: Frame, role: str) -> list[str]:
    return frame.columns if is_spark_frame(frame) else [name for name, _ in library_of(frame, role).columns(frame)]


def read_layout(
    result: Frame,
    summary: Summary | None = None,
    on: On | None = None,
    key: Key = None,
    reference_key: Key = None,
    prefix: str = "Ref_",
) -> Layout:
    present, summary = column_names(result, "result"), _summary_of(result, summary)
    names = dict(summary.names) if summary else {}
    task = summary.task if summary else _task(present)

    def actual(default: str) -> str | None:
        name = names.get(default, default)
        return name if name in present else None

    added = {default: name for default in ADDED[task] if (name := actual(default))}
    key = key_column(key or (summary.key if summary else None))
    reference_key = key_column(reference_key)
    if task == "group" and key and "_key_in" not in added:
        added["_key_in"] = key
    if missing := [name for name in NEEDED[task] if name not in added]:
        raise ConfigError(f"the result lacks its {missing[0]} column; keep it, and pass the summary of the same run")
    if key and task == "lookup":
        require_columns(present, [key], "result")

    scored = [Fuzzy(name.removeprefix(COLUMN_SCORE)) for name in present if name.startswith(COLUMN_SCORE)]
    if on is not None:
        compared: Sequence[Compared] = parse_on(on)
        require_columns(present, [name for column in compared for name in column.input_columns], "result")
    else:
        compared = [column for column in (summary.on if summary else scored) if {*column.input_columns} <= {*present}]
    derived = {*added.values(), *(COLUMN_SCORE + column.column for column in scored)}
    derived |= {actual(COLUMN_SCORE + column.column) or "" for column in compared}
    if task == "group":
        derived |= {actual(f"{name}_clean") or "" for name in present}
    plain = [name for name in present if name not in derived and present.count(name) == 1]

    copied = _copied(summary, prefix, plain) if task == "lookup" else {}
    by_reference_name = {theirs: ours for ours, theirs in copied.items()}
    fields = [
        Field(
            column.input_columns,
            tuple(by_reference_name[name] for name in column.reference_columns if name in by_reference_name),
            actual(COLUMN_SCORE + column.column),
            column,
        )
        for column in compared
    ]
    fields += _others(plain, copied, fields)
    if task == "group":
        return Layout(task, added, tuple(fields), added["_key_in"], None, {}, summary, key)
    if reference_key is None:
        right_key = by_reference_name.get(summary.reference_key or "") if summary else None
    elif (right_key := by_reference_name.get(reference_key, reference_key)) not in present:
        hint = suggestion(reference_key, by_reference_name or present)
        raise ConfigError(f"the result has no copy of the reference's column {reference_key!r}; {hint}")
    return Layout(task, added, tuple(fields), key, right_key, copied, summary, key)


def _others(plain: list[str], copied: Mapping[str, str], compared: list[Field]) -> list[Field]:
    """The columns that were not compared, with an input column and its namesake in the reference as one field."""
    used = {name for field in compared for name in (*field.left, *field.right)}
    rights = {theirs: (ours,) for ours, theirs in copied.items() if ours not in used}
    lefts = [Field((name,), rights.pop(name, ())) for name in plain if name not in used and name not in copied]
    return lefts + [Field((), names) for names in rights.values()]


def _task(present: list[str]) -> str:
    # A run appends its columns, so when one run's result was the input of another, the later ones are the last run's.
    marks = {"_Similarity": "lookup", "_key_out": "group"}
    if tasks := [marks[name] for name in present if name in marks]:
        return tasks[-1]
    raise ConfigError(
        "the result has neither _Similarity nor _key_out; pass the output of a lookup or a grouping, "
        "with its summary (--summary) if those columns were renamed"
    )


def _copied(summary: Summary | None, prefix: str, plain: Sequence[str]) -> dict[str, str]:
    """The result's copies of reference columns, with their names in the reference."""
    if summary is None:
        return {name: name.removeprefix(prefix) for name in plain if prefix and name.startswith(prefix)}
    # The summary lists copied columns first, by default names whose prefix the known reference columns reveal.
    defaults = list(takewhile(lambda name: name != "_Similarity", summary.names))
    known = filter(None, [summary.reference_key, *(name for column in summary.on for name in column.reference_columns)])
    endings = [default.removesuffix(name) for name in known for default in defaults if default.endswith(name)]
    prefix = next((each for each in (prefix, *endings) if all(name.startswith(each) for name in defaults)), "")
    copies = {summary.names[default]: default.removeprefix(prefix) for default in defaults}
    return {name: copies[name] for name in plain if name in copies}


def _summary_of(result: Frame, given: Summary | None) -> Summary | None:
    if given is not None and not isinstance(given, Summary):
        raise ConfigError(f"summary is a {type(given).__name__}; pass fs.summary(result) or fs.Summary.from_json(text)")
    run = run_behind(result)  # there is none for a result that was filtered, or read back from a file
    return given or (run.summary if run else None)
