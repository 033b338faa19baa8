"""Fit what each kind of evidence says about where matches end: a conditional logit over the possible shifts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from benchmarks.examples import Example
from fuzzyspark.model.boundary import Evidence, evidence_of
from fuzzyspark.model.fit import self_trained
from fuzzyspark.model.model import BAR, Model
from fuzzyspark.model.priors import Priors
from fuzzyspark.model.weights import Weights, sigmoid

TOLERANCE = 0.02  # a shift that loses so much F1 is e times less likely to be the right one
HOPELESS = -8  # in such steps, where no loss is worse than another
F1_STEPS = 20  # such steps, for all of the F1 that is expected: only this tells a bad shift from a ruinous one
CALIBRATION = 10  # steps, for a nat of surprise at each of a lookup's inputs
FREE_MATCHES = 0.03  # for each record. They give an F1 to a table that has nothing to find.
UNTRAINED_SHARE = 0.4  # of the weight of a table's scores before self-training, against those after
# Some shapes teach a network little, but are where a boundary goes most wrong.
EMPHASIS = {"no matches": 3, "few matches": 1.5, "loose columns": 0.5, "dirtier": 0.5, "large": 3}
EMPHASIS |= {"duplicates in the reference": 3}
LEAST_PAIRS = 3
RIDGE = 1e-4


@dataclass
class Case:
    task: str
    evidence: Evidence
    f1: np.ndarray  # at each shift
    merit: np.ndarray  # the log likelihood of each shift being the right one
    weight: float


def fit_boundaries(tables: Sequence[tuple[Example, Priors, float]]) -> dict[str, Weights]:
    """From examples, each with priors that are new to it and its weight. Self-training needs a boundary, and the
    boundary must suit self-trained scores, so it is fitted twice."""
    tables = [table for table in tables if table[0].sample.open.sum() >= LEAST_PAIRS]
    tables = [(example, priors, weight * EMPHASIS.get(example.shape, 1)) for example, priors, weight in tables]
    cases = [_case(example, example.prior_by(priors), UNTRAINED_SHARE * weight) for example, priors, weight in tables]
    first = _fitted(cases)
    for example, priors, weight in tables:
        model = self_trained(example.prior_by(priors), example.sample, replace(priors, boundaries=first))
        cases.append(_case(example, model, weight))
    return _fitted(cases)


def _case(example: Example, model: Model, weight: float) -> Case:
    sample = example.sample
    standing = sample.standing(model)
    right, evidence = example.right[standing.pairs], evidence_of(model.task, sample, standing)
    levels, level = np.unique(standing.odds.round(1), return_inverse=True)
    pairs, matches, odds = np.bincount(level), np.bincount(level, right), levels + evidence.shifts[:, None]
    if model.task == "group":
        records, true, surprise = sample.records, right.sum(), 0
    else:
        records, true = len(right), len(np.unique(sample.left[example.right & sample.open]))
        surprise = (np.logaddexp(0, odds) @ pairs - odds @ matches) / records
    taken, free = sigmoid(3 * (odds - BAR)), FREE_MATCHES * records + 1
    f1 = (2 * taken @ matches + free) / (taken @ pairs + true + free)
    merit = f1 / TOLERANCE - CALIBRATION * surprise
    return Case(model.task, evidence, f1, np.logaddexp(merit - merit.max(), HOPELESS), weight * evidence.trust)


def _fitted(cases: Sequence[Case]) -> dict[str, Weights]:
    return {task: _conditional_logit([case for case in cases if case.task == task]) for task in ("group", "lookup")}


def _conditional_logit(cases: Sequence[Case]) -> Weights:
    curves = np.array([list(case.evidence.curves.values()) for case in cases]).transpose(0, 2, 1)
    f1s, merits, weights = (np.array([getattr(case, name) for case in cases]) for name in ("f1", "merit", "weight"))
    scale = np.sqrt(curves.var(axis=1).mean(axis=0)) + 1e-9
    curves, weights = curves / scale, weights / weights.sum()

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        density = curves @ beta
        chance = softmax(density, axis=1)
        expected = (chance * f1s).sum(axis=1)
        losses = logsumexp(density, axis=1) - logsumexp(density + merits, axis=1) - F1_STEPS * expected
        slopes = chance - softmax(density + merits, axis=1) - F1_STEPS * chance * (f1s - expected[:, None])
        gradient = np.einsum("cs,csk->k", slopes * weights[:, None], curves)
        return weights @ losses + RIDGE * beta @ beta / 2, gradient + RIDGE * beta

    beta = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x / scale
    return {name: round(float(weight), 4) for name, weight in zip(cases[0].evidence.curves, beta, strict=True)}
