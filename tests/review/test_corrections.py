"""The whole loop in a browser: run, look, mark, download, and run again."""

import csv
import random
import re

import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys

import fuzzyspark as fs

KEYS = {"key": "id", "reference_key": "no"}
BUYERS = pd.DataFrame({"id": ["=1", "007", "3"], "name": ["Jonathan Whitfeld", "Margaret Okafor", "The Captain"]})
NAMES = ["Jonathan Whitfield", "Jonathan Whitford", "Margaret Okafor", "Zed Quill", "Ida Voss", "Al Bo"]
CUSTOMERS = pd.DataFrame({"no": [f"0{n}" for n in range(1, 7)], "name": NAMES})


def look_up(**settings):
    return fs.lookup(BUYERS, CUSTOMERS, "name", threshold=0.7, **KEYS, **settings)


def matches(result):
    return dict(zip(result["id"], result["Ref_no"].fillna(""), strict=True))


def listed(page, result):
    page.open(fs.review(result).html).view("doubtful")
    return page


def correct_a_lookup(page):
    """Pick the runner-up for one row and nothing for another, and find the right row for a third."""
    page.view("doubtful")
    page.press("j", "2", "n")
    page.view("alone")
    page.press("j", "f", "quill", Keys.ENTER, "s")
    assert matches(look_up(decisions=page.download())) == {"=1": "02", "007": "", "3": "04"}


def test_any_match_can_be_corrected(page):
    result = look_up()
    assert matches(result) == {"=1": "01", "007": "03", "3": ""}
    correct_a_lookup(page.open(fs.review(result).html))


def test_in_a_notebooks_frame(page):
    correct_a_lookup(page.open_in_notebook(fs.review(look_up())))


@pytest.mark.browser
def test_in_firefox(firefox_page):
    correct_a_lookup(firefox_page.open(fs.review(look_up()).html))
    marked = firefox_page.downloaded_cells()
    firefox_page.driver.refresh()
    assert firefox_page.downloaded_cells() == marked


def test_decisions_accumulate_even_through_a_spreadsheet(page):
    listed(page, look_up()).press("j", "2")
    first = page.downloaded_cells()
    # As Excel saves "CSV (comma delimited)": the cells as they show, with no byte order mark and no needless quotes.
    with (saved := page.folder / "saved.csv").open("w", newline="", encoding="cp1252") as file:
        csv.writer(file).writerows([["left", "right", "decision"], *first, ["gone", "'06", "Same"]])

    listed(page, look_up(decisions=saved))
    assert "2 of 3 applied" in page.one("#learnt").text
    assert page.texts(".row.earlier .label") == ["Match 02"]
    page.search("okafor")
    page.press(Keys.ENTER, "s")
    assert sorted(page.downloaded_cells()) == sorted([*first, ["gone", "'06", "same"], ["'007", "'03", "same"]])

    page.search("")
    page.view("marked")
    assert "Jonathan Whitfield" in page.one("#list").text
    page.one(".row[data-decision=different] .different").click()
    page.driver.refresh()
    assert [cells[2] for cells in page.downloaded_cells()] == ["same"] * 3


def test_a_key_of_several_columns(page):
    def run(**settings):
        return fs.lookup(BUYERS.assign(shop="a"), CUSTOMERS, "name", threshold=0.7, **keys, **settings)

    keys = {"key": ["shop", "id"], "reference_key": "no"}
    listed(page, run()).press("j", "2")
    assert matches(run(decisions=page.download()))["=1"] == "02"
    assert page.one("#flags").text == "--decisions decisions.csv"


def test_a_second_match_for_one_input_is_caught(page):
    listed(page, look_up()).press("j", "s", "k", "2")
    assert page.texts("#contradiction button")[0].endswith("is the same as “Jonathan Whitfield” (01)")
    assert page.marked() == (["Match 01"], [])
    page.one("#contradiction button").click()
    assert page.marked() == (["Candidate 02"], [])

    listed(page, look_up(max_matches=2)).press("j", "1", "k", "2")
    assert len(page.marked()[0]) == 2


def test_under_one_to_one_a_reference_row_is_taken_once(page):
    listed(page, look_up(one_to_one=True)).press("j", "s", "f", "whitfield", Keys.ENTER, "s")
    assert page.one("#contradiction").is_displayed() and len(page.downloaded_cells()) == 1


def test_an_outsider_joins_a_group_with_one_key(page):
    def groups(**settings):
        result = fs.group(CUSTOMERS, "name", threshold=0.99, key="no", **settings)
        return result, result["_key_out"].nunique()

    result, count = groups()
    page.open(fs.review(result).html).view("alone")
    page.press("j", "1")
    assert [set(cells) for cells in page.downloaded_cells()] == [{"'01", "'02", "same"}]
    assert groups(decisions=page.download())[1] == count - 1


def test_a_decision_that_a_state_keeps_can_be_withdrawn(page):
    def groups(**settings):
        return fs.group(CUSTOMERS, "name", threshold=0.99, key="no", state=page.folder / "state", **settings)

    groups(decisions=[("04", "05", "same")])
    page.open(fs.review(groups()).html).view("marked")
    page.one(".same").click()
    assert page.one("#flags").text == "--decisions decisions.csv --withdrawn withdrawn.csv"
    files = {"decisions": page.download(), "withdrawn": page.download("#download-withdrawn", "withdrawn.csv")}
    assert groups(**files)["_group_id"].is_unique


def products():
    """Inputs that are ever less like their reference rows, of which many are like each other."""
    chance = random.Random(5)
    words = ["".join(chance.choices("bdgklmnprstv", k=1) + chance.choices("aeiounrl", k=5)) for _ in range(90)]
    reference = [chance.sample(words, 4) for _ in range(300)]
    inputs = [[chance.choice([word] * 3 + [word[1:], chance.choice(words)]) for word in row] for row in reference]
    frames = (
        {"id": range(300), "name": map(" ".join, inputs)},
        {"no": range(200), "name": map(" ".join, reference[:200])},
    )
    return [pd.DataFrame({name: list(values) for name, values in frame.items()}) for frame in frames]


@pytest.mark.parametrize(("threshold", "slid_to"), [("auto", 0.9), (0.5, 0.8), (0.8, 0.5)])
def test_the_run_that_the_slider_names_gives_what_it_promises(page, threshold, slid_to):
    def run(**settings):
        settings = {"threshold": threshold, "decisions": [(250, 0, "same")], **settings}
        return fs.lookup(*products(), "name", **KEYS, **settings)

    first = run()
    promise = page.open(fs.review(first).html).slide_to(slid_to)
    option, value, rows = re.match(r"With (\S+) ([\d.]+), (?:about )?(\d+) rows would match", promise).groups()
    named = {
        "--threshold": {"threshold": float(value)},
        "--likely-confidence": {"likely": fs.Cutoff(confidence=float(value))},
    }
    second = run(**named[option])
    assert fs.summary(first).matched != fs.summary(second).matched == int(rows)
    both = first["Ref_no"].notna() & second["Ref_no"].notna()
    assert first["Ref_no"][both].equals(second["Ref_no"][both])
    if threshold == "auto":
        assert page.slide_to(0).startswith('No setting lowers the bar of "auto"')


@pytest.mark.parametrize("task", ["lookup", "group"])
def test_the_page_opens_on_the_questions_and_the_next_one_says_what_they_did(page, task):
    inputs, reference = products()
    rows = pd.concat([inputs, reference.assign(id=reference["no"] + len(inputs)).drop(columns="no")])

    def run(**settings):
        if task == "group":
            return fs.group(rows, "name", key="id", **settings)
        return fs.lookup(inputs, reference, "name", **KEYS, **settings)

    asked = fs.questions(first := run(), 30)[["left", "right"]].to_numpy().tolist()
    answers = ["same" if (left - right) % len(inputs) == 0 else "different" for left, right in asked]
    page.open(fs.review(first).html)
    assert page.one("#prompt").text.startswith("Question 1 of 30") and len(page.all(".card")) == 1
    ActionChains(page.driver).double_click(page.one(".different")).perform()
    assert page.one("#prompt").text.startswith("Question 2 of 30")
    page.press("u", *(answer[0] for answer in answers[:20]))
    page.driver.refresh()
    page.press(*(answer[0] for answer in answers[20:]))
    assert page.one("#flags").text == "--decisions decisions.csv"
    assert page.downloaded_cells() == [[*map(str, pair), answer] for pair, answer in zip(asked, answers, strict=True)]

    second = run(decisions=page.download())
    lesson, said = fs.summary(second).model.lesson, page.open(fs.review(second).html).one("#learnt").text
    assert "30 of 30 applied" in said and f"accepts {lesson.moved_in} more" in said
    assert f"{lesson.precision_low:.1%} to {lesson.precision_high:.1%}" in said
    assert page.one("#status").text.startswith("0 of 30 answered")


def test_summaries_and_explanations_show_in_a_notebook(page):
    name = "<img src=x> $a$"
    rows = pd.DataFrame({name: ["<b>Ann</b> Lee", "Ann Leigh"], "id": [1, 2]})
    result = fs.group(rows, name, threshold=0.99, key="id")
    page.open_in_notebook(fs.summary(result))
    assert page.texts("b")[0].startswith("group: 2 rows, 2 groups") and page.texts("td")[::2] == [name, "100%", ""]
    page.open_in_notebook(fs.explain(result, 1, 2))
    assert page.texts("td")[:3] == [name, "<b>Ann</b> Lee", "Ann Leigh"] and "'leigh'" in page.texts("td")[5]
    assert "lost at threshold" in page.one("body").text and len(page.all("b, img")) == 1
