"""Paths as users write them, on this machine's disk and as Spark takes them."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePath, PureWindowsPath
from typing import TYPE_CHECKING
from urllib.parse import unquote

from fuzzyspark.errors import ConfigError

if TYPE_CHECKING:
    from fuzzyspark.io.endpoints import Endpoint

_REMOTE = re.compile(r"(?i)(?!file:)[a-z][\w+.-]+:/")  # a single letter is a drive
_FILE_URI = re.compile(r"(?is)file:(?://(?:localhost)?(?=/))?(.*)")
_DRIVE_IN_URI = re.compile(r"(?i)^/+(?=[a-z]:(/|$))")


def local_path(text: str) -> Path | None:
    """The absolute path that the text names on this machine; None for a URI such as s3a://bucket/key."""
    if _REMOTE.match(text):
        return None
    return Path(os.path.abspath(os.path.expanduser(without_scheme(text))))


def without_scheme(text: str) -> str:
    """file:///C:/x is C:/x, file://nas/etl is the share //nas/etl, and a plain path stays as it is."""
    uri = _FILE_URI.fullmatch(text)
    return _DRIVE_IN_URI.sub("", unquote(uri[1])) if uri else text


def require_native(text: str) -> None:
    """Elsewhere, a Windows path would pass for an oddly named file in the working folder."""
    path = without_scheme(text)
    is_windows_path = PureWindowsPath(path).is_absolute() and not text.startswith("/")
    if is_windows_path and os.name != "nt":
        raise ConfigError(f"{text} is a Windows path, and this is not Windows; give the path where it is mounted")


def suffix_of(text: str) -> str:
    """In lower case. Empty for a path that ends in a slash, which names a folder."""
    return "" if text.endswith(("/", "\\")) else PureWindowsPath(text).suffix.lower()


def data_files(folder: Path) -> list[Path]:
    """A folder's entries, less those that Spark and Excel keep for themselves."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith(("_", ".", "~$")))


def spark_path(place: Endpoint | PurePath) -> str:
    """A plain path is always on this machine's disk, whatever the cluster's default file system."""
    local = place if isinstance(place, PurePath) else place.local
    if local is None:
        assert not isinstance(place, PurePath) and place.path
        return place.path
    if local.drive.startswith("\\\\"):  # Hadoop folds the two slashes into one, which leaves a folder on this drive
        raise ConfigError(f"Spark cannot open the network path {local}; map the share to a drive letter and use that")
    path = local.as_posix()
    return path if path.startswith("/Volumes/") else f"file:///{path.lstrip('/')}"  # Databricks resolves its volumes
