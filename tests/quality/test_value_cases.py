"""Each kind of value, pair by pair, with the kind left to be inferred."""

import re
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import fuzzyspark as fs

SAME, DIFFERENT = 0.8, 0.62  # the least similarity of the one, and the most of the other


def read_cases():
    _, *parts = re.split(r"(?m)^\[(.*)\]\n", Path(__file__).with_name("value_cases.txt").read_text(encoding="utf-8"))
    return {
        heading: [tuple(re.split(" (!?=) ", line)) for line in lines.splitlines() if line]
        for heading, lines in zip(parts[::2], parts[1::2], strict=True)
    }


CASES = read_cases()


@cache
def scored(heading):
    """An exact column keeps each value to its own partner."""
    left, right = (pd.DataFrame({"value": [case[side] for case in CASES[heading]]}).reset_index() for side in (0, 2))
    return fs.lookup(left, right, on=["value", fs.Exact("index")], threshold=0, exhaustive=True)


@pytest.mark.parametrize("heading", CASES)
def test_the_kind_is_inferred(heading):
    kind, _, trait = heading.partition(": ")
    reading = fs.summary(scored(heading)).on[0].reading
    assert reading.kind == kind
    assert trait in ("", "years", *reading.traits)


@pytest.mark.parametrize("heading", CASES)
def test_one_thing_scores_high_and_two_things_low(heading):
    scores = zip(CASES[heading], scored(heading)["_Similarity"], strict=True)
    wrong = [(*case, score) for case, score in scores if (score < SAME if case[1] == "=" else score > DIFFERENT)]
    assert not wrong
