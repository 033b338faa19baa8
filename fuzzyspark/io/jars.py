"""The jars that sources and destinations need: Maven coordinates, or the user's own files."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.databases import DATABASES
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.logins import is_entra

# The release that SQL Server's driver names in its POM. It brings MSAL, which the Entra logins use.
ENTRA_PACKAGE = "com.azure:azure-identity:1.15.3"
# Delta declares these too. Spark ships all but the first, which only a Unity Catalog client uses.
_UNNEEDED = ("io.unitycatalog", "org.apache.hadoop", "org.apache.parquet", "org.slf4j", "com.fasterxml.jackson.core")


def needs_delta(endpoints: Iterable[Endpoint]) -> bool:
    return any("delta" in (endpoint.kind, endpoint.format) for endpoint in endpoints)


def packages(endpoints: Iterable[Endpoint], *, delta: bool = False) -> list[str]:
    """Coordinates for `spark.jars.packages`. `delta` asks for Delta even if no endpoint is a Delta table."""
    endpoints = list(endpoints)
    drivers = {DATABASES[endpoint.protocol].package for endpoint in endpoints if endpoint.protocol in DATABASES}
    drivers |= {ENTRA_PACKAGE for endpoint in endpoints if is_entra(endpoint.url)}
    return sorted(drivers) + ([delta_package()] if delta or needs_delta(endpoints) else [])


def jar_conf(coordinates: Sequence[str], jars: str | None = None) -> dict[str, str]:
    """Spark settings that load `jars` (files and folders, between commas) or, without any, fetch `coordinates`."""
    if own := own_jars(jars):
        return {"spark.jars": ",".join(jar.as_uri() for jar in own)}
    if not coordinates:
        return {}
    return {
        "spark.jars.packages": ",".join(coordinates),
        "spark.jars.excludes": ",".join(f"{group}:*" for group in _UNNEEDED),
    }


def own_jars(jars: str | None) -> list[Path]:
    entries = (jars or os.environ.get("FUZZYSPARK_JARS", "")).split(",")
    return [jar for entry in filter(None, entries) for jar in _jars_at(entry)]


def _jars_at(entry: str) -> list[Path]:
    path = Path(entry).expanduser().absolute()
    if found := [path] if path.is_file() else sorted(path.glob("*.jar")):
        return found
    raise ConfigError(f"no jar at {entry}; --jars and FUZZYSPARK_JARS take jar files and folders, between commas")


def delta_package() -> str:
    """The Delta jar that goes with the installed delta-spark and pyspark."""
    from importlib.metadata import PackageNotFoundError, version

    from fuzzyspark.io.spark.session import VERSION

    try:
        return delta_coordinates(version("delta-spark"), VERSION)
    except PackageNotFoundError:
        raise ConfigError("Delta needs the delta-spark package; install fuzzyspark with its [spark] extra") from None


def delta_coordinates(delta: str, spark: str) -> str:
    release = tuple(int(part) for part in delta.split(".")[:2])
    if release < (4, 1):
        return f"io.delta:delta-spark_{'2.12' if release < (4, 0) else '2.13'}:{delta}"
    return f"io.delta:delta-spark_{'.'.join(spark.split('.')[:2])}_2.13:{delta}"
