"""The tutorial's commands run as they are printed, and give the rows and the lines that it shows."""

import re
import shlex
import shutil
from pathlib import Path

from fuzzyspark import io
from fuzzyspark.cli import main

ROOT = Path(__file__).parent.parent
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
AFTER_INSTALLING = TUTORIAL[TUTORIAL.index("## 2.") :]
# A fenced block, or a table under a comment that names the file which it shows.
SHOWN = re.compile(
    r"^```(?P<language>\w+)\n(?P<code>(?s:.*?))^```"
    r"|^<!-- (?P<some>some )?rows of (?P<path>[^, ]+)(?:, sheet (?P<sheet>\w+))? -->\n(?P<table>(?:\|.*\n)+)",
    re.MULTILINE,
)


def check_table(shown):
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in shown["table"].splitlines())
    table = io.read(None, io.Source(path=shown["path"], sheet=shown["sheet"]), header)
    actual = [[row[name] or "" for name in header] for row in table.to_pylist()]
    if shown["some"]:
        actual = [row for row in actual if row[0] in {first for first, *_ in rows}]
    assert sorted(actual) == sorted(rows), shown["path"]


def groups_in(path):
    return {row["id"]: row["_key_out"] for row in io.read(None, io.Source(path=path)).to_pylist()}


def follow_tutorial(download, capsys):
    """In an empty folder. `download` takes the decisions that the tutorial shows, and gives the browser's file."""
    shutil.copytree(ROOT / "conf", "conf")
    for shown in SHOWN.finditer(AFTER_INSTALLING):
        match shown["language"]:
            case None:
                check_table(shown)
            case "toml":
                assert shown["code"] in Path("conf/tutorial.toml").read_text(encoding="utf-8")
            case "text":
                printed = capsys.readouterr().out
                assert [line for line in shown["code"].splitlines() if line not in printed] == []
            case "csv":
                downloaded = download(shown["code"])
            case "sh":
                for program, *arguments in map(shlex.split, shown["code"].splitlines()):
                    if program == "mv":
                        assert arguments[0] == f"~/Downloads/{downloaded.name}"
                        downloaded.rename(arguments[1])
                    else:
                        assert program == "fuzzyspark"
                        main([*arguments, "--engine", "local"])  # another test may have left a Spark session
            case language:
                raise AssertionError(f"nothing checks a block of {language}")
    first, second = groups_in("out/groups.csv"), groups_in("out/groups2.csv")
    assert {row for row in first if first[row] != second[row]} == {"5", "8"}
    assert Path("out/orders2.csv").exists()


def test_the_tutorial_gives_what_it_shows(tmp_path, monkeypatch, capsys):
    def download(decisions):
        Path("decisions.csv").write_text(decisions, encoding="utf-8")
        return Path("decisions.csv")

    monkeypatch.chdir(tmp_path)
    follow_tutorial(download, capsys)


def test_every_table_of_rows_is_checked():
    steps = AFTER_INSTALLING[: AFTER_INSTALLING.index("## Where to go next")]
    assert [line for line in SHOWN.sub("", steps).splitlines() if line.startswith("|")] == []
