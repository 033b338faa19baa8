"""The tutorial again, with every decision made on the review page as its steps say."""

from pathlib import Path

from test_tutorial import follow_tutorial

# By the ids of the customers' rows, and then of the orders.
ONE_PERSON = [
    {"1", "6", "13", "501"},
    {"2", "10", "502"},
    {"7", "12"},
    {"4", "16"},
    {"8", "15", "503"},
    {"11", "504"},
    {"9", "505"},
]


def answer_questions(page):
    assert page.one("#prompt").text.startswith("Question 1 of")
    while page.one("#prompt").text.startswith("Question"):
        asked = page.one("#prompt").text
        pair = {label.get_attribute("title") for label in page.all("#list [role=rowheader]")}
        page.press("s" if any(pair <= person for person in ONE_PERSON) else "d")
        assert page.one("#prompt").text != asked


def mark(page, tab, card, row, button):
    page.one("#views").find_element("xpath", f"button[starts-with(., '{tab}')]").click()
    line = page.one(f".card:has(.head [title='{card}']) .row:has([title='{row}'])")
    if line.get_attribute("data-decision") != button.lower():
        line.find_element("xpath", f".//button[. = '{button}']").click()


def test_the_tutorial_in_a_browser(page, tmp_path, monkeypatch, capsys):
    reviews = [
        ("out/groups.html", [("Most doubtful", "14", "5", "Different"), ("Alone", "8", "15", "Same")]),
        ("out/orders.html", [("Unmatched", "503", "15", "Same")]),
    ]

    def download(shown):
        report, corrections = reviews.pop(0)
        page.driver.get(Path(report).absolute().as_uri())
        page.one("#others").click()
        answer_questions(page)
        for correction in corrections:
            mark(page, *correction)
        assert set(shown.splitlines()[1:]) <= {",".join(cells) for cells in page.downloaded_cells()}
        return page.folder / "decisions.csv"

    monkeypatch.chdir(tmp_path)
    follow_tutorial(download, capsys)
    assert reviews == []
