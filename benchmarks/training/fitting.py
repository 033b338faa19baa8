"""Fit the priors to examples: first the score of a pair, and then how each task turns it into log odds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from benchmarks.examples import Example
from benchmarks.training.network import trained
from fuzzyspark.model.boundary import shape_of
from fuzzyspark.model.competition import COMPETITION_FEATURES, COMPETITION_SIGNS
from fuzzyspark.model.features import SIGNS
from fuzzyspark.model.priors import Expert, Priors
from fuzzyspark.model.weights import Weights, added, sigmoid

# For each expert, what the tables of each shape weigh together within one family.
LARGE = {"whole": 0.4, "other task": 0.2, "few matches": 0.15, "fewer columns": 0.15, "small": 0.1, "no matches": 0.05}
LARGE |= {"duplicates in the reference": 0.05, "invented": 0.5, "tiny": 0.1}
SMALL = {"tiny": 3.0, "invented": 0.3}
CARE = 1.5  # in a small table, a wrong match costs so many missed ones
MEMBERS = {True: 2, False: 5}  # networks that are averaged; more are steadier, and a small table has the time
CLERK = {"contradiction": -2.0}  # set, not fitted: with nothing else to go by, values that conflict are believed
PAIRS_PER_FAMILY = 10_000
DECISIONS = {
    "group": ["constant", "score"],
    "lookup": ["constant", *COMPETITION_FEATURES],
}
RIDGE = 1e-4
OFFSET_SPREAD = 2.0  # of a lookup's own boundary, which a run finds for itself


@dataclass
class Chosen:
    """An example's pairs, thinned out to mostly the true ones and their look-alikes, and what each stands for."""

    example: Example
    costs: np.ndarray  # of getting each of all its pairs wrong
    pairs: np.ndarray
    weights: np.ndarray


def _chosen_pairs(examples: Sequence[Example], shapes: Mapping[str, float], care: float = 1) -> list[Chosen]:
    """Each family weighs alike, and each table by its matches, as F1 does."""
    rng, alike = np.random.default_rng(0), Counter((each.family, each.shape) for each in examples)
    chosen = []
    for example in (each for each in examples if each.shape in shapes):
        features, share = example.sample.features, shapes[example.shape] / alike[example.family, example.shape]
        unequal = features.comparison.similarity < 1
        right, likeness = example.right & unequal, (features.named("words") + features.named("containment")) / 2
        usual = max(np.quantile(likeness[right], 0.3), 0.1) if right.any() else 0.7
        interest = np.where(right, 1, np.clip((likeness / usual) ** 4, 0.03, 1)) * unequal
        chance = np.minimum(interest * max(PAIRS_PER_FAMILY * share, 40) / max(interest.sum(), 1e-9), 1)
        pairs = np.flatnonzero(rng.random(len(chance)) < chance)
        costs = np.where(example.right, 1, care) * share
        chosen.append(
            Chosen(example, costs, pairs, costs[pairs] / chance[pairs] / max(right.sum(), interest.sum() / 20, 3))
        )
    return chosen


def small_expert(invented: Sequence[Example]) -> Expert:
    expert, _ = _expert(_chosen_pairs(invented, SMALL, CARE), adapts=False)
    return replace(expert, decisions={task: added(own, CLERK) for task, own in expert.decisions.items()})


def fit_priors(small: Expert, examples: Sequence[Example]) -> Priors:
    return Priors(small, *_expert(_chosen_pairs(examples, LARGE), adapts=True))


def _expert(chosen: Sequence[Chosen], adapts: bool) -> tuple[Expert, Weights]:
    """Also the weights of a grouping's shift. Only an expert that `adapts` leaves part of the boundary to each run."""
    rows = [
        (each.example.sample.features.of_pairs[:, each.pairs].T, each.example.right[each.pairs], each.weights)
        for each in chosen
    ]
    tables = np.repeat(np.arange(len(chosen)) * adapts, [len(each.pairs) for each in chosen])
    score, network = trained(*map(np.concatenate, zip(*rows, strict=True)), tables, MEMBERS[adapts])
    expert = Expert(score, {task: {"score": 1} for task in DECISIONS}, network)
    lookup, group = ([each for each in chosen if each.example.prior.task == task] for task in ("lookup", "group"))
    fitted = _logistic([_group_rows(each, expert, adapts) for each in group], own_offsets=False)
    decisions = {
        "group": {name: fitted.pop(name) for name in DECISIONS["group"]},
        "lookup": _logistic([_lookup_rows(each, expert) for each in lookup], own_offsets=adapts),
    }
    return replace(expert, decisions=decisions), fitted


Rows = tuple[Mapping[str, np.ndarray], np.ndarray, np.ndarray]  # named features, labels and weights


def _group_rows(chosen: Chosen, expert: Expert, adapts: bool) -> Rows:
    sample, pairs = chosen.example.sample, chosen.pairs
    scores = chosen.example.under(expert).scores(sample.features)
    named = {name: (scores if name == "score" else sample.features.named(name))[pairs] for name in DECISIONS["group"]}
    shape = shape_of(scores[sample.open], sample.records) if adapts else {}
    named |= {name: np.full(len(pairs), value) for name, value in shape.items()}
    return named, chosen.example.right[pairs], chosen.weights


def _lookup_rows(chosen: Chosen, expert: Expert) -> Rows:
    sample = chosen.example.sample
    competition, _ = chosen.example.under(expert).candidate_odds(sample.features, sample.left, sample.right_text)
    best = np.flatnonzero(competition.best & sample.open[competition.order])[:400]
    pairs, named = competition.order[best], dict(zip(COMPETITION_FEATURES, competition.features[:, best], strict=True))
    named |= {name: sample.features.named(name)[pairs] for name in DECISIONS["lookup"] if name not in named}
    return named, chosen.example.right[pairs], chosen.costs[pairs] / max(len(pairs), 3)


def _logistic(tables: Sequence[Rows], own_offsets: bool) -> Weights:
    """A logistic regression whose weights keep their signs. The larger a table, the freer its own offset is."""
    names, sizes = list(tables[0][0]), np.array([len(labels) for _, labels, _ in tables])
    x = np.concatenate([np.stack([named[name] for name in names], axis=1) for named, _, _ in tables]).astype(float)
    y, weights = (np.concatenate([table[part] for table in tables]) for part in (1, 2))
    table, weights = np.repeat(np.arange(len(tables)), sizes), weights / weights.sum()
    shares = np.bincount(table, weights, len(tables))
    reach = own_offsets * OFFSET_SPREAD * sizes / (sizes + 30) / np.sqrt(shares / 30 + 1e-12)

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        shared, offsets = np.split(beta, [len(names)])
        odds = x @ shared + (offsets * reach)[table]
        error = weights * (sigmoid(odds) - y)
        total = weights @ (np.logaddexp(0, odds) - y * odds) + (RIDGE * shared @ shared + offsets @ offsets) / 2
        return total, np.append(error @ x + RIDGE * shared, np.bincount(table, error, len(tables)) * reach + offsets)

    signs = [(SIGNS | COMPETITION_SIGNS).get(name, 0) for name in names] + [0] * len(tables)
    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    beta = minimize(loss, np.zeros(len(signs)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return added(dict(zip(names, beta, strict=False)), {})
