"""Fit a model to a sample of candidate pairs, without labels.

The priors score the pairs, and the shape of those scores says where matches end. The pairs on each side then teach
what each column is worth, and the two steps are repeated. The smaller the sample, the more of the priors remains.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.similarity import Comparison
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.model.boundary import LOWEST, absent_share, crossing, valley
from fuzzyspark.model.features import COLUMN_FEATURES, FEATURES, Features
from fuzzyspark.model.model import Model, Priors, Weights, blend, sigmoid, weigh

ROUNDS = 6
LEARNT_SHARE = 0.65  # of the score, at most: the priors keep self-training from drifting
HALF_TRUST = 40  # matches in the sample at which the data counts as much as the priors
RIDGE = 0.003
STEEPNESS = 0.8  # log odds for each point of score past the boundary
LEAST_TYPICAL_SCORE = -1.0  # of a hill of matches
USUAL_MATCH_ODDS = 0.5  # log odds that an input has a match, as `absent_share` sees a usual lookup
PLENTY, HIGH_SCORE, USUAL_BOUNDARY = 0.05, 3.0, -2.5
SURE_SCORE = 4.5
RELATIVES_SHARE = 0.27
# The shares of relatives between which a signal comes to cost that score. Where most are, a blank hides one too.
RELATIVES, RELATIVE_SCORE = {"other_word": (0.33, 0.45), "blank": (0.55, 0.8)}, -8.0
MAX_LEARNT_COLUMNS = 40

# From a model to the pairs that it calls matches, and to how much each other pair counts as a non-match.
PseudoLabels = Callable[[Model], tuple[np.ndarray, np.ndarray]]


def fit_grouping(
    pairs: Comparison, columns: Sequence[Fuzzy], statistics: TermStatistics, priors: Priors | None = None
) -> Model:
    prior = Model.prior("group", columns, statistics, priors)
    features = prior.features(pairs.take(np.flatnonzero(pairs.allowed & (pairs.similarity < 1))), statistics)
    prior = _wary_of_relatives(prior, features)
    scores = prior.scores(features)
    expected = _expected_boundary(prior, features, scores)
    # Relatives have been pushed far down, and the gap above them is no sign of matches.
    clear = valley(scores, expected, USUAL_BOUNDARY if prior.column_scores else LOWEST)
    # Where even the careful priors see many matches, a missing valley means that they shade into the near misses.
    plentiful = len(scores) > 0 and np.mean(scores > min(expected + 0.5, HIGH_SCORE)) > PLENTY
    if clear is None and not plentiful and (scores > SURE_SCORE).sum() >= HALF_TRUST:
        clear = SURE_SCORE  # A few matches make only a shoulder on the near misses, but are enough to learn from.
    start = USUAL_BOUNDARY if clear is None and plentiful else clear
    if start is None or not _looks_like_matches(features, scores, np.flatnonzero(scores > start)):
        return replace(prior, note=f"priors only: {len(scores):,} sampled pairs show no clear class of matches")

    def boundary(scores: np.ndarray) -> float:
        moved = None if clear is None else valley(scores, start, start - 4, start + 2)
        return start if moved is None else moved

    def pseudo_labels(model: Model) -> tuple[np.ndarray, np.ndarray]:
        scores = model.scores(features)
        past = scores - boundary(scores)
        return past > 0, sigmoid(past + 8)

    # Without a valley to hold it in place, self-training wanders.
    model = _self_train(prior, features, pseudo_labels, 0 if clear is None else ROUNDS)
    scores = model.scores(features)
    return _with_boundary(model, features, scores, np.arange(len(scores)), boundary(scores), {})


def fit_lookup(
    pairs: Comparison,
    left: np.ndarray,
    right: np.ndarray,
    columns: Sequence[Fuzzy],
    statistics: TermStatistics,
    priors: Priors | None = None,
) -> Model:
    prior = Model.prior("lookup", columns, statistics, priors)
    # Inputs with an exact twin are settled, and say nothing about the rest.
    open_ = np.flatnonzero(pairs.allowed & ~np.isin(left, left[pairs.similarity == 1]))
    features, left, right = prior.features(pairs.take(open_), statistics), left[open_], right[open_].view(np.uint64)
    if len(np.unique(left)) < HALF_TRUST:
        return replace(prior, note="priors only: too few rows to learn from")

    def standing(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray, float | None]:
        """Each input's best pair, its score and the runner-up's, and the valley under the matches if there is one."""
        competition = model.competition(features, left, right)
        best, scores = competition.order[competition.best], competition.score[competition.best]
        found = valley(scores, 0)
        if found is not None and not _looks_like_matches(features, model.scores(features), best[scores > found]):
            found = None
        return best, scores, competition.next_score[competition.best], found

    def pseudo_labels(model: Model) -> tuple[np.ndarray, np.ndarray]:
        # Runners-up are wrong for certain, so it does little harm that some of the best are too.
        best, scores, runners_up, _ = standing(model)
        boundary = crossing(scores, runners_up)
        right_ones, past = np.zeros(len(left), bool), model.scores(features) - boundary
        right_ones[best[(scores > boundary) & (scores - runners_up > 1)]] = True
        return right_ones, (np.isin(left, left[right_ones]) | (past < 0)) * sigmoid(past + 3)

    model = _self_train(prior, features, pseudo_labels, ROUNDS)
    best, scores, runners_up, found = standing(model)
    if found is not None:
        return _with_boundary(model, features, model.scores(features), best, found, {"lead": 1.5, "constant": -1.5})
    absent = absent_share(scores, runners_up)
    shift = _trust(len(best)) * (np.log((1 - absent) / absent) - USUAL_MATCH_ODDS) / 2
    note = f"fitted on {len(best):,} rows; about {1 - absent:.0%} of those with no exact twin seem to have a match"
    return replace(model, decision=blend(model.decision, {"constant": shift}, 1, 1), note=note)


def _trust(examples: int) -> float:
    return examples**2 / (examples**2 + HALF_TRUST**2)


def _expected_boundary(prior: Model, features: Features, scores: np.ndarray) -> float:
    """The score at which the priors give the better pairs even odds."""
    rest = weigh(prior.decision, FEATURES, features.of_pairs)[scores > -4]
    return float(-np.median(rest) / prior.decision["score"]) if len(rest) else 0


def _wary_of_relatives(prior: Model, features: Features) -> Model:
    """Retyping seldom replaces a word of a name. Where that is the usual difference between pairs that agree on all
    else, they are relatives: the members of a household, or the colours of a product.
    """
    pairs, columns = features.comparison, features.columns
    if not 1 < len(prior.columns) <= MAX_LEARNT_COLUMNS:
        return prior
    differs = pairs.compared & (np.maximum(pairs.columns, features.containment) < 0.5)
    alike = (prior.scores(features) > 0)[:, None] & pairs.compared & (differs.sum(axis=1)[:, None] == differs)
    replaced = features.of_columns[COLUMN_FEATURES.index("other_word")]
    share = (replaced * alike).sum(axis=0) / (alike.sum(axis=0) + 10) * (columns.naming & ~columns.addressing)
    if (share <= RELATIVES["other_word"][0]).all():
        return prior
    scores = {name: dict.fromkeys(COLUMN_FEATURES, 0.0) for name in prior.columns}
    for weights, usual in zip(scores.values(), share, strict=True):
        weights |= {name: round(float(np.interp(usual, at, (0, RELATIVE_SCORE))), 4) for name, at in RELATIVES.items()}
    return replace(prior, column_scores=scores)


def _looks_like_matches(features: Features, scores: np.ndarray, hill: np.ndarray) -> bool:
    """Where duplicates are few, the highest hill is near misses, such as households, or has many of them in it.

    Those are pairs that differ on a name.
    """

    def differ_on_a_name(pairs: np.ndarray) -> bool:
        compared = features.comparison.compared[pairs]
        agreement = np.maximum(features.comparison.columns, features.containment)[pairs] * compared
        differing = (agreement.sum(axis=0) + 1) / (compared.sum(axis=0) + 1) < 0.45
        return bool((differing & features.columns.naming).any())

    if np.quantile(scores[hill], 0.75) <= LEAST_TYPICAL_SCORE or differ_on_a_name(hill):
        return False
    doubted = hill[features.of_pairs[FEATURES.index("different_name"), hill] > 0.5]
    return (
        len(doubted) < RELATIVES_SHARE * len(hill) or len(features.columns.weight) < 3 or not differ_on_a_name(doubted)
    )


def _self_train(prior: Model, features: Features, pseudo_labels: PseudoLabels, rounds: int) -> Model:
    """Linear discriminant analysis, which unlike naive Bayes does not count correlated columns twice."""
    if not 0 < len(prior.columns) <= MAX_LEARNT_COLUMNS:
        return prior
    model, scores = prior, prior.scores(features)
    matrix = np.stack(features.of_columns, axis=2).astype(np.float64).reshape(len(scores), -1)
    # A blank can hide the very column that tells two records apart, so complete pairs are the surer examples.
    full = np.exp(-3.0 * (~features.comparison.compared * features.columns.weight).sum(axis=1, dtype=np.float64)) + 1e-3
    for _ in range(rounds):
        matches, doubt = pseudo_labels(model)
        doubt = doubt * ~matches
        if matches.sum() < 10 or doubt.sum() < 5:
            break
        ours, theirs = matches * full, doubt * full
        ours, theirs = ours / ours.sum(), theirs / theirs.sum()
        means, weight = (ours @ matrix, theirs @ matrix), (ours + theirs) / 2
        spread = (matrix - np.where(matches[:, None], *means)) * np.sqrt(weight)[:, None]
        gap = means[0] - means[1]
        learnt = np.linalg.solve(spread.T @ spread + RIDGE * np.eye(len(gap)), gap)
        # Put it on the priors' scale: both classes keep their mean score.
        learnt *= (ours - theirs) @ scores / max(learnt @ gap, 1e-9)
        share = LEARNT_SHARE * _trust(min(int(matches.sum()), int(4 * doubt.sum())))
        table = learnt.reshape(len(prior.columns), -1)
        model = replace(
            prior,
            score=blend(prior.score, {"constant": weight @ (scores - matrix @ learnt)}, 1 - share, share),
            column_scores={
                name: blend(
                    prior.column_scores.get(name, {}), dict(zip(COLUMN_FEATURES, row, strict=True)), 1 - share, share
                )
                for name, row in zip(prior.columns, table, strict=True)
            },
        )
    return model


def _with_boundary(
    model: Model, features: Features, scores: np.ndarray, pairs: np.ndarray, boundary: float, rivalry: Weights
) -> Model:
    matches = int((scores[pairs] > boundary).sum())
    nearest = pairs[np.argsort(np.abs(scores[pairs] - boundary), kind="stable")[:50]]
    note = (
        f"fitted on {len(pairs):,} pairs, {matches:,} of them matches; "
        f"matches end near a similarity of {np.median(features.comparison.similarity[nearest]):.2f}"
    )
    fitted = blend({"score": STEEPNESS, "constant": -STEEPNESS * boundary}, rivalry, 1, 1)
    return replace(model, decision=blend(model.decision, fitted, 1 - _trust(matches), _trust(matches)), note=note)
