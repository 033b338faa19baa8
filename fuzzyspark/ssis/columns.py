"""Components that work on one row at a time: derive, convert, map characters, copy, split and multicast."""

from fuzzyspark.job.sections import OTHERWISE
from fuzzyspark.ssis.draft import Draft, Names, Stream, new_fields, slug
from fuzzyspark.ssis.pipeline import Component, Node, Unsupported
from fuzzyspark.ssis.scope import expression_of
from fuzzyspark.ssis.values import Value, cast, check_lenient, cut, ready_for, text

_CASE_MAPS = {0: "{}", 256: "lower({})", 512: "upper({})"}


def derived_column(draft: Draft, component: Component) -> None:
    rows = draft.rows(component.input)
    added = new_fields(component.output.columns, rows.names())
    stream, derive = Stream("", rows.fields | added), {}
    for column in [*component.input.columns, *component.output.columns]:
        if column["Expression"] or column["FriendlyExpression"] or column.lineage in added:
            field = stream[column.lineage]
            value = _translated(draft, component, column, field.name, rows, Value("NULL", "VOID"))
            value = value if value.type == field.type else cast(value, field.type, draft.locale(component))
            derive[field.name] = cut(column, value)
            if column["errorRowDisposition"] == "IgnoreFailure":
                draft.note(component, f"an error in {field.name!r} is not ignored, and stops the job")
    _select(draft, component, stream, {"from": rows.step, "derive": derive})


def data_conversion(draft: Draft, component: Component) -> None:
    rows = draft.rows(component.input)
    added = new_fields(component.output.columns, rows.names())
    derive, types, failures = {}, {}, []
    for column in component.output.columns:
        field, origin = added[column.lineage], _origin(component, rows, column)
        value = ready_for(origin, field.type, draft.locale(component))
        tried = f"try_cast({value.sql} AS {field.type})"
        if field.type == "STRING":
            derive[field.name] = cut(column, cast(origin, field.type, draft.locale(component)))
            if column["truncationRowDisposition"] == "RedirectRow":
                failures.append(f"length({derive[field.name]}) > {column.whole('length')}")
        elif column["errorRowDisposition"] in ("IgnoreFailure", "RedirectRow"):
            check_lenient(origin, field.type)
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
    """A condition that is null is an error in SSIS, which the output may ignore or send to the error output."""
    rows = draft.rows(component.input)
    ports = [port for port in component.outputs if not port.is_error]
    names, cases, chosen, errors = Names([OTHERWISE]), {}, {}, []
    for port in sorted(ports, key=lambda port: port.whole("EvaluationOrder")):
        chosen[port.id] = OTHERWISE if port.flag("IsDefaultOut") else names.new(slug(port.name))
        if port.flag("IsDefaultOut"):
            continue
        test = _translated(draft, component, port, port.name, rows, Value("false", "BOOLEAN", nullable=False))
        on_error = port["errorRowDisposition"] if test.nullable else "IgnoreFailure"
        if on_error == "RedirectRow":
            errors.append(names.new(f"{chosen[port.id]}_null"))
            cases[errors[-1]] = f"{test.operand} IS NULL"
        is_settled = on_error in ("IgnoreFailure", "RedirectRow")
        cases[chosen[port.id]] = test.sql if is_settled else f"coalesce({test.sql}, {_null_error(port.name)})"
    if not cases:
        return multicast(draft, component)
    step = draft.add("split", component.name, {"from": rows.step, "cases": cases})
    draft.streams |= {port: Stream(f"{step}.{case}", rows.fields) for port, case in chosen.items()}
    if errors:
        united = draft.add("union", f"{component.name} errors", {"from": [f"{step}.{case}" for case in errors]})
        draft.redirect(component, Stream(united, rows.fields))


def _null_error(case: str) -> str:
    """The partition's number makes this nondeterministic, so Spark cannot move it to rows that a join will drop."""
    return f"raise_error({text(f'the condition {case} is null for a row in partition ').sql} || spark_partition_id())"


def multicast(draft: Draft, component: Component) -> None:
    """Any number of steps may take one step's rows, so this needs no step."""
    draft.streams |= {port.id: draft.rows(component.input) for port in component.outputs if not port.is_error}


def row_count(draft: Draft, component: Component) -> None:
    draft.note(component, f"its count is not put in {component['VariableName']!r}")
    multicast(draft, component)


def _translated(draft: Draft, component: Component, node: Node, name: str, rows: Stream, stand_in: Value) -> Value:
    try:
        return expression_of(draft, component, node, rows)
    except Unsupported as problem:
        draft.block(component, f"{name!r} is {stand_in.sql} for now, as {problem}; write it in Spark SQL")
        return stand_in


def _origin(component: Component, rows: Stream, column: Node) -> Value:
    link = column.link("SourceInputColumnLineageID") or column.link("InputColumnLineageID")
    return rows[component.input.lineage_of(link or column.link("copyColumnId"))].value


def _select(draft: Draft, component: Component, stream: Stream, keys: dict[str, object]) -> None:
    draft.streams[component.output.id] = Stream(draft.add("select", component.name, keys), stream.fields)
