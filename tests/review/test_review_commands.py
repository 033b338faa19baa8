"""The commands and the whole loop: run, look, mark, download, run again."""

import csv
from itertools import combinations

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from fuzzyspark.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "result.csv").write_text(
        "id,buyer,Ref_id,Ref_name,_Similarity\n'=1,Jon,007,John,0.9\n2,Ann,8,Bo,0.6\n3,Cy,,,0\n"
    )
    return tmp_path


def run(line):
    main([*line.split(), "--engine", "local"])


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_written_result_is_reviewed_and_its_decisions_evaluated(page, folder, capsys):
    run("review result.csv --on buyer=name --key id --reference-key id --out page.html")
    page.open((folder / "page.html").read_text(encoding="utf-8")).press("j", "d", "s")
    assert page.texts("mark") == ["Ann", "Bo", "h"]
    assert page.downloaded_cells() == [["2", "8", "different"], ["'=1", "'007", "same"]]
    run("evaluate result.csv --key id --reference-key id --labels decisions.csv --out curve.csv")
    assert "Precision 0.500, recall 1.000, F1 0.667" in capsys.readouterr().out
    curve = {float(point["threshold"]): float(point["f1"]) for point in read("curve.csv")}
    assert [curve[at] for at in (0.6, 0.61, 0.9, 0.91)] == [pytest.approx(2 / 3), 1, 1, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("review gone.csv --out page.html", "does not exist"),
        ("review result.csv --out result.csv --overwrite", "also an input"),
        ("review result.csv --summary gone.json --out page.html", "cannot read the summary"),
        ("review result.csv --summary result.csv --out page.html", "is not a run's summary"),
        ("evaluate result.csv --label-column byer --reference-key id", "did you mean 'buyer'"),
    ],
)
def test_refusals(folder, line, message):
    with pytest.raises(SystemExit, match=message):
        run(line)
    assert not (folder / "page.html").exists()


def test_downloaded_decisions_change_the_next_lookup(page, folder):
    (folder / "in.csv").write_text("id,buyer\n=1,Jonathan Whitfeld\n007,Margaret Okafor\n3,Captain\n")
    (folder / "ref.csv").write_text("no,name\n01,Jonathan Whitfield\n02,Margaret Okafor\n")
    lookup = "lookup in.csv ref.csv --on buyer=name --threshold 0.7 --out out.csv --overwrite"
    run(f"{lookup} --report first.html")
    assert {row["buyer"][0]: row["Ref_no"] for row in read("out.csv")} == {"J": "01", "M": "02", "C": ""}

    page.open((folder / "first.html").read_text(encoding="utf-8")).press("j", "d")
    page.press("/", "captain", Keys.ENTER, "p", "/", "okafor", Keys.ENTER, "p")
    page.one("#download").click()
    Select(page.one("#left-key")).select_by_visible_text("id")
    Select(page.one("#right-key")).select_by_visible_text("no")
    page.download()
    run(f"{lookup} {page.one('#flags').text}")
    assert {row["buyer"][0]: row["Ref_no"] for row in read("out.csv")} == {"J": "", "M": "02", "C": "02"}


@pytest.mark.parametrize("key", ["", "--key id"])
def test_downloaded_decisions_change_the_next_grouping(page, folder, key):
    (folder / "in.csv").write_text(
        "id,name\n-1,Jonathan Whitfeld\n+2,Jonathan Whitfield\n@3,Margaret Okafor\n4,Captain\n"
    )
    group = f"group in.csv --on name --threshold 0.7 {key} --out out.csv --overwrite"

    def together():
        pairs = combinations(sorted(read("out.csv"), key=lambda row: row["name"]), 2)
        return [(a["name"], b["name"]) for a, b in pairs if a["_key_out"] == b["_key_out"]]

    run(f"{group} --summary run.json")
    assert together() == [("Jonathan Whitfeld", "Jonathan Whitfield")]
    run("review out.csv --summary run.json --out first.html")
    page.open((folder / "first.html").read_text(encoding="utf-8")).press("j", "d")
    assert page.one("#threshold").text == "threshold 0.7"
    page.press("/", "captain", Keys.ENTER, "p", "/", "okafor", Keys.ENTER, "p")
    page.download()
    run(f"{group} {page.one('#flags').text}")
    assert together() == [("Captain", "Margaret Okafor")]
