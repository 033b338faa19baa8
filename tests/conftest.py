"""Fixtures for the real services that the tests run against. `--connect` puts a Spark Connect server behind `spark`.

FUZZYSPARK_TEST_REMOTE   a Spark Connect URL to use in place of a local Spark
FUZZYSPARK_TEST_ANSI     true or false, for spark.sql.ansi.enabled
FUZZYSPARK_JARS          local jars to use in place of Maven's
CI                       true makes a missing service a failure instead of a skip
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import MappingProxyType

import psutil
import pytest

from fuzzyspark.blocking import budget
from fuzzyspark.io.databases import DATABASES
from fuzzyspark.io.jars import delta_package, jar_conf
from fuzzyspark.io.session import DELTA_CONF, local_conf

MARKERS = {"spark": "spark", "spark_programs": "spark", "postgres": "postgres", "chromium": "browser"}


def find_program(name, folders=()):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return found


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="start a Spark Connect server and test through it")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test gets the marker of each service that its fixtures use."""
    for item in items:
        for fixture in MARKERS.keys() & item.fixturenames:
            item.add_marker(MARKERS[fixture])


class SparkPrograms:
    """Runs the scripts of the installed pyspark, on loopback."""

    # Processes that live for a minute spend half their CPU time in the optimising compiler.
    quick_java = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
    # For queries of a few rows, compiling and describing a plan take far longer than running it.
    quick_conf = MappingProxyType(
        {
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
            "spark.sql.codegen.cache.maxEntries": "2000",
            "spark.sql.ui.explainMode": "simple",
            "spark.sql.ui.retainedExecutions": "10",
        }
    )
    free_port = staticmethod(free_port)

    def __init__(self):
        import pyspark

        self.bin = Path(pyspark.__file__).parent / "bin"
        self.env = {
            **os.environ,
            "SPARK_HOME": str(self.bin.parent),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
        }

    @contextmanager
    def serving(self, command, port, log, env=None):
        """The process, once it listens on the port. It and its descendants end with the block."""
        with log.open("w") as output:
            process = psutil.Popen(
                [self.bin / command[0], *command[1:]],
                env=self.env | (env or {}),
                cwd=log.parent,
                stdout=output,
                stderr=output,
            )
        try:
            deadline = time.monotonic() + 300
            while True:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.2)
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [process, *process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
            process.wait()


@pytest.fixture(scope="session")
def spark_programs():
    return SparkPrograms()


@pytest.fixture(scope="session")
def spark_folder(tmp_path_factory):
    """Holds the session's `warehouse` and, in `local`, its blocks."""
    return tmp_path_factory.mktemp("spark")


def session_conf(folder):
    return {
        **local_conf(),
        **DELTA_CONF,
        **jar_conf([delta_package(), *(database.package for database in DATABASES.values())]),
        "spark.master": "local[2]",
        "spark.driver.memory": "3g",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.local.dir": str(folder / "local"),
    }


@pytest.fixture(scope="session")
def spark_conf(spark_folder):
    """The settings of a local session like `spark`."""
    os.environ["PYSPARK_PYTHON"] = sys.executable
    return {
        **session_conf(spark_folder),
        **SparkPrograms.quick_conf,
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.artifact.isolation.enabled": "false",  # or each session that Delta clones compiles its code anew
        "spark.driver.extraJavaOptions": f"{SparkPrograms.quick_java} -XX:MetaspaceSize=512m -XX:NewSize=256m",
    }


@pytest.fixture(scope="session")
def connect_port(spark_programs, spark_folder):
    """The port of a new Spark Connect server, which pyspark brings from version 4."""
    port, conf = free_port(), session_conf(spark_folder)
    conf |= {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    conf["spark.driver.extraJavaOptions"] = spark_programs.quick_java
    command = ["spark-submit", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    command += [*(part for item in conf.items() for part in ("--conf", "{}={}".format(*item))), "spark-internal"]
    with spark_programs.serving(command, port, spark_folder / "connect.log"):
        yield port


@pytest.fixture(scope="session")
def spark(request, spark_conf):
    """One session for all tests, with Delta and the JDBC drivers. Commands called in-process find and reuse it."""
    from pyspark.sql import SparkSession

    remote = os.environ.get("FUZZYSPARK_TEST_REMOTE")
    if request.config.getoption("--connect"):
        remote = f"sc://127.0.0.1:{request.getfixturevalue('connect_port')}"
    if remote:
        session = SparkSession.builder.remote(remote).getOrCreate()
    else:
        session = SparkSession.builder.config(map=spark_conf).getOrCreate()
        session.sparkContext.setLogLevel("ERROR")
    if ansi := os.environ.get("FUZZYSPARK_TEST_ANSI"):
        session.conf.set("spark.sql.ansi.enabled", ansi)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def chromium():
    """The paths of the browser and of its driver."""
    return find_program("chromium"), find_program("chromedriver")


class Postgres:
    """A running server. `login` holds the keywords of a Source or Destination."""

    def __init__(self, programs, port):
        self.psql = [programs / "psql", f"postgresql://tester@127.0.0.1:{port}/postgres", "-XAtq", "-vON_ERROR_STOP=1"]
        self.url = f"jdbc:postgresql://127.0.0.1:{port}/postgres"
        self.user = "tester"
        self.password = secrets.token_hex(12)
        self.password_env = "FUZZYSPARK_TEST_PASSWORD"
        self.login = {"url": self.url, "user": self.user, "password_env": self.password_env}

    def sql(self, statements):
        """The rows that the statements print, with | between their values."""
        env = {**os.environ, "PGPASSWORD": self.password, "PGCLIENTENCODING": "UTF8"}
        return subprocess.check_output(self.psql, input=statements, env=env, encoding="utf-8").splitlines()


@pytest.fixture(scope="session")
def postgres():
    """A new PostgreSQL server on a free port, which asks for a password."""
    programs = Path(find_program("initdb", Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
    owner = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    port = free_port()
    server = Postgres(programs, port)
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        if owner:
            shutil.chown(folder, owner)
        Path(folder, "password").write_text(server.password)
        # Spark connects twice for each query, and SCRAM would hash the password 4,096 times for each.
        run("initdb", "-U", server.user, "--pwfile=password", "-A", "md5", "-E", "UTF8", "--locale=C", "-N")
        run("pg_ctl", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''", "-w", "start")
        patch.setenv(server.password_env, server.password)
        yield server
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def with_blocking(monkeypatch):
    """Small groupings go through blocking as large ones do, and do not score every pair."""
    monkeypatch.setattr(budget, "CHEAP_BYTES", 0)
