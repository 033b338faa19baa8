"""Sources and destinations."""

from typing import Any

from fuzzyspark.ssis.connections import endpoint
from fuzzyspark.ssis.control_flow import load_mode
from fuzzyspark.ssis.draft import Draft, Field, Names, Stream, new_fields, selection
from fuzzyspark.ssis.locales import INVARIANT, Locale
from fuzzyspark.ssis.pipeline import Component, Node
from fuzzyspark.ssis.values import MOMENTS, WHOLE, Value, cast, check_lenient, cut, identifier, is_text, ready_for

# AccessMode of an OLE DB component.
_FROM_VARIABLE, _QUERY, _FAST_LOAD, _FAST_LOAD_FROM_VARIABLE = 1, 2, 3, 4


def source(draft: Draft, component: Component) -> None:
    port, keys = component.output, _place(draft, component)
    fields, locale = new_fields(port.columns, Names()), _locale(draft, component, keys)
    derive, types, columns = {}, {}, []
    for column in port.columns:
        field, stored = fields[column.lineage], port.external_name(column)
        if "path" in keys and field.type != "STRING":
            types[stored], saved = field.type, Value(identifier(stored), "STRING")
            if column["errorRowDisposition"] == "IgnoreFailure":
                check_lenient(saved, field.type)
                derive[stored] = f"try_cast({ready_for(saved, field.type, locale).sql} AS {field.type})"
            elif keys["format"] == "csv" and (ready := ready_for(saved, field.type, locale)) != saved:
                derive[stored] = ready.sql
        value = Value(_filled(draft, component, identifier(stored), field), field.type)
        columns.append(selection(cut(column, value), field.name))
    if component["FileNameColumnName"]:
        draft.block(component, f"the file's name is not put in {component['FileNameColumnName']!r}; derive it")
    step = draft.add("source", component.name, keys | {"derive": derive, "types": types, "columns": columns})
    draft.streams[port.id] = Stream(step, fields)


def destination(draft: Draft, component: Component) -> None:
    port = component.input
    rows, keys = draft.rows(port), _place(draft, component)
    mapped = {column["externalMetadataColumnId"]: rows[column.lineage].value for column in port.columns}
    columns = [
        selection(_written(draft, component, keys, mapped.get(key), external), external.name)
        for key, external in port.external.items()
        if key in mapped or "path" in keys  # a file has all its columns; a table fills the others itself
    ]
    if not columns:
        draft.note(component, "it maps no columns, so all are written")
    keys |= _table_options(draft, component) if "url" in keys else _file_options(draft, component, keys)
    draft.add("destination", component.name, {"from": rows.step, "columns": columns, **keys})


def _filled(draft: Draft, component: Component, sql: str, field: Field) -> str:
    """Without RetainNulls, SSIS reads an empty field as "" or zero, and expressions are written for that."""
    if "RetainNulls" not in component or component.flag("RetainNulls") or field.type == "BINARY":
        return sql
    if field.type in MOMENTS:
        draft.note(component, "an empty date stays null, where SSIS makes a date up")
        return sql
    return f"coalesce({sql}, '')" if field.type == "STRING" else f"coalesce({sql}, CAST(0 AS {field.type}))"


def _written(draft: Draft, component: Component, keys: dict[str, Any], value: Value | None, external: Node) -> str:
    """A value that ends as text is spelt as SSIS would, and not as the file's writer or the database would."""
    if value is None:
        return "CAST(NULL AS STRING)"
    if value.type not in ("BINARY", *WHOLE) and (keys.get("format") == "csv" or is_text(external)):
        return cast(value, "STRING", _locale(draft, component, keys)).sql
    return value.sql


def _locale(draft: Draft, component: Component, keys: dict[str, Any]) -> Locale:
    """A flat file has a locale of its own. A workbook's numbers and dates are not text, and need none."""
    if keys.get("format") == "csv":
        return draft.locale(draft.package.connections[component.connection].settings)
    return INVARIANT if "path" in keys else draft.locale(component)


def _file_options(draft: Draft, component: Component, keys: dict[str, Any]) -> dict[str, Any]:
    if component["Header"]:
        draft.block(component, "its header text is not written; add it to the file afterwards")
    if keys["format"] == "csv":
        return {"mode": "overwrite" if component.flag("Overwrite") else "append"}
    draft.block(component, 'SSIS adds rows to the sheet, but a job writes the workbook anew; set mode = "overwrite"')
    return {}


def _table_options(draft: Draft, component: Component) -> dict[str, Any]:
    """A bulk load, unlike an INSERT, puts a column's default in place of a null and fires no triggers."""
    keys = load_mode(draft, component)
    if max(component.whole("BulkInsertFirstRow"), component.whole("BulkInsertLastRow")) > 0:
        draft.block(component, "it loads only some of its rows, by their position; choose them with where")
    is_fast_load = component.whole("AccessMode") in (_FAST_LOAD, _FAST_LOAD_FROM_VARIABLE)
    if not (is_fast_load or "BulkInsertTableName" in component or component.flag("UseBulkInsertWhenPossible")):
        return keys
    keeps_nulls = component.flag("FastLoadKeepNulls") or component.flag("BulkInsertKeepNulls")
    keeps_identity = component.flag("FastLoadKeepIdentity") or component.flag("BulkInsertKeepIdentity")
    fires_triggers = "FIRE_TRIGGERS" in component["FastLoadOptions"].upper() or component.flag("BulkInsertFireTriggers")
    return keys | {
        "keep_nulls": None if keeps_nulls else False,
        "keep_identity": keeps_identity,
        "fire_triggers": None if fires_triggers else False,
    }


def _place(draft: Draft, component: Component) -> dict[str, Any]:
    mode = component.whole("AccessMode")
    if name := component["OpenRowsetVariable"] or component["SqlCommandVariable"]:
        # For a source, the number of a fast load means a query from a variable.
        from_variable = mode in (_FROM_VARIABLE, _FAST_LOAD_FROM_VARIABLE) or (mode == _FAST_LOAD and component.reads)
        if from_variable:
            draft.block(component, f"its table or query comes from the variable {name!r}; write it in")
            return endpoint(draft, component, table="TODO")
    if mode == _QUERY:
        return endpoint(draft, component, query="" if component.inputs else component["SqlCommand"])
    return endpoint(draft, component, table=component.table)
