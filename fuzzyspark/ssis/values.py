"""Typed pieces of Spark SQL, and SSIS's data types and casts in terms of them."""

import re
from dataclasses import dataclass

from fuzzyspark.job.variables import escape
from fuzzyspark.ssis.locales import ACCENTED, UNACCENTED, Locale
from fuzzyspark.ssis.pipeline import Node, Unsupported

_TYPES = {
    "STRING": "str wstr text ntext guid dbtime dbtime2",
    "BOOLEAN": "bool",
    "SMALLINT": "i1 ui1 i2",
    "INT": "ui2 i4",
    "BIGINT": "ui4 i8",
    "DECIMAL(20,0)": "ui8",
    "DECIMAL(19,4)": "cy",
    "FLOAT": "r4",
    "DOUBLE": "r8",
    "DATE": "dbdate",
    "TIMESTAMP": "date dbtimestamp dbtimestamp2 dbtimestampoffset filetime",
    "BINARY": "bytes image",
}
_SPARK_TYPES = {ssis: spark for spark, names in _TYPES.items() for ssis in names.split()}
WHOLE = ("SMALLINT", "INT", "BIGINT", "DECIMAL(20,0)")
FLOATS = ("FLOAT", "DOUBLE")
MOMENTS = ("DATE", "TIMESTAMP")
# A pattern for format_number with room for every digit of the smallest double, so that none is rounded away.
_ALL_DIGITS = "'0.' || repeat('#', 340)"
_PASSED_OVER = "-'"
_NEXT_LEVEL = r"'\u0001'"  # sorts before any character of the level that it ends


@dataclass(frozen=True)
class Value:
    """`sql` with its Spark type. `loose` marks an operation, which needs brackets inside another."""

    sql: str
    type: str
    loose: bool = False
    nullable: bool = True

    @property
    def operand(self) -> str:
        return f"({self.sql})" if self.loose else self.sql


def identifier(name: str) -> str:
    """A column name as SQL. Always in backticks, since `User` or `Null` would otherwise mean something else."""
    return "`" + name.replace("`", "``") + "`"


def text(value: str) -> Value:
    shown = re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\u{ord(found[0]):04x}", escape(value))
    return Value(f"'{shown}'", "STRING", nullable=False)


def spark_type(name: str, precision: int = 0, scale: int = 0) -> str:
    name = name.lower().removeprefix("dt_")
    if name in ("numeric", "decimal"):
        precision = precision if name == "numeric" and precision else 29
        if not 0 <= scale <= precision <= 38:
            raise Unsupported(f"a decimal type has precision {precision} and scale {scale}")
        return f"DECIMAL({precision},{scale})"
    if name not in _SPARK_TYPES:
        raise Unsupported(f"the data type {name!r} is unknown")
    return _SPARK_TYPES[name]


def column_type(column: Node) -> str:
    return spark_type(column["dataType"] or "wstr", column.whole("precision"), column.whole("scale"))


def is_text(column: Node) -> bool:
    return column["dataType"].lower() in ("str", "wstr", "text", "ntext")


def ready_for(value: Value, to: str, locale: Locale) -> Value:
    """`value`, changed so that Spark's cast to the type `to` gives what SSIS's would."""
    if value.type == "BOOLEAN" and to == "STRING":
        return Value(f"initcap(CAST({value.sql} AS STRING))", to)
    if value.type == "BOOLEAN" and to != "BOOLEAN":
        return Value(f"-CAST({value.sql} AS INT)", "INT", loose=True)
    if _is_fraction(value.type) and to in WHOLE:
        return Value(f"bround({value.sql})", value.type)
    if _is_fraction(value.type) and to == "STRING":
        return _swap_marks(_digits(value), locale)
    if value.type == "STRING" and _is_fraction(to):
        return _swap_marks(value, locale)
    if value.type == "STRING" and to in MOMENTS:
        pattern, iso = locale.iso_date
        return Value(f"regexp_replace({value.sql}, {text(pattern).sql}, {text(iso).sql})", "STRING")
    return value


def cast(value: Value, to: str, locale: Locale) -> Value:
    value = ready_for(value, to, locale)
    return value if value.type == to == "STRING" else Value(f"CAST({value.sql} AS {to})", to)


def check_lenient(value: Value, to: str) -> None:
    """Refuse a conversion whose failures do not stop the job, if it may fail on a value that SSIS reads."""
    if value.type == "STRING" and to in MOMENTS:
        raise Unsupported("it passes over dates that it cannot read, and SSIS reads more spellings than Spark")


def cut(column: Node, value: Value) -> str:
    """Text is cut to its column's length only where the package asks for that."""
    length = column.whole("length") or column.whole("cachedLength")
    cuts = value.type == "STRING" and length and column["truncationRowDisposition"] == "IgnoreFailure"
    return f"left({value.sql}, {length})" if cuts else value.sql


def sort_key(value: Value) -> str:
    """SQL whose order, by code point, is the order that Windows gives `value`. Spark 3.5 has no collations.

    Letters decide first, with symbols before digits and with hyphens and apostrophes passed over. Accents break ties,
    and then case, with small letters first.
    """
    if value.type != "STRING":
        return value.operand
    letters = f"translate(lower({value.sql}), {text(ACCENTED + _PASSED_OVER).sql}, '{UNACCENTED}')"
    letters = rf"regexp_replace({letters}, '(?=[^\\p{{L}}\\p{{N}}])', ' ')"
    capitals = rf"regexp_replace({value.sql}, '(?=\\p{{Lu}})', '\uffff')"
    return f"concat({letters}, {_NEXT_LEVEL}, lower({value.sql}), {_NEXT_LEVEL}, {capitals})"


def has_sort_key(sql: str) -> bool:
    return UNACCENTED in sql


def _is_fraction(kind: str) -> bool:
    return kind in FLOATS or (kind.startswith("DECIMAL") and not kind.endswith(",0)"))


def _digits(number: Value) -> Value:
    """Spark's own cast gives a float as 98052.0 or 4.255550123E9."""
    sql = f"CAST({number.sql} AS STRING)"
    # Through text, since a 32-bit 0.1 would otherwise widen to 0.10000000149.
    return Value(f"format_number(CAST({sql} AS DOUBLE), {_ALL_DIGITS})" if number.type in FLOATS else sql, "STRING")


def _swap_marks(number: Value, locale: Locale) -> Value:
    """Between a decimal point and a decimal comma. A German 1.234 becomes 1,234, which Spark refuses to misread."""
    return number if locale.decimal_mark == "." else Value(f"translate({number.sql}, ',.', '.,')", "STRING")
