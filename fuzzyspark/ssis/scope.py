"""What the names in an expression stand for: a stream's columns and the package's variables."""

import re

from fuzzyspark.ssis.draft import Draft, Stream, slug
from fuzzyspark.ssis.expressions import translate
from fuzzyspark.ssis.locales import INVARIANT
from fuzzyspark.ssis.package import Variable
from fuzzyspark.ssis.pipeline import Component, Node, Unsupported
from fuzzyspark.ssis.values import Value, cast, text
from fuzzyspark.ssis.writing import can_be_default, variable

_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase|\b)|pwd|secret|token|credential|(api|access|account)_?key", re.IGNORECASE
)
_SECRET_VALUE = re.compile(r"(?i)(password|pwd|secret)\s*=(?!=)|identified\s+by")
# Variables store the codes of COM's VARIANT, and parameters those of .NET's TypeCode.
_VARIANTS = {"BOOLEAN": "11", "INT": "2 3 16 17 18", "BIGINT": "19 20 21", "DOUBLE": "4 5 14", "TIMESTAMP": "7"}
_TYPE_CODES = {"BOOLEAN": "3", "INT": "5 6 7 8 9", "BIGINT": "10 11 12", "DOUBLE": "13 14 15", "TIMESTAMP": "16"}


def holds_secret(value: str) -> bool:
    return bool(_SECRET_VALUE.search(value))


def expression_of(draft: Draft, component: Component, node: Node, rows: Stream) -> Value:
    """The expression on a column or an output. `Expression` names columns by id, and so is never ambiguous."""

    def resolve(kind: str, name: str) -> Value:
        if kind == "variable":
            return _variable(draft, name)
        if kind == "lineage":
            return rows[name].value
        if name not in rows.by_name:
            raise Unsupported(f"the input has no column {name!r}")
        return rows.by_name[name].value

    written = node["Expression"] or node["FriendlyExpression"]
    if holds_secret(written):
        raise Unsupported("the expression seems to hold a password")
    return translate(written, resolve, draft.locale(component))


def _variable(draft: Draft, name: str) -> Value:
    if name in ("System::StartTime", "System::ContainerStartTime"):
        return Value("current_timestamp()", "TIMESTAMP")
    if name in ("System::PackageName", "System::TaskName"):
        return text(draft.package.name if name == "System::PackageName" else draft.flow.task.name)
    saved = draft.package.variables.get(name if "::" in name else f"User::{name}", Variable("", None))
    codes = _TYPE_CODES if name.startswith("$") else _VARIANTS
    kind = next((kind for kind, numbers in codes.items() if saved.type_code in numbers.split()), "STRING")
    default = saved.value
    if default is None or kind == "TIMESTAMP" or _SECRET_NAME.search(name) or holds_secret(default):
        default = None
    elif kind == "BOOLEAN":
        default = str(default.lower() in ("-1", "1", "true")).lower()
    elif not can_be_default(default):
        default = None
    ours = draft.variable_name(name, "SSIS_" + slug(name.removeprefix("User::")).upper())
    origin = "must be set" if default is None else "starts from its saved value; tasks that changed it are gone"
    draft.notes.append(f"the variable {name!r} is {ours} here, and {origin}")
    return cast(Value(f"'{variable(ours, default)}'", "STRING"), kind, INVARIANT)
