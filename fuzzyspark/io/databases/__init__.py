"""The SQL that loads a database's table. It is only text here: `io.spark.jdbc` runs it."""

from fuzzyspark.io.databases.dialect import Database
from fuzzyspark.io.databases.postgresql import PostgreSQL
from fuzzyspark.io.databases.sqlserver import SQLServer

__all__ = ["DATABASES", "Database"]

DATABASES: dict[str, Database] = {"postgresql": PostgreSQL(), "sqlserver": SQLServer()}
