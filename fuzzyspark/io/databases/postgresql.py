"""PostgreSQL 12 and later."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from fuzzyspark.errors import LimitError
from fuzzyspark.io.databases.dialect import COMMON_TYPES, Column, Database, literal

_UNDO = "'FZ000'"  # an error code of our own: a block can only be rolled back by raising


class PostgreSQL(Database):
    package = "org.postgresql:postgresql:42.7.7"
    driver = "org.postgresql.Driver"
    default_schema = "public"
    types: ClassVar[Mapping[str, str]] = {
        **COMMON_TYPES,
        "string": "TEXT",
        "boolean": "BOOLEAN",
        "binary": "BYTEA",
        "timestamp": "TIMESTAMP WITH TIME ZONE",
        "timestamp_ntz": "TIMESTAMP",
    }
    write_options: ClassVar[Mapping[str, str]] = {"stringtype": "unspecified"}  # text may go to a number or a date
    transaction_id = "txid_current()"

    def quote(self, name: str) -> str:
        if len(name.encode()) > 63:
            raise LimitError(f"PostgreSQL would cut the name {name!r} at 63 bytes; shorten it")
        return super().quote(name)

    def fold(self, bare: str) -> str:
        return bare.lower() if re.fullmatch(r"[\w$]+", bare, re.ASCII) else bare

    def exists(self, table: str) -> str:
        return f"to_regclass({literal(table)}) IS NOT NULL"

    def columns(self, table: str) -> str:
        sequence = f"pg_get_serial_sequence({literal(table)}, a.attname)"
        return f"""
            SELECT a.attname::text AS name, format_type(a.atttypid, a.atttypmod) AS declared,
                CASE WHEN t.typcategory = 'S' THEN 'text' WHEN t.typcategory = 'N' THEN 'number'
                    WHEN t.typcategory = 'B' THEN 'boolean' WHEN t.typcategory = 'D' THEN 'date'
                    WHEN 'bytea'::regtype IN (t.oid, t.typbasetype) THEN 'bytes' ELSE 'other' END AS family,
                a.attnotnull AS is_required, a.attgenerated <> '' AS is_computed,
                {sequence} IS NOT NULL AS is_identity, a.attidentity = 'a' AS is_always_numbered,
                a.atthasdef OR t.typdefault IS NOT NULL AS has_default,
                COALESCE(pg_get_expr(d.adbin, d.adrelid), t.typdefault) AS default_sql, {sequence} AS sequence_name,
                (SELECT collnamespace::regnamespace || '.' || quote_ident(collname) FROM pg_collation
                    WHERE oid = a.attcollation) AS collation_name,
                EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = a.attrelid AND NOT tgisinternal
                    AND tgenabled IN ('O', 'A') AND tgtype & 4 > 0) AS has_trigger
            FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
            LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
            WHERE a.attrelid = to_regclass({literal(table)}) AND a.attnum > 0 AND NOT a.attisdropped"""

    def references(self, table: str) -> str:
        # A write also reaches a table's partitions, and the tables behind a view.
        return f"""
            WITH RECURSIVE reached(oid) AS (
                SELECT to_regclass({literal(table)})::oid
                UNION SELECT next FROM reached JOIN (
                    SELECT inhparent AS oid, inhrelid AS next FROM pg_inherits
                    UNION ALL SELECT r.ev_class, d.refobjid FROM pg_rewrite r JOIN pg_depend d ON d.objid = r.oid
                    WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass
                ) steps USING (oid))
            SELECT k.conrelid::regclass::text AS child, c.attname::text AS child_column,
                p.attname::text AS parent_column, k.confdeltype IN ('c', 'n', 'd') AS follows_delete,
                k.confupdtype IN ('c', 'n', 'd') AS follows_update,
                k.condeferred AND k.confdeltype = 'a' AS is_deferred, k.conrelid = k.confrelid AS is_own
            FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) AS pair(child, parent)
            JOIN pg_attribute c ON (c.attrelid, c.attnum) = (k.conrelid, pair.child)
            JOIN pg_attribute p ON (p.attrelid, p.attnum) = (k.confrelid, pair.parent)
            WHERE k.contype = 'f' AND k.confrelid IN (SELECT oid FROM reached)"""

    def transaction(self, condition: str, statements: Sequence[str], *, commit: bool = True) -> str:
        body = f"IF {condition} THEN {'; '.join(statements)}; END IF;"
        undo = "" if commit else f"RAISE SQLSTATE {_UNDO}; EXCEPTION WHEN SQLSTATE {_UNDO} THEN NULL;"
        return "DO " + literal(f"#variable_conflict use_column\nBEGIN {body} {undo} END")

    def lock(self, table: str) -> str:
        return f"PERFORM pg_advisory_xact_lock(to_regclass({literal(table)})::oid::bigint)"

    def stage_type(self, column: Column, given: str) -> str:
        # PostgreSQL never turns a text column into a number or a date by itself, so stage in the target's types.
        return column.declared + (f" COLLATE {column.collation_name}" if column.collation_name else "")

    def typed(self, value: str, column: Column) -> str:
        return value

    def differ(self, old: Sequence[str], new: Sequence[str], columns: Sequence[Column]) -> str:
        # As text, since json has no equality and a column may be blind to case.
        return f"ROW({', '.join(old)})::text <> ROW({', '.join(new)})::text"

    def emptied(self, table: str, identities: Sequence[Column], *, rehearsal: bool) -> list[str]:
        restarts = [f"ALTER SEQUENCE {column.sequence_name} RESTART" for column in identities]
        return [f"DELETE FROM {table}{' WHERE 1 = 0' * rehearsal}", *restarts]

    def insert(self, table: str, names: str, select: str, kept: Mapping[str, Column], stage: str) -> list[str]:
        # The sequence moves past the values that were given, as SQL Server's does, or its next one would collide.
        advances = [
            f"PERFORM setval({literal(str(column.sequence_name))}, MAX({slot})) FROM {stage} "
            f"HAVING MAX({slot}) >= (SELECT last_value FROM {column.sequence_name})"
            for slot, column in kept.items()
        ]
        return [f"INSERT INTO {table} ({names}) {'OVERRIDING SYSTEM VALUE ' * bool(kept)}{select}", *advances]
