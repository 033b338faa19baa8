"""The page in a real browser, on results written out by hand so that every figure is known."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest
from results import GROUPING, LOOKUP, data_of, table
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

import fuzzyspark as fs

MARKUP = "</script><img src=x onerror=\"document.title='hacked'\"><!--<script>$title &amp;"


@pytest.fixture(scope="module")
def looked_up():
    rows = [
        ("1", "Ana Reyes", "10", "Ana Reyes", 1.0, 0.99, 1.0, 1, "solid"),
        ("2", "Jon Whitfield", "20", "WHITFIELD, John", 0.9, 0.95, 0.9, 1, "solid"),
        ("3", "Chapter 4", "30", "Chapter 1", 0.85, 0.4, 0.85, 1, "likely"),
        ("3", "Chapter 4", "31", "Chapter 2", 0.85, 0.3, 0.85, 2, "likely"),
        ("4", "José Mc Kay", "40", "Jose McKay Ltd", 0.57, 0.7, 0.57, 1, "likely"),
        ("5", "A. R.", None, None, 0.0, 0.0, 0.0, 1, "none"),
        ("6", " ", None, None, 0.0, 0.0, 0.0, 1, "none"),
    ]
    return table(rows, LOOKUP)


@pytest.fixture(scope="module")
def lookup_report(looked_up):
    return fs.review(looked_up, key="id", reference_key="no")


@pytest.fixture(scope="module")
def group_report():
    big = 2**62  # past what a JavaScript number or a spreadsheet holds exactly
    rows = [("Acme", big, big, 1.0), ("Acme Inc", big + 1, big, 0.7), ("Lone", 7, 7, 1.0)]
    rows += [("Borealis", 100, 100, 1.0), ("Boreal", 101, 100, 0.6)]
    rows += [(f"Borealis {n}", 102 + n, 100, 0.95) for n in range(48)]
    return fs.review(table([(*row, "clean", row[3]) for row in rows], GROUPING))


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
    assert page.texts(".member .label") == ["Match 30", "Match 31", "Match 40", "Match 20", "Match 10"]
    assert page.texts("mark") == ["4", "1", "2", "é", "e", "Ltd", "h"]
    assert page.texts(".why")[::4] == ["similar name (4 against 1: a conflict)", "same name"]
    assert page.texts("#columns td") == ["name", "–", "17%", "–"]
    assert page.one("#left-out").text.startswith("A written result does not hold the other candidates")


def test_without_a_summary_the_slider_counts_scores_and_promises_nothing(page, lookup_report):
    page.open(lookup_report.html)
    assert page.one("#threshold").text == "lowest accepted 0.57"
    assert page.slide_to(0.85) == (
        "1 of this run's 4 score under 0.85. "
        "A run with that threshold may choose other matches, so only that run can tell its count."
    )
    assert page.texts(".member.under .label") == ["Match 40"]
    assert page.slide_to(0.86).startswith("2 of this run's 4")
    page.view("near")
    page.slide_to(0.99)
    assert page.texts(".member .label")[0] == "Match 10"
    page.one("#reset").click()
    assert page.one("#slider").get_property("value") == "0.57"


def test_search_covers_matched_and_unmatched_rows(page, lookup_report):
    page.open(lookup_report.html).press("/", "kay JOSÉ")
    assert page.texts(".head .label") == ["Input 4"]
    page.search("a. r.")
    assert page.texts(".head .label") == ["Input 5"]
    page.search("nobody")
    assert page.one("#status").text == "0 found among the rows on this page"


def test_marks_by_keyboard_and_mouse_survive_a_reload_and_download(page, lookup_report):
    page.open(lookup_report.html).press("j", "d", "j", "s", "s", "k", "u")
    page.all(".member .different")[4].click()
    page.all(".member .same")[4].click()
    page.driver.refresh()
    assert page.downloaded_cells() == [
        ["3", "30", "different"],
        ["4", "40", "same"],
        ["1", "10", "same"],
    ]


def test_an_unmatched_row_can_be_paired_with_a_reference_row(page, lookup_report):
    page.open(lookup_report.html).search("A. R.")
    page.press(Keys.ENTER, "p", "/", "reyes", Keys.ENTER, "p")
    assert page.downloaded_cells() == [["5", "10", "same"]]
    assert page.one("#flags").text == "--key id --reference-key no --decisions decisions.csv"


def test_without_keys_the_page_asks_for_them(page, looked_up):
    page.open(fs.review(looked_up.append_column("city", [["Oslo"] * 7])).html).press("j", "d")
    page.one("#download").click()
    assert page.texts("#left-key option") == ["choose…", "name", "id"]
    Select(page.one("#left-key")).select_by_visible_text("id")
    Select(page.one("#right-key")).select_by_visible_text("no")
    assert page.downloaded_cells() == [["3", "30", "different"]]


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
    assert page.slide_to(0.8).startswith("2 of this run's 50 score under 0.80. A run with that threshold forms")


def test_long_keys_keep_every_digit(page, group_report):
    page.open(group_report.html).view("loosest")
    page.press("j", "d")
    assert page.downloaded_cells() == [[f"'{2**62}", f"'{2**62 + 1}", "different"]]


def test_any_key_comes_back_and_none_is_a_formula(page):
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
    page.open(fs.review(table(rows, LOOKUP), key="id", reference_key="no").html)
    page.press("j", "s" * len(keys))
    cells = page.downloaded_cells()
    assert all(re.match(r"['\w]", cell) for line in cells for cell in line)
    named = table([(key, "x") for key in keys], "id name")
    again = fs.lookup(named, named, "name", key="id", reference_key="id", decisions=page.folder / "decisions.csv")
    assert sorted(fs.summary(again).decisions) == sorted((key, key, "same") for key in keys)


def test_markup_shows_as_text_in_a_file_and_in_a_notebook(page):
    row = (MARKUP, MARKUP, "1", "other", 0.9, 0.9, 0.9, 1, "<img>")
    result = table([row], [name.replace("name", "`a.b` <img src=x>") for name in LOOKUP.split()])
    report = fs.review(result, key="id", reference_key="no", title=MARKUP)
    for opened in (lambda: page.open(report.html), lambda: page.open_in_notebook(report)):
        opened()
        assert page.texts("h1") == page.texts("title") == page.texts(".head .value") == [MARKUP]
        assert page.texts("#columns td")[0] == "`a.b` <img src=x>"
        assert not page.all("img")
    page.one(".same").click()
    assert page.one("#unsaved").is_displayed()
    assert page.downloaded_cells() == [["'" + MARKUP, "1", "same"]]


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
def test_an_empty_result(page, schema):
    page.open(fs.review(table([], schema)).html)
    assert page.texts("#totals dd")[0] == "0"
    assert "NaN" not in page.slide_to(0.1) + page.one("body").text


def test_a_large_result_is_sampled_under_5_mb_and_says_so(page):
    ids = np.arange(20_000)
    texts = [f"{n}{'<漢' * 200}" for n in ids]  # the costliest characters to embed
    scores = {"_Similarity": np.where(ids < 3000, 0, 0.5 + ids / 40000), "_Confidence": ids / 20000}
    result = pa.table({"id": ids, "name": texts, "Ref_id": ids, "Ref_name": texts, **scores})
    report = fs.review(result, on="name", key="id", reference_key="id")
    assert 4_000_000 < len(report.html.encode()) < 5_000_000
    data = data_of(report)
    scores = {int(item["members"][0]["score"] * 100) for item in data["items"] if item["members"]}
    assert sum(data["histogram"]) == 17_000
    assert scores == set(range(57, 100))
    page.open(report.html)
    assert page.texts(".head .label")[:2] == ["Input 3000", "Input 3001"]
    assert re.search(r"of 17,000 matches; \d+ of 3,000 unmatched rows.*cut at 300", page.one("#left-out").text)


def test_marks_made_in_two_tabs_are_all_kept(page, lookup_report):
    page.open(lookup_report.html)
    first, address = page.driver.current_window_handle, page.driver.current_url
    page.driver.switch_to.new_window("tab")
    page.driver.get(address)
    page.all(".member .same")[2].click()
    second = page.driver.current_window_handle
    page.driver.switch_to.window(first)
    page.all(".member .different")[3].click()
    page.driver.switch_to.window(second)
    page.all(".member .same")[4].click()
    page.driver.close()
    page.driver.switch_to.window(first)
    expected = [["4", "40", "same"], ["2", "20", "different"], ["1", "10", "same"]]
    assert page.downloaded_cells() == expected
    page.driver.refresh()
    assert page.downloaded_cells() == expected


def test_keys_act_on_the_row_that_was_found(page, group_report):
    page.open(group_report.html).press("/", "boreal")
    assert page.driver.execute_script("return [...CSS.highlights.get('hit')].map(String)")[:2] == ["Boreal"] * 2
    folded = data_of(group_report)["items"][0]["members"][20]
    for wanted in (folded["key"], folded["values"][0].replace("Borealis", "realis")):
        page.search(wanted)
        page.press(Keys.ENTER)
        assert page.focused() == folded["key"]
    page.press("d")
    assert page.downloaded_cells() == [["100", folded["key"], "different"]]


def test_a_chain_of_marks_that_contradicts_itself_is_caught(page):
    rows = [("Ann", 1, 1, 1.0), ("Anne", 2, 1, 0.8), ("Anna", 3, 1, 0.9)]
    page.open(fs.review(table(rows, "name _key_in _key_out _score")).html).press("j", "s", "d", "k", "p", "j", "p")
    assert page.texts("#contradiction button") == [
        "Withdraw: “Ann” (1) is the same as “Anne” (2)",
        "Withdraw: “Ann” (1) is different from “Anna” (3)",
        "Cancel the new mark",
    ]
    assert len(page.downloaded_cells()) == 2
    page.all("#contradiction button")[1].click()
    assert page.downloaded_cells() == [["1", "2", "same"], ["2", "3", "same"]]
    page.all(".different")[1].click()
    assert len(page.all("#contradiction button")) == 3
    page.press(Keys.ESCAPE)
    assert page.marked() == (["2"], [])


def test_undo_takes_back_the_last_marks_and_a_double_click_leaves_one(page, lookup_report):
    page.open(lookup_report.html).press("j", "j", "j", "s", "d", "u")
    assert page.marked() == (["Match 40"], []) and page.focused() == "Match 20"
    page.press("u")
    assert page.marked() == ([], []) and page.focused() == "Match 40"
    ActionChains(page.driver).double_click(page.one(".same")).perform()
    assert page.marked() == (["Match 30"], [])


@pytest.fixture(scope="module")
def long_report():
    rows = [(f"in{n}", f"buyer {n}", f"r{n}", f"name {n}", 0.9, n / 100, 0.9, 1, "likely") for n in range(100)]
    return fs.review(table(rows, LOOKUP), key="id", reference_key="no")


def test_finishing_a_pair_returns_to_where_it_began(page, long_report):
    page.open(long_report.html).press("j" * 41)
    scrolled = page.driver.execute_script("return scrollY")
    page.press("f", "name 77", Keys.ENTER, "s")
    assert page.marked() == (["Paired r77"], ["Match r40"])
    assert (page.focused(), page.one("#views [aria-pressed=true]").text) == ("Match r40", "Most doubtful")
    assert page.driver.execute_script("return scrollY") == pytest.approx(scrolled, abs=100)
    page.search("buyer 93")
    assert page.texts(".head .label") == ["Input in93"]


def test_a_reference_row_that_is_not_on_the_page_is_named_by_its_id(page, long_report):
    page.open(long_report.html).press("j", "f", "R-5000", Keys.ENTER, "s")
    assert page.downloaded_cells() == [["in0", "r0", "different"], ["in0", "R-5000", "same"]]


@pytest.mark.parametrize("width", [960, 390])
def test_a_narrow_window_shows_every_button(page, width):
    values = ["שלום עולם " * 8, *(["x" * 70] * 5)]
    names = [f"{prefix}c{n}" for prefix in ("", "Ref_") for n in range(6)]
    result = table([("1", "2", 0.9, *values, *values)], ["id", "Ref_id", "_Similarity", *names])
    report = fs.review(result, on=names[:6], key="id", reference_key="id")
    size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    try:
        page.open(report.html)
        assert 0 < max(button.rect["x"] + button.rect["width"] for button in page.all(".actions button")) <= width
        page.one(".find").click()
        assert page.driver.execute_script("return document.documentElement.scrollWidth") <= width
        assert page.texts("#pairing bdi")[0].startswith("שלום")
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_moving_visits_folded_members_and_starts_from_what_is_in_sight(page, group_report, long_report):
    page.open(group_report.html).press("j" * 8)
    assert page.focused() == data_of(group_report)["items"][0]["members"][7]["key"]
    page.open(long_report.html).press("j")
    page.driver.execute_script("document.querySelectorAll('.card')[20].scrollIntoView()")
    page.press("j")
    assert page.focused() in ("Match r19", "Match r20")


def test_tabs_narrow_a_search_and_long_ids_keep_their_start(page, lookup_report, group_report):
    page.open(lookup_report.html).search("a r")
    assert page.texts(".head .label") == ["Input 3", "Input 1", "Input 5"]
    page.view("alone")
    assert page.texts(".head .label") == ["Input 5"]
    page.open(group_report.html).view("loosest")
    assert page.texts(".head .label")[0] == f"Canonical {2**62}"
