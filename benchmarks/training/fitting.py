"""Fit the priors to examples: the score of a pair, how each task turns it into log odds, and where matches end.

Users' tables are unlike those that a network was trained on, and it scores them less well. So each network is trained
without some families of tables, and the later steps see each table as a network that is new to it does.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from benchmarks.examples import Example
from benchmarks.training.boundaries import fit_boundaries
from benchmarks.training.network import averaged, trained
from fuzzyspark.model.competition import COMPETITION_FEATURES, COMPETITION_SIGNS
from fuzzyspark.model.features import SIGNS
from fuzzyspark.model.priors import Expert, Priors
from fuzzyspark.model.weights import Network, Weights, added, sigmoid

# For each expert, what the tables of each shape weigh together within one family.
LARGE = {"whole": 0.4, "other task": 0.2, "few matches": 0.15, "fewer columns": 0.15, "small": 0.1, "no matches": 0.05}
LARGE |= {"duplicates in the reference": 0.05, "invented": 0.5, "tiny": 0.1}
LARGE |= {"loose columns": 0.05, "dirtier": 0.12, "abbreviated": 0.06, "large": 0.15, "varied": 0.5, "full size": 0.25}
SMALL = {"tiny": 3.0, "invented": 0.3}
CARE = 1.5  # in a small table, a wrong match costs so many missed ones
SMALL_MEMBERS, LARGE_MEMBERS = 5, 4  # networks that are averaged; more are steadier, but slower
CLERK = {"contradiction": -2.0}  # set, not fitted: with nothing else to go by, values that conflict are believed
PAIRS_PER_FAMILY = 10_000
DECISIONS = {
    "group": ["constant", "score"],
    "lookup": ["constant", *COMPETITION_FEATURES],
}
UNDECIDED = {task: {"score": 1} for task in DECISIONS}
RIDGE = 1e-4
OFFSET_SPREAD = 2.0  # of a lookup's own boundary, which a run finds for itself


@dataclass
class Chosen:
    """An example's pairs, thinned out to mostly the true ones and their look-alikes, and what each stands for."""

    example: Example
    share: float  # of its family's weight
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
            Chosen(
                example, share, costs, pairs, costs[pairs] / chance[pairs] / max(right.sum(), interest.sum() / 20, 3)
            )
        )
    return chosen


def small_expert(invented: Sequence[Example]) -> Expert:
    chosen = _chosen_pairs(invented, SMALL, CARE)
    score, network = averaged([_member(chosen, seed, adapts=False) for seed in range(SMALL_MEMBERS)])
    decisions = _decisions(chosen, [Expert(score, UNDECIDED, network)] * len(chosen), adapts=False)
    return Expert(score, {task: added(own, CLERK) for task, own in decisions.items()}, network)


def fit_priors(small: Expert, examples: Sequence[Example], siblings: Sequence[Sequence[str]]) -> Priors:
    """`siblings` lists the families, with those together that resemble each other. The rest are never new."""
    chosen = _chosen_pairs(examples, LARGE)
    unseen_by = {family: at % LARGE_MEMBERS for at, families in enumerate(siblings) for family in families}
    members = [
        _member([each for each in chosen if unseen_by.get(each.example.family) != seed], seed, adapts=True)
        for seed in range(LARGE_MEMBERS)
    ]
    judges = [members[unseen_by.get(each.example.family, at % LARGE_MEMBERS)] for at, each in enumerate(chosen)]
    decisions = _decisions(chosen, [Expert(score, UNDECIDED, network) for score, network in judges], adapts=True)
    priors = [Priors(small, Expert(score, decisions, network), {}) for score, network in [averaged(members), *judges]]
    tables = [(each.example, own, each.share) for each, own in zip(chosen, priors[1:], strict=True)]
    return replace(priors[0], boundaries=fit_boundaries(tables))


def _member(chosen: Sequence[Chosen], seed: int, adapts: bool) -> tuple[Weights, Network]:
    """Only an expert that `adapts` leaves part of the boundary to each run."""
    rows = [
        (each.example.sample.features.of_pairs[:, each.pairs].T, each.example.right[each.pairs], each.weights)
        for each in chosen
    ]
    tables = np.repeat(np.arange(len(chosen)) * adapts, [len(each.pairs) for each in chosen])
    return trained(*map(np.concatenate, zip(*rows, strict=True)), tables, seed)


def _decisions(chosen: Sequence[Chosen], experts: Sequence[Expert], adapts: bool) -> dict[str, Weights]:
    tables = list(zip(chosen, experts, strict=True))
    return {
        task: _logistic([rows(*table) for table in tables if table[0].example.prior.task == task], own_offsets=adapts)
        for task, rows in (("group", _group_rows), ("lookup", _lookup_rows))
    }


Rows = tuple[Mapping[str, np.ndarray], np.ndarray, np.ndarray]  # named features, labels and weights


def _group_rows(chosen: Chosen, expert: Expert) -> Rows:
    sample, pairs = chosen.example.sample, chosen.pairs
    scores = chosen.example.under(expert).scores(sample.features)
    named = {name: (scores if name == "score" else sample.features.named(name))[pairs] for name in DECISIONS["group"]}
    return named, chosen.example.right[pairs], chosen.weights


def _lookup_rows(chosen: Chosen, expert: Expert) -> Rows:
    sample, model = chosen.example.sample, chosen.example.under(expert)
    competition, _ = model.candidate_odds(
        sample.features, model.scores(sample.features), sample.left, sample.right_text
    )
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
