"""Weighted sums of named features, and the small monotone network that is made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

GRAIN = 2.0**14

Weights = Mapping[str, float]


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(odds, -30, 30)))


def softmax(log_density: np.ndarray) -> np.ndarray:
    density = np.exp(log_density - log_density.max())
    return density / density.sum()


def weigh(weights: Weights, names: Sequence[str], features: np.ndarray) -> np.ndarray:
    """Not a matrix product, whose rounding would depend on the other pairs in the batch."""
    total = np.zeros(features.shape[1])
    for name, feature in zip(names, features, strict=True):
        if weights.get(name):
            total += np.float64(weights[name]) * feature
    return total


def added(first: Weights, second: Weights, first_share: float = 1) -> Weights:
    """Rounded, to be read by people, and without what comes to nothing."""
    total = {name: first_share * first.get(name, 0) + second.get(name, 0) for name in {**first, **second}}
    return {name: round(float(weight), 4) for name, weight in total.items() if round(weight, 4)}


@dataclass(frozen=True)
class Network:
    """One hidden layer. Each unit is a weighted sum: a bonus counts when it is above 0, and a penalty when below."""

    bonuses: tuple[Weights, ...] = ()
    penalties: tuple[Weights, ...] = ()

    def __add__(self, other: "Network") -> "Network":
        return Network(self.bonuses + other.bonuses, self.penalties + other.penalties)

    def scaled(self, share: float) -> "Network":
        sides = (self.bonuses, self.penalties) if share else ()
        return Network(*(tuple(added(unit, {}, share) for unit in units) for units in sides))

    @cached_property
    def _matrices(self) -> dict[tuple[str, ...], np.ndarray]:
        return {}

    def _matrix(self, names: tuple[str, ...]) -> np.ndarray:
        """A row for each unit, in whole grains."""
        if names not in self._matrices:
            units = [[unit.get(name, 0) for name in names] for unit in self.bonuses + self.penalties]
            self._matrices[names] = np.rint(np.array(units) * GRAIN)
        return self._matrices[names]

    def __call__(self, names: Sequence[str], features: np.ndarray) -> np.ndarray:
        if not len(units := self._matrix(tuple(names))):
            return np.zeros(features.shape[1])
        # Sums of whole numbers are exact in any order, so a pair's result does not depend on its batch.
        sums = np.einsum("uf,fp->up", units, np.rint(features * np.float32(GRAIN)).astype(np.float64))
        bonuses, penalties = sums[: len(self.bonuses)], sums[len(self.bonuses) :]
        return (np.maximum(bonuses, 0).sum(axis=0) + np.minimum(penalties, 0).sum(axis=0)) / GRAIN**2
