"""How each candidate of a lookup stands against the competing candidates of the same input record."""

import numpy as np

from fuzzyspark.arrays import find, first_seen, firsts, offsets_of, runs, salted

COMPETITION_SIGNS = {"score": 1, "lead": 1, "next_score": -1, "sole_code": 1}
COMPETITION_FEATURES = tuple(COMPETITION_SIGNS)
FLOOR = -8.0  # a competitor that scores less is as good as none
LEAST_LEAD = 2.0  # over a competitor that the search did not think worth scoring
SHARPNESS = 1.5  # how fast a candidate's share falls with its distance from the best


class Competition:
    """Candidates with the same text compete as one. Arrays are in rank order, until `spread` undoes that."""

    def __init__(self, left: np.ndarray, texts: np.ndarray, score: np.ndarray, shared_code: np.ndarray) -> None:
        twin = first_seen(salted(texts, left))
        distinct = np.flatnonzero(twin == np.arange(len(twin)))
        self.order = distinct[np.lexsort([-score[distinct], left[distinct]])]
        self.copies = np.bincount(twin, minlength=len(twin))[twin]
        self.position = find(twin, self.order)
        self.score, self.best = score[self.order], firsts(left[self.order])
        self._counts = runs(left[self.order])[1]
        self.top = np.repeat(offsets_of(self._counts)[:-1], self._counts)
        self.last = np.roll(self.best, -1)
        following = np.where(self.last, np.minimum(FLOOR, self.score - LEAST_LEAD), np.roll(self.score, -1))
        lead = 1 - np.exp((following - self.score) / 1.5)
        code = shared_code[self.order]
        sole_code = code - np.where(self.last, 0, np.roll(code, -1))
        self.features = np.stack([self.score, lead, np.maximum(following, FLOOR), sole_code])

    def confidence(self, alone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From each candidate's probability were the better ones gone, to probabilities that add up to at most 1.

        Also returns the best candidate's share, were it certain that one of them is right.
        """
        relative = np.exp(SHARPNESS * (self.score - self.score[self.top]))
        share = 1 / np.bincount(self.top, relative)[self.top]
        return np.minimum(alone[self.top], share) * relative, share

    def unbroken(self, accepted: np.ndarray) -> np.ndarray:
        """No candidate is taken once a better one has been turned down."""
        refused = offsets_of(~accepted)
        return refused[1:] == refused[self.top]

    def spread(self, values: np.ndarray) -> np.ndarray:
        return values[self.position]
