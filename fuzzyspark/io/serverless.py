"""Databricks serverless refuses writes through format("jdbc"), and has connectors that take fewer options."""

import os
from urllib.parse import unquote, urlsplit

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.logins import properties

# The connector's name for each property of a SQL Server URL that it takes.
_CARRIED = {
    "databasename": "database",
    "database": "database",
    "encrypt": "encrypt",
    "trustservercertificate": "trustServerCertificate",
    "authentication": "authentication",
}


def is_serverless() -> bool:
    return "DATABRICKS_RUNTIME_VERSION" in os.environ and os.environ.get("IS_SERVERLESS", "").lower() == "true"


def parses_text(endpoint: Endpoint) -> bool:
    """Whether text can be written to a column of another type. PostgreSQL needs an option of its driver for it."""
    return not (is_serverless() and endpoint.database.write_options)


def connector_options(endpoint: Endpoint) -> dict[str, str]:
    """An option that the connector lacks is refused: left out, it might have been the one that asks for encryption."""
    url = endpoint.url or ""
    address, given = urlsplit(url.removeprefix("jdbc:").partition(";")[0]), properties(url)
    lacking = [name for name in given if name not in _CARRIED] + [address.query.partition("=")[0]] * bool(address.query)
    if lacking or not address.hostname or set(address.netloc) & set(",\\"):
        raise ConfigError(
            f"serverless compute cannot write {endpoint} with {lacking[0] if lacking else 'this host'} in its url; "
            "give only one host, a port and a database, or use a cluster"
        )
    options = {"host": address.hostname, "port": address.port, "database": unquote(address.path[1:])}
    if endpoint.protocol == "sqlserver":
        options["encrypt"] = "true"  # as the driver has it; the connector's own default is false
    options |= {_CARRIED[name]: value for name, value in given.items()}
    options |= {"user": endpoint.user, "password": endpoint.password()}
    return {name: str(value) for name, value in options.items() if value}
