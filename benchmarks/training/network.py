"""Train the monotone network by projected Adam."""

from collections.abc import Sequence

import numpy as np

from fuzzyspark.model.features import FEATURES, NOT_MONOTONE, SIGNS
from fuzzyspark.model.weights import Network, Weights, added, sigmoid

UNITS = 8  # in each of the networks that are averaged
STEPS, BATCH, LEARNING_RATE = 3_000, 512, 0.03
DECAY = 3e-4
OFFSET_DECAY = 0.1
LEAST_OFFSET_SHARE = 2e-4  # keeps a tiny table, which can fit no boundary of its own, from having an offset here


def trained(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, tables: np.ndarray, seed: int
) -> tuple[Weights, Network]:
    """The linear part and the hidden units. Each table has an offset of its own, since each run finds that itself."""
    centre, scale = x.mean(axis=0), x.std(axis=0)
    scale[(scale < 1e-6) | np.isin(FEATURES, NOT_MONOTONE)] = np.inf
    x = ((x - centre) / scale).astype(np.float32)

    def named(vector: np.ndarray, bias: float) -> Weights:
        raw = vector / scale
        return added(dict(zip(FEATURES, raw, strict=True)), {"constant": bias - raw @ centre})

    hidden, biases, output, linear, constant, _ = _parameters(x, y, weights / weights.sum(), tables, seed)
    units: tuple[list[Weights], list[Weights]] = [], []
    for unit in np.flatnonzero(output > 1e-3):
        units[unit % 2].append(named(hidden[:, unit] * output[unit], biases[unit] * output[unit]))
    return {"network": 1, **named(linear, constant[0])}, Network(tuple(units[0]), tuple(units[1]))


def averaged(members: Sequence[tuple[Weights, Network]]) -> tuple[Weights, Network]:
    score, network = {}, Network()
    for own, units in members:
        score, network = added(own, score, 1 / len(members)), network + units.scaled(1 / len(members))
    return {**score, "network": 1}, network


def _parameters(x: np.ndarray, y: np.ndarray, weights: np.ndarray, tables: np.ndarray, seed: int) -> list[np.ndarray]:
    rng, signs = np.random.default_rng(seed), np.array(list(SIGNS.values()))
    shape, side = (len(signs), UNITS), np.where(np.arange(UNITS) % 2, -1, 1).astype(np.float32)
    start = rng.normal(0, 0.1, shape) * (rng.random(shape) < 0.5)
    start = np.where(signs[:, None], np.abs(start) * signs[:, None], start)
    initial = start, rng.normal(0, 0.5, UNITS), np.full(UNITS, 0.3), *map(np.zeros, (len(signs), 1, tables.max() + 1))
    parameters = [each.astype(np.float32) for each in initial]
    hidden, biases, output, linear, constant, offsets = parameters
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))

    # Half of a pair's weight is its chance of being drawn, and half multiplies its gradient.
    root = np.sqrt(weights)
    offset_decay = OFFSET_DECAY * (np.bincount(tables, weights * y) + LEAST_OFFSET_SHARE)
    for step, drawn in enumerate(rng.choice(len(y), (STEPS, BATCH), p=root / root.sum())):
        batch = x[drawn]
        sums = batch @ hidden + biases
        active = sums * side > 0
        odds = (sums * active) @ output + batch @ linear + constant + offsets[tables[drawn]]
        error = ((sigmoid(odds) - y[drawn]) * root[drawn] * (root.sum() / BATCH)).astype(np.float32)
        back = error[:, None] * output * active
        gradients = (
            batch.T @ back + DECAY * hidden,
            back.sum(axis=0),
            error @ (sums * active) + DECAY * output,
            error @ batch + DECAY * linear,
            error.sum(keepdims=True),
            np.bincount(tables[drawn], error, len(offsets)) + offset_decay * offsets,
        )
        rate = LEARNING_RATE * (1 - step / STEPS)
        for parameter, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameter -= rate * mean / (np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-8)
        hidden[hidden * signs[:, None] < 0], linear[linear * signs < 0], output[output < 0] = 0, 0, 0
    return parameters
