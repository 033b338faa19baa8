"""How each candidate of a lookup stands against the others of the same input record."""

import numpy as np

from fuzzyspark.arrays import find, first_seen, firsts, offsets_of, runs, salted

COMPETITION_FEATURES = ("score", "lead", "next_score", "sole_code")
FLOOR = -8.0  # a rival that scores less is as good as none
SHARPNESS = 1.5  # how fast a rival's share falls with its distance from the best


class Competition:
    """Candidates with the same text are one rival. Arrays are in rank order, until `spread` undoes that."""

    def __init__(self, left: np.ndarray, texts: np.ndarray, score: np.ndarray, shared_code: np.ndarray) -> None:
        twin = first_seen(salted(texts, left))
        distinct = np.flatnonzero(twin == np.arange(len(twin)))
        self.order = distinct[np.lexsort([-score[distinct], left[distinct]])]
        self.copies = np.bincount(twin, minlength=len(twin))[twin]
        self._position = find(twin, self.order)
        self.score, self.best = score[self.order], firsts(left[self.order])
        self._counts = runs(left[self.order])[1]
        last = np.roll(self.best, -1)
        self.next_score = np.where(last, FLOOR, np.maximum(np.roll(self.score, -1), FLOOR))
        lead = 1 - np.exp(-np.maximum(self.score - self.next_score, 0) / 1.5)
        code = shared_code[self.order]
        self.features = np.stack([self.score, lead, self.next_score, code - np.where(last, 0, np.roll(code, -1))])

    def confidence(self, alone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From each candidate's probability were the better ones gone, to probabilities that add up to at most 1.

        Also returns the best candidate's share, were it certain that one of them is right.
        """
        owner = np.repeat(np.arange(len(self._counts)), self._counts)
        top = offsets_of(self._counts)[owner]
        relative = np.exp(SHARPNESS * (self.score - self.score[top]))
        share = 1 / np.bincount(owner, relative)[owner]
        return np.minimum(alone[top], share) * relative, share

    def unbroken(self, accepted: np.ndarray) -> np.ndarray:
        """No candidate is taken once a better one has been turned down."""
        refused = offsets_of(~accepted)
        return refused[1:] == np.repeat(refused[offsets_of(self._counts)[:-1]], self._counts)

    def spread(self, values: np.ndarray) -> np.ndarray:
        return values[self._position]
