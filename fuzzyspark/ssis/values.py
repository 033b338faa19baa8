"""Typed pieces of Spark SQL, and SSIS's data types and casts in terms of them."""

import re
from dataclasses import dataclass

from fuzzyspark.job.variables import escape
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


@dataclass(frozen=True)
class Value:
    """`sql` with its Spark type. `loose` marks an operation, which needs brackets inside another."""

    sql: str
    type: str
    loose: bool = False

    @property
    def operand(self) -> str:
        return f"({self.sql})" if self.loose else self.sql


def identifier(name: str) -> str:
    """A column name as SQL. Always in backticks, since `User` or `Null` would otherwise mean something else."""
    return "`" + name.replace("`", "``") + "`"


def text(value: str) -> Value:
    shown = re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\u{ord(found[0]):04x}", escape(value))
    return Value(f"'{shown}'", "STRING")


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


def ready_for(value: Value, to: str) -> Value:
    """`value`, changed so that Spark's cast to the type `to` gives what SSIS's would."""
    if value.type == "BOOLEAN" and to == "STRING":
        return Value(f"initcap(CAST({value.sql} AS STRING))", to)
    if value.type == "BOOLEAN" and to != "BOOLEAN":
        return Value(f"-CAST({value.sql} AS INT)", "INT", loose=True)
    if to in WHOLE and value.type not in WHOLE and value.type.startswith(("DECIMAL", "FLOAT", "DOUBLE")):
        return Value(f"bround({value.sql})", value.type)
    return value


def cast(value: Value, to: str) -> Value:
    value = ready_for(value, to)
    return value if value.type == to == "STRING" else Value(f"CAST({value.sql} AS {to})", to)
