"""Where matches end in the table at hand, without labels: a shift of every pair's log odds.

The shift stands for the share of rows that have a match, and for how dirty the matches are. Each kind of evidence is a
curve over the possible shifts. The priors weigh the curves into a log density, and the shift is its mean. So it is
continuous in the scores, and it goes to 0 as the sample shrinks.
"""

from dataclasses import dataclass, replace

import numpy as np

from fuzzyspark.model.sample import Sample, Standing
from fuzzyspark.model.weights import Weights, sigmoid, softmax

STEP = 0.25
# However little a table shows of any match, it may hold a few clear ones. A lookup's runners-up give it more to go by.
STRICTEST = {"group": -1.5, "lookup": -2.75}
MOST_LENIENT = 6.0
SHIFTS = np.arange(min(STRICTEST.values()), MOST_LENIENT + STEP, STEP)
PRIOR = {"leniency": SHIFTS, "size": SHIFTS**2}  # the curves that are the same for every table
LEVELS = np.arange(-20, 20 + STEP, STEP)  # of log odds
PAST = LEVELS + SHIFTS[:, None]  # how far each shift puts each level past the boundary
NEAR, ABOVE = np.exp(-np.square(PAST / 0.8) / 2), sigmoid(2 * PAST)  # soft counts of pairs at the boundary, and past it
AROUND = np.exp(-np.square(PAST / 1.6) / 2)  # and of those in the wider valley
MOST_INPUTS = 1_500
HALF_TRUST = 25  # input records or likely pairs, at which half of the shift is made
REMOTE = -6.0  # the log odds below which a pair is no witness
FEW_PAIRS, FEW_PAIRS_PER_RECORD = 5, 0.002  # lower counts than these are noise
# A runner-up that the search passed over, as a share of the usual one that it found. It passes over more of the good
# ones as the reference grows from the first of these sizes to the second.
UNSEEN_DECOY = np.log([100_000, 500_000]), (0.7, 1.0)
FEW_DECOYS = 3
LEAST_UNMATCHED = 0.02  # of a lookup's inputs
MOST_WRONG = 1.5  # an estimated share, which noise can take far past 1
DUPLICATE_SCORE, DUPLICATE_SHARE = 0.5, 0.08  # so many runners-up this good show that the reference has duplicates

Curves = dict[str, np.ndarray]


@dataclass(frozen=True)
class Evidence:
    witnesses: float
    shifts: np.ndarray
    curves: Curves

    @property
    def trust(self) -> float:
        return self.witnesses**2 / (self.witnesses**2 + HALF_TRUST**2)

    def averaged(self, other: "Evidence") -> "Evidence":
        """With what other scores of the same pairs say."""
        return replace(self, curves={name: (curve + other.curves[name]) / 2 for name, curve in self.curves.items()})

    def shift(self, weights: Weights) -> float:
        log_density = np.sum([weight * self.curves[name] for name, weight in weights.items()], axis=0)
        return float(self.trust * self.shifts @ softmax(log_density))


def evidence_of(task: str, sample: Sample, standing: Standing) -> Evidence:
    witnesses, curves = (_of_grouping if task == "group" else _of_lookup)(sample, standing)
    allowed = STRICTEST[task] <= SHIFTS
    return Evidence(witnesses, SHIFTS[allowed], {name: curve[allowed] for name, curve in (PRIOR | curves).items()})


def _of_grouping(sample: Sample, standing: Standing) -> tuple[float, Curves]:
    """Matches end where pairs are few, with many above. And the more records have a duplicate, the likelier each is.

    Pairs that chance explains, such as namesakes, can stand apart from the rest too, but they are no sign of matches.
    """
    pairs, few = _histogram(standing.odds), FEW_PAIRS + FEW_PAIRS_PER_RECORD * sample.records
    telling = _histogram(standing.odds, sample.features.beyond_chance[standing.pairs])
    closest = _histogram(_closest(sample, standing))
    texts = _histogram(standing.odds, sample.features.named("weakest_text")[standing.pairs])
    curves = {
        "density": np.log(NEAR @ pairs + few),
        "wider_density": np.log(AROUND @ pairs + few),
        "matches": np.log(ABOVE @ telling + few),
        "density_of_closest": np.log(NEAR @ closest + few),
        "matched_share": _integral(ABOVE @ closest / (closest.sum() + FEW_PAIRS)),
        # Pairs at the boundary whose names agree are dirty matches more often than relatives.
        "agreeing_text": _integral((NEAR @ texts + few * texts.sum() / max(pairs.sum(), 1)) / (NEAR @ pairs + few)),
    }
    return sigmoid(standing.odds - REMOTE).sum(), curves


def _closest(sample: Sample, standing: Standing) -> np.ndarray:
    """The log odds of each sampled record's best pair."""
    left, right = sample.left[standing.pairs], sample.right[standing.pairs]
    sampled = right <= left.max(initial=0)
    records, odds = np.append(left, right[sampled]), np.append(standing.odds, standing.odds[sampled])
    order = np.argsort(-odds, kind="stable")
    return odds[order][np.unique(records[order], return_index=True)[1]]


def _of_lookup(sample: Sample, standing: Standing) -> tuple[float, Curves]:
    """A runner-up is a decoy: it shows what would have been found if the input had no match, be that a relative or a
    sister firm. A shift says how many inputs have a match, and so how many of the best candidates are wrong. It is the
    right shift if those wrong ones score as the decoys do.
    """
    some = slice(None, None, 1 + len(standing.odds) // MOST_INPUTS)
    best, count = standing.odds[some], max(len(standing.odds[some]), 1)
    matched, table = sigmoid(best + SHIFTS[:, None]), sample.features.columns.of_table
    share, doubt = matched.sum(axis=1) / count, matched * (1 - matched)
    unmatched = 1 + LEAST_UNMATCHED - share
    unseen = np.interp(np.log1p(sample.features.columns.records), *UNSEEN_DECOY)
    # A duplicate of the right row is no decoy, and no reason to be strict.
    duplicates = np.tanh(sigmoid(2 * (standing.next_scores[some] - DUPLICATE_SCORE)).sum() / count / DUPLICATE_SHARE)
    curves = {
        "few_decoys": _integral(_room(best, standing.runners_up[some], matched, unmatched, unseen) / count),
        "wrong_share": _integral(_wrong_share(standing, unmatched)) * (1 - duplicates),
        "doubt": doubt.sum(axis=1) / count,
        "matches": np.log(share + 0.01),
        # Best candidates at the boundary that are far ahead of their runners-up are matches.
        "lead": _integral(doubt @ standing.clearness[some] / (doubt.sum(axis=1) + 1)),
        "duplicates": duplicates * SHIFTS,
        "matches_with_duplicates": duplicates * _integral(share),
        # Two sources seldom describe a thing in the same words.
        "descriptions": table["prose"] * (1 - table["few_columns"]) * SHIFTS,
    }
    return len(standing.odds), curves


def _room(
    best: np.ndarray, runners_up: np.ndarray, matched: np.ndarray, unmatched: np.ndarray, unseen: float
) -> np.ndarray:
    """How many more matches there are at each shift than pass for matches once all the decoys are set beside them."""
    mixed, seen = (SHIFTS + np.log(unmatched))[:, None], ~np.isnan(runners_up)
    passing = sigmoid(np.where(seen, runners_up, -np.inf) + mixed)
    passing[:, ~seen] = unseen * passing.sum(axis=1, keepdims=True) / max(seen.sum(), 1)
    return np.maximum((matched - sigmoid(best + mixed) - matched * passing).sum(axis=1), 0)


def _wrong_share(standing: Standing, unmatched: np.ndarray) -> np.ndarray:
    """Of the best candidates at each boundary, if the `unmatched` share of the inputs find what the decoys show."""
    seen = ~np.isnan(standing.runners_up)
    likely = sigmoid(standing.odds[seen])
    decoys = NEAR @ _histogram(standing.runners_up[seen], likely) / (likely.sum() + FEW_DECOYS)
    wrong = decoys * unmatched * len(standing.odds)
    return np.minimum((wrong + 1) / (NEAR @ _histogram(standing.odds) + 2), MOST_WRONG)


def _histogram(odds: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return np.bincount(np.searchsorted(LEVELS[:-1] + STEP / 2, odds), weights, len(LEVELS))


def _integral(slope: np.ndarray) -> np.ndarray:
    """A curve whose weight turns `slope` into a pull towards leniency at each shift."""
    return np.cumsum(slope) * STEP
