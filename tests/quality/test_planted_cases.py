"""The pairs of value_cases.txt, planted among 2,000 made-up rows that have duplicates of their own."""

import random

import pandas as pd
import pytest
from test_value_cases import CASES

import fuzzyspark as fs
from fuzzyspark.text.lexicon import listed

ROWS, DUPLICATES = 2_000, 200
FOUND = 0.85  # of the pairs that are one thing


class Filler:
    def __init__(self):
        self.rng = rng = random.Random(0)
        self.given, self.family = (rng.sample(listed(f"names_{which}"), 500) for which in ("female", "family"))
        self.nouns = rng.sample([word for word in listed("words_en") if len(word) > 4], 600)

    def words(self, *lists):
        return " ".join(map(self.rng.choice, lists)).title()

    def value(self, kind):
        if kind == "person":
            return self.words(self.given, self.family)
        if kind == "organisation":
            return self.words(self.family, self.nouns, ["Ltd", "Inc", "GmbH", "LLC", ""])
        if kind == "address":
            return f"{self.rng.randrange(1, 400)} {self.words(self.family, ['Street', 'Road', 'Ave', 'Lane'])}"
        return self.words(self.family[:100], self.nouns, self.nouns)

    def rest(self, kind):
        """The other columns, which twins share."""
        born = f"{self.rng.randrange(1940, 2010)}-{self.rng.randrange(1, 13):02}-{self.rng.randrange(1, 29):02}"
        return (self.value("address"), born) if kind == "person" else ()

    def row(self, kind):
        return self.value(kind), *self.rest(kind)

    def mistyped(self, row):
        at = self.rng.choice([at for at, letter in enumerate(row[0]) if letter.islower()])
        return row[0][:at] + row[0][at + 1 :], *row[1:]


def planted(heading):
    """Two tables that start with the sides of the cases."""
    kind, filler = heading.partition(":")[0], Filler()
    cases = [(case, filler.rest(kind)) for case in CASES[heading]]
    others = [filler.row(kind) for _ in range(ROWS)]
    left = [*((case[0], *rest) for case, rest in cases), *map(filler.mistyped, others[:DUPLICATES])]
    right = [*((case[2], *rest) for case, rest in cases), *others]
    return [pd.DataFrame(rows).add_prefix("column") for rows in (left, right)]


def joined(heading, task):
    """For each case, whether its two sides end up together."""
    left, right = planted(heading)
    on, count = list(left), len(CASES[heading])
    if task == "lookup":
        return list(fs.lookup(left, right, on)["Ref_column0"][:count].fillna("") == right["column0"][:count])
    groups = fs.group(pd.concat([left, right], ignore_index=True), on)["_key_out"].to_numpy()
    return list(groups[:count] == groups[len(left) :][:count])


@pytest.mark.parametrize("task", ["lookup", "group"])
@pytest.mark.parametrize("heading", ["person: whole names", "organisation", "address", "text"])
def test_twins_and_neighbours_stay_apart_and_other_spellings_meet(heading, task):
    results = list(zip(CASES[heading], joined(heading, task), strict=True))
    assert [case for case, together in results if together and case[1] == "!="] == []
    same = [together for case, together in results if case[1] == "="]
    assert sum(same) >= FOUND * len(same), [case for case, together in results if not together and case[1] == "="]
