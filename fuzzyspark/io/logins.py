"""How a run logs in to a database: what a JDBC URL asks for, and where the password comes from."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from fuzzyspark.errors import ConfigError

if TYPE_CHECKING:
    from fuzzyspark.io.endpoints import Endpoint

_SECRET_IN_URL = re.compile(r"(?i)(password|pwd|secret|token)\s*=|://[^/;?@]*:[^/;?@]*@|:thin:[^@]+/[^@]+@")
_PROPERTY = re.compile(r";\s*(\w+)\s*=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))")
_ENTRA = "activedirectory"
_ENTRA_WITHOUT_PASSWORD = {_ENTRA + kind for kind in ("default", "integrated", "interactive", "managedidentity", "msi")}


def holds_secret(url: str) -> bool:
    return bool(_SECRET_IN_URL.search(url))


def properties(url: str | None) -> dict[str, str]:
    """The ;name=value parts of a SQL Server URL, by their names in lower case."""
    found = _PROPERTY.findall(url or "")
    return {name.lower(): braced.replace("}}", "}") or bare.strip() for name, braced, bare in found}


def is_entra(url: str | None) -> bool:
    return _authentication(url).startswith(_ENTRA)


def _authentication(url: str | None) -> str:
    return properties(url).get("authentication", "").lower()


def is_windows_login(url: str | None) -> bool:
    """Whether the driver logs in as the process's Windows account, through its native library."""
    given = properties((url or "").lower())
    scheme = given.get("authenticationscheme", "nativeauthentication")
    return given.get("integratedsecurity") == "true" and scheme == "nativeauthentication"


def password_of(endpoint: Endpoint) -> str | None:
    """Messages leave out the names of variables, files and secrets: people paste the password there by mistake."""
    if is_windows_login(endpoint.url) or _authentication(endpoint.url) in _ENTRA_WITHOUT_PASSWORD:
        return None
    if endpoint.password_env:
        if endpoint.password_env not in os.environ:
            raise ConfigError(f"no password for {endpoint}: set the variable that password_env (--password-env) names")
        return os.environ[endpoint.password_env]
    if endpoint.password_file:
        try:
            return Path(endpoint.password_file).expanduser().read_text(encoding="utf-8-sig").rstrip("\r\n")
        except (OSError, ValueError):
            raise ConfigError(
                f"no password for {endpoint}: password_file (--password-file) must name a readable UTF-8 file"
            ) from None
    return _databricks_secret(endpoint, endpoint.password_secret) if endpoint.password_secret else None


def _databricks_secret(endpoint: Endpoint, name: str) -> str:
    if "DATABRICKS_RUNTIME_VERSION" not in os.environ:
        raise ConfigError(
            f"no password for {endpoint}: password_secret works only on Databricks; use password_env or password_file"
        )
    scope, _, key = name.partition("/")
    try:
        from databricks.sdk.runtime import dbutils

        return dbutils.secrets.get(scope, key)
    except Exception:  # each kind of compute raises its own classes
        raise ConfigError(
            f"no password for {endpoint}: password_secret (--password-secret) must be the SCOPE/KEY of a secret "
            "that this run may read"
        ) from None
