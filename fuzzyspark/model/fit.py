"""Fit a model to a sample of candidate pairs.

The priors score the pairs, and those scores show where matches end. The pairs on each side then teach what each column
is worth, and the two steps are repeated. The smaller the sample, the more of the priors remains. Last, any answers
that people have given move the boundary and the weights. Floors play no part, so that they can only remove matches.
"""

from dataclasses import replace

import numpy as np

from fuzzyspark.blocking.scoring import Batch
from fuzzyspark.blocking.search import Search
from fuzzyspark.model.answers import Answers, taught
from fuzzyspark.model.boundary import Evidence, evidence_of
from fuzzyspark.model.discriminant import discriminant
from fuzzyspark.model.frequent_words import frequent_words
from fuzzyspark.model.model import Model
from fuzzyspark.model.notes import note_on
from fuzzyspark.model.priors import Priors, shipped_priors
from fuzzyspark.model.relatives import wary_of_relatives, with_fitted_veto
from fuzzyspark.model.sample import Sample, Standing
from fuzzyspark.model.weights import added

ROUNDS = 3
# Dirty data excuses slips and blanks, but not values that name another person, nor an agreement that chance explains:
# so much of a lenient shift is withheld from those. Only answers can overrule that.
NO_BENEFIT = {
    "lookup": {"person_conflict": 1.0, "date_conflict": 0.5},
    "group": {"namesakes": 1.0, "date_conflict": 0.5},
}


def untrained(batch: Batch, drawn: np.ndarray, search: Search) -> tuple[Model, Sample]:
    """The priors, and the sample as they see it."""
    model = Model.prior("group" if search.self_join else "lookup", search.spec.fuzzy, search.statistics)
    if not search.self_join:
        words = frequent_words(batch.take(np.flatnonzero(drawn)), model.columns, search.statistics)
        model = replace(model, frequent_words=words)
    return model, Sample(model.features(batch, search), batch.left, batch.right, batch.right_text, drawn)


def fit(prior: Model, sample: Sample, answers: Answers | None = None, priors: Priors | None = None) -> Model:
    priors = priors or shipped_priors()
    # Fitted weights open gaps between kinds of stranger too, and such a gap can pass for the boundary.
    at_first = evidence_of(prior.task, sample, sample.standing(prior))
    model, standing = _placed(self_trained(prior, sample, priors), sample, priors, also=at_first)
    model = with_fitted_veto(model, sample, standing)
    if answers is not None and len(answers.pairs):
        model = taught(model, sample, standing, answers)
        standing = sample.standing(model)
    return replace(model, note=note_on(model, standing.odds))


def self_trained(prior: Model, sample: Sample, priors: Priors) -> Model:
    """With the table's own weights, but not yet its boundary."""
    model = prior = wary_of_relatives(prior, sample)
    prior_scores = prior.scores(sample.features)
    for _ in range(ROUNDS):
        model = discriminant(prior, prior_scores, sample, _placed(model, sample, priors)[1])
    return model


def calibrate(prior: Model, sample: Sample) -> Model:
    """Fit the boundary alone, which leaves the order of each input's candidates as the priors have it."""
    model, standing = _placed(prior, sample, shipped_priors())
    return replace(model, note=note_on(model, standing.odds))


def _placed(model: Model, sample: Sample, priors: Priors, also: Evidence | None = None) -> tuple[Model, Standing]:
    """The model with its boundary, and what it then makes of the sample."""
    scores = model.scores(sample.features)
    evidence = evidence_of(model.task, sample, sample.standing(model, scores))
    shift = (evidence.averaged(also) if also else evidence).shift(priors.boundaries[model.task])
    if model.task == "group":
        # Lone words that look alike bear each other out in nothing.
        shift = min(shift, shift * sample.features.columns.corroborated)
    withheld = {name: -share * max(shift, 0) for name, share in NO_BENEFIT[model.task].items()}
    model = replace(model, decision=added(model.decision, {"constant": shift, **withheld}), leniency=round(shift, 4))
    return model, sample.standing(model, scores)
