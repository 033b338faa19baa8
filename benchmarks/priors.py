"""Fit the constants in fuzzyspark/model/priors.json, and check them by leaving each set out in turn.

    python -m benchmarks.priors FOLDER... [--write]

The folders hold labelled sets (see labelled.py). The project's small cases stand for tables too small to learn from.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks import labelled
from benchmarks.examples import Example
from fuzzyspark.model.competition import COMPETITION_FEATURES, Competition
from fuzzyspark.model.features import FEATURES, Columns, Features
from fuzzyspark.model.model import EQUAL_BONUS, Priors, sigmoid, weigh

ROOT = Path(__file__).resolve().parent.parent
CASES = "cases"
SCORE = (
    "words",
    "containment",
    "weakest_text",
    "agreeing_columns",
    "compared_columns",
    "rarity",
    "shared_code",
    "changed_number",
    "unmatched_words",
    "thin",
)
LOOKUP = ("constant", *COMPETITION_FEATURES, "table_size", "near_equal", "differing_columns", "changed_word")
CAREFUL = (
    "constant",
    "score",
    "compared_columns",
    "differing_columns",
    "different_name",
    "identifiers",
    "different_identifiers",
    "changed_word",
    "changed_number",
    "sparse",
    "near_equal",
)
SAMPLED_PAIRS = 4_000  # of a set
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, labels and weights


@dataclass
class Evidence:
    """One example's pairs, thinned out to mostly the true ones and their look-alikes."""

    example: Example
    wanted: int

    def __post_init__(self) -> None:
        example, similarity = self.example, self.example.pairs.comparison.similarity
        self.features = Features(
            example.pairs.comparison, Columns(example.statistics, [1] * len(example.columns))
        ).of_pairs
        usual = np.quantile(similarity[example.right], 0.3) if example.right.any() else 1
        chance = np.where(example.right, 1, np.clip((similarity / usual) ** 6, 0.03, 1)) * (similarity < 1)
        chance = np.minimum(chance * self.wanted / max(chance.sum(), 1e-9), 1)
        self.chosen = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
        self.weight = 1 / chance[self.chosen]

    def pair_rows(self, names: Sequence[str], score: Mapping[str, float]) -> Rows:
        features = self.features[:, self.chosen]
        named = dict(zip(FEATURES, features, strict=True)) | {"score": weigh(score, FEATURES, features)}
        return np.stack([named[name] for name in names], axis=1), self.example.right[self.chosen], self.weight

    def best_rows(self, names: Sequence[str], score: Mapping[str, float]) -> Rows:
        pairs = self.example.pairs
        equal = pairs.comparison.similarity == 1
        scores = weigh(score, FEATURES, self.features) + EQUAL_BONUS * equal
        competition = Competition(pairs.left, pairs.right_text, scores, self.features[FEATURES.index("shared_code")])
        best = np.flatnonzero(competition.best & ~equal[competition.order])[: self.wanted]
        named = dict(
            zip(
                FEATURES + COMPETITION_FEATURES,
                [*self.features[:, competition.order[best]], *competition.features[:, best]],
                strict=True,
            )
        )
        return (
            np.stack([named[name] for name in names], axis=1),
            self.example.right[competition.order[best]],
            np.ones(len(best)),
        )


def logistic(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, ridge: np.ndarray, known: np.ndarray | float = 0
) -> np.ndarray:
    def loss(beta: np.ndarray) -> float:
        odds = features @ beta + known
        return weights @ (np.logaddexp(0, odds) - labels * odds) + ridge @ beta**2 / 2

    beta = np.zeros(features.shape[1])
    for _ in range(40):
        chance = sigmoid(features @ beta + known)
        curvature = (features.T * (weights * chance * (1 - chance))) @ features + np.diag(ridge)
        step = np.linalg.solve(curvature, features.T @ (weights * (chance - labels)) + ridge * beta)
        while loss(beta - step) > loss(beta) + 1e-9:
            step /= 2
        beta -= step
        if np.abs(step).max() < 1e-3:
            break
    return beta


def pooled(sets: Mapping[str, list[Rows]], by_matches: bool) -> tuple[Rows, np.ndarray]:
    """Each set counts alike, whatever its size. Also returns the set of each row."""
    features, labels, weights, owners = [], [], [], []
    for index, parts in enumerate(sets.values()):
        x, y, w = map(np.concatenate, zip(*parts, strict=True))
        w = w / (w @ y if by_matches else w.sum()) * 100
        for collected, values in zip(
            (features, labels, weights, owners), (x, y, w, np.full(len(y), index)), strict=True
        ):
            collected.append(values)
    return (np.concatenate(features).astype(float), np.concatenate(labels), np.concatenate(weights)), np.concatenate(
        owners
    )


def fit_priors(sets: Mapping[str, list[Evidence]]) -> Priors:
    # Each set gets a constant of its own here, since where matches end is for each run to find.
    (x, y, w), owner = pooled({name: [e.pair_rows(SCORE, {}) for e in each] for name, each in sets.items()}, True)
    beta = logistic(np.hstack([x, np.eye(len(sets))[owner]]), y, w, np.r_[[0.1] * len(SCORE), [1e-4] * len(sets)])
    score = {"constant": beta[len(SCORE) :].mean(), **dict(zip(SCORE, beta, strict=False))}
    lookups = {
        name: [evidence.best_rows(LOOKUP, score) for evidence in each]
        for name, each in sets.items()
        if name != CASES and each[0].example.task == "lookup"
    }
    table, _ = pooled(lookups, by_matches=False)
    priors = {"score": score, "lookup": dict(zip(LOOKUP, logistic(*table, np.full(len(LOOKUP), 0.1)), strict=True))}
    table, _ = pooled({CASES: [e.pair_rows(CAREFUL, score) for e in sets[CASES]]}, True)
    priors["careful"] = dict(zip(CAREFUL, logistic(*table, np.full(len(CAREFUL), 0.025)), strict=True))
    # In a lookup, a clear lead over the rivals adds to that.
    extra = ["constant", "lead", "words", "sparse"]
    names = [*CAREFUL, *extra]
    (x, y, w), _ = pooled(
        {CASES: [e.best_rows(names, score) for e in sets[CASES] if e.example.task == "lookup"]}, False
    )
    known = x[:, : len(CAREFUL)] @ np.array(list(priors["careful"].values()))
    added = logistic(x[:, len(CAREFUL) :], y, w, np.full(len(extra), 0.02), known)
    priors["careful_lookup"] = dict(zip(extra, added, strict=True))
    return {step: {name: round(float(value), 2) for name, value in weights.items()} for step, weights in priors.items()}


def gather(folders: Sequence[Path]) -> dict[str, list[Evidence]]:
    sets = {
        name: [Evidence(Example.of_folder(folder), SAMPLED_PAIRS // len(members)) for folder in members]
        for name, members in labelled.discover(folders).items()
    }
    cases = [case for path in sorted((ROOT / "tests" / "quality").glob("*.json")) for case in Example.of_cases(path)]
    return sets | {CASES: [Evidence(case, SAMPLED_PAIRS) for case in cases]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped priors")
    args = parser.parse_args()
    sets = gather(args.folders)
    priors = fit_priors(sets)
    if args.write:
        (ROOT / "fuzzyspark" / "model" / "priors.json").write_text(json.dumps(priors, indent=2) + "\n")
    print("| set | F1 | F1, left out | calibration error | calibration error, left out |\n|---|---|---|---|---|")
    columns: list[list[float]] = [[], [], [], []]
    for name in [name for name in sets if name != CASES]:
        both = priors, fit_priors({other: each for other, each in sets.items() if other != name})
        examples = [evidence.example for evidence in sets[name]]
        figures = [mean(example.f1(example.fitted(each)) for example in examples) for each in both]
        if examples[0].task == "lookup":
            figures += [mean(example.calibration_error(each) for example in examples) for each in both]
        for column, figure in zip(columns, figures, strict=False):
            column.append(figure)
        print(f"| {name} | " + " | ".join([*(f"{figure:.3f}" for figure in figures), "", ""][:4]) + " |", flush=True)
    print("| mean | " + " | ".join(f"{mean(column):.3f}" if column else "" for column in columns) + " |")


if __name__ == "__main__":
    main()
