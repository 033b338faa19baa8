"""Read what a call's settings point to, before any heavy work: the columns, the model, synonyms and decisions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.columns import On, parse_on
from fuzzyspark.engine import engine_for
from fuzzyspark.engine.values import as_text
from fuzzyspark.errors import ConfigError, LimitError
from fuzzyspark.model.model import Model
from fuzzyspark.resolve.decisions import MAX_DECISIONS, Decisions
from fuzzyspark.settings import Place
from fuzzyspark.text.records import Spec
from fuzzyspark.text.synonyms import one_form

MAX_SYNONYMS = 100_000


def checked_spec(on: On | None, delimiters: str | None, synonyms: Any) -> Spec:
    return Spec(parse_on(on), delimiters, _synonyms(synonyms))


def checked_model(model: Model | Place | None, task: str, spec: Spec) -> Model | None:
    if model is None:
        return None
    if not isinstance(model, Model | str | os.PathLike):
        raise ConfigError(
            f"model is a {type(model).__name__}; pass fs.summary(result).model or the path of a saved one"
        )
    model = model if isinstance(model, Model) else Model.load(model)
    names = tuple(column.column for column in spec.fuzzy)
    if model.task != task:
        raise ConfigError(f"the model was fitted for a {model.task}, not a {task}; leave it out to fit a new one")
    if model.columns != names:
        raise ConfigError(
            f"the model was fitted on {list(model.columns)}, not {list(names)}; match on those, in that order"
        )
    return model.weighted([column.weight for column in spec.fuzzy])


def checked_decisions(decisions: Any, one_table: bool, one_to_one: bool = False) -> Decisions:
    if decisions is None:
        return Decisions()
    left, right, verdicts = small_table(decisions, "decisions", ("left", "right", "decision"), MAX_DECISIONS)
    rows = zip(as_keys(left).to_pylist(), as_keys(right).to_pylist(), verdicts.to_pylist(), strict=True)
    return Decisions.parse(rows, one_table, one_to_one)


def as_keys(cells: pa.Array) -> pa.Array:
    """The review page writes '007 and '=x so that a spreadsheet leaves them alone. 't Hooft keeps its apostrophe."""
    return pc.replace_substring_regex(cells, r"^'(\PL|$)", r"\1")


def small_table(given: Any, what: str, columns: Sequence[str] | int, most: int) -> list[pa.Array]:
    """The columns, as text, of a frame, a file or a list of rows. `columns` gives their names, or just how many."""
    names, width = (None, columns) if isinstance(columns, int) else (columns, len(columns))
    if isinstance(given, list | tuple):
        texts = _listed(given, what, names, width)
    else:
        if isinstance(given, str | os.PathLike):
            from fuzzyspark import io

            given = io.read(None, io.Source(path=os.fspath(given)), names or ())
        role = f"table of {what}"
        engine = engine_for(given, role=role)
        if (found := len(engine.intake(given, role, names).names)) != width:
            raise ConfigError(f"the {role} has {found} columns; give {width}")
        table = engine.collect(given, role, names, limit=most + 1)
        texts = [as_text(column) for column in (table.select(names) if names else table).columns]
    if len(texts[0]) > most:
        raise LimitError(f"there are more than {most:,} {what}, which is the limit; pass fewer")
    return texts


def _listed(rows: Sequence[Any], what: str, names: Sequence[str] | None, width: int) -> list[pa.Array]:
    rows = [[row.get(name) for name in names] if names and isinstance(row, Mapping) else row for row in rows]
    for row in rows:
        if not isinstance(row, list | tuple) or len(row) != width:
            raise ConfigError(f"the list of {what} holds {row!r:.60}; give {width} values in each of its rows")
    return [pa.array([_text(row[at]) for row in rows], pa.large_string()) for at in range(width)]


def _text(value: object) -> str | None:
    if value is None or type(value) in (str, int):
        return value if value is None else str(value)
    return as_text(pa.array([value]))[0].as_py()


def _synonyms(synonyms: Any) -> dict[str, str]:
    if synonyms is None:
        return {}
    listed = list(synonyms.items()) if isinstance(synonyms, Mapping) else synonyms
    terms, standards = (column.to_pylist() for column in small_table(listed, "synonyms", 2, MAX_SYNONYMS))
    pairs = list(zip(terms, standards, strict=True))
    for term, standard in pairs:
        if term is None or standard is None:
            raise ConfigError(
                f"the synonym ({term!r}, {standard!r}) is not two strings; give a term and its standard form"
            )
    return {term: form for term, form in one_form(pairs).items() if term != form}
