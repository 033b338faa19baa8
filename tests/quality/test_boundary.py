"""The parts of the fit without labels, and the script that trains its priors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from benchmarks.examples import Example, f1, model_for, run
from benchmarks.generate import dirty, persons
from benchmarks.training import network
from benchmarks.training.fitting import fit_priors
from benchmarks.training.tables import Labelled, shapes
from fuzzyspark.model.boundary import evidence_of
from fuzzyspark.model.discriminant import solved_with_signs
from fuzzyspark.model.priors import shipped_priors


@pytest.mark.parametrize("seed", range(20))
def test_weights_with_signs_are_those_of_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(200, 8)) @ rng.normal(size=(8, 40)) + 0.3 * rng.normal(size=(200, 40))
    covariance, gap, signs = np.cov(features.T) + 0.003 * np.eye(40), rng.normal(size=40), rng.integers(-1, 2, 40)
    root, bounds = cholesky(covariance), (np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
    expected = lsq_linear(root, solve_triangular(root, gap, trans="T"), bounds, method="bvls").x
    assert solved_with_signs(covariance, gap, signs) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("task", ["group", "lookup"])
def test_five_clear_matches_are_found_among_thousands_of_strangers(task):
    rng = np.random.default_rng(0)
    people = persons(rng, 3_000).assign(entity=np.arange(3_000))
    columns, again = list(people.columns[:-1]), people[:5].assign(last_name=people["last_name"] + "e")
    if task == "group":
        data = Labelled(columns, pd.concat([people, again], ignore_index=True))
    else:
        data = Labelled(columns, pd.concat([people[2_000:], again], ignore_index=True), people[:2_000])
    assert f1(data, run(data)) > 0.9


def test_columns_on_which_duplicates_seldom_agree_do_not_hide_them():
    rng = np.random.default_rng(0)
    people = persons(rng, 1_000)[["first_name", "last_name", "street"]]
    rows = pd.concat([people, dirty(rng, people)], ignore_index=True).assign(entity=np.arange(2_000) % 1_000)
    loose = {name: rng.integers(100, 999, 2_000).astype(str) for name in ("visits", "balance", "branch")}
    plain, data = Labelled(list(people), rows), Labelled([*people, *loose], rows.assign(**loose))
    assert f1(data, run(data)) > f1(plain, run(plain)) - 0.05


@pytest.mark.parametrize("kind", ["people", "customers"])
def test_the_boundary_follows_the_scores_without_a_jump(made, kind):
    example = Example.of("", "whole", made[kind])
    standing, task = example.sample.standing(example.prior), example.prior.task

    def shift(by):
        moved = replace(standing, every=standing.every + by, runners_up=standing.runners_up + by)
        return evidence_of(task, example.sample, moved).shift(shipped_priors().boundaries[task])

    shifts = [shift(by) for by in np.arange(-3, 2, 0.1)]
    assert np.abs(np.diff(shifts)).max() < 0.5
    assert shifts[0] > shifts[-1] + 2


def test_priors_that_are_trained_on_some_tables_match_another(made, monkeypatch):
    monkeypatch.setattr(network, "STEPS", 200)
    rng = np.random.default_rng(0)
    examples = [
        Example.of(kind, shape, data)
        for kind in ("people", "companies")
        for shape, data in shapes(made[kind].at_most(rng, 300), rng, 100)
    ]
    priors = fit_priors(shipped_priors().small, examples, [["people"], ["companies"]])
    unseen = made["customers"]
    assert f1(unseen, run(unseen, model=model_for(Example.of("", "whole", unseen), priors))) > 0.85
