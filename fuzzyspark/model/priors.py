"""What is known before any of the user's data is seen. `python -m benchmarks.priors` fits it to labelled tables."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from fuzzyspark.model.saved import network_of
from fuzzyspark.model.weights import Network, Weights, added

SMALL_TABLE = 45  # records, at which the two experts count alike


@dataclass(frozen=True)
class Expert:
    """The parts of a model that can be known in advance."""

    score: Weights
    decisions: Mapping[str, Weights]  # for each task
    network: Network


@dataclass(frozen=True)
class Priors:
    """In a small table every word looks rare and nothing can be learnt, so it has a more careful expert."""

    small: Expert
    large: Expert
    boundaries: Mapping[str, Weights]  # for each task, of `boundary.evidence_of`

    def for_size(self, records: int) -> Expert:
        small = round(1 / (1 + (records / SMALL_TABLE) ** 2), 2)

        def mixed(ours: Weights, theirs: Weights) -> Weights:
            return added(ours, added(theirs, {}, 1 - small), small)

        return Expert(
            mixed(self.small.score, self.large.score),
            {task: mixed(own, self.large.decisions[task]) for task, own in self.small.decisions.items()},
            self.small.network.scaled(small) + self.large.network.scaled(1 - small),
        )


@cache
def shipped_priors() -> Priors:
    stored = json.loads(files("fuzzyspark.model").joinpath("priors.json").read_text())
    small, large = (
        Expert(**stored[size] | {"network": network_of(stored[size]["network"])}) for size in ("small", "large")
    )
    return Priors(small, large, stored["boundaries"])
