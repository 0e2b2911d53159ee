#!/usr/bin/env python3
"""fit.py MODEL.so TABLE.txt: fits the cost model to a table of timings, and rewrites passes/cost/weights.cpp."""

import argparse
import ctypes
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.float64]
WEIGHTS = Path(__file__).parents[2] / "passes" / "cost" / "weights.cpp"
COLUMNS = "kernel held_out named true_seconds seconds resident spilled told_seconds true_resident true_spilled"
INERTIA = 0.4  # Holds a weight where it was, unless the table has something to say of it.


class Model:
    """model.cpp, on one table."""

    def __init__(self, library: Path, table: Path) -> None:
        self.library = ctypes.CDLL(str(library.resolve()))
        self.library.open_table.restype = ctypes.c_void_p
        self.table = ctypes.c_void_p(self.library.open_table(bytes(table)))
        self.count = self.library.compare_table(self.table, None, None)

    def compare(self, weights: Floats) -> NDArray[np.void]:
        """A record for each timed schedule."""
        out = np.empty(self.count, [(name, "f8") for name in COLUMNS.split()])
        self.library.compare_table(self.table, weights.ctypes, out.ctypes)
        return out

    def picks(self, weights: Floats, wanted: NDArray[np.bool_]) -> Floats:
        """For each wanted kernel, the time of the schedule that the planner takes. NaN if it was never timed."""
        out = np.empty(len(wanted))
        self.library.time_picks(self.table, weights.ctypes, wanted.ctypes, out.ctypes)
        return out[wanted]


def soften(x: Floats, scale: float) -> Floats:
    """Squared, this grows only linearly past the scale, so that a wild timing does not steer the fit."""
    return np.asarray(x / (1 + (x / scale) ** 2) ** 0.25)


def care_of(rows: NDArray[np.void]) -> Floats:
    """The named rows are of the sizes that most people use, so they count for more. Short times are noisy."""
    return np.asarray(np.where(rows["named"] > 0, 2.2, 1) / np.sqrt(1 + 1e-5 / rows["true_seconds"]))


def residuals(rows: NDArray[np.void]) -> Floats:
    """The model has to pick a quick schedule, rank the quick ones, know their time, and know the registers."""
    _, starts, kernel = np.unique(rows["kernel"], return_index=True, return_inverse=True)
    guess, told, truth = (np.log(rows[name]) for name in ("seconds", "told_seconds", "true_seconds"))
    excess = truth - np.minimum.reduceat(truth, starts)[kernel]

    def mean(x: Floats, by: Floats) -> Floats:
        return np.add.reduceat(x * by, starts) / np.add.reduceat(by, starts)

    picked = np.exp((np.minimum.reduceat(guess, starts)[kernel] - guess) / 0.01)
    quick = 1 / (1 + excess / 0.1)
    level = mean(told - truth, quick**2)
    error = told - truth - level[kernel]
    resident = np.log(rows["resident"] / rows["true_resident"])
    spilled = np.log((rows["spilled"] + 8) / (rows["true_spilled"] + 8))
    care = care_of(rows)
    return np.concatenate(
        [
            care[starts] * 0.7 * np.sqrt(mean(excess, picked) + 1e-3),
            care * soften(error, 0.03) * np.where(error < 0, np.sqrt(quick), quick),
            1.8 * soften(level, 0.05),
            1.8 * soften(mean(guess - truth, picked), 0.05),
            0.15 * soften(resident, 0.1),
            0.03 * spilled,
        ]
    )


def fit(model: Model, start: Floats, rounds: int) -> Floats:
    """In the logarithms, which keeps each weight positive."""
    fitted = model.compare(start)["held_out"] == 0

    def loss(steps: Floats) -> Floats:
        return np.concatenate([residuals(model.compare(start * np.exp(steps))[fitted]), INERTIA * steps])

    def slopes(steps: Floats) -> Floats:
        """Over a wide step, since the model has many small kinks."""
        return np.stack([loss(steps + 0.02 * e) - loss(steps - 0.02 * e) for e in np.eye(len(steps))], 1) / 0.04

    return np.asarray(start * np.exp(least_squares(loss, np.zeros_like(start), slopes, max_nfev=rounds).x))


def misses(regret: Floats, care: Floats, bad: float) -> float:
    """One bad miss is worse than many slight ones."""
    return float(np.sum(care**2 * regret * (1 + regret / bad))) / 2


def table_loss(rows: NDArray[np.void]) -> float:
    _, starts, kernel = np.unique(rows["kernel"], return_index=True, return_inverse=True)
    picked = np.exp((1 - rows["seconds"] / np.minimum.reduceat(rows["seconds"], starts)[kernel]) / 0.002)
    taken = np.add.reduceat(picked * rows["true_seconds"], starts) / np.add.reduceat(picked, starts)
    regret = np.log(taken / np.minimum.reduceat(rows["true_seconds"], starts))
    return misses(regret, care_of(rows)[starts], 0.1) + float(np.sum(residuals(rows) ** 2))


def search_loss(model: Model, rows: NDArray[np.void]) -> Callable[[Floats], float]:
    """Of the named rows. The planner searches more schedules than the table has, and an untimed one is a risk."""
    starts = np.unique(rows["kernel"], return_index=True)[1]
    named = rows["named"][starts] > 0
    best, care = np.minimum.reduceat(rows["true_seconds"], starts)[named], care_of(rows)[starts][named]

    def loss(weights: Floats) -> float:
        regret = np.nan_to_num(np.log(model.picks(weights, named) / best), nan=0.04)
        return misses(np.minimum(regret, 0.12), care, 0.03)  # A worse miss gets a veto.

    return loss


def polish(model: Model, start: Floats, weights: Floats, trials: int) -> Floats:
    """Which schedule comes first changes in jumps, which slopes do not see. Random steps do."""
    random = np.random.default_rng(1)
    rows = model.compare(weights)
    slow_loss = search_loss(model, rows)

    def quick_loss(tried: Floats) -> float:
        return table_loss(model.compare(tried)[rows["held_out"] == 0]) + np.sum(
            (INERTIA * np.log(tried / start)) ** 2
        )

    quick, slow = quick_loss(weights), slow_loss(weights)
    for _ in range(trials):
        moved = random.random(len(weights)) < 0.04
        tried = weights * np.exp(moved * random.normal(0, random.choice([0.05, 0.2, 0.6]), len(weights)))
        if not moved.any() or (new_quick := quick_loss(tried)) > quick + slow / 200:
            continue
        if new_quick + (new_slow := slow_loss(tried)) < quick + slow:
            weights, quick, slow = tried, new_quick, new_slow
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--trials", type=int, default=5000)
    arguments = parser.parse_args()

    name = "cuda" if arguments.table.read_text().startswith("device cuda") else "vulkan"
    pattern = re.compile(rf"(?<=Weights {name}\{{\n)[^}}]*")
    names, start = zip(*re.findall(r"\.(\w+) = (\S+),", pattern.findall(WEIGHTS.read_text())[0]), strict=True)
    model = Model(arguments.model, arguments.table)
    old = np.array(start, float)
    weights = polish(model, old, fit(model, old, arguments.rounds), arguments.trials)
    lines = (f"    .{key} = {weight:.4g},\n" for key, weight in zip(names, weights, strict=True))
    WEIGHTS.write_text(pattern.sub("".join(lines), WEIGHTS.read_text()))


if __name__ == "__main__":
    main()
