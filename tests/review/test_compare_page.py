"""Judging the disagreements of two results in a browser."""

import pandas as pd

import fuzzyspark as fs

MARKUP = "<img src=x onerror=alert(1)></script>"


def click(card, label):
    card.find_element("xpath", f".//button[text()='{label}']").click()


def test_a_judged_sample_says_which_result_is_better(page):
    rows = pd.DataFrame({"id": range(60), "name": [f"{MARKUP} {number}" for number in range(60)]})
    old, new = rows.assign(Ref_id="old", Ref_name="Kestrel"), rows.assign(Ref_id="new", Ref_name="Marigold")
    html = fs.compare(old, new, key="id").report().html
    cards = page.open(html).all(".card")
    assert len(cards) == 50 and MARKUP in cards[0].text and "result chose" not in cards[0].text
    letters = [
        next(row.text[0] for row in card.find_elements("css selector", ".candidate") if "Marigold" in row.text)
        for card in cards[:10]
    ]
    assert set(letters) == {"A", "B"}

    for card, letter in zip(cards[:2], letters, strict=False):
        click(card, f"{letter} is right")
    assert "too early" in page.one("#verdict").text and f"The new result chose {letters[0]}" in cards[0].text
    for card, letter in zip(cards[2:9], letters[2:], strict=False):
        click(card, f"{letter} is right")
    click(cards[9], "Neither")
    expected = [
        "The old result is right in 0 of 10 judged (0%; 95% interval 0% to 28%).",
        "The new result is right in 9 of 10 judged (90%; 95% interval 60% to 98%).",
        "The new result is better.",
    ]
    assert page.one("#verdict").text.splitlines() == expected
    assert page.open(html).one("#verdict").text.splitlines() == expected


def test_a_groupings_answers_can_be_taken_back_and_downloaded_as_decisions(page):
    rows = pd.DataFrame({"id": [1, 2, 3], "name": ["Ann Lee", "Anne Lee", "Bo Chan"]})
    page.open(fs.compare(rows.assign(_key_out=[1, 1, 3]), rows.assign(_key_out=[1, 2, 3]), key="id").report().html)
    (card,) = page.all(".card")
    click(card, "Different")
    assert "The new result is right in 1 of 1 judged (100%)." in page.one("#verdict").text
    click(card, "Different")
    assert "Judge some" in page.one("#verdict").text
    click(card, "Same")
    assert "The old result is better." in page.one("#verdict").text
    assert list(map(sorted, page.downloaded_cells())) == [["1", "2", "same"]]


def test_downloaded_decisions_name_a_composite_key_as_a_run_does(page):
    rows, key = pd.DataFrame({"system": ["crm", "a|b"], "id": [1, 1], "name": ["Ann Lee", "Bo Chan"]}), ["system", "id"]
    new = fs.group(rows, "name", key=key, threshold=0.9)
    page.open(fs.compare(rows.assign(_key_out=1), new, key=key).report().html)
    click(page.one(".card"), "Same")
    decided = fs.group(rows, "name", key=key, threshold=0.9, decisions=list(map(tuple, page.downloaded_cells())))
    assert (new["_key_out"].nunique(), decided["_key_out"].nunique()) == (2, 1)
