"""SQL Server 2016 and later, and Azure SQL."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from fuzzyspark.errors import LimitError
from fuzzyspark.io.databases.dialect import COMMON_TYPES, Column, Database, literal

_FAMILIES = {
    "text": "char nchar varchar nvarchar text ntext xml",
    "number": "tinyint smallint int bigint decimal numeric real float money smallmoney",
    "boolean": "bit",
    "date": "date time datetime datetime2 smalldatetime datetimeoffset",
    "bytes": "binary varbinary image",
}
_TYPE = "TYPE_NAME(c.system_type_id)"


def _is_in(family: str) -> str:
    return f"{_TYPE} IN ({', '.join(map(literal, _FAMILIES[family].split()))})"


def _bit(condition: str) -> str:
    return f"CAST(CASE WHEN {condition} THEN 1 ELSE 0 END AS BIT)"


class SQLServer(Database):
    package = "com.microsoft.sqlserver:mssql-jdbc:12.10.1.jre11"
    driver = "com.microsoft.sqlserver.jdbc.SQLServerDriver"
    default_schema = "dbo"
    types: ClassVar[Mapping[str, str]] = {
        **COMMON_TYPES,
        "string": "NVARCHAR(MAX)",
        "boolean": "BIT",
        "binary": "VARBINARY(MAX)",
        "timestamp": "DATETIME2",  # Spark's own choice, DATETIME, rounds to 1/300 s and starts in 1753
        "timestamp_ntz": "DATETIME2",
    }
    conversions: ClassVar[set[tuple[str, str]]] = {("number", "boolean"), ("boolean", "number")}
    transaction_id = "CURRENT_TRANSACTION_ID()"

    def quote(self, name: str) -> str:
        if len(name) > 128:
            raise LimitError(f"SQL Server takes names of up to 128 characters; shorten {name!r}")
        return "[" + name.replace("]", "]]") + "]"

    def exists(self, table: str) -> str:
        return f"{_id(table)} IS NOT NULL"

    def _catalog(self, table: str) -> str:
        """Each database describes only its own tables."""
        return self.name([*self.parts(table)[:-2], "sys"])

    def columns(self, table: str) -> str:
        catalog = self._catalog(table)
        families = " ".join(f"WHEN {_is_in(family)} THEN '{family}'" for family in _FAMILIES)
        # Text and bytes have no length in `declared`, since a cast would cut a longer value without an error.
        return f"""
            SELECT c.name AS name,
                CASE WHEN {_TYPE} IN ('char', 'nchar') THEN 'nchar' WHEN {_is_in("text")} THEN 'nvarchar(max)'
                    WHEN {_is_in("bytes")} THEN 'varbinary(max)'
                    WHEN {_TYPE} IN ('decimal', 'numeric') THEN CONCAT('decimal(', c.[precision], ',', c.scale, ')')
                    WHEN {_TYPE} IN ('time', 'datetime2', 'datetimeoffset') THEN CONCAT({_TYPE}, '(', c.scale, ')')
                    ELSE COALESCE({_TYPE}, TYPE_NAME(c.user_type_id)) END AS declared,
                CASE {families} ELSE 'other' END AS family,
                {_bit("c.is_nullable = 0")} AS is_required,
                {_bit(f"c.is_computed = 1 OR c.generated_always_type <> 0 OR {_TYPE} = 'timestamp'")} AS is_computed,
                c.is_identity AS is_identity, c.is_identity AS is_always_numbered,
                {_bit("c.default_object_id <> 0")} AS has_default, d.definition AS default_sql,
                c.collation_name AS collation_name,
                {_bit("g.parent_id IS NOT NULL")} AS has_trigger
            FROM {catalog}.columns c LEFT JOIN {catalog}.default_constraints d ON d.object_id = c.default_object_id
            LEFT JOIN (SELECT DISTINCT t.parent_id FROM {catalog}.triggers t
                JOIN {catalog}.trigger_events e ON e.object_id = t.object_id
                WHERE t.is_disabled = 0 AND e.type_desc = 'INSERT') g ON g.parent_id = c.object_id
            WHERE c.object_id = {_id(table)}"""

    def references(self, table: str) -> str:
        catalog, home = self._catalog(table), "".join(f"{self.quote(part)}." for part in self.parts(table)[:-2])
        keys = f"{catalog}.foreign_keys k"
        # The catalog shows neither the keys of tables that the user has no rights on, nor those behind a view.
        hidden = f"OBJECTPROPERTY(o.object_id, 'TableHasForeignRef') = 1 AND {int(not home)} = 1"
        return f"""
            SELECT N{literal(home)} + QUOTENAME(s.name) + '.' + QUOTENAME(o.name) AS child, c.name AS child_column,
                p.name AS parent_column, {_bit("k.delete_referential_action <> 0")} AS follows_delete,
                {_bit("k.update_referential_action <> 0")} AS follows_update, CAST(0 AS BIT) AS is_deferred,
                {_bit("k.parent_object_id = k.referenced_object_id")} AS is_own
            FROM {keys} JOIN {catalog}.foreign_key_columns f ON f.constraint_object_id = k.object_id
            JOIN {catalog}.objects o ON o.object_id = k.parent_object_id
            JOIN {catalog}.schemas s ON s.schema_id = o.schema_id
            JOIN {catalog}.columns c ON c.object_id = f.parent_object_id AND c.column_id = f.parent_column_id
            JOIN {catalog}.columns p ON p.object_id = f.referenced_object_id AND p.column_id = f.referenced_column_id
            WHERE k.referenced_object_id = {_id(table)} AND k.is_disabled = 0
            UNION ALL SELECT NULL, '', '', CAST(1 AS BIT), CAST(0 AS BIT), CAST(0 AS BIT), CAST(0 AS BIT)
            FROM {catalog}.objects o WHERE o.object_id = {_id(table)} AND (o.type <> 'U' OR {hidden}
                AND NOT EXISTS (SELECT 1 FROM {keys} WHERE k.referenced_object_id = o.object_id))"""

    def transaction(self, condition: str, statements: Sequence[str], *, commit: bool = True) -> str:
        # Without NOCOUNT, the driver returns at the first row count and never raises a later statement's error.
        body = f"BEGIN TRANSACTION; {'; '.join(statements)}; {'COMMIT' if commit else 'ROLLBACK'} TRANSACTION;"
        return f"SET NOCOUNT ON; SET XACT_ABORT ON; IF {condition} BEGIN {body} END"

    def lock(self, table: str) -> str:
        resource = f"fuzzyspark {self.parts(table)[-1].lower()}"
        return f"EXEC sp_getapplock @Resource = N{literal(resource)}, @LockMode = 'Exclusive', @LockTimeout = -1"

    def stage_type(self, column: Column, given: str) -> str:
        is_text = given == self.types["string"] and column.collation_name
        return f"{given} COLLATE {column.collation_name}" if is_text else given

    def typed(self, value: str, column: Column) -> str:
        if column.declared == "nchar":  # the column pads its values with spaces
            return f"RTRIM(CAST({value} AS nvarchar(max)))"
        return f"CAST({value} AS {column.declared})"

    def differ(self, old: Sequence[str], new: Sequence[str], columns: Sequence[Column]) -> str:
        # As bytes, since collations are blind to case and to trailing spaces. EXCEPT takes two nulls for equal.
        before, after = (
            ", ".join(f"CAST({self.typed(*pair)} AS VARBINARY(MAX))" for pair in zip(values, columns, strict=True))
            for values in (old, new)
        )
        return f"EXISTS (SELECT {before} EXCEPT SELECT {after})"

    def emptied(self, table: str, identities: Sequence[Column], *, rehearsal: bool) -> list[str]:
        if identities and not rehearsal:
            return [f"TRUNCATE TABLE {table}"]
        return [f"DELETE FROM {table}{' WHERE 1 = 0' * rehearsal}"]

    def insert(self, table: str, names: str, select: str, kept: Mapping[str, Column], stage: str) -> list[str]:
        insert = f"INSERT INTO {table} ({names}) {select}"
        return [f"SET IDENTITY_INSERT {table} ON", insert, f"SET IDENTITY_INSERT {table} OFF"] if kept else [insert]


def _id(table: str) -> str:
    return f"OBJECT_ID(N{literal(table)})"
