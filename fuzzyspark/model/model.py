"""How probable it is that two records are one thing.

A model has two steps, both weighted sums. The first scores a pair. The second turns that score, and in a lookup the
scores of its rivals, into log odds.
"""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.similarity import Comparison
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.errors import ConfigError
from fuzzyspark.model.competition import COMPETITION_FEATURES, Competition
from fuzzyspark.model.features import COLUMN_FEATURES, FEATURES, Columns, Features

FORMAT = 1
ACCEPT = 0.4  # F1 is highest when matches are taken from a little below even odds
SMALL_TABLE = 100  # records, at which the careful priors count half
CLEAR = 0.55  # the best candidate's share, below which it must be
GOOD = 0.85  # this similar to be taken
EQUAL_BONUS = 8.0  # for records that are equal after normalising

Weights = Mapping[str, float]
Priors = Mapping[str, Weights]


@cache
def shipped_priors() -> Priors:
    """Fitted by `python -m benchmarks.priors`."""
    return json.loads(files(__package__).joinpath("priors.json").read_text())


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(odds, -30, 30)))


def weigh(weights: Weights, names: Sequence[str], features: np.ndarray) -> np.ndarray:
    """Not a matrix product, whose rounding would depend on the other pairs in the batch."""
    total = np.zeros(features.shape[1])
    for name, feature in zip(names, features, strict=True):
        if name in weights:
            total += np.float64(weights[name]) * feature
    return total


def blend(first: Weights, second: Weights, first_share: float, second_share: float) -> Weights:
    names = dict.fromkeys([*first, *second])
    return {
        name: round(float(first_share * first.get(name, 0) + second_share * second.get(name, 0)), 4) for name in names
    }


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
    score: Weights  # of SIGNALS
    decision: Weights  # of SIGNALS and RIVAL_SIGNALS
    column_scores: Mapping[str, Weights] = field(default_factory=dict)  # for each column, of COLUMN_SIGNALS
    note: str = "priors only"

    @staticmethod
    def prior(task: str, columns: Sequence[Fuzzy], statistics: TermStatistics, priors: Priors | None = None) -> "Model":
        priors = priors or shipped_priors()
        names, weights = tuple(column.column for column in columns), tuple(column.weight for column in columns)
        # In a small table every word looks rare and nothing can be learnt, so differences must count for more.
        # A grouping that finds no class of matches has few duplicates, and needs the same care.
        careful = blend(priors["careful"], priors["careful_lookup"], 1, task == "lookup")
        small = 1 / (1 + (statistics.records / SMALL_TABLE) ** 2) if task == "lookup" else 1
        return Model(task, names, weights, priors["score"], blend(careful, priors["lookup"], small, 1 - small))

    def features(self, comparison: Comparison, statistics: TermStatistics) -> Features:
        return Features(comparison, Columns(statistics, self.user_weights))

    def scores(self, features: Features) -> np.ndarray:
        total = weigh(self.score, FEATURES, features.of_pairs)
        if self.column_scores:
            weighted = sum(
                feature * np.array([self.column_scores[column][name] for column in self.columns], np.float32)
                for name, feature in zip(COLUMN_FEATURES, features.of_columns, strict=True)
            )
            total += weigh(dict.fromkeys(self.columns, 1), self.columns, np.transpose(weighted))
        return total + EQUAL_BONUS * (features.comparison.similarity == 1)

    def probability(self, comparison: Comparison, statistics: TermStatistics) -> np.ndarray:
        """For pairs on their own, as in grouping."""
        features = self.features(comparison, statistics)
        odds = weigh(self.decision, FEATURES, features.of_pairs) + self.decision["score"] * self.scores(features)
        return _settled(sigmoid(odds), comparison.similarity)

    def competition(self, features: Features, left: np.ndarray, texts: np.ndarray) -> Competition:
        return Competition(left, texts, self.scores(features), features.of_pairs[FEATURES.index("shared_code")])

    def weigh_candidates(
        self, comparison: Comparison, left: np.ndarray, texts: np.ndarray, statistics: TermStatistics
    ) -> Verdict:
        """For all the candidates of some input records. `texts` are hashes of the candidates' texts."""
        features = self.features(comparison, statistics)
        competition = self.competition(features, left, texts)
        odds = weigh(self.decision, FEATURES, features.of_pairs)[competition.order]
        odds += weigh(self.decision, COMPETITION_FEATURES, competition.features)
        alone = _settled(sigmoid(odds), comparison.similarity[competition.order])
        confidence, clearest = competition.confidence(alone)
        # Several equally good rows may be the reference's own duplicates; several equally poor ones are no match.
        good = (comparison.similarity >= GOOD) & ~comparison.changed_number.any(axis=1)
        accepted = (alone >= ACCEPT) & ((clearest >= CLEAR) | good[competition.order])
        accepted = competition.unbroken(accepted)
        return Verdict(
            competition.spread(competition.score),
            competition.spread(confidence) / competition.copies,
            competition.spread(accepted),
        )

    def column_weights(self, statistics: TermStatistics) -> list[float]:
        """Roughly how many points of score lie between agreeing on each column and differing on it."""
        prior = Columns(statistics, self.user_weights).weight.astype(float)
        swing = sum(self.score.get(name, 0) for name in ("words", "containment", "agreeing_columns"))
        worth = prior / max(prior.sum(), 1e-9) * swing
        for index, column in enumerate(self.columns if self.column_scores else ()):
            learnt = self.column_scores[column]
            worth[index] += learnt["rare_agreement"] - sum(learnt[name] for name in COLUMN_FEATURES[:4])
        return np.maximum(worth, 0.01).tolist()

    def describe(self) -> str:
        return self.note

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Model":
        try:
            if stored["format"] > FORMAT:
                raise ConfigError(
                    f"the model has format {stored['format']}, but this release reads {FORMAT}; upgrade fuzzyspark"
                )
            learnt = stored["column_scores"]
            return Model(
                stored["task"],
                tuple(stored["columns"]),
                tuple(float(weight) for weight, _ in zip(stored["user_weights"], stored["columns"], strict=True)),
                _checked(stored["score"], FEATURES, []),
                _checked(stored["decision"], FEATURES + COMPETITION_FEATURES, ["score"]),
                {
                    name: _checked(learnt[name], COLUMN_FEATURES, COLUMN_FEATURES)
                    for name in stored["columns"]
                    if learnt
                },
                stored["note"],
            )
        except ConfigError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ConfigError(f"this is not a whole model ({error!r}); use a file written by Model.save") from None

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


def _settled(probability: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """Equal records match, and records with nothing in common do not, whatever was fitted."""
    return np.where(similarity == 1, np.maximum(probability, 0.99), probability * (similarity > 0))


def _checked(weights: Weights, known: Sequence[str], required: Sequence[str]) -> Weights:
    for name in [*weights, *required]:
        if name not in known or not isfinite(weights[name]):
            raise ValueError(f"{name} is not a signal with a finite weight")
    return dict(weights)
