"""What the summary says of a fit: how much it had to go by, and whether it is unsure."""

import numpy as np

from fuzzyspark.model.boundary import MOST_LENIENT
from fuzzyspark.model.model import Model
from fuzzyspark.model.weights import sigmoid

DOUBT = 1.0  # the usual error of a fitted boundary, in log odds
UNSURE = 0.15  # the share of the matches that hang on that error, from which the summary says so
STRAINED = MOST_LENIENT - 0.3  # a shift so near its limit that the table might have taken it further
QUESTIONS = "answers to fs.questions or the review page"


def note_on(model: Model, odds: np.ndarray) -> str:
    """`odds` are the model's, for the sampled pairs that it has to decide."""
    if not len(odds):
        return "priors only: there was nothing to learn from"
    chance = sigmoid(odds)
    if model.task == "group":
        note = f"fitted on {len(odds):,} pairs, about {chance.sum():,.0f} of them matches"
    else:
        note = f"fitted on {len(odds):,} rows with no exact match, about {chance.mean():.0%} of which have a match"
    if model.lesson:
        note += f"; taught by {model.lesson.answers:,} decisions"
        if model.lesson.doubt <= DOUBT:
            return note

    possible = odds[odds > -DOUBT]
    if not len(possible):
        return f"{note}; unsure whether very unlike rows match, which {QUESTIONS} would settle"
    if (hanging := (possible < DOUBT).mean()) >= UNSURE:
        return f"{note}; unsure of {hanging:.0%} of the matches, which {QUESTIONS} would settle"
    if model.leniency > STRAINED:
        return f"{note}; unsure, as it took very unlike rows for matches, which {QUESTIONS} would settle"
    return note
