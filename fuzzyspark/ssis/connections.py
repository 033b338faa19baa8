"""A component's connection as the keys of a source or a destination.

Of a connection string only the place, the user and the kind of login are read, so no password can come along.
"""

import re
from pathlib import PureWindowsPath
from typing import Any

from fuzzyspark.ssis.control_flow import check_read
from fuzzyspark.ssis.databases import jdbc_url, needs_password, string_parts
from fuzzyspark.ssis.draft import Draft, slug
from fuzzyspark.ssis.flat_files import file_format
from fuzzyspark.ssis.package import Connection
from fuzzyspark.ssis.pipeline import Component, Settings, Unsupported
from fuzzyspark.ssis.scope import holds_secret
from fuzzyspark.ssis.statements import TABLE
from fuzzyspark.ssis.writing import can_be_default, variable

_WHOLE_TABLE = re.compile(rf"\s*select\s+\*\s+from\s+({TABLE})\s*+;?\s*", re.IGNORECASE)


def endpoint(draft: Draft, component: Component, table: str = "", query: str = "") -> dict[str, Any]:
    connection = _connection(draft, component)
    prefix = draft.variable_name(f"connection {connection.name}", "SSIS_" + slug(connection.name).upper())
    if connection.computed:
        changed, draft.has_computed_connection = ", ".join(connection.computed), True
        draft.notes.append(f"expressions set {changed} of the connection {connection.name!r}; set {prefix}_... instead")
    if whole := _WHOLE_TABLE.fullmatch(query):
        table, query = whole[1], ""
    if connection.kind.endswith("FLATFILE"):
        path = _path(connection, prefix, connection.settings["ConnectionString"])
        return path | file_format(draft, component, connection)
    parts = string_parts(connection)
    if connection.kind == "EXCEL" or "excel" in parts["Extended Properties"].lower():
        return _path(connection, prefix, parts["Data Source"]) | _sheet(draft, component, parts, table)
    if component.reads:
        check_read(draft, component, table, query)
    return _database(draft, connection, prefix, parts) | _rows(draft, component, table, query)


def _connection(draft: Draft, component: Component) -> Connection:
    if not component.connections:
        raise Unsupported("it has no connection")
    link = component.connections[0]
    if found := draft.package.connections.get(component.connection):
        return found
    named = re.search(r"\[(.*)\]", link["connectionManagerRefId"][:300])
    name = named[1] if named else component.name
    if "flatfile" in link.name.lower() or "excel" in component["componentClassID"].lower():
        raise Unsupported(f"its connection {name!r} is not in the package")
    draft.notes.append(f"the connection {name!r} is not in the package (it may be the project's)")
    return Connection(name)


def _settable(name: str, saved: str, connection: Connection) -> str:
    """A variable, so that the job can move to another machine unedited."""
    if connection.computed or not saved or holds_secret(saved):
        return variable(name)
    return variable(name, saved) if can_be_default(saved) else saved


def _path(connection: Connection, prefix: str, saved: str) -> dict[str, Any]:
    is_relative = not PureWindowsPath(saved).anchor
    return {"path": _settable(f"{prefix}_PATH", saved.replace("\\", "/") if is_relative else saved, connection)}


def _sheet(draft: Draft, component: Component, parts: Settings, table: str) -> dict[str, Any]:
    sheet = table.strip("[]`").strip("'")
    keys: dict[str, Any] = {"format": "excel", "sheet": sheet.removesuffix("$") or None}
    if component.reads:
        if not sheet.endswith("$"):
            draft.block(component, "it reads a range or a query from a workbook; name a whole sheet")
        if re.search(r"(?i)HDR\s*=\s*NO", parts["Extended Properties"]):
            keys["header"] = [column.name for column in component.output.external.values()]
    if parts["Data Source"].lower().endswith(".xls"):
        draft.note(component, "its workbook is an .xls file; use an .xlsx file in its place")
    return keys


def _database(draft: Draft, connection: Connection, prefix: str, parts: Settings) -> dict[str, Any]:
    url, user, password = (f"{prefix}_{part}" for part in ("URL", "USER", "PASSWORD"))
    keys = {
        "url": _settable(url, jdbc_url(connection), connection),
        "user": _settable(user, parts["User ID"] or parts["UID"], connection),
    }
    if not needs_password(connection) and keys["user"] == variable(user):
        keys["user"] = variable(user, "")
    unset = [name for name in (url, user) if variable(name) in keys.values()]
    if needs_password(connection):
        draft.notes.append(f"passwords are not copied; for {connection.name!r} set {', '.join([*unset, password])}")
    else:
        draft.notes += [f"for {connection.name!r} set {name}" for name in unset]
        other = f"to use a password, set {url}, {user} and {password}"
        draft.notes.append(f"{connection.name!r} logs in as the account that runs the job; {other}")
    return keys | {"password_env": password}


def _rows(draft: Draft, component: Component, table: str, query: str) -> dict[str, Any]:
    if holds_secret(query):
        draft.block(component, "its query seems to hold a password and was not copied; write it in")
        return {"table": "TODO"}
    if not table and not query.strip():
        draft.block(component, "it names no table; write one in")
        return {"table": "TODO"}
    code = re.sub(r"'[^']*+'|--.*|/\*(?s:.*?)(?:\*/|$)|\[[^\[\]]*+\]", " ", query)
    is_sorted = re.search(r"(?i)\border\s+by\b", code.rpartition(")")[2])
    if query and (not re.match(r"(?i)\s*select\b", code) or "?" in code or is_sorted):
        draft.block(component, "Spark runs its query as a subquery; make it one SELECT without ? or a last ORDER BY")
    return {"query": query.strip().rstrip(";")} if query else {"table": table}
