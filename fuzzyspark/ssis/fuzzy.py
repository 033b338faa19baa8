"""Fuzzy Lookup and Fuzzy Grouping."""

from dataclasses import replace
from typing import Any

from fuzzyspark.ssis.connections import endpoint
from fuzzyspark.ssis.draft import Draft, Names, Stream, new_fields, selection
from fuzzyspark.ssis.pipeline import Component, Node, Unsupported
from fuzzyspark.ssis.values import identifier

_IGNORED = {"ignore_case": 1, "ignore_accents": 2, "ignore_symbols": 4, "ignore_kana": 65536, "ignore_width": 131072}
_NUMERALS = {1: "leading", 2: "trailing", 3: "both"}
_COMMENTS = {"threshold": "The package's threshold. Our scores differ from SSIS's, and \"auto\" usually does better."}
_EXACT = 1
# The ColumnTypes of the keys and the scores.
_NEVER_NULL = {"lookup": (1, 2, 3), "group": (1, 2, 3, 4)}


def lookup(draft: Draft, component: Component) -> None:
    rows = draft.rows(component.input)
    joined = [column for column in component.input.columns if column["JoinToReferenceColumn"]]
    on = [_compared(rows, c, c.whole("JoinType") == _EXACT, c["JoinToReferenceColumn"]) for c in joined]
    names = _Outputs(rows, on, ["_Similarity", "_Confidence", "_Rank", "_Match"])
    copy: dict[str, str] = {}
    terms = []
    for column in component.output.columns:
        kind, copied = column.whole("ColumnType"), column["CopyFromReferenceColumn"]
        if kind in (1, 2):
            terms.append(names.sql("_Similarity" if kind == 1 else "_Confidence"))
        elif kind == 0 and copied:
            copy[copied] = copy.get(copied) or names.taken.new(column.name)
            terms.append(identifier(copy[copied]))
        else:
            name = _origin(component, rows, column, "SourceInputColumnLineageID")
            terms.append(names.sql(f"_Similarity_{name}", "1D") if kind == 3 else identifier(name))
    if any(column.whole("FuzzyComparisonFlagsEx") for column in joined):
        draft.note(component, "FuzzyComparisonFlagsEx has no counterpart")
    if component.whole("MatchIndexOptions", 1) != 1:
        index = component["MatchIndexName"]
        draft.note(component, f"its stored index {index!r} is not read; to keep one, see fuzzyspark index build")
    table = component["ReferenceTableName"]
    reference = draft.add("source", f"{component.name} reference", endpoint(draft, component, table=table))
    keys = {"reference": reference, "max_matches": component.whole("MaxOutputMatchesPerInput", 1), "copy": copy}
    _add(draft, component, "lookup", names, on, keys, terms)


def grouping(draft: Draft, component: Component) -> None:
    rows = draft.rows(component.input)
    cleaned = [column for column in component.input.columns if column.flag("ToBeCleaned")]
    on = [_compared(rows, column, column.whole("ExactFuzzy") == _EXACT) for column in cleaned]
    fixed = ["_key_in", "_key_out", "_score", "_canonical"]
    names = _Outputs(rows, on, [*fixed, *(f"{column['column']}_clean" for column in on)])
    terms = []
    for column in component.output.columns:
        kind = column.whole("ColumnType")
        if kind in (1, 2, 3):
            terms.append(names.sql(fixed[kind - 1]))
            continue
        name = _origin(component, rows, column, "InputId")
        by_kind = {4: names.sql(f"_Similarity_{name}", "1D"), 6: names.sql(f"{name}_clean", identifier(name))}
        terms.append(by_kind.get(kind, identifier(name)))
    _add(draft, component, "group", names, on, {"consecutive_keys": True}, terms)


class _Outputs:
    """The columns that our step adds, under other names where its input has those already."""

    def __init__(self, rows: Stream, on: list[dict[str, Any]], others: list[str]) -> None:
        self.rows, self.taken = rows, rows.names()
        defaults = [*others, *(f"_Similarity_{column['column']}" for column in on if "exact" not in column)]
        self.names = {default: self.taken.new(default) for default in defaults}

    def sql(self, default: str, otherwise: str = "") -> str:
        """`otherwise` serves for what our step does not add, such as the score of an exact column, which is 1."""
        return identifier(self.names[default]) if default in self.names else otherwise


def _add(
    draft: Draft,
    component: Component,
    kind: str,
    names: _Outputs,
    on: list[dict[str, Any]],
    own_keys: dict[str, Any],
    terms: list[str],
) -> None:
    if not on:
        raise Unsupported("it matches on no column")
    if all("exact" in column for column in on):
        draft.block(component, "it has no fuzzy column, which SSIS refuses too; make one fuzzy, or use a join")
    fields = new_fields(component.output.columns, Names())
    for column in component.output.columns:
        if column.whole("ColumnType") in _NEVER_NULL[kind]:
            fields[column.lineage] = replace(fields[column.lineage], nullable=False)
    keys = {
        "from": names.rows.step,
        **own_keys,
        "on": on,
        "threshold": component.fraction("MinSimilarity", 0.8 if kind == "group" else 0.0),
        "exhaustive": component.flag("Exhaustive") or None,
        "delimiters": component["Delimiters"] or None,
        "names": {default: name for default, name in names.names.items() if name != default},
        "columns": [
            selection(sql, fields[c.lineage].name) for sql, c in zip(terms, component.output.columns, strict=True)
        ],
    }
    draft.streams[component.output.id] = Stream(draft.add(kind, component.name, keys, _COMMENTS), fields)


def _compared(rows: Stream, column: Node, exact: bool, reference: str = "") -> dict[str, Any]:
    """An entry of `on`, with the settings that differ from our defaults."""
    keys: dict[str, Any] = {"column": rows[column.lineage].name}
    if reference and reference != keys["column"]:
        keys["reference"] = reference
    if exact:
        keys["exact"] = True
    else:
        keys["min_similarity"] = column.fraction("MinSimilarity")
        keys["numerals"] = _NUMERALS.get(column.whole("LeadingTrailingNumeralsSignificant"))
        keys = {key: value for key, value in keys.items() if value}
    for name, bit in _IGNORED.items():
        ignored = bool(column.whole("FuzzyComparisonFlags", 1) & bit)
        if ignored != (not exact or name != "ignore_symbols"):
            keys[name] = ignored
    return keys


def _origin(component: Component, rows: Stream, column: Node, link: str) -> str:
    """The name of the input column that an output column comes from."""
    return rows[component.input.lineage_of(column.link(link))].name
