"""Find where matches end, from the shape of the scores alone."""

import numpy as np

STEP = 0.25
GRID = np.arange(-14, 14 + STEP, STEP)
LOWEST, HIGHEST = -7.5, 5.5  # where a boundary is believable
DIP = 0.08  # how deep a valley must be, beyond chance


def density(scores: np.ndarray, width: float) -> np.ndarray:
    """About how many scores lie near each point of `GRID`."""
    steps = np.round((scores[scores > GRID[0]] - GRID[0]) / STEP).astype(np.int64)
    counts = np.bincount(np.minimum(steps, len(GRID) - 1), minlength=len(GRID))
    return (np.exp(-0.5 * ((GRID[:, None] - GRID) / width) ** 2) * counts).sum(axis=1)


def valley(scores: np.ndarray, expected: float, low: float = LOWEST, high: float = HIGHEST) -> float | None:
    """The first real dip below the highest hill of scores, which holds the matches; lower hills are near misses.

    Where the dip is wide and empty, this is its point nearest to `expected`.
    """
    height = density(scores, 0.7)
    for at in range(len(GRID) - 2, 0, -1):
        if not (low <= GRID[at] <= high and height[at - 1] >= height[at] < height[at + 1]):
            continue
        lower = np.flatnonzero(height[:at] < height[at])
        start = lower[-1] if len(lower) else 0
        below, above = start + int(height[start : at + 1].argmax()), at + int(height[at:].argmax())
        rim = min(below, above, key=lambda point: height[point])
        # High up, a slight dip only parts the matches that have a blank from those that have none.
        steep = height[below] > height[at] * (1 + 0.2 * GRID[at])
        if steep and 1 - height[at] / height[rim] > DIP + 2 / np.sqrt(height[rim] + 1e-9):
            cost = np.log(height + 5) + (GRID - expected) ** 2 / 100
            return float(GRID[below + cost[below:above].argmin()])
    return None


def absent_share(best: np.ndarray, runners_up: np.ndarray) -> float:
    """The share of inputs that have no match: their best candidates score as other inputs' runners-up do."""
    usual = np.quantile(runners_up, 0.6)
    return float(np.clip(((best <= usual).mean() + 0.01) / (runners_up <= usual).mean(), 0.02, 0.98))


def crossing(best: np.ndarray, runners_up: np.ndarray) -> float:
    """The score below which most best candidates are no better than runners-up."""
    wrong = density(runners_up, 1) * absent_share(best, runners_up) > (density(best, 1) + 0.5) / 2
    return float(GRID[wrong].max(initial=LOWEST))
