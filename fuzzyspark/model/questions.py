"""Choose the pairs whose answers would teach a model most."""

from statistics import NormalDist

import numpy as np

from fuzzyspark.arrays import mix
from fuzzyspark.model.model import BAR, ceiling
from fuzzyspark.model.sample import Sample, Standing
from fuzzyspark.model.saved import Lesson

SHIFT_SPREAD = 2.0  # of the error of a boundary that was fitted without labels, in log odds
REACH = 1.5  # how far the questions spread, in standard errors of the boundary
LEEWAY = 0.3  # in log odds: how much further than the nearest pair a question may be from its target
ID_NOISE = 16  # the last bits of an id, in which the copies of a record differ once a decision parts them


def most_telling(
    sample: Sample, standing: Standing, lesson: Lesson | None, count: int, askable: np.ndarray
) -> np.ndarray:
    """Pairs whose log odds lie where the boundary may be, with no record twice. Any first few are well spread too.

    Among pairs that would serve alike, their `lots` decide. So a model that is fitted a little differently asks mostly
    the same, and can tell which answers it asked for.
    """
    pairs = standing.pairs[(askable & (ceiling(sample.features) > 0.5))[standing.pairs]]
    odds, records = standing.every[pairs], np.stack([sample.left, sample.right], axis=1)[pairs]
    lot = lots(sample)[pairs]
    spread = REACH * lesson.doubt if lesson else SHIFT_SPREAD
    # Steps of the golden ratio fill the unit interval evenly.
    levels = (0.5 + np.arange(min(count, len(odds))) * (np.sqrt(5) - 1) / 2) % 1
    chosen, taken = [], np.zeros(len(odds), bool)
    for target in (BAR + spread * NormalDist().inv_cdf(0.03 + 0.94 * level) for level in levels):
        if taken.all():
            break
        distance = np.where(taken, np.inf, np.abs(odds - target))
        near = np.flatnonzero(distance <= distance.min() + LEEWAY)
        chosen.append(pair := int(near[lot[near].argmin()]))
        taken |= np.isin(records, records[pair]).any(axis=1)
    return pairs[chosen]


def lots(sample: Sample) -> np.ndarray:
    """A random number for each pair, which depends on its two texts alone."""
    return mix(mix(sample.left >> ID_NOISE) + mix(sample.right >> ID_NOISE))
