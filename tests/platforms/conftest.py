"""`platform` is each kind of session that this process can have: a process is either classic or a Connect client."""

import shutil
import subprocess
import sys
import time

import pytest

pytest.register_assert_rewrite("quickstart")
from quickstart import ROOT  # noqa: E402

ANSI = "spark.sql.ansi.enabled"
DELTAS_OWN = "spark.databricks.delta.lastCommitVersionInSession"  # which Delta sets at each commit


def pytest_generate_tests(metafunc):
    if "platform_name" in metafunc.fixturenames:
        names = ["connect", "serverless"] if metafunc.config.getoption("--connect") else ["lenient", "ansi"]
        # Slow tests take only the stricter of the two.
        metafunc.parametrize("platform_name", names[1:] if "strictest" in metafunc.fixturenames else names)


@pytest.fixture(scope="session")
def serverless(spark, connect_port):
    from serverless import gateway

    with gateway(connect_port) as port:
        session = type(spark).builder.remote(f"sc://127.0.0.1:{port}").create()
        yield session
        session.stop()


@pytest.fixture
def platform(spark, platform_name, spark_folder, request, monkeypatch):
    """The test fails if it changes a setting, or leaves a table, a view or a stored block behind."""
    session = request.getfixturevalue("serverless") if platform_name == "serverless" else spark
    monkeypatch.setattr("pyspark.sql.SparkSession.getActiveSession", lambda: session)
    before = session.conf.get(ANSI)
    session.conf.set(ANSI, platform_name in ("ansi", "serverless"))

    def held():
        return {tuple(row) for statement in ("SET", "SHOW TABLES") for row in session.sql(statement).collect()}

    def blocks():
        return set(spark_folder.glob("local/blockmgr-*/*/rdd_*"))

    found, stored = held(), blocks()
    yield session
    left = held()
    session.conf.set(ANSI, before)
    assert [row for row in left ^ found if row[0] != DELTAS_OWN] == []
    deadline = time.monotonic() + 20
    while platform_name == "connect" and blocks() - stored and time.monotonic() < deadline:
        # The server lets go of a released checkpoint at once, and deletes it at its next collection of garbage.
        session.sql("SELECT java_method('java.lang.System', 'gc')").collect()
    assert not blocks() - stored


@pytest.fixture
def strictest(platform):
    return platform


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a copy of conf/."""
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def uv():
    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture(scope="session")
def wheel(uv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))
