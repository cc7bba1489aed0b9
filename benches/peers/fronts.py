"""Runs Optuna's GPSampler, at its defaults, on the problems of benches/common/fronts.rs.

Usage: fronts.py SEEDS [PART_OF_A_NAME ...]. `cargo bench --bench experiments` gives this crate's
rows. Volumes are of the true values: at Optuna's `best_trials`, and at all its trials.
"""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import optuna
from tuners import Array, branin


@dataclass
class Trading:
    name: str
    variables: int
    values: Callable[[Array], list[float]]
    reference: list[float]
    budget: int
    batch: int = 1
    noise: float | tuple[float, ...] = 0.0


def branin_currin(x: Array) -> list[float]:
    ratio = np.polyval([2300, 1900, 2092, 60], x[0]) / np.polyval([100, 500, 4, 20], x[0])
    return [branin(15 * x - [5, 0]), float((1 - np.exp(-0.5 / x[1])) * ratio)]


def zdt1(x: Array) -> list[float]:
    g = 1 + 9 * x[1:].mean()
    return [x[0], g - np.sqrt(x[0] * g)]


def dtlz2(x: Array) -> list[float]:
    radius = 1 + np.sum((x[2:] - 0.5) ** 2)
    up, across = np.pi / 2 * x[:2]
    level = radius * np.cos(up)
    return [level * np.cos(across), level * np.sin(across), radius * np.sin(up)]


def problems() -> list[Trading]:
    pair = Trading("Branin-Currin", 2, branin_currin, [18, 6], 60)
    return [
        pair,
        replace(pair, name="Branin-Currin, noise", budget=86, batch=4, noise=(15.19, 0.63)),
        Trading("ZDT1", 5, zdt1, [1.1] * 2, 60),
        Trading("DTLZ2", 6, dtlz2, [1.1] * 3, 80),
    ]


def hypervolume(values: Array, reference: list[float]) -> float:
    """The volume that the rows dominate, in slices along the last objective."""
    if not reference:
        return 1.0
    values = values[values[:, -1] < reference[-1]]
    values = values[np.argsort(values[:, -1])]
    heights = np.diff(values[:, -1], append=reference[-1])
    areas = [hypervolume(values[: k + 1, :-1], reference[:-1]) for k in range(len(values))]
    return float(np.dot(heights, areas))


def volumes(problem: Trading, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    count = len(problem.reference)
    sampler = optuna.samplers.GPSampler(seed=seed)
    study = optuna.create_study(directions=["minimize"] * count, sampler=sampler)
    truths: list[list[float]] = []
    while len(truths) < problem.budget:
        asked = [study.ask() for _ in range(min(problem.batch, problem.budget - len(truths)))]
        for trial in asked:
            point = [trial.suggest_float(str(c), 0, 1) for c in range(problem.variables)]
            truths.append(problem.values(np.array(point)))
        for trial in asked:
            study.tell(trial, list(truths[trial.number] + rng.normal(0, problem.noise, count)))
    best = [truths[trial.number] for trial in study.best_trials]
    return [hypervolume(np.array(values), problem.reference) for values in (best, truths)]


def main() -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seeds = int(sys.argv[1])
    parts = sys.argv[2:] or [""]
    print("| Problem | Median volume of the front | Of all trials | Time a run |")
    for problem in (p for p in problems() if any(part in p.name for part in parts)):
        start = time.perf_counter()
        front, every = np.median([volumes(problem, seed) for seed in range(seeds)], axis=0)
        seconds = (time.perf_counter() - start) / seeds
        print(f"| {problem.name} | {front:.4g} | {every:.4g} | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
