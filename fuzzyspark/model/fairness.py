"""Whether people's answers are a fair sample of the pairs near the boundary, as answers to questions are.

A steward's corrections are not: they list only mistakes, so they show which kinds of pair go wrong, but not how often.
Nor is a list of known matches. The answers themselves say which sort they are.
"""

from dataclasses import replace

import numpy as np

from fuzzyspark.model.columns import ramp
from fuzzyspark.model.model import BAR
from fuzzyspark.model.questions import LEEWAY, SHIFT_SPREAD, lots, most_telling
from fuzzyspark.model.sample import Sample, Standing
from fuzzyspark.model.weights import sigmoid, softmax

SHIFTS = np.linspace(-8, 8, 65)  # that answers can make, in log odds
LOG_PRIOR = -np.square(SHIFTS / SHIFT_SPREAD) / 2
WRONG_ANSWERS = 0.06
# The log of how much likelier a mistake is to be reported than a right answer, and how often that is so.
BIASES = {0: 0.7, 2: 0.1, 5: 0.2}
LISTS_OF_MATCHES = 0.1  # how often answers are chosen for being "same"
FIRST_QUESTIONS, LEAST_ASKED = 10, 7  # with fewer of them answered, it may be by chance
FAR_OUT = 0.5, 0.7  # the share of the first answers that go one way against a model which is far out


def asked_first(sample: Sample, before: Standing, answered: np.ndarray) -> np.ndarray:
    """Which `answered` pairs are the model's first questions. Decisions change the sample a little, so the model that
    asked them may have had other log odds."""
    lot, allowed = lots(sample), sample.features.comparison.allowed
    standings = (replace(before, every=before.every + drift) for drift in (-LEEWAY, 0, LEEWAY))
    first = np.concatenate([most_telling(sample, each, None, FIRST_QUESTIONS, allowed) for each in standings])
    asked = np.isin(lot[answered], lot[first])
    return asked & (asked.sum() >= LEAST_ASKED)


def chance_of_fair_sample(odds: np.ndarray, same: np.ndarray, asked: np.ndarray) -> float:
    """For the answers beyond the `asked` ones, which are fair. No shift explains answers that go against the model on
    both sides, and only an unlikely one, on one side.

    Unless some were asked, a fair sample also confirms the model on both sides. One is not enough, because clustering
    parts some pairs that the model accepts, and their corrections look like confirmations.
    """
    accepted = odds > BAR
    leanings = [(np.where(accepted, -bias, bias), share) for bias, share in BIASES.items()]
    if asked.any():
        leanings.append((np.full(len(odds), np.inf), LISTS_OF_MATCHES))
    evidence = [
        np.log(share) + np.logaddexp.reduce(_log_posterior(np.where(asked, odds, odds + leaning), same))
        for leaning, share in leanings
    ]
    chance = softmax(np.array(evidence))[0]
    if not asked.any():
        return float(chance * (1 - 0.5 ** min((same & accepted).sum(), (~same & ~accepted).sum())))
    # Where the first answers show that the model is far out, the later ones go against it too.
    one_way = abs(same[asked].sum() - accepted[asked].sum()) / FIRST_QUESTIONS
    return float(max(chance, ramp(one_way, *FAR_OUT)))


def belief_in_shifts(odds: np.ndarray, same: np.ndarray) -> np.ndarray:
    """How probable fair answers make each of `SHIFTS`."""
    return softmax(_log_posterior(odds, same))


def _log_posterior(odds: np.ndarray, same: np.ndarray) -> np.ndarray:
    chance = sigmoid((odds + SHIFTS[:, None]) * np.where(same, 1, -1))
    return LOG_PRIOR + np.log(WRONG_ANSWERS + (1 - 2 * WRONG_ANSWERS) * chance).sum(axis=1)
