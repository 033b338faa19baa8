"""Components that work on one row at a time: derive, convert, map characters, copy, split and multicast."""

from fuzzyspark.job.sections import OTHERWISE
from fuzzyspark.ssis.draft import Draft, Names, Stream, new_fields, slug
from fuzzyspark.ssis.pipeline import Component, Node, Unsupported
from fuzzyspark.ssis.scope import expression_of
from fuzzyspark.ssis.values import Value, cast, ready_for

_CASE_MAPS = {0: "{}", 256: "lower({})", 512: "upper({})"}


def derived_column(draft: Draft, component: Component) -> None:
    rows = draft.rows(component.input)
    added = new_fields(component.output.columns, rows.names())
    stream, derive = Stream("", rows.fields | added), {}
    for column in [*component.input.columns, *component.output.columns]:
        if column["Expression"] or column["FriendlyExpression"] or column.lineage in added:
            field = stream[column.lineage]
            value = _translated(draft, component, column, field.name, rows, Value("NULL", "VOID"))
            derive[field.name] = _cut(column, value if value.type == field.type else cast(value, field.type))
            if column["errorRowDisposition"] == "IgnoreFailure":
                draft.note(component, f"an error in {field.name!r} is not ignored")
    _select(draft, component, stream, {"from": rows.step, "derive": derive})


def data_conversion(draft: Draft, component: Component) -> None:
    rows = draft.rows(component.input)
    added = new_fields(component.output.columns, rows.names())
    derive, types, failures = {}, {}, []
    for column in component.output.columns:
        field, origin = added[column.lineage], _origin(component, rows, column)
        value = ready_for(origin, field.type)
        tried = f"try_cast({value.sql} AS {field.type})"
        if field.type == "STRING":
            derive[field.name] = _cut(column, cast(origin, field.type))
            if column["truncationRowDisposition"] == "RedirectRow":
                failures.append(f"length({derive[field.name]}) > {column.whole('length')}")
        elif column["errorRowDisposition"] in ("IgnoreFailure", "RedirectRow"):
            derive[field.name] = tried
            if column["errorRowDisposition"] == "RedirectRow":
                failures.append(f"({origin.sql} IS NOT NULL AND {tried} IS NULL)")
        else:
            derive[field.name], types[field.name] = value.sql, field.type
    step = rows.step
    if failures:
        split = draft.add("split", f"{component.name} check", {"from": step, "cases": {"bad": " OR ".join(failures)}})
        step = f"{split}.{OTHERWISE}"
        draft.redirect(component, Stream(f"{split}.bad", rows.fields))
    _select(draft, component, Stream("", rows.fields | added), {"from": step, "derive": derive, "types": types})


def character_map(draft: Draft, component: Component) -> None:
    """Also Copy Column, which is a map that changes nothing."""
    rows = draft.rows(component.input)
    added = new_fields(component.output.columns, rows.names())
    stream, derive = Stream("", rows.fields | added), {}
    for column in [*component.input.columns, *component.output.columns]:
        flags, field = column.whole("MapFlags"), stream[column.lineage]
        if flags not in _CASE_MAPS:
            draft.block(component, f"the mapping of {field.name!r} is more than a change of case; derive it")
        if column.lineage in added or flags:
            origin = _origin(component, rows, column) if column.lineage in added else field.value
            derive[field.name] = _CASE_MAPS.get(flags, "{}").format(origin.sql)
    _select(draft, component, stream, {"from": rows.step, "derive": derive})


def conditional_split(draft: Draft, component: Component) -> None:
    rows = draft.rows(component.input)
    ports = [port for port in component.outputs if not port.is_error]
    names, cases, chosen = Names([OTHERWISE]), {}, {}
    for port in sorted(ports, key=lambda port: port.whole("EvaluationOrder")):
        chosen[port.id] = OTHERWISE if port.flag("IsDefaultOut") else names.new(slug(port.name))
        if not port.flag("IsDefaultOut"):
            cases[chosen[port.id]] = _translated(draft, component, port, port.name, rows, Value("false", "BOOLEAN")).sql
    if not cases:
        return multicast(draft, component)
    step = draft.add("split", component.name, {"from": rows.step, "cases": cases})
    draft.streams |= {port: Stream(f"{step}.{case}", rows.fields) for port, case in chosen.items()}


def multicast(draft: Draft, component: Component) -> None:
    """Any number of steps may take one step's rows, so this needs no step."""
    draft.streams |= {port.id: draft.rows(component.input) for port in component.outputs if not port.is_error}


def row_count(draft: Draft, component: Component) -> None:
    draft.note(component, f"its count is not put in {component['VariableName']!r}")
    multicast(draft, component)


def _translated(draft: Draft, component: Component, node: Node, name: str, rows: Stream, stand_in: Value) -> Value:
    try:
        return expression_of(draft, node, rows)
    except Unsupported as problem:
        draft.block(component, f"{name!r} is {stand_in.sql} for now, as {problem}; write it in Spark SQL")
        return stand_in


def _origin(component: Component, rows: Stream, column: Node) -> Value:
    link = column.link("SourceInputColumnLineageID") or column.link("InputColumnLineageID")
    return rows[component.input.lineage_of(link or column.link("copyColumnId"))].value


def _cut(column: Node, value: Value) -> str:
    """Text is cut to its column's length only where the package asks for that."""
    length = column.whole("length") or column.whole("cachedLength")
    cuts = value.type == "STRING" and length and column["truncationRowDisposition"] == "IgnoreFailure"
    return f"left({value.sql}, {length})" if cuts else value.sql


def _select(draft: Draft, component: Component, stream: Stream, keys: dict[str, object]) -> None:
    draft.streams[component.output.id] = Stream(draft.add("select", component.name, keys), stream.fields)
