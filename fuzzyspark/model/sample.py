"""The sampled pairs that a model is fitted on, and the weights that can be fitted to them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzyspark.model.features import COLUMN_FEATURES, COLUMN_SIGNS, SIGNS, Features
from fuzzyspark.model.model import Model
from fuzzyspark.model.overlap import OVERLAP_SIGNS
from fuzzyspark.model.weights import added

MAX_LEARNT_COLUMNS = 40


@dataclass(frozen=True)
class Standing:
    """What a model makes of a sample."""

    every: np.ndarray  # each pair's log odds
    top: np.ndarray  # for each pair, the best pair of its input or, in a grouping, itself
    # The rest are for the pairs that it has to decide: in a lookup, each input's best candidate.
    pairs: np.ndarray  # positions in the sample
    clearness: np.ndarray  # from 0 for a tie with the runner-up, to 1
    runners_up: np.ndarray  # in a lookup, their log odds, or NaN
    next_scores: np.ndarray  # and their scores

    @cached_property
    def odds(self) -> np.ndarray:
        return self.every[self.pairs]


@dataclass(frozen=True)
class Sample:
    features: Features
    left: np.ndarray  # ids
    right: np.ndarray
    right_text: np.ndarray
    drawn: np.ndarray  # whether a pair is there by chance, and not because a decision names its record

    @cached_property
    def open(self) -> np.ndarray:
        """Equal records are settled, and say nothing about the rest. So are a lookup's inputs that have a twin."""
        equal = self.features.comparison.similarity == 1
        lookup = not self.features.columns.of_table["grouping"]
        return self.drawn & ~(np.isin(self.left, self.left[equal]) if lookup else equal)

    @cached_property
    def records(self) -> float:
        """How many records' pairs these are. Each pair of a grouping is listed once, under its lower id."""
        share = (self.left[self.drawn].max(initial=0) + 1.0) / 2**63
        return self.features.columns.records * share * (2 - share)

    def standing(self, model: Model, scores: np.ndarray | None = None) -> Standing:
        """Pass the model's `scores` if they are known."""
        scores = model.scores(self.features) if scores is None else scores
        if model.task == "group":
            pairs, nothing = np.flatnonzero(self.open), np.zeros(0)
            odds = model.pair_odds(self.features, scores)
            return Standing(odds, np.arange(len(odds)), pairs, np.ones(len(pairs)), nothing, nothing)
        competition, odds = model.candidate_odds(self.features, scores, self.left, self.right_text)
        every, top = competition.spread(odds), competition.spread(competition.order[competition.top])
        best = np.flatnonzero(competition.best & self.open[competition.order])
        runners_up = np.where(competition.last, np.nan, np.roll(odds, -1))[best]
        _, lead, next_scores, _ = competition.features[:, best]
        return Standing(every, top, competition.order[best], lead, runners_up, next_scores)

    @cached_property
    def _shared(self) -> list[str]:
        return ["words", *(OVERLAP_SIGNS if self.features.columns.prose else ())]

    @cached_property
    def _width(self) -> int:
        width = len(self.features.columns.weight)
        return width if width <= MAX_LEARNT_COLUMNS else 0

    @cached_property
    def matrix(self) -> np.ndarray:
        """A row for each pair. It holds each column's features, and then a few of the pair as a whole."""
        own = np.stack([feature[:, : self._width] for feature in self.features.of_columns], axis=2)
        shared = np.stack(list(map(self.features.named, self._shared)), axis=1)
        return np.hstack([own.reshape(len(own), self._width * len(COLUMN_SIGNS)), shared]).astype(np.float64)

    @cached_property
    def signs(self) -> np.ndarray:
        return np.array([*COLUMN_SIGNS.values()] * self._width + [SIGNS[name] for name in self._shared])

    def weights_of(self, model: Model) -> np.ndarray:
        """A model's weights for the columns of `matrix`."""
        own = [model.column_scores.get(column, {}) for column in model.columns[: self._width]]
        by_column = [weights.get(name, 0) for weights in own for name in COLUMN_FEATURES]
        return np.array(by_column + [model.score.get(name, 0) for name in self._shared])

    def rescored(self, model: Model, weights: np.ndarray, constant: float, kept: float = 1) -> Model:
        """A model whose score is `kept` times the old one, plus `matrix @ weights + constant`."""
        own, shared = np.split(weights, [self._width * len(COLUMN_FEATURES)])
        scores = {
            column: added(model.column_scores.get(column, {}), dict(zip(COLUMN_FEATURES, row, strict=True)), kept)
            for column, row in zip(model.columns, own.reshape(-1, len(COLUMN_FEATURES)), strict=False)
        }
        score = added(model.score, dict(zip(self._shared, shared, strict=True)) | {"constant": constant}, kept)
        return replace(model, score=score, column_scores=scores)
