"""The page in a real browser, on results written out by hand so that every figure is known."""

import random
import re

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.engine.spark.decision_keys import decision_key

LOOKUP = (
    "id string, name string, Ref_no string, Ref_name string, "
    "_Similarity double, _Confidence double, _Similarity_name double, _Rank int, _Match string"
)
GROUPING = "name string, _key_in long, _key_out long, _score double, name_clean string, _Similarity_name double"
MARKUP = "</script><img src=x onerror=\"document.title='hacked'\"><!--<script>$title &amp;"


@pytest.fixture(scope="module")
def looked_up(spark):
    rows = [
        ("1", "Ana Reyes", "10", "Ana Reyes", 1.0, 0.99, 1.0, 1, "solid"),
        ("2", "Jon Whitfield", "20", "WHITFIELD, John", 0.9, 0.95, 0.9, 1, "solid"),
        ("3", "Chapter 4", "30", "Chapter 1", 0.85, 0.4, 0.85, 1, "likely"),
        ("3", "Chapter 4", "31", "Chapter 2", 0.85, 0.3, 0.85, 2, "likely"),
        ("4", "José Mc Kay", "40", "Jose McKay Ltd", 0.57, 0.7, 0.57, 1, "likely"),
        ("5", "A. R.", None, None, 0.0, 0.0, 0.0, 1, "none"),
        ("6", " ", None, None, 0.0, 0.0, 0.0, 1, "none"),
    ]
    return spark.createDataFrame(rows, LOOKUP)


@pytest.fixture(scope="module")
def lookup_report(looked_up):
    return fs.review(looked_up, key="id", reference_key="no")


@pytest.fixture(scope="module")
def group_report(spark):
    big = 2**62  # past what a JavaScript number or a spreadsheet holds exactly
    rows = [("Acme", big, big, 1.0), ("Acme Inc", big + 1, big, 0.7), ("Lone", 7, 7, 1.0)]
    rows += [("Borealis", 100, 100, 1.0), ("Boreal", 101, 100, 0.6)]
    rows += [(f"Borealis {n}", 102 + n, 100, 0.95) for n in range(48)]
    return fs.review(spark.createDataFrame([(*row, "clean", row[3]) for row in rows], GROUPING))


def test_totals_order_and_differences(page, lookup_report):
    page.open(lookup_report.html)
    totals = dict(zip(page.texts("#totals dt"), page.texts("#totals dd"), strict=True))
    assert totals == {
        "Input rows": "6",
        "Matched": "467%",
        "Solid": "2",
        "Likely": "2",
        "Unmatched": "233%",
        "Further matches": "1",
    }
    assert page.texts(".member th") == ["Match 30", "Match 40", "Match 20", "Match 10", "Match 31"]
    assert page.texts("mark") == ["4", "1", "é", "e", "Ltd", "h", "4", "2"]
    assert page.texts("#columns td") == ["name", "–", "17%", "–"]
    assert page.one("#left-out").text == ""


def test_slider_counts_what_a_threshold_would_accept(page, lookup_report):
    page.open(lookup_report.html)
    assert page.one("#threshold").text == "lowest accepted 0.57"
    assert page.slide_to(0.85) == "At 0.85, 3 rows would match: 1 of this run's 4 dropped."
    assert page.texts(".member.under th") == ["Match 40"]
    assert page.slide_to(0.86).startswith("At 0.86, 2 rows would match")
    page.view("near")
    page.slide_to(0.99)
    assert page.texts(".member th")[0] == "Match 10"
    assert re.search("at least 4 rows .* does not hold lower scores", page.slide_to(0.5))
    page.one("#reset").click()
    assert page.one("#slider").get_property("value") == "0.57"


def test_search_covers_matched_and_unmatched_rows(page, lookup_report):
    page.open(lookup_report.html).press("/", "kay JOSÉ")
    assert page.texts(".head th") == ["Input 4"]
    page.search("a. r.")
    assert page.texts(".head th") == ["Input 5"]
    page.search("nobody")
    assert page.one("#status").text == "0 found among the rows on this page"


def test_marks_by_keyboard_and_mouse_survive_a_reload_and_download(page, lookup_report):
    page.open(lookup_report.html).press("j", "d", "s", "s", "k", "u")
    page.all(".member .different")[3].click()
    page.all(".member .same")[3].click()
    page.driver.refresh()
    assert page.downloaded_cells() == [
        ["left", "right", "decision"],
        ["3", "30", "different"],
        ["4", "40", "same"],
        ["1", "10", "same"],
    ]


def test_an_unmatched_row_can_be_paired_with_a_reference_row(page, lookup_report):
    page.open(lookup_report.html).search("A. R.")
    page.press(Keys.ENTER, "p", "/", "reyes", Keys.ENTER, "p")
    assert page.one("#flags").text == "--key id --reference-key no --decisions decisions.csv"
    assert page.downloaded_cells()[1:] == [["5", "10", "same"]]


def test_without_keys_the_page_asks_for_them(page, looked_up):
    page.open(fs.review(looked_up.selectExpr("*", "'Oslo' AS city")).html).press("j", "d")
    page.one("#download").click()
    assert page.texts("#left-key option") == ["choose…", "name", "id"]
    Select(page.one("#left-key")).select_by_visible_text("id")
    Select(page.one("#right-key")).select_by_visible_text("no")
    assert page.downloaded_cells()[1:] == [["3", "30", "different"]]


def test_group_views(page, group_report):
    page.open(group_report.html)
    assert page.texts("#totals dd") == ["53", "3", "5094%", "2", "50"]
    for view, first in [("doubtful", "Borealis"), ("loosest", "Acme"), ("alone", "Lone"), ("largest", "Borealis")]:
        page.view(view)
        assert page.texts(".head .value")[0] == first
    page.one("[value=unfold]").click()
    assert len(page.all(".member")) == 41
    assert page.texts(".card > p") == ["9 closer rows of this group are not on the page."]
    assert "41 of 50 duplicates" in page.one("#left-out").text
    assert page.slide_to(0.8) == "At 0.80, 48 duplicates would stay and 2 of this run's 50 would leave."


def test_long_keys_keep_every_digit(page, group_report):
    page.open(group_report.html).view("loosest")
    page.press("j", "d")
    assert page.downloaded_cells()[1:] == [[f"'{2**62}", f"'{2**62 + 1}", "different"]]


def test_any_key_comes_back_and_none_is_a_formula(page, spark):
    keys = [
        "=1+1",
        "+1",
        "-1",
        "@x",
        "\t=1",
        "\r=1",
        "＝1",
        "007",
        "1e5",
        "",
        " a ",
        "'",
        "''=",
        "a;=1",
        "'t Hooft",
        "😀",
    ]
    keys += ['a"b,c', "a\r\nb", "a\nb", "a\\", "\ufeffa", "a\0b", "k" * 2000, MARKUP]
    chance = random.Random(7)
    keys = list({*keys, *("".join(chance.choices("a1'\",;= \n\\é", k=4)) for _ in range(20))})
    rows = [(key, "x", key, "y", 0.9, 0.9, 0.9, 1, "solid") for key in keys]
    page.open(fs.review(spark.createDataFrame(rows, LOOKUP), key="id", reference_key="no").html)
    page.press("j", "s" * len(keys))
    cells = page.downloaded_cells()[1:]
    assert all(re.match(r"['\w]", cell) for line in cells for cell in line)
    read = io.read(spark, io.Source(path=str(page.folder / "decisions.csv")))
    named = read.select(decision_key(read["left"]), decision_key(read["right"])).collect()
    assert sorted(map(tuple, named)) == sorted((key, key) for key in keys)


def test_markup_shows_as_text_in_a_file_and_in_a_notebook(page, spark):
    row = (MARKUP, MARKUP, "1", "other", 0.9, 0.9, 0.9, 1, "<img>")
    result = spark.createDataFrame([row], LOOKUP)
    result = result.toDF(*(name.replace("name", "`a.b` <img src=x>") for name in result.columns))
    report = fs.review(result, key="id", reference_key="no", title=MARKUP)
    for document in (report.html, f'<meta charset="utf-8">{report._repr_html_()}'):
        page.open(document)
        for frame in page.all("iframe"):
            page.driver.switch_to.frame(frame)
        assert page.texts("h1") == page.texts("title") == page.texts(".head .value") == [MARKUP]
        assert page.texts("#columns td")[0] == "`a.b` <img src=x>"
        assert not page.all("img")
    page.one(".same").click()
    assert page.downloaded_cells()[1:] == [["'" + MARKUP, "1", "same"]]


def test_theme_follows_the_system_until_it_is_switched(page, lookup_report):
    def is_dark():
        return int(re.search(r"\d+", page.one("body").value_of_css_property("background-color"))[0]) < 128

    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        page.open(lookup_report.html)
        assert is_dark() == (scheme == "dark")
    page.one("#theme").click()
    assert is_dark()


@pytest.mark.parametrize("schema", [LOOKUP, GROUPING], ids=["lookup", "group"])
def test_an_empty_result(page, spark, schema):
    page.open(fs.review(spark.createDataFrame([], schema)).html)
    assert page.texts("#totals dd")[0] == "0"
    assert "NaN" not in page.slide_to(0.1) + page.one("body").text


def test_a_large_result_is_sampled_under_5_mb_and_says_so(page, spark, data_of):
    long_text = "concat(id, repeat('<漢', 200))"  # the costliest characters to embed
    result = spark.range(20_000).selectExpr(
        "id",
        f"{long_text} AS name",
        "id AS Ref_id",
        f"{long_text} AS Ref_name",
        "CAST(IF(id < 3000, 0, 0.5 + id / 40000) AS double) AS _Similarity",
        "CAST(id / 20000 AS double) AS _Confidence",
    )
    report = fs.review(result, on="name", key="id", reference_key="id")
    assert 4_000_000 < len(report.html.encode()) < 5_000_000
    data = data_of(report)
    scores = {int(item["members"][0]["score"] * 100) for item in data["items"] if item["members"]}
    assert sum(data["histogram"]) == 17_000
    assert scores == set(range(57, 100))
    page.open(report.html)
    assert page.texts(".head th")[:2] == ["Input 3000", "Input 3001"]
    assert re.search(r"of 17,000 matches; \d+ of 3,000 unmatched rows.*cut at 300", page.one("#left-out").text)
