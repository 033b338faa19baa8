"""What can be refused from the endpoints and the disk alone, before any row is read."""

import os
import re
from collections.abc import Sequence
from itertools import combinations, product
from pathlib import Path, PurePosixPath

from fuzzyspark.errors import ConfigError, NeedsSpark
from fuzzyspark.io import logins
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.endpoints import Endpoint, Source
from fuzzyspark.io.paths import data_files, require_native

_PLACE_PROPERTIES = ("database", "server", "instance")
_BEYOND_DELTALAKE = set("[]^|")  # it cannot make a URL of a path that holds one of these


def needs_spark(endpoint: Endpoint) -> bool:
    """True for a database, a catalog table and a URI, and for two rare kinds of local folder."""
    return why_spark(endpoint) is not None


def why_spark(endpoint: Endpoint) -> str | None:
    path = endpoint.local
    if path is None:
        return {"jdbc": "is in a database", "table": "is in a catalog"}.get(endpoint.kind, "is behind a URI")
    if endpoint.kind == "delta" and _BEYOND_DELTALAKE & set(str(path.resolve())):
        return "is a Delta table with [, ], ^ or | in its path"
    if endpoint.kind == "jsonl" and path.is_dir() and any(map(Path.is_dir, data_files(path))):
        return "is a partitioned folder of JSON Lines"
    return None


def needs_spark_error(endpoint: Endpoint, reason: str) -> NeedsSpark:
    return NeedsSpark(f"{endpoint} {reason}, which needs Spark; install fuzzyspark[spark] and Java 17 or 21 to use it")


def require_local(endpoint: Endpoint) -> Path:
    if reason := why_spark(endpoint):
        raise needs_spark_error(endpoint, reason)
    assert endpoint.local
    return endpoint.local


def check(sources: Sequence[Source], destinations: Sequence[Destination]) -> None:
    """Refuse a missing input or password, and an output that exists unasked, is an input, or is named twice."""
    for endpoint in (*sources, *destinations):
        endpoint.password()
        require_native(endpoint.path or "")
    for source in sources:
        if source.local and not os.path.exists(source.local):
            raise ConfigError(f"{source.path} does not exist; check the path")
        _ = source.kind  # refuses a workbook that is not .xlsx
    for source, destination in product(sources, destinations):
        check_apart(source, destination)
    for one, other in combinations(destinations, 2):
        if _overlap(one, other) and not _sheets_of_one_workbook(one, other):
            remedy = "give each its own sheet" if one.kind == "excel" else "give each its own place"
            raise ConfigError(f"the outputs {one} and {other} overlap; {remedy}")
    for destination in destinations:
        if destination.local:
            _check_place(destination, destination.local)


def check_apart(source: Source, destination: Destination) -> None:
    if _overlap(source, destination):
        raise ConfigError(f"writing {destination} would change an input ({source}); write somewhere else")


def check_side_files(paths: Sequence[str], others: Sequence[Endpoint], *, overwrite: bool) -> None:
    """The same refusals for small files that are written beside the rows, such as a model or a report."""
    files = [Endpoint(path=path, format="csv") for path in paths]
    for at, file in enumerate(files):
        require_native(paths[at])
        if any(_overlap(file, other) for other in (*others, *files[:at])):
            raise ConfigError(f"{file} is also an input or another output; write somewhere else")
        if not file.local or file.local.is_dir():
            raise ConfigError(f"{file} is not a file on this machine; name one")
        if file.local.exists() and not overwrite:
            raise exists_error(file)
        _check_parent(file, file.local)


def exists_error(destination: Endpoint) -> ConfigError:
    return ConfigError(f'{destination.path or destination} exists; to replace it use --overwrite (mode = "overwrite")')


def _check_parent(destination: Endpoint, path: Path) -> None:
    above = next(folder for folder in path.parents if os.path.exists(folder))
    if not above.is_dir() or not os.access(above, os.W_OK):
        raise ConfigError(f"cannot write {destination}: {above} is not a writable folder; choose another place")


def _check_place(destination: Destination, path: Path) -> None:
    if not os.path.exists(path):
        _check_parent(destination, path)
        return
    if destination.mode == "error":
        raise exists_error(destination)
    if not os.access(path, os.W_OK):
        raise ConfigError(f"cannot write {destination}: it is read-only; choose another place")
    if destination.kind != "delta":
        _check_parent(destination, path.resolve())  # its replacement is built beside it
    if not path.is_dir():
        if not destination.is_file or not path.is_file():
            raise ConfigError(
                f"{destination.path} is not the kind of file or folder to be written; choose another name"
            )
    elif any(path.iterdir()) and not _is_earlier_output(destination, path):
        raise ConfigError(f"the folder {destination.path} is not an earlier output of this kind; choose another name")


def _is_earlier_output(destination: Destination, folder: Path) -> bool:
    """Overwriting removes a whole folder, so it must hold nothing but part files and their markers."""
    if (folder / "_delta_log").is_dir() or destination.kind == "delta":
        return (folder / "_delta_log").is_dir() and destination.kind == "delta"
    parts = [entry.name for entry in data_files(folder)]
    if destination.mode == "append" and not all(name.endswith(destination.part_suffix) for name in parts):
        return False
    hidden = {entry.name for entry in folder.iterdir()} - set(parts)
    markers = r"_SUCCESS|_(started|committed)_\w+|\..*\.crc|\.DS_Store"
    return all(name.startswith("part-") for name in parts) and all(re.fullmatch(markers, name) for name in hidden)


def _sheets_of_one_workbook(one: Destination, other: Destination) -> bool:
    titles = {destination.sheet.casefold() for destination in (one, other) if destination.sheet}
    return len(titles) == 2 and _place(one) == _place(other)


def _place(endpoint: Endpoint) -> PurePosixPath:
    return PurePosixPath(endpoint.local.resolve().as_posix() if endpoint.local else endpoint.path or "")


def _overlap(one: Endpoint, other: Endpoint) -> bool:
    if one.path and other.path:
        if (
            one.local
            and other.local
            and one.local.exists()
            and other.local.exists()
            and one.local.samefile(other.local)
        ):
            return True
        return _place(one).is_relative_to(_place(other)) or _place(other).is_relative_to(_place(one))
    if one.path or not other.table or _server(one) != _server(other):
        return False
    if one.table:
        # A name may leave out its catalog or schema.
        return all(a == b for a, b in zip(reversed(_table(one)), reversed(_table(other)), strict=False))
    # A query may well read the table that it appends to, to leave out rows that are there already.
    assert isinstance(one, Source) and isinstance(other, Destination)
    named = re.search(rf"(?i)(?<![\w$]){re.escape(_table(other)[-1])}(?![\w$])", one.query or "")
    return bool(named) and other.deletes_rows


def _server(endpoint: Endpoint) -> tuple[str, ...] | None:
    """The server and database in a URL, without the options that do not change which they are."""
    if not endpoint.url:
        return None
    url = endpoint.url.lower().replace("127.0.0.1", "localhost")
    address = re.sub(r":(5432|1433)\b", "", re.split("[?;]", url)[0])
    given = logins.properties(url).items()
    return (address, *sorted(value for name, value in given if name.removesuffix("name") in _PLACE_PROPERTIES))


def _table(endpoint: Endpoint) -> list[str]:
    if not endpoint.url:
        return (endpoint.table or "").replace("`", "").casefold().split(".")
    parts = [part.casefold() for part in endpoint.database.parts(endpoint.table or "")]
    return parts if len(parts) > 1 else [endpoint.database.default_schema, *parts]
