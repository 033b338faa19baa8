"""The package as users get it: installed into an empty environment, and run outside the checkout."""

import os
import shutil
import subprocess
import sys
from email import message_from_bytes
from zipfile import ZipFile

import pandas as pd
import pytest
from quickstart import CUSTOMERS, ROOT, check_outputs

pytestmark = pytest.mark.install


@pytest.fixture
def install(uv, folder):
    """Into an empty environment, whose commands run with no pyspark and no Java."""

    def run(*arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK", "PYTHONPATH"))}
        env |= {"PATH": str(folder / "env/bin"), "JAVA_HOME": str(folder)}
        done = subprocess.run([folder / "env/bin/fuzzyspark", *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def install(requirement):
        uv("venv", "--python", sys.executable, "env")
        uv("pip", "install", "--python", "env/bin/python", requirement)
        assert not list(folder.glob("env/lib/*/site-packages/pyspark"))
        return run

    return install


def test_the_wheel_is_whole_and_typed_and_leaves_a_platforms_spark_alone(wheel):
    files = ZipFile(wheel)
    ours = (path for path in (ROOT / "fuzzyspark").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert {"fuzzyspark/py.typed", *(path.relative_to(ROOT).as_posix() for path in ours)} <= set(files.namelist())
    metadata = message_from_bytes(files.read(next(name for name in files.namelist() if name.endswith("/METADATA"))))
    base = [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    assert base and not [line for line in base if "spark" in line or "<" in line or "==" in line]


def test_from_the_wheel(install, wheel, folder):
    run = install(f"fuzzyspark @ {wheel.as_uri()}")
    assert "Wrote out/customers_grouped.csv" in run("run", "conf/quickstart.toml")
    check_outputs(folder)
    on = ["--on", "name", "--on", "street", "--key", "id"]
    run("index", "build", "conf/data/customers.csv", *on, "--out", "index")
    run("lookup", "conf/data/customers.csv", "--index", "index", "--out", "found.xlsx", "--report", "found.html")
    run("group", "conf/data/customers.csv", *on, "--state", "state", "--out", "groups.parquet")
    assert pd.read_parquet("groups.parquet")._group_id.nunique() < 50 and len(pd.read_excel("found.xlsx")) == 50
    with pytest.raises(AssertionError, match=r"^fuzzyspark: .*install.*\[spark\]"):
        run("group", "table:crm.people", "--on", "name", "--out", "never.csv")


def test_from_a_git_url(install, folder):
    # A repository of the files as they are now, since the checkout may have changes, or no history.
    shutil.copytree(ROOT / "fuzzyspark", "repository/fuzzyspark")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, "repository")
    git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    run = install(f"fuzzyspark @ git+{(folder / 'repository').as_uri()}")
    on = ["--on", "buyer=name", "--on", "street", "--on", "city"]
    run("lookup", "conf/data/orders.csv", "conf/data/customers.csv", *on, "--out", "matched.csv")
    assert list(pd.read_csv("matched.csv", dtype=str).sort_values("order_id").Ref_id.fillna("")) == CUSTOMERS
    run("group", "conf/data/customers.csv", "--on", "name", "--on", "email", "--key", "id", "--out", "grouped.csv")
    grouped = pd.read_csv("grouped.csv", index_col="id")._key_out
    assert len(grouped) == 50 and grouped[41] == grouped[1] != grouped[3]
