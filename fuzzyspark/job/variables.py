"""`${NAME}` and `${NAME:-default}` in a job file's values. `$${` stands for a plain `${`."""

import re
from collections.abc import Callable, Mapping

from fuzzyspark.errors import ConfigError

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\})?", re.ASCII)
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_WORD = re.compile(r"\w+(\.\w+)*", re.ASCII)
# A quoted stretch of SQL, or a variable outside quotes. A variable's default may hold quotes of its own.
# The alternatives inside the quotes exclude each other, so nothing backtracks. (Python 3.11.2 gets `*+` wrong.)
_BRACED = r"\$\{[^}]*\}"
_SPARK_PARTS = re.compile(
    rf"""(['"])(?:{_BRACED}|\\.|(?!\1|{_BRACED})[^\\])*\1|`[^`]*`|\$?\$\{{[^}}]*\}}?""", re.DOTALL
)
_DATABASE_PARTS = re.compile(rf"""'(?:{_BRACED}|(?!{_BRACED})[^'])*'|\$?\$\{{[^}}]*\}}?""")


def expand(text: str, variables: Mapping[str, str], fit: Callable[[str, str], str] = lambda _, value: value) -> str:
    """`text` with its variables filled in. `fit(name, value)` prepares a value for its surroundings."""

    def fill(found: re.Match[str]) -> str:
        if found[0] == "$${":
            return "${"
        name = found["name"]
        if name is None:
            raise ConfigError("a variable is malformed; write ${NAME} or ${NAME:-default}, or $${ for a plain ${")
        value = variables.get(name) or found["default"]
        if value is None and name not in variables:
            raise ConfigError(f"the variable {name} is not set; export it or pass --var {name}=VALUE")
        return fit(name, value or "")

    return _VARIABLE.sub(fill, text)


def expand_sql(text: str, variables: Mapping[str, str]) -> str:
    """As `expand`, in Spark SQL, where a value must never turn into code."""
    return _expand_parts(text, variables, _SPARK_PARTS, escape)


def expand_query(text: str, variables: Mapping[str, str]) -> str:
    """As `expand_sql`, in a database's own SQL."""
    return _expand_parts(text, variables, _DATABASE_PARTS, lambda value: value.replace("'", "''"))


def escape(value: str) -> str:
    """`value` as the inside of a Spark SQL string. `$` is escaped too, because Spark fills in `${...}` itself."""
    return re.sub(r"""[\\'"]""", r"\\\g<0>", value).replace("$", r"\u0024")


def _expand_parts(text: str, variables: Mapping[str, str], parts: re.Pattern[str], quote: Callable[[str], str]) -> str:
    def fill(part: re.Match[str]) -> str:
        return expand(part[0], variables, (lambda _, value: quote(value)) if part[0][0] in "'\"" else _bare)

    return parts.sub(fill, text)


def _bare(name: str, value: str) -> str:
    if _NUMBER.fullmatch(value):
        return f"({value})" if value.startswith("-") else value  # after a minus sign, -1 would start a comment
    if not _WORD.fullmatch(value):
        raise ConfigError(f"the variable {name} is neither a number nor a name; in SQL, quote it as '${{{name}}}'")
    return value
