"""Check the arguments that lookup and grouping share, before any heavy work."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fuzzyspark.columns import Compared, On, check_fraction, parse_on
from fuzzyspark.engine.flow import MAX_SHARDS
from fuzzyspark.engine.intake import as_text
from fuzzyspark.engine.spark.decision_keys import decision_key
from fuzzyspark.engine.spark.frames import quote, require_columns, require_frame
from fuzzyspark.errors import ConfigError, LimitError
from fuzzyspark.model.model import Model
from fuzzyspark.resolve.decisions import MAX_DECISIONS, Decisions
from fuzzyspark.text.records import Spec
from fuzzyspark.text.synonyms import one_form

MAX_MATCHES = 1_000
MAX_SYNONYMS = 100_000
Threshold = float | Literal["auto"]
Synonyms = Mapping[str, str] | DataFrame
Place = str | os.PathLike[str]
_KINDS: dict[tuple[str, ...], tuple[Any, str]] = {
    ("exhaustive", "check_recall", "one_to_one"): (bool | np.bool_, "True or False"),
    ("key", "reference_key", "one_per"): (str | None, "one column's name, as a string"),
    ("prefix",): (str, "a string, such as 'Ref_'"),
    ("copy",): (Iterable | None, "a list of columns, or a mapping of columns to their new names"),
    ("canonical",): (Sequence, "'typical', 'complete' or a list of columns"),
    ("scratch",): (str | os.PathLike | None, "a folder's path or a schema's name"),
}


def check_kinds(**given: object) -> None:
    """Above all, the string "false" from a widget or a job's parameters must not pass for True."""
    for names, (kind, remedy) in _KINDS.items():
        for name in names:
            if name in given and (not isinstance(given[name], kind) or (given[name] == "" and name != "prefix")):
                raise ConfigError(f"{name} is {repr(given[name])[:60]}; use {remedy}")


def checked_spec(on: On | None, delimiters: str | None, synonyms: Synonyms | None) -> Spec:
    # A set has no order, and the order of the columns is that of the output.
    if not isinstance(on, str | Compared | Sequence | Mapping | None):
        raise ConfigError(f"on= is a {type(on).__name__}; use a column name or a list of them, as in ['name', 'city']")
    if delimiters is not None and not isinstance(delimiters, str):
        raise ConfigError(
            f"delimiters is a {type(delimiters).__name__}; give the characters as one string, such as ' ,-'"
        )
    return Spec(parse_on(on), delimiters, _synonyms(synonyms))


def checked_threshold(threshold: Threshold) -> float | None:
    if isinstance(threshold, str) and threshold == "auto":
        return None
    try:
        check_fraction("threshold", threshold)
    except ConfigError as error:
        raise ConfigError(f"{error}, or 'auto'") from None
    return float(threshold)


def checked_count(name: str, value: object, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise ConfigError(f"{name} is {value!r}; use a whole number from 1 to {most:,}")
    return int(value)


def checked_shards(shards: int | None) -> int | None:
    return None if shards is None else checked_count("shards", shards, MAX_SHARDS)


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
    return model


def checked_decisions(decisions: DataFrame | None, one_table: bool, one_to_one: bool = False) -> Decisions:
    if decisions is None:
        return Decisions()
    keys = key_texts(decisions, "table of decisions")
    require_columns(decisions, ["decision"], "table of decisions")
    rows = decisions.select(*keys, *_as_texts(decisions, ["decision"]))
    return Decisions.parse(bounded_rows(rows, MAX_DECISIONS, "decisions"), one_table, one_to_one)


def key_texts(pairs: DataFrame, role: str) -> list[Column]:
    """The `left` and `right` of a table of pairs, as the keys that they name."""
    require_frame(pairs, role)
    require_columns(pairs, ["left", "right"], role)
    return list(map(decision_key, _as_texts(pairs, ["left", "right"])))


def _synonyms(synonyms: Synonyms | None) -> dict[str, str]:
    if synonyms is None:
        return {}
    if isinstance(synonyms, Mapping):
        pairs = list(synonyms.items())
    else:
        require_frame(synonyms, "table of synonyms")
        if len(synonyms.columns) != 2:
            raise ConfigError(
                f"the table of synonyms has {len(synonyms.columns)} columns; give two: a term and its standard form"
            )
        pairs = bounded_rows(synonyms.select(*_as_texts(synonyms, synonyms.columns)), MAX_SYNONYMS, "synonyms")
    for term, standard in pairs:
        if not isinstance(term, str) or not isinstance(standard, str):
            raise ConfigError(
                f"the synonym ({term!r}, {standard!r}) is not two strings; give a term and its standard form"
            )
    if len(pairs) > MAX_SYNONYMS:
        raise LimitError(f"there are more than {MAX_SYNONYMS:,} synonyms, which is the limit; pass fewer")
    return {term: form for term, form in one_form(pairs).items() if term != form}


def _as_texts(frame: DataFrame, names: Sequence[str]) -> list[Column]:
    return [F.expr(as_text(quote(name), frame.schema[name].dataType)) for name in names]


def bounded_rows(frame: DataFrame, most: int, what: str) -> list[tuple]:
    rows = frame.limit(most + 1).collect()
    if len(rows) > most:
        raise LimitError(f"there are more than {most:,} {what}, which is the limit; pass fewer")
    return list(map(tuple, rows))
