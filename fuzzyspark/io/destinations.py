"""Where rows go. The fields double as job-file keys."""

import re
from dataclasses import dataclass, fields
from typing import Literal

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.databases import DATABASES
from fuzzyspark.io.endpoints import OTHER_WORKBOOKS, READ_SUFFIXES, SUFFIXES, Endpoint, Mode, setting
from fuzzyspark.settings import option


@dataclass(frozen=True, kw_only=True)
class Destination(Endpoint):
    """An output: one file if the path ends in a file suffix such as .csv, else a folder of part files."""

    mode: Mode = option("error", "what happens if the output exists")
    keys: list[str] | None = option(None, "the columns by which a merge knows a row")
    missing: Literal["keep", "delete", "flag"] = option("keep", "what a merge does with rows that are gone")
    flag_column: str = option("gone", "the boolean column that a merge sets on rows that are gone (default: gone)")

    escape_formulas: bool = option(True, "whether a CSV file gets ' before what a spreadsheet would run")
    quote: Literal["text", "all", "none"] = option("text", "which values of a CSV file go in quotes")
    line_ending: Literal["lf", "crlf", "cr"] = option("lf", "what ends a CSV file's rows")
    header: bool = option(True, "whether a CSV file starts with the column names")

    keep_nulls: bool = option(True, "whether a null stays null in a database, or takes its column's default")
    keep_identity: bool | None = option(None, "whether an identity column takes the rows' values, or new numbers")
    restart_identity: bool = option(False, "number an overwritten table's rows from the start again")
    fire_triggers: bool = option(True, "whether a table with an INSERT trigger may be written")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.path and not self.table:
            raise ConfigError("a destination needs a path or a table")
        if self.url and self.protocol not in DATABASES:
            raise ConfigError(f"cannot write to a {self.protocol} database; use {' or '.join(DATABASES)}")
        if not self.format and self.suffix in {".gz", ".zip", *OTHER_WORKBOOKS, *READ_SUFFIXES} - set(SUFFIXES):
            raise ConfigError(f"cannot write a {self.suffix} file; end the name in one of {', '.join(SUFFIXES)}")
        if self.table and self.format not in ((None,) if self.url else (None, "parquet", "delta")):
            raise ConfigError(f"{self} cannot have the format {self.format}; leave it out")
        self._only_for(self.is_file and self.is_csv, "a single CSV file", "quote", "line_ending", "header")
        self._only_for(bool(self.url), "a database", "keep_nulls", "keep_identity", "restart_identity", "fire_triggers")
        self._only_for(self.mode == "overwrite", 'mode = "overwrite"', "restart_identity")
        self._only_for(self.mode != "merge", "the modes other than merge", "keep_nulls")
        self._only_for(self.mode == "merge", 'mode = "merge"', "keys", "missing")
        self._only_for(self.missing == "flag", 'missing = "flag"', "flag_column")
        if self.mode == "merge":
            self._check_merge()
        if self.is_file:
            self._check_file()
        elif not self.is_utf8:
            raise ConfigError(f"a folder is always written as UTF-8; leave out encoding, or write {self.path}.csv")

    def _only_for(self, applies: bool, what: str, *names: str) -> None:
        for field in fields(self):
            if not applies and field.name in names and getattr(self, field.name) != field.default:
                raise ConfigError(f"{field.name} is for {what}; leave it out of {self}")

    def _check_merge(self) -> None:
        if self.kind not in ("jdbc", "table", "delta"):
            raise ConfigError(f"cannot merge into {self}; use a Delta table, PostgreSQL or SQL Server")
        if not self.keys or isinstance(self.keys, str):
            raise ConfigError(f'a merge needs {setting("keys")}, the columns that identify a row, as in ["id"]')

    def _check_file(self) -> None:
        if self.mode == "append" and not self.is_csv:
            raise ConfigError(f"cannot append to the single file {self.path}; use a folder, a table or Delta")
        if not self.local:
            raise ConfigError(f"the single file {self.path} needs a local or mounted path; or write a folder there")
        # Arrow takes one byte, and does not quote numbers, dates or switches.
        if re.fullmatch(r"[^\x01-\x7f]|[-+.0-9a-zE]", self.delimiter or ""):
            raise ConfigError(
                f"a single file cannot have the delimiter {self.delimiter!r}; use one such as ; or |, or write a folder"
            )
        if self.sheet is not None and not re.fullmatch(r"(?!')[^][:*?/\\\x00-\x1f]{1,31}(?<!')", self.sheet):
            raise ConfigError(f"Excel refuses the sheet name {self.sheet!r}; use 1 to 31 characters without []:*?/\\")

    @property
    def is_file(self) -> bool:
        named = self.suffix in SUFFIXES or (self.format is not None and self.suffix != "")
        return self.kind == "excel" or (named and self.kind != "delta")

    @property
    def separator(self) -> str:
        return self.delimiter or ("\t" if self.kind == "tsv" else ",")

    @property
    def part_suffix(self) -> str:
        """How the names of a folder's files end, as Spark writes them."""
        return {"tsv": ".csv", "jsonl": ".json"}.get(self.kind, f".{self.kind}")

    @property
    def deletes_rows(self) -> bool:
        return self.mode == "overwrite" or self.missing == "delete"


@dataclass(frozen=True)
class Written:
    """What `write` did for one destination. `str()` is its line in a closing summary."""

    destination: Destination
    escaped: int = 0

    def __str__(self) -> str:
        note = f" (values that a spreadsheet would run as formulas, now led by ': {self.escaped:,})"
        verb = "Merged into" if self.destination.mode == "merge" else "Wrote"
        return f"{verb} {self.destination}{note if self.escaped else ''}"
