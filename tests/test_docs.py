"""The Python in the docs runs, and their links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

import fuzzyspark as fs

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def needs_spark(page):
    return any(re.search(r"\bspark\b", block) for block in code_of(page))


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.spark] * needs_spark(page)) for page in PAGES if code_of(page)],
    ids=lambda page: page.name,
)
def test_code_runs(page, tmp_path, monkeypatch, request):
    names = {"fs": fs, "spark": needs_spark(page) and request.getfixturevalue("spark")}
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    monkeypatch.chdir(tmp_path)
    for block in code_of(page):
        # Spark resolves relative paths against the folder that its JVM started in.
        exec(re.sub(r'"(?=(conf|out|indexes|groups)/)', f'"{tmp_path.as_posix()}/', block), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
