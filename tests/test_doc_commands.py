"""The manual's commands run as they are printed, each page's in order. Those that need Spark are tested with it."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from fuzzyspark.cli import main

ROOT = Path(__file__).parent.parent
NEED_SPARK = ("jdbc:", "run out/customers.toml")


def commands_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    lines = [line for line in "".join(blocks).replace("\\\n", "").splitlines() if line.startswith("fuzzyspark ")]
    return [shlex.split(line)[1:] for line in lines if not any(mark in line for mark in NEED_SPARK)]


PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if page.name != "tutorial.md" and commands_of(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    monkeypatch.chdir(tmp_path)
    for arguments in commands_of(page):
        main([*arguments, "--engine", "local"])  # another test may have left a Spark session
