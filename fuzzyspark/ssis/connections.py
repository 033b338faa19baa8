"""A component's connection as the keys of a source or a destination.

Of a connection string only the server, the database, the user and the file are read, so no password can come along.
"""

import codecs
import re
from pathlib import PureWindowsPath
from typing import Any

from fuzzyspark.ssis.draft import Draft, slug
from fuzzyspark.ssis.package import Connection
from fuzzyspark.ssis.pipeline import Component, Settings, Unsupported, unescape
from fuzzyspark.ssis.scope import holds_secret
from fuzzyspark.ssis.writing import can_be_default, variable

_PAIR = re.compile(r"""([^=;]*+)(?:=\s*+(?:"((?:[^"]|"")*+)"|'((?:[^']|'')*+)'|\{([^}]*+)\}|([^;]*+)))?;?""")
_NAME = r"""(?:\[[^\]]*+\]|"[^"]*+"|`[^`]*+`|\w++)"""
_WHOLE_TABLE = re.compile(rf"\s*select\s+\*\s+from\s+({_NAME}(?:\.{_NAME})*+)\s*+;?\s*", re.IGNORECASE)
_SERVER = re.compile(r"(?:tcp:)?([\w.-]+|\(local\))(?:\\([\w$-]+))?(?:,\s*([0-9]+))?", re.IGNORECASE)


def endpoint(draft: Draft, component: Component, table: str = "", query: str = "") -> dict[str, Any]:
    connection = _connection(draft, component)
    prefix = draft.variable_name(f"connection {connection.name}", "SSIS_" + slug(connection.name).upper())
    if connection.computed:
        changed = ", ".join(connection.computed)
        draft.notes.append(f"expressions set {changed} of the connection {connection.name!r}; set {prefix}_... instead")
    if whole := _WHOLE_TABLE.fullmatch(query):
        table, query = whole[1], ""
    if connection.kind.endswith("FLATFILE"):
        path = _path(connection, prefix, connection.settings["ConnectionString"])
        return path | _flat_file(draft, component, connection)
    parts = _parts(connection.settings["ConnectionString"])
    if connection.kind == "EXCEL" or "excel" in parts["Extended Properties"].lower():
        return _path(connection, prefix, parts["Data Source"]) | _sheet(draft, component, parts, table)
    return _database(draft, connection, prefix, parts) | _rows(draft, component, table, query)


def _connection(draft: Draft, component: Component) -> Connection:
    if not component.connections:
        raise Unsupported("it has no connection")
    link = component.connections[0]
    if found := draft.package.connections.get(link["connectionManagerID"]):
        return found
    named = re.search(r"\[(.*)\]", link["connectionManagerRefId"][:300])
    name = named[1] if named else component.name
    if "flatfile" in link.name.lower() or "excel" in component["componentClassID"].lower():
        raise Unsupported(f"its connection {name!r} is not in the package")
    draft.notes.append(f"the connection {name!r} is not in the package (it may be the project's)")
    return Connection(name)


def _parts(connection_string: str) -> Settings:
    pairs = _PAIR.findall(connection_string)
    return Settings({name.strip(): "".join(forms).strip() for name, *forms in pairs})


def _settable(name: str, saved: str, connection: Connection) -> str:
    """A variable, so that the job can move to another machine unedited."""
    if connection.computed or not saved or holds_secret(saved):
        return variable(name)
    return variable(name, saved) if can_be_default(saved) else saved


def _path(connection: Connection, prefix: str, saved: str) -> dict[str, Any]:
    is_relative = not PureWindowsPath(saved).anchor
    return {"path": _settable(f"{prefix}_PATH", saved.replace("\\", "/") if is_relative else saved, connection)}


def _flat_file(draft: Draft, component: Component, connection: Connection) -> dict[str, Any]:
    settings = connection.settings
    delimiters = {unescape(column["ColumnDelimiter"]) for column in connection.columns[:-1]} or {","}
    row_end = unescape(connection.columns[-1]["ColumnDelimiter"]) if connection.columns else ""
    encoding = "utf-16" if settings.flag("Unicode") else f"cp{settings.whole('CodePage', 1252)}"
    qualifier, has_header = unescape(settings["TextQualifier"]), settings.flag("ColumnNamesInFirstDataRow")
    problems = {
        "has columns of fixed width": (settings["Format"] or "Delimited") != "Delimited",
        "has delimiters other than one character": len(delimiters) > 1 or len(min(delimiters)) != 1,
        "has rows that do not end at a line break": row_end.strip("\r\n") != "",
        'has a text qualifier other than "': qualifier not in ("", "<none>", '"'),
    }
    try:
        encoding = codecs.lookup(encoding).name
    except LookupError:
        problems[f"has the unknown code page {encoding}"], encoding = True, "utf-8"
    for problem in filter(problems.get, problems):
        draft.block(component, f"the file of {connection.name!r} {problem}")
    keys = {"format": "csv", "delimiter": min(delimiters) if len(min(delimiters)) == 1 else None, "encoding": encoding}
    if not _is_read(component):
        if not has_header:
            draft.note(component, "the file gets a header row")
        return keys
    above, below = settings.whole("HeaderRowsToSkip"), settings.whole("DataRowsToSkip")
    names = [column["ObjectName"] for column in connection.columns] if below or not has_header else None
    header_row = above + has_header + below if above or below else None
    return keys | {"header": names, "header_row": header_row, "quoted": None if qualifier == '"' else False}


def _sheet(draft: Draft, component: Component, parts: Settings, table: str) -> dict[str, Any]:
    sheet = table.strip("[]`").strip("'")
    keys: dict[str, Any] = {"format": "excel", "sheet": sheet.removesuffix("$") or None}
    if _is_read(component):
        if not sheet.endswith("$"):
            draft.block(component, "it reads a range or a query from a workbook; name a whole sheet")
        if re.search(r"(?i)HDR\s*=\s*NO", parts["Extended Properties"]):
            keys["header"] = [column.name for column in component.output.external.values()]
    if parts["Data Source"].lower().endswith(".xls"):
        draft.note(component, "its workbook is an .xls file; use an .xlsx file in its place")
    return keys


def _is_read(component: Component) -> bool:
    """Sources and lookups read through their connection; a destination has no output but for errors."""
    return not all(port.is_error for port in component.outputs)


def _database(draft: Draft, connection: Connection, prefix: str, parts: Settings) -> dict[str, Any]:
    server = _SERVER.fullmatch(parts["Data Source"] or parts["Server"])
    is_sql_server = re.match(r"(?i)SQLNCLI|SQLOLEDB|MSOLEDBSQL", parts["Provider"]) or "SQLCLIENT" in connection.kind
    url = ""
    if server and is_sql_server:
        host = "localhost" if server[1].lower() in (".", "(local)") else server[1]
        database = parts["Initial Catalog"] or parts["Database"]
        url = f"jdbc:sqlserver://{host}" + (f":{server[3]}" if server[3] else "")
        url += f";instanceName={server[2]}" if server[2] else ""
        url += f";databaseName={database}" if database and ";" not in database else ""
    user = parts["User ID"] or parts["UID"]
    keys = {"url": _settable(f"{prefix}_URL", url, connection), "user": _settable(f"{prefix}_USER", user, connection)}
    unset = [f"{prefix}_{key.upper()}" for key in keys if keys[key] == variable(f"{prefix}_{key.upper()}")]
    names = ", ".join([*unset, f"{prefix}_PASSWORD"])
    draft.notes.append(f"passwords and Windows logins are not copied; for {connection.name!r} set {names}")
    return keys | {"password_env": f"{prefix}_PASSWORD"}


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
