"""A Flat File connection's format as the keys of a source or a destination."""

import codecs
from typing import Any

from fuzzyspark.ssis.draft import Draft
from fuzzyspark.ssis.package import Connection
from fuzzyspark.ssis.pipeline import Component, unescape

_LINE_ENDINGS = {"\r\n": "crlf", "\n": "lf", "\r": "cr"}


def file_format(draft: Draft, component: Component, connection: Connection) -> dict[str, Any]:
    settings = connection.settings
    delimiters = {unescape(column["ColumnDelimiter"]) for column in connection.columns[:-1]} or {","}
    row_end = (unescape(connection.columns[-1]["ColumnDelimiter"]) if connection.columns else "") or "\r\n"
    encoding = "utf-16" if settings.flag("Unicode") else f"cp{settings.whole('CodePage', 1252)}"
    qualifier, has_header = unescape(settings["TextQualifier"]), settings.flag("ColumnNamesInFirstDataRow")
    qualified = {qualifier == '"' and column.flag("TextQualified", True) for column in connection.columns}
    problems = {
        "has columns of fixed width": (settings["Format"] or "Delimited") != "Delimited",
        "has delimiters other than one character": len(delimiters) > 1 or len(min(delimiters)) != 1,
        "has rows that do not end at a line break": row_end not in _LINE_ENDINGS,
        'has a text qualifier other than "': qualifier not in ("", "<none>", '"'),
        "has a text qualifier around only some of its columns": len(qualified) > 1 and not component.reads,
    }
    try:
        encoding = codecs.lookup(encoding).name
    except LookupError:
        problems[f"has the unknown code page {encoding}"], encoding = True, "utf-8"
    for problem in filter(problems.get, problems):
        draft.block(component, f"the file of {connection.name!r} {problem}")
    keys = {"format": "csv", "delimiter": min(delimiters) if len(min(delimiters)) == 1 else None, "encoding": encoding}
    if not component.reads:
        return keys | {
            "quote": "all" if True in qualified else "none",
            "line_ending": _LINE_ENDINGS.get(row_end),
            "header": None if has_header else False,
            "escape_formulas": False,  # another program waits for these very bytes
        }
    above, below = settings.whole("HeaderRowsToSkip"), settings.whole("DataRowsToSkip")
    names = [column["ObjectName"] for column in connection.columns] if below or not has_header else None
    header_row = above + has_header + below if above or below else None
    return keys | {"header": names, "header_row": header_row, "quoted": None if qualifier == '"' else False}
