"""Where matches end in the table at hand, without labels: a shift of every pair's log odds.

The shift stands for the share of rows that have a match, and for how dirty the matches are. It is the mean of a
posterior, so it is continuous in the scores, and it goes to 0 as the sample shrinks.
"""

import numpy as np

from fuzzyspark.model.weights import Weights, sigmoid

STEP = 0.25
SHIFTS = np.arange(-8, 8 + STEP, STEP)
MOST_SCORES = 3_000

LOOKUP_SPREAD = 2.3  # of the shift, from one table to another
MOST_LENIENT = 6.0
HALF_TRUST = 25  # input records, at which half of the shift is made
DECOY_EVIDENCE = 20.0  # records are not independent witnesses, so any sample counts as this many
GAP_EVIDENCE = 20.0  # likewise, for the boundary lying where scores are few
UNSEEN_DECOY = 0.7  # a runner-up that the search passed over, as a share of the usual one that it found
FEW_DECOYS = 10
MOST_BELIEVED = 0.3  # if the priors believe in the best candidates of more inputs, the decoys do not overrule them
DUPLICATE_SCORE, DUPLICATE_SHARE = 0.5, 0.08  # so many runners-up this good show that the reference has duplicates

GROUP_SPREAD = 0.8  # of the shift, about the one that the shape of the scores predicts
GROUP_GAP_EVIDENCE = 2.0
# On a table that the priors have not seen, true pairs score lower than in those that they were fitted on.
UNSEEN_GAIN, UNSEEN_SHIFT = 1.2, 0.6
FEW_PAIRS = 30.0
# The priors may be far too strict for a table, as when two sources write a column in different ways throughout.
MISJUDGED_ODDS, MISJUDGED_SPREAD, PLAUSIBLE_EVIDENCE = 0.002, 3.2, 14.0
PLENTY = 0.1, 0.3  # plausible pairs for each record, between which they come to count as a class
BELIEVED_PAIRS, BELIEVED_ODDS = 20, 2.0  # so many pairs at such log odds show that they are not


def posterior(log_likelihood: np.ndarray, spread: float) -> np.ndarray:
    """The probability of each of `SHIFTS`, under a normal prior."""
    log_density = log_likelihood - np.square(SHIFTS / spread) / 2
    density = np.exp(log_density - log_density.max())
    return density / density.sum()


def lookup_shift(best: np.ndarray, runners_up: np.ndarray, next_scores: np.ndarray) -> float:
    """From the log odds of each input's best candidate, those of its runner-up (or NaN) were the best one gone, and
    the runner-up's score.

    A runner-up is a decoy: it shows what would have been found if the input had no match, be that a relative or a
    sister firm. A shift says how many inputs have a match, and so how many of the best candidates are wrong. It is the
    right shift if those wrong ones score as the decoys do.
    """
    if not len(best):
        return 0
    trust, stride = 1 / (1 + (HALF_TRUST / len(best)) ** 2), 1 + len(best) // MOST_SCORES
    best, runners_up = best[::stride], runners_up[::stride]
    matched, seen = sigmoid(best + SHIFTS[:, None]), ~np.isnan(runners_up)
    # Set all the decoys beside the matches, and ask of each candidate which of the two it looks like.
    mixed = SHIFTS[:, None] + np.log(1.02 - matched.mean(axis=1, keepdims=True))
    passing = sigmoid(np.where(seen, runners_up, -np.inf) + mixed)
    passing[:, ~seen] = UNSEEN_DECOY * passing.sum(axis=1, keepdims=True) / max(seen.sum(), 1)
    gradient = (matched - sigmoid(best + mixed) - matched * passing).mean(axis=1)
    doubt = (matched * (1 - matched)).mean(axis=1)
    evidence = DECOY_EVIDENCE * np.cumsum(gradient) * STEP - GAP_EVIDENCE * doubt
    shift = SHIFTS @ posterior(np.where(SHIFTS > MOST_LENIENT, -np.inf, evidence), LOOKUP_SPREAD)
    # A duplicate of the right row is no decoy, and no reason to be strict.
    duplicates = sigmoid(2 * (next_scores - DUPLICATE_SCORE)).mean() / DUPLICATE_SHARE
    believed = sigmoid(2 * best).mean() / MOST_BELIEVED
    # And without any decoys there is no reason to be lenient.
    return float(
        trust * shift * (seen.sum() / (seen.sum() + FEW_DECOYS) if shift > 0 else 1 / (1 + duplicates**4 + believed**8))
    )


def shape_of(scores: np.ndarray, records: float) -> Weights:
    """What a grouping's scores say of its doubtful pairs.

    Near misses grow rarer as they near the matches. Where pairs do not, or where each record has several good ones,
    the doubtful ones are mostly matches themselves.
    """
    below, near, above = _density(scores, np.array([-2.5, 0, 2.5]), width=1)
    trust = (below + near + above) / (below + near + above + FEW_PAIRS)
    rise = np.tanh(np.log((near + 2) / (below + 2)) + 0.5)
    crowding = np.tanh((near + above) / max(records, 1))
    shape = {"sampled": 1, "rise": rise, "crowding": crowding}
    return {name: trust * value for name, value in shape.items()}


def group_shift(scores: np.ndarray, odds: np.ndarray, plausible: np.ndarray, records: float, weights: Weights) -> float:
    """The shift that the shape of the scores predicts, drawn towards a nearby gap in the log odds.

    The prior has a second, wider part, for tables in which the priors believe in hardly any pair. If those have plenty
    of `plausible` pairs, it favours the shift that best parts them from the rest.
    """
    shape = shape_of(scores, records)
    expected = UNSEEN_GAIN * sum(weights.get(name, 0) * value for name, value in shape.items())
    expected += UNSEEN_SHIFT * shape["sampled"]
    height = np.log(_density(odds, -SHIFTS, width=0.8) + FEW_PAIRS / 2)
    # A gap has pairs on both sides. The emptiness above the best pairs is none.
    rim = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1])
    usual = np.exp(GROUP_GAP_EVIDENCE * (rim - height) - np.square((SHIFTS - expected) / GROUP_SPREAD) / 2)

    taken, agreed = (len(each) - np.searchsorted(np.sort(each), -SHIFTS) for each in (odds, odds[plausible]))
    dice = 2 * agreed / (taken + plausible.sum() + FEW_PAIRS) * (expected < SHIFTS)
    misjudged = np.expm1(PLAUSIBLE_EVIDENCE * dice) * np.exp(-np.square((SHIFTS - expected) / MISJUDGED_SPREAD) / 2)
    best = np.sort(odds)[-BELIEVED_PAIRS:].min(initial=np.inf) + expected
    doubt = sigmoid(2 * (BELIEVED_ODDS - best)) * np.interp(plausible.sum() / max(records, 1), PLENTY, (0, 1))
    density = usual + MISJUDGED_ODDS * doubt * misjudged
    return float(SHIFTS @ density / density.sum())


def _density(scores: np.ndarray, levels: np.ndarray, width: float) -> np.ndarray:
    """About how many scores lie near each level."""
    values, counts = np.unique(scores.round(2), return_counts=True)
    return np.exp(-np.square((values - levels[:, None]) / width) / 2) @ counts
