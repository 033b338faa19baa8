"""Components that combine rows: Lookup, Union All, Merge Join, Sort and Aggregate."""

from typing import Any

from fuzzyspark.ssis.connections import endpoint
from fuzzyspark.ssis.draft import Draft, Field, Names, Stream, new_fields, selection
from fuzzyspark.ssis.pipeline import Component, Node, Unsupported
from fuzzyspark.ssis.values import identifier, sort_key

_JOINS = {0: "full", 1: "left", 2: "inner"}
_AGGREGATES = {1: "count({})", 2: "count(*)", 3: "count(DISTINCT {})", 4: "sum({})", 5: "avg({})", 6: "min({})"}
_AGGREGATES |= {7: "max({})"}


def lookup(draft: Draft, component: Component) -> None:
    rows, matches = draft.rows(component.input), component.output
    if component.whole("ConnectionType", 0) == 1:
        raise Unsupported("it reads a cache file")
    cached = component.whole("CacheType") == 0
    names = rows.names()
    added = new_fields(matches.columns, names)
    stream, copy, derive = Stream("", rows.fields | added), dict[str, str](), {}
    for column in [*matches.columns, *component.input.columns]:
        if copied := column["CopyFromReferenceColumn"]:
            name = stream[column.lineage].name
            copy[copied] = copy.get(copied) or (name if column.lineage in added else names.new(name))
            if copy[copied] != name:
                derive[name] = identifier(copy[copied])
    joined = [column for column in component.input.columns if column["JoinToReferenceColumn"]]
    if not joined:
        raise Unsupported("it matches on no column")
    if not cached and any(rows[column.lineage].type == "STRING" for column in joined):
        draft.block(component, "the database compares its keys, but here case and end spaces count; tidy both sides")
    keys: dict[str, Any] = {
        "from": rows.step,
        "reference": draft.add(
            "source", f"{component.name} reference", endpoint(draft, component, query=component["SqlCommand"])
        ),
        "on": {rows[column.lineage].name: column["JoinToReferenceColumn"] for column in joined},
        "nulls_match": cached or None,
    }
    disposition = matches["errorRowDisposition"] or component.input["errorRowDisposition"]
    has_no_match_output = component.whole("NoMatchBehavior") == 1
    splits = has_no_match_output or disposition == "RedirectRow"
    how = "inner" if splits else "left" if disposition == "IgnoreFailure" else "required"
    columns = [selection(derive.get(f.name, f.value.sql), f.name) for f in stream.fields.values()] if derive else None
    found = draft.add("join", component.name, keys | {"how": how, "first": True, "copy": copy, "columns": columns})
    draft.streams[matches.id] = Stream(found, stream.fields)
    if splits:
        rest = Stream(draft.add("join", f"{component.name} no match", keys | {"how": "anti"}), rows.fields)
        if has_no_match_output:
            draft.streams |= {port.id: rest for port in component.outputs if port is not matches and not port.is_error}
        else:
            draft.redirect(component, rest)


def union_all(draft: Draft, component: Component) -> None:
    """Also Merge, which is a union whose output is sorted."""
    fields, parts = new_fields(component.output.columns, Names()), []
    for port in component.inputs:
        if rows := draft.arriving(port):
            sql = {column.link("OutputColumnLineageID"): rows[column.lineage].value.sql for column in port.columns}
            columns = [selection(sql.get(key, f"CAST(NULL AS {f.type})"), f.name) for key, f in fields.items()]
            parts.append(draft.add("select", port.name, {"from": rows.step, "columns": columns}))
    if not parts:
        raise Unsupported("no input is connected")
    order = [_ordering(fields[column.lineage], column, "sortKeyPosition") for column in component.output.sorted_by()]
    step = draft.add("union", component.name, {"from": parts, "order_by": order})
    draft.streams[component.output.id] = Stream(step, fields)


def merge_join(draft: Draft, component: Component) -> None:
    if len(component.inputs) != 2:
        raise Unsupported("it does not have two inputs")
    left, right = (draft.rows(port) for port in component.inputs)
    count = component.whole("NumKeyColumns", 1)
    if not 0 < count <= min(len(left.sorted_by), len(right.sorted_by)):
        raise Unsupported("the sort keys of its inputs are unknown")
    fields, names, copy, columns = new_fields(component.output.columns, Names()), left.names(), dict[str, str](), []
    from_right = {column.id for column in component.inputs[1].columns}
    for column in component.output.columns:
        link = column.link("InputColumnID")
        if link in from_right:
            name = right[component.inputs[1].lineage_of(link)].name
            name = copy[name] = copy.get(name) or names.new(name)
        else:
            name = left[component.input.lineage_of(link)].name
        columns.append(selection(identifier(name), fields[column.lineage].name))
    pairs = zip(left.sorted_by[:count], right.sorted_by[:count], strict=True)
    keys = {
        "from": left.step,
        "reference": right.step,
        "on": {left[ours].name: right[theirs].name for ours, theirs in pairs},
        "how": _JOINS.get(component.whole("JoinType", 2), "inner"),
        "nulls_match": component.flag("TreatNullsAsEqual", True) or None,
        "copy": copy,
        "columns": columns,
    }
    draft.streams[component.output.id] = Stream(draft.add("join", component.name, keys), fields)


def sort(draft: Draft, component: Component) -> None:
    rows, fields = draft.rows(component.input), new_fields(component.output.columns, Names())
    sort_keys = component.input.sorted_by("NewSortKeyPosition")
    if not sort_keys:
        raise Unsupported("it has no sort key")
    if any(column.whole("NewComparisonFlags") for column in sort_keys):
        draft.block(component, "it ignores case or other differences in its keys; apply lower() or the like to them")
    keys: dict[str, Any] = {"from": rows.step}
    if component.flag("EliminateDuplicates"):
        place, by = rows.names().new("_place"), ", ".join(rows[column.lineage].value.sql for column in sort_keys)
        everything = ", ".join(rows[column.lineage].value.sql for column in component.input.columns)
        keys["derive"] = {place: f"row_number() OVER (PARTITION BY {by} ORDER BY {everything})"}
        keys["where"] = f"{identifier(place)} = 1"
    keys["order_by"] = [_ordering(rows[column.lineage], column, "NewSortKeyPosition") for column in sort_keys]
    origins = {c.lineage: rows[component.input.lineage_of(c.link("SortColumnId"))] for c in component.output.columns}
    columns = [selection(origins[key].value.sql, field.name) for key, field in fields.items()]
    step = draft.add("select", component.name, keys)
    step = draft.add("select", f"{component.name} output", {"from": step, "columns": columns})
    draft.streams[component.output.id] = Stream(step, fields)


def aggregate(draft: Draft, component: Component) -> None:
    rows = draft.rows(component.input)
    for port in component.outputs:
        fields, by, values = new_fields(port.columns, Names()), [], {}
        for column in port.columns:
            kind, name = column.whole("AggregationType"), fields[column.lineage].name
            sql = "*" if kind == 2 else rows[component.input.lineage_of(column.link("AggregationColumnId"))].value.sql
            if column.whole("AggregationComparisonFlags"):
                draft.block(component, f"it ignores case or other differences in {name!r}; apply lower() or the like")
            if kind == 0:
                by.append(selection(sql, name))
            elif kind in _AGGREGATES:
                values[name] = _AGGREGATES[kind].format(sql)
            else:
                raise Unsupported(f"the aggregation of {name!r} is unknown")
        step = draft.add("aggregate", component.name, {"from": rows.step, "by": by, "values": values})
        draft.streams[port.id] = Stream(step, fields)


def _ordering(field: Field, column: Node, position: str) -> str:
    return sort_key(field.value) + (" desc" if column[position].startswith("-") else "")
