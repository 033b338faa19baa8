"""Where rows come from, and what sources and destinations share. The fields double as job-file keys."""

import codecs
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.io import logins
from fuzzyspark.io.databases import DATABASES, Database
from fuzzyspark.io.paths import data_files, local_path, suffix_of
from fuzzyspark.settings import flag, option

Format = Literal["csv", "tsv", "excel", "parquet", "jsonl", "delta"]
Mode = Literal["error", "overwrite", "append", "merge"]

SUFFIXES = {
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".xlsx": "excel",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".delta": "delta",
}
# Other names that can be read but not written.
READ_SUFFIXES = {**SUFFIXES, ".xlsm": "excel", ".json": "jsonl"}
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods")
MAX_CONNECTIONS = 64


def setting(field: str) -> str:
    """A field as messages name it: its job-file key and its option."""
    return f"{field} (--{field.replace('_', '-')})"


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """A file or folder (`path`), a catalog table (`table`), or a database's table (`url` and `table`).

    `format` follows from the path unless given. A password is never a field: three fields say where to find it.
    """

    path: str | None = None
    format: Format | None = option(None, "the kind of file (default: from the name)")
    sheet: str | None = option(None, "the workbook's sheet")
    delimiter: str | None = option(None, "what parts the values of a CSV row")
    encoding: str = option("utf-8", "a CSV file's encoding, such as windows-1252 (default: utf-8)")
    table: str | None = option(None, "the table, with a JDBC URL")
    url: str | None = None
    user: str | None = option(None, "the database user")
    password_env: str | None = option(None, "the environment variable that holds the user's password")
    password_file: str | None = option(None, "the file that holds the user's password")
    password_secret: str | None = option(None, "the Databricks secret that holds the user's password, as SCOPE/KEY")
    connections: int = option(8, "the most connections to a database at one time (default: 8)")

    def __post_init__(self) -> None:
        self._check_choices()
        self._check_login()
        if self.path is not None and (self.table or self.url):
            raise ConfigError(f"{self.path} is given with a table or url; use either a path or a table")
        if self.format is not None and self.format not in get_args(Format):
            raise ConfigError(f"format is {self.format!r}; {suggestion(self.format, get_args(Format))}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ConfigError(f"delimiter is {self.delimiter!r}; use one character, such as ; or |")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ConfigError(f"encoding {self.encoding!r} is unknown; use one such as windows-1252") from None
        if self.sheet is not None and self.kind != "excel":
            raise ConfigError(f"{self.path or self} is not a workbook; leave out {setting('sheet')}")
        if (self.delimiter or not self.is_utf8) and not self.is_csv:
            raise ConfigError(f"{self} is read or written as {self.kind}; delimiter and encoding are for CSV and TSV")

    def _check_choices(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is bool or (field.type == bool | None and value is not None):
                flag(field.name, value)
            elif get_origin(field.type) is Literal and value not in get_args(field.type):
                raise ConfigError(f"{field.name} is {value!r}; {suggestion(str(value), get_args(field.type))}")

    def _check_login(self) -> None:
        if logins.holds_secret(self.url or "") or re.match(r"\w+://[^/@]*:[^/@]*@", self.path or ""):
            raise ConfigError(
                "the URL holds a password, which would reach Spark's logs; "
                f"put it in an environment variable and name that with {setting('password_env')}"
            )
        passwords = sum(map(bool, (self.password_env, self.password_file, self.password_secret)))
        if passwords > 1:
            raise ConfigError("a login has one password; give one of password_env, password_file and password_secret")
        if self.connections not in range(1, MAX_CONNECTIONS + 1):
            raise ConfigError(f"connections is {self.connections!r}; use 1 to {MAX_CONNECTIONS}")
        if self.url is None:
            if self.user or passwords:
                raise ConfigError("a user and a password belong to a database; give its url too")
        elif not self.url.startswith("jdbc:"):
            raise ConfigError("url must be a JDBC URL, such as jdbc:postgresql://HOST/DATABASE")
        elif self.table:
            self.database.parts(self.table)

    def __str__(self) -> str:
        if self.path is not None:
            return self.path if self.sheet is None else f"{self.path} (sheet {self.sheet})"
        return f"table {self.table}" if self.table else "the query"

    @property
    def suffix(self) -> str:
        return suffix_of(self.path or "")

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name == "utf-8"

    @property
    def is_csv(self) -> bool:
        return self.kind in ("csv", "tsv")

    @property
    def database(self) -> Database:
        return DATABASES.get(self.protocol or "", Database())

    def password(self) -> str | None:
        return logins.password_of(self)

    @property
    def protocol(self) -> str | None:
        """The database's name in the JDBC URL, such as "postgresql"."""
        return self.url.split(":")[1] if self.url else None

    @property
    def local(self) -> Path | None:
        """The path on this machine's disk; None for a table, or for a URI such as s3a://bucket/key."""
        return local_path(self.path) if self.path else None

    @property
    def kind(self) -> str:
        """One of the formats, "table" or "jdbc"."""
        if self.path is None:
            return "jdbc" if self.url else "table"
        if self.format:
            return self.format
        if self.local and (self.local / "_delta_log").is_dir():
            return "delta"
        return self._format_by_name()

    def _format_by_name(self) -> str:
        return SUFFIXES.get(self.suffix, "parquet")


@dataclass(frozen=True, kw_only=True)
class Source(Endpoint):
    """An input. With `url`, `query` may stand for `table`."""

    query: str | None = option(None, "a query to read instead of a table, with a JDBC URL")
    partition_column: str | None = option(None, "a number or date by whose ranges several connections read a database")
    header_row: int | None = option(None, "the header's row (default: the first with the named columns)")
    header: list[str] | None = option(None, "names for a file with no header")
    number_repeats: bool = option(False, "read a repeated column name as NAME_2")
    pad_rows: bool = option(False, "fill a short CSV row with nulls")
    quoted: bool = option(True, 'whether " in a CSV file quotes a value, or is data')

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(bool, (self.path, self.table, self.query))) != 1:
            raise ConfigError("a source needs exactly one of path, table and query")
        if (self.query or self.partition_column) and not self.url:
            raise ConfigError("a query and a partition_column belong to a database; give its url too")
        if self.header_row is not None and not 1 <= self.header_row <= 1_000_000:
            raise ConfigError(f"header_row is {self.header_row}; use a row's number, from 1 to 1,000,000")
        if (self.header_row or self.header) and not self.is_text:
            raise ConfigError(f"{self} is read as {self.kind}; header and header_row are for CSV, TSV and Excel")

    @property
    def is_text(self) -> bool:
        """Whether the source is a grid of text cells under a header."""
        return self.kind in ("csv", "tsv", "excel")

    def _format_by_name(self) -> str:
        inside = data_files(self.local) if self.local and self.local.is_dir() else []
        name = inside[0].name if inside else (self.path or "").rstrip("/\\")
        suffix = suffix_of(name.lower().removesuffix(".gz"))
        if suffix in OTHER_WORKBOOKS:
            raise ConfigError(f"cannot read a {suffix} workbook; save {name} as .xlsx")
        return READ_SUFFIXES.get(suffix, "parquet")
