"""Learn from people's answers: a few move the boundary, and hundreds the weights too."""

from dataclasses import dataclass, replace

import numpy as np

from fuzzyspark.model.fairness import SHIFTS, WRONG_ANSWERS, asked_first, belief_in_shifts, chance_of_fair_sample
from fuzzyspark.model.model import BAR, Model
from fuzzyspark.model.questions import SHIFT_SPREAD
from fuzzyspark.model.sample import Sample, Standing
from fuzzyspark.model.saved import Lesson
from fuzzyspark.model.weights import sigmoid

WEIGHT_SPREAD = 1.8  # of what errors in the weights add to a pair's log odds
HALF_TRUST = 100  # corrections, at which they stand for half of the mistakes
VETO_ANSWERS = 3  # the veto on contradictions starts with the weight of so many answers
NEAR = 6.0  # log odds from the boundary, beyond which unanswered pairs play no part


@dataclass(frozen=True)
class Answers:
    pairs: np.ndarray  # positions in the sample
    same: np.ndarray

    def only(self, chosen: np.ndarray) -> "Answers":
        return Answers(self.pairs[chosen], self.same[chosen])


def taught(model: Model, sample: Sample, before: Standing, answers: Answers) -> Model:
    count = len(answers.pairs)
    answers = _of_best_candidates(answers, before.top, sample.right_text)
    if not len(answers.pairs):
        return model
    near = before.pairs[np.abs(before.odds) < NEAR]
    regression = _Regression(model, sample, before.every, np.append(near, answers.pairs))
    asked = asked_first(sample, before, answers.pairs)
    fair = chance_of_fair_sample(before.every[answers.pairs], answers.same, asked)

    corrections = regression.fitted(*_with_unanswered(before, near, answers.only(~asked)), noise=0)
    otherwise = regression.fitted_to(answers.only(asked)) + corrections
    model = regression.applied(fair * regression.fitted_to(answers) + (1 - fair) * otherwise)
    contradicted = sample.features.contradicted[answers.pairs]
    upheld, overruled = contradicted @ ~answers.same + VETO_ANSWERS, fair * contradicted @ answers.same
    model = replace(model, veto=round(float(model.veto * upheld / (upheld + overruled)), 4))
    return replace(model, lesson=_lesson(before, sample.standing(model), answers, count))


def _of_best_candidates(answers: Answers, top: np.ndarray, texts: np.ndarray) -> Answers:
    """That a lookup's runner-up is wrong says little. That it is right also says that the best candidate is wrong."""
    best = top[answers.pairs]
    first = texts[best] == texts[answers.pairs]
    kept, passed_over = first | answers.same, np.setdiff1d(best[answers.same & ~first], best[first])
    return Answers(np.append(answers.pairs[kept], passed_over), np.append(answers.same[kept], passed_over < 0))


def _with_unanswered(before: Standing, near: np.ndarray, answers: Answers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs, labels and weights. On each side of the boundary, the corrections stand for a share of the mistakes that
    the model expects there, and the pairs that nobody corrected keep the rest."""
    accepted, chance = before.every > BAR, sigmoid(before.every)
    wrong = np.where(accepted, 1 - chance, chance)[near]
    corrected = answers.pairs[answers.same != accepted[answers.pairs]]
    weights = np.zeros(len(corrected))
    for side in (False, True):
        unanswered, listed = accepted[near] == side, accepted[corrected] == side
        share = listed.sum() / (listed.sum() + HALF_TRUST)
        weights[listed] = wrong[unanswered].sum() / (listed.sum() + HALF_TRUST)
        wrong[unanswered] *= 1 - share
    labels = np.append(np.where(accepted[near], 1 - wrong, wrong), ~accepted[corrected])
    # No correction counts for more than one answer.
    weights = np.append(np.ones(len(near)), weights) / weights.max(initial=1)
    return np.append(near, corrected), labels, weights


class _Regression:
    """A logistic regression for a change to a model: a shift, and then weights that keep their signs."""

    def __init__(self, model: Model, sample: Sample, odds: np.ndarray, usual: np.ndarray) -> None:
        self.model, self.sample, self.odds = model, sample, odds
        self.centre = sample.matrix[usual].mean(axis=0)
        self.scale = WEIGHT_SPREAD / np.sqrt(sample.matrix[usual].var(axis=0).sum() + 0.1)
        room = -sample.weights_of(model) * model.decision["score"] / self.scale
        limits = zip(room, sample.signs, strict=True)
        # A blank has no sign, but may not come to earn more than a value that agrees.
        self.bounds = [(None, None), *((end, None) if sign > 0 else (None, max(end, 0)) for end, sign in limits)]

    def fitted(self, pairs: np.ndarray, labels: np.ndarray, weights: np.ndarray, noise: float) -> np.ndarray:
        """The change, in standard deviations of its prior."""
        from scipy.optimize import minimize  # slow to import, and most runs have no answers

        matrix = np.c_[np.full(len(pairs), SHIFT_SPREAD), (self.sample.matrix[pairs] - self.centre) * self.scale]

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            chance = sigmoid(self.odds[pairs] + matrix @ change)
            heard = noise + (1 - 2 * noise) * chance
            slope = (heard - labels) / (heard * (1 - heard)) * (1 - 2 * noise) * chance * (1 - chance)
            surprise = -labels * np.log(heard) - (1 - labels) * np.log1p(-heard)
            return weights @ surprise + change @ change / 2, (weights * slope) @ matrix + change

        labels = labels.astype(float)
        return minimize(loss, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B", bounds=self.bounds).x

    def fitted_to(self, fair: Answers) -> np.ndarray:
        return self.fitted(fair.pairs, fair.same, np.ones(len(fair.pairs)), noise=WRONG_ANSWERS)

    def applied(self, change: np.ndarray) -> Model:
        weights = change[1:] * self.scale / self.model.decision["score"]
        return self.sample.rescored(self.model, weights, -weights @ self.centre).shifted(change[0] * SHIFT_SPREAD)


def _lesson(before: Standing, after: Standing, answers: Answers, count: int) -> Lesson:
    was, now = before.odds > BAR, after.odds > BAR
    belief = belief_in_shifts(after.every[answers.pairs], answers.same)
    doubt = round(float(np.sqrt(belief @ np.square(SHIFTS))), 2)
    low, high = SHIFTS[np.searchsorted(np.cumsum(belief), [0.025, 0.975])]
    shifts = 0, min(low, 0), max(high, 0)
    precisions = [round(float(sigmoid(after.odds[now] + shift).mean()), 3) if now.any() else 1.0 for shift in shifts]
    return Lesson(count, len(now), int((now & ~was).sum()), int((was & ~now).sum()), doubt, *precisions)
