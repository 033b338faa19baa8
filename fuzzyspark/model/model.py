"""How probable it is that two records are one thing.

A model has two steps. The first scores a pair: a weighted sum of its features, of each column's features, and of a
network that was trained on labelled tables. The second turns that score, and in a lookup the scores of the competing
candidates, into log odds.
"""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyspark.blocking.scoring import Batch, ComparedPairs
from fuzzyspark.blocking.search import Search
from fuzzyspark.columns import Fuzzy, Reading
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.errors import ConfigError
from fuzzyspark.model import saved
from fuzzyspark.model.columns import Columns
from fuzzyspark.model.competition import COMPETITION_FEATURES, Competition
from fuzzyspark.model.features import COLUMN_FEATURES, FEATURES, Features
from fuzzyspark.model.frequent_words import FrequentWords, compared_again
from fuzzyspark.model.priors import Priors, shipped_priors
from fuzzyspark.model.weights import Network, Weights, added, sigmoid, weigh
from fuzzyspark.text.records import Spec

ACCEPT = 0.4  # F1 is highest when matches are taken from a little below even odds
BAR = float(np.log(ACCEPT / (1 - ACCEPT)))
CLEAR = 0.55  # the best candidate's share, below which it must be
GOOD = 0.85  # this similar to be taken
EQUAL_BONUS = 8.0  # for records that are equal after normalising
EVEN_SHORTFALL = 1.0  # of evidence, in nats, at which no pair has better than even odds
SWING = 8.0  # points of score between a usual pair that agrees on every column and one that differs on all


@dataclass
class Verdict:
    odds: np.ndarray  # orders the candidates
    confidence: np.ndarray
    accepted: np.ndarray


@dataclass(frozen=True)
class Model:
    task: str  # "lookup" or "group"
    columns: tuple[str, ...]
    user_weights: tuple[float, ...]
    readings: tuple[Reading | None, ...]  # the kind of value in each column
    score: Weights  # of FEATURES and "network"
    decision: Weights  # of FEATURES and COMPETITION_FEATURES
    column_scores: Mapping[str, Weights] = field(default_factory=dict)  # for each column, of COLUMN_FEATURES
    frequent_words: FrequentWords = field(default_factory=dict)
    veto: float = 0.9  # the share of its probability that a pair loses if its values flatly contradict each other
    note: str = "priors only"
    lesson: saved.Lesson | None = None
    network: Network = field(default_factory=Network)
    leniency: float = 0.0  # the part of the `decision` that the fit added for this table, in log odds

    @staticmethod
    def prior(task: str, columns: Sequence[Fuzzy], statistics: TermStatistics, priors: Priors | None = None) -> "Model":
        expert = (priors or shipped_priors()).for_size(statistics.records)
        names, weights = tuple(column.column for column in columns), tuple(column.weight for column in columns)
        readings = tuple(column.reading for column in columns)
        return Model(task, names, weights, readings, expert.score, expert.decisions[task], network=expert.network)

    def features(self, pairs: ComparedPairs, search: Search) -> Features:
        if isinstance(pairs, Batch):
            pairs = compared_again(pairs, self.frequent_words, self.columns, search)
        kinds = [column.read_as.kind for column in search.spec.fuzzy]
        return Features(pairs, Columns.of(search.statistics, self.user_weights, self.task, kinds))

    def scores(self, features: Features) -> np.ndarray:
        total = weigh(self.score, FEATURES, features.of_pairs)
        total += self.score.get("network", 0) * self.network(FEATURES, features.of_pairs)
        for name, feature in zip(COLUMN_FEATURES, features.of_columns if self.column_scores else (), strict=False):
            weights = {column: learnt.get(name, 0) for column, learnt in self.column_scores.items()}
            total += weigh(weights, self.columns, feature.T)
        return total + EQUAL_BONUS * (features.comparison.similarity == 1)

    def pair_odds(self, features: Features, scores: np.ndarray) -> np.ndarray:
        """Log odds for pairs on their own, as in grouping."""
        return weigh(self.decision, FEATURES, features.of_pairs) + self.decision["score"] * scores

    def probability(self, pairs: ComparedPairs, search: Search) -> np.ndarray:
        features = self.features(pairs, search)
        return self._bounded(self.pair_odds(features, self.scores(features)), features, slice(None))

    def candidate_odds(
        self, features: Features, scores: np.ndarray, left: np.ndarray, texts: np.ndarray
    ) -> tuple[Competition, np.ndarray]:
        """Each candidate's log odds were the better ones gone, in the order of the competition."""
        competition = Competition(left, texts, scores, features.named("shared_code"))
        odds = weigh(self.decision, FEATURES, features.of_pairs)[competition.order]
        return competition, odds + weigh(self.decision, COMPETITION_FEATURES, competition.features)

    def weigh_candidates(self, batch: Batch, search: Search) -> Verdict:
        """For all the candidates of some input records."""
        features, comparison = self.features(batch, search), batch.comparison
        competition, odds = self.candidate_odds(features, self.scores(features), batch.left, batch.right_text)
        alone = self._bounded(odds, features, competition.order)
        confidence, clearest = competition.confidence(alone)
        # Several equally good rows may be the reference's own duplicates; several equally poor ones are no match.
        good = (comparison.similarity >= GOOD) & ~comparison.changed_number.any(axis=1)
        accepted = competition.unbroken((alone >= ACCEPT) & ((clearest >= CLEAR) | good[competition.order]))
        return Verdict(
            competition.spread(competition.score),
            competition.spread(confidence) / competition.copies,
            competition.spread(accepted),
        )

    def _bounded(self, odds: np.ndarray, features: Features, pairs: np.ndarray | slice) -> np.ndarray:
        """Whatever was fitted, equal records match. Those with nothing in common or too little do not, nor twins."""
        similarity = features.comparison.similarity[pairs]
        probability = sigmoid(odds) * (similarity > 0) * (1 - self.veto * features.contradicted[pairs])
        probability = np.where(similarity == 1, np.maximum(probability, 0.99), probability)
        return np.minimum(probability, ceiling(features)[pairs])

    def shifted(self, odds: float) -> "Model":
        return replace(self, decision=added(self.decision, {"constant": odds}))

    def settled(self, spec: Spec) -> Spec:
        """Columns whose kind is still open are read as they were when this model was fitted."""
        kept = zip(spec.fuzzy, self.readings, strict=True)
        return spec.settled_as(each.reading or (reading if each.kind == "auto" else None) for each, reading in kept)

    def renamed(self, columns: Sequence[str]) -> "Model":
        names = dict(zip(self.columns, columns, strict=True))
        return replace(
            self,
            columns=tuple(columns),
            column_scores={names[name]: weights for name, weights in self.column_scores.items()},
            frequent_words={names[name]: words for name, words in self.frequent_words.items()},
        )

    def weighted(self, weights: Sequence[float]) -> "Model":
        """With other `weight`s on its columns. What it has learnt of a column grows with that column's share."""
        if tuple(weights) == self.user_weights:
            return self
        ratios = np.divide(weights, self.user_weights) * np.mean(self.user_weights) / np.mean(weights)
        scores = {name: added(own, {}, ratios[self.columns.index(name)]) for name, own in self.column_scores.items()}
        return replace(self, user_weights=tuple(weights), column_scores=scores)

    def column_weights(self, statistics: TermStatistics) -> list[float]:
        """Roughly how many points of score lie between agreeing on each column and differing on it."""
        share = Columns(statistics, self.user_weights, self.task, ()).share.astype(float)
        worth = share * SWING * self.score.get("network", 1)
        for index, column in enumerate(self.columns):
            learnt = self.column_scores.get(column, {})
            worth[index] += learnt.get("rare_agreement", 0) - sum(learnt.get(name, 0) for name in COLUMN_FEATURES[:4])
        return np.maximum(worth, 0.01).tolist()

    def describe(self) -> str:
        return self.note

    def to_dict(self) -> dict[str, Any]:
        return {"format": saved.FORMAT, **asdict(self)}

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Model":
        return Model(**saved.fields_of(stored))

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        try:
            stored = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"cannot read the model {os.fspath(path)!r} ({error}); name a file written by Model.save"
            ) from None
        return Model.from_dict(stored)


def ceiling(features: Features) -> np.ndarray:
    """The most probable that pairs can be, however well they agree, where blanks leave too little evidence."""
    return sigmoid(3 * (EVEN_SHORTFALL - features.shortfall))
