"""Near misses that agree on all but a word of a name: the members of a household, or sister firms at one address."""

from dataclasses import replace

import numpy as np

from fuzzyspark.model.columns import ramp
from fuzzyspark.model.features import COLUMN_FEATURES
from fuzzyspark.model.model import Model
from fuzzyspark.model.sample import Sample, Standing
from fuzzyspark.model.weights import sigmoid

RETYPED_SHARE = 0.25  # of true matches, at most, have a word of a name replaced
RELATIVE_SCORE = -6.0
FEW_PAIRS = 10
TWINS_PER_RECORD, SPARE_TWINS = 0.02, 20  # pairs of twins, at most: about 3 people in 100 have one


def wary_of_relatives(prior: Model, sample: Sample) -> Model:
    """Retyping seldom replaces a word of a name. Of the pairs that agree on all else, any more are relatives."""
    features = sample.features
    pairs, columns = features.comparison, features.columns
    if len(prior.columns) < 2:
        return prior
    scores = prior.scores(features)
    differs = pairs.compared & (np.maximum(pairs.columns, features.containment) < 0.5)
    alike = pairs.compared & (differs.sum(axis=1)[:, None] == differs)
    alike = alike * (sample.open * sigmoid(scores + 3))[:, None]
    other_word = features.of_columns[COLUMN_FEATURES.index("other_word")]
    # A lookup's best candidates may differ only in how two systems name things. Its runners-up are other things.
    witness = (sample.standing(prior, scores).top != np.arange(len(alike))) | (prior.task == "group")
    replaced, kept = (alike * other_word)[witness].sum(axis=0), (alike * (1 - other_word)).sum(axis=0)
    share = replaced / (replaced + kept + FEW_PAIRS) * (columns.naming & ~columns.addressing) * columns.terse
    # Where nearly all are relatives, a blank name hides one too.
    costs = zip(prior.columns, ramp(share, RETYPED_SHARE, 0.6), ramp(share, 0.4, 0.8), strict=True)
    learnt = {
        name: {"other_word": round(float(word) * RELATIVE_SCORE, 4), "blank": round(float(blank) * RELATIVE_SCORE, 4)}
        for name, word, blank in costs
        if word
    }
    return replace(prior, column_scores=learnt)


def with_fitted_veto(model: Model, sample: Sample, standing: Standing) -> Model:
    """Good pairs that share a date and contradict each other may be twins, but only so many. The rest are misspelt."""
    if model.task != "group":
        return model
    features = sample.features
    suspects = (features.contradicted * features.named("same_date"))[standing.pairs] @ sigmoid(standing.odds)
    twins = TWINS_PER_RECORD * sample.records + SPARE_TWINS
    return replace(model, veto=round(float(model.veto * min(twins / max(suspects, 1), 1)), 4))
