"""A connection string's server, database and kind of login, as a JDBC URL. No password is ever read from one."""

import re

from fuzzyspark.ssis.package import Connection
from fuzzyspark.ssis.pipeline import Settings

_PAIR = re.compile(r"""([^=;]*+)(?:=\s*+(?:"((?:[^"]|"")*)"|'((?:[^']|'')*)'|\{([^}]*+)\}|([^;]*+)))?;?""")
_SERVER = re.compile(r"(?:tcp:)?([\w.-]+|\(local\))(?:\\([\w$-]+))?(?:,\s*([0-9]+))?", re.IGNORECASE)
_DEFAULT_INSTANCE = "mssqlserver"
_YES = ("sspi", "true", "yes")
# Microsoft Entra logins by the JDBC driver's names, and whether each takes a password.
_ENTRA = {
    "ActiveDirectoryPassword": True,
    "ActiveDirectoryServicePrincipal": True,
    "ActiveDirectoryIntegrated": False,
    "ActiveDirectoryInteractive": False,
    "ActiveDirectoryManagedIdentity": False,
    "ActiveDirectoryMSI": False,
    "ActiveDirectoryDefault": False,
}


def string_parts(connection: Connection) -> Settings:
    pairs = _PAIR.findall(connection.settings["ConnectionString"])
    return Settings({name.strip(): "".join(forms).strip() for name, *forms in pairs})


def database_of(connection: Connection) -> str | None:
    """Equal for two connections to one database; None where the package does not show which it is."""
    return None if connection.computed else _address(connection).casefold() or None


def jdbc_url(connection: Connection) -> str:
    """Empty unless the connection is to a SQL Server that can be reached by TCP."""
    parts, url = string_parts(connection), _address(connection)
    if not url:
        return ""
    if entra := _entra_login(parts):
        url += f";authentication={entra}"
    elif _has_windows_login(parts):
        url += ";integratedSecurity=true"
    if (parts["Trust Server Certificate"] or parts["TrustServerCertificate"]).lower() in _YES:
        url += ";trustServerCertificate=true"
    return url


def needs_password(connection: Connection) -> bool:
    parts = string_parts(connection)
    return _ENTRA.get(_entra_login(parts), not _has_windows_login(parts))


def _address(connection: Connection) -> str:
    parts = string_parts(connection)
    server = _SERVER.fullmatch(parts["Data Source"] or parts["Server"])
    is_sql_server = re.match(r"(?i)SQLNCLI|SQLOLEDB|MSOLEDBSQL", parts["Provider"]) or "SQLCLIENT" in connection.kind
    if not server or not is_sql_server:
        return ""
    host, instance, port = server.groups()
    database = parts["Initial Catalog"] or parts["Database"]
    url = "jdbc:sqlserver://" + ("localhost" if host.lower() in (".", "(local)") else host)
    url += f":{port}" if port else ""
    url += f";instanceName={instance}" if instance and instance.lower() != _DEFAULT_INSTANCE else ""
    return url + (f";databaseName={database}" if database and ";" not in database else "")


def _has_windows_login(parts: Settings) -> bool:
    return (parts["Integrated Security"] or parts["Trusted_Connection"]).lower() in _YES


def _entra_login(parts: Settings) -> str:
    written = parts["Authentication"].replace(" ", "").lower()
    return next((name for name in _ENTRA if name.lower() == written), "")
