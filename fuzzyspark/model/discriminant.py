"""Learn what each column is worth in the table at hand, from pseudo-labels.

This is linear discriminant analysis, which unlike naive Bayes does not count correlated columns twice.
"""

import numpy as np

from fuzzyspark.model.model import Model
from fuzzyspark.model.sample import Sample, Standing
from fuzzyspark.model.weights import sigmoid

LEARNT_SHARE = 0.6  # of the score, at most: the priors keep self-training from drifting
HALF_TRUST = 40  # examples of the smaller class, at which half of that share is learnt
RIDGE = 0.01
SHARPNESS = 2.0  # of the pseudo-labels, which would teach nothing new if they were the model's own probabilities
DEPTH = 5.0  # how far below the boundary, in log odds, a pair is still a near miss to learn from
BLANK_COST = 2.0
MOST_PIVOTS = 50


def discriminant(prior: Model, prior_scores: np.ndarray, sample: Sample, standing: Standing) -> Model:
    """The prior, blended with the weights that best part the `standing` matches from the near misses."""
    matches, misses = _pseudo_labels(sample, standing)
    examples = min(matches.sum(), 2 * misses.sum())
    if examples < 0.1:
        return prior
    # A blank can hide the very column that tells two records apart, so complete pairs are the surer examples.
    compared = sample.features.comparison.compared
    complete = np.exp(-BLANK_COST * (~compared).mean(axis=1) * min(compared.shape[1], 4))
    ours, theirs = (labels * complete / (labels @ complete) for labels in (matches, misses))

    matrix, both = sample.matrix, (ours + theirs) / 2
    means = np.stack([ours @ matrix, theirs @ matrix])
    gap = means[0] - means[1]
    covariance = (matrix.T * both) @ matrix - means.T @ means / 2 + RIDGE * np.eye(len(gap))
    weights = solved_with_signs(covariance, gap, sample.signs)

    # Put it on the priors' scale: both classes keep their mean score.
    weights *= max((ours - theirs) @ prior_scores, 0) / max(weights @ gap, 1e-9)
    constant = both @ (prior_scores - matrix @ weights)
    share = LEARNT_SHARE * examples / (examples + HALF_TRUST)
    return sample.rescored(prior, share * weights, share * constant, kept=1 - share)


def solved_with_signs(covariance: np.ndarray, gap: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The weights nearest to solving `covariance @ weights = gap` that keep their `signs`, by block pivoting.

    SciPy has such a solver, but importing it takes longer than matching a thousand rows.
    """
    free, weights = np.ones(len(gap), bool), np.zeros(len(gap))
    for _ in range(MOST_PIVOTS):
        weights[:] = 0
        weights[free] = np.linalg.solve(covariance[np.ix_(free, free)], gap[free])
        misplaced = np.where(free, weights, covariance @ weights - gap) * signs < -1e-9
        if not misplaced.any():
            break
        free ^= misplaced
    return np.where(weights * signs < 0, 0, weights)


def _pseudo_labels(sample: Sample, standing: Standing) -> tuple[np.ndarray, np.ndarray]:
    """How far each pair counts as a match, and as a near miss. In a lookup only the best candidates can be matches."""
    likely = np.zeros(len(sample.left))
    likely[standing.pairs] = sigmoid(SHARPNESS * standing.odds)
    misses = (1 - likely) * sigmoid(standing.every + DEPTH) * sample.open
    likely[standing.pairs] *= standing.clearness
    return likely, misses
