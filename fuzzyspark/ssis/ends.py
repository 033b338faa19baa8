"""Sources and destinations."""

from typing import Any

from fuzzyspark.ssis.connections import endpoint
from fuzzyspark.ssis.draft import Draft, Names, Stream, new_fields, selection
from fuzzyspark.ssis.pipeline import Component
from fuzzyspark.ssis.values import identifier


def source(draft: Draft, component: Component) -> None:
    port, keys = component.output, _place(draft, component)
    fields = new_fields(port.columns, Names())
    stored = {column.lineage: port.external_name(column) for column in port.columns}
    # Without RetainNulls, SSIS reads an empty field as an empty string, and expressions are written for that.
    fills = "RetainNulls" in component and not component.flag("RetainNulls")
    if fills and any(field.type != "STRING" for field in fields.values()):
        draft.note(component, "an empty number or date is read as null, not as zero")
    if "path" in keys:
        keys["types"] = {stored[key]: field.type for key, field in fields.items() if field.type != "STRING"}
    keys["columns"] = []
    for key, field in fields.items():
        sql = (
            f"coalesce({identifier(stored[key])}, '')" if fills and field.type == "STRING" else identifier(stored[key])
        )
        keys["columns"].append(selection(sql, field.name))
    if component["FileNameColumnName"]:
        draft.block(component, f"the file's name is not put in {component['FileNameColumnName']!r}; derive it")
    draft.streams[port.id] = Stream(draft.add("source", component.name, keys), fields)


def destination(draft: Draft, component: Component) -> None:
    port = component.input
    rows, keys = draft.rows(port), _place(draft, component)
    mapped = {column["externalMetadataColumnId"]: rows[column.lineage] for column in port.columns}
    columns = [
        selection(mapped[key].value.sql if key in mapped else "CAST(NULL AS STRING)", external.name)
        for key, external in port.external.items()
        if key in mapped or "path" in keys  # a file has all its columns; a table fills the others itself
    ]
    if not columns:
        draft.note(component, "it maps no columns, so all are written")
    mode = "append" if "url" in keys else "overwrite" if component.flag("Overwrite") else None
    if mode is None:
        draft.note(
            component, "SSIS added to the file; here it is written anew, and --overwrite replaces an earlier one"
        )
    if component["Header"]:
        draft.note(component, "its header text is not written")
    draft.add("destination", component.name, {"from": rows.step, "columns": columns, **keys, "mode": mode})


def _place(draft: Draft, component: Component) -> dict[str, Any]:
    """AccessMode 0 and 3 name a table, 2 is a query, and the others take either from a variable."""
    mode = component.whole("AccessMode")
    table = component["OpenRowset"] or component["TableOrViewName"] or component["BulkInsertTableName"]
    if name := component["OpenRowsetVariable"] or component["SqlCommandVariable"]:
        from_variable = mode in (1, 4) or (mode == 3 and not component.inputs)
        if from_variable:
            draft.block(component, f"its table or query comes from the variable {name!r}; write it in")
            return endpoint(draft, component, table="TODO")
    if mode == 2:
        if not component.inputs:
            return endpoint(draft, component, query=component["SqlCommand"])
        table = ""
    return endpoint(draft, component, table=table)
