"""A labelled table after the search: its sampled candidates, which of them are right, and how a model does on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import fuzzyspark as fs
from benchmarks import labelled
from benchmarks.training.tables import Labelled
from fuzzyspark.api.results import replaying
from fuzzyspark.channels import LEFT
from fuzzyspark.model.answers import Answers
from fuzzyspark.model.fit import fit, untrained
from fuzzyspark.model.priors import Expert, Priors
from fuzzyspark.model.questions import most_telling
from fuzzyspark.model.sample import Sample
from fuzzyspark.pipeline.fitting import NO_IDS
from fuzzyspark.pipeline.samples import first_pairs

CONFIDENCE_BINS = 10
ROUND = 10  # questions


@dataclass
class Example:
    family: str  # of sets that are too alike for one to be a fair test of another
    shape: str
    prior: fs.Model
    sample: Sample
    right: np.ndarray  # for each sampled pair

    @staticmethod
    def of(family: str, shape: str, data: Labelled) -> "Example":
        result = run(data, threshold=1)
        with replaying(result) as replay:
            trace = replay.outcome.trace
            assert trace is not None
            search = trace.resolver.search
            batch, drawn = first_pairs(trace.records, trace.candidates, search, NO_IDS)
            ends = []
            for end, side in (("left", LEFT), ("right", search.right)):
                members = trace.records.table(side.members).sort_by("row")["id"].to_numpy()
                entities = (data.rows if side == LEFT else data.reference)["entity"].to_numpy()
                ends.append(pd.DataFrame({end: members, "entity": entities}).drop_duplicates())
        pairs = pd.DataFrame({"left": batch.left, "right": batch.right}).reset_index()
        right = np.zeros(len(pairs), bool)
        right[pairs.merge(ends[0]).merge(ends[1])["index"]] = True
        prior, sample = untrained(batch, drawn, search)
        # Once the features are worked out, the records' words need not be held.
        _ = sample.features.of_pairs
        del sample.features.pairs
        return Example(family, shape, prior, sample, right)

    def under(self, expert: Expert) -> fs.Model:
        return replace(
            self.prior, score=expert.score, decision=expert.decisions[self.prior.task], network=expert.network
        )

    def prior_by(self, priors: Priors) -> fs.Model:
        return self.under(priors.for_size(self.sample.features.columns.records))


def run(data: Labelled, **options: Any) -> pd.DataFrame:
    """Rows are keyed by their position, and bring their `entity` along."""

    def frame(table: pd.DataFrame) -> pd.DataFrame:
        return table[data.columns].astype("string").assign(entity=table["entity"], row=np.arange(len(table)))

    options = {"on": data.columns, "key": "row", **options}
    if data.reference is None:
        return fs.group(frame(data.rows), **options)
    return fs.lookup(frame(data.rows), frame(data.reference), reference_key="row", **options)


def model_for(example: Example, priors: Priors, answers: int = 0) -> fs.Model:
    """Fitted under some priors, and taught by so many answers to its own questions."""
    prior, sample, asked = example.prior_by(priors), example.sample, []
    model = fit(prior, sample, priors=priors)
    for _ in range(answers // ROUND):
        unasked = ~np.isin(np.arange(len(sample.left)), asked)
        asked += list(most_telling(sample, sample.standing(model), model.lesson, ROUND, unasked))
        model = fit(prior, sample, Answers(np.array(asked, int), example.right[asked]), priors)
    return model


def f1(data: Labelled, result: pd.DataFrame) -> float:
    """Pairwise. It is 1 if there is nothing to find, and nothing is found."""
    if data.reference is None:
        right, found, true = labelled.pair_counts(result)
    else:
        right, found = (result["entity"] == result["Ref_entity"]).sum(), result["Ref_entity"].notna().sum()
        true = result["entity"].isin(data.reference["entity"]).sum()
    return 2 * right / (found + true) if found + true else 1


def calibration_error(result: pd.DataFrame) -> float:
    """Of a lookup's `_Confidence`."""
    found = result.dropna(subset="Ref_entity")
    confidence, right = found["_Confidence"].to_numpy(float), (found["entity"] == found["Ref_entity"]).to_numpy(bool)
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(found))
