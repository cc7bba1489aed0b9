"""Runs Optuna's GPSampler and egobox on the problems of benches/common/tuning.rs.

Usage: tuners.py SEEDS [PART_OF_A_NAME ...]. `cargo bench --bench experiments` gives this crate's
rows. Each peer's answer is its best feasible reading.
"""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import egobox
import numpy as np
import optuna
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass
class Tuning:
    name: str
    variables: list[tuple[str, float, float]]
    regret: Callable[[Array], float]
    budget: int
    constraint: Callable[[Array], float] | None = None
    batch: int = 1
    noise: float = 0.0


def hartmann(x: Array) -> float:
    widths = [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14]]
    widths += [[3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    centres = [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991]]
    centres += [[2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]]
    wells = (np.array(widths) * (x - 1e-4 * np.array(centres)) ** 2).sum(axis=1)
    return float(3.32237 - np.dot([1, 1.2, 3, 3.2], np.exp(-wells)))


def ackley(x: Array) -> float:
    size, ripple = np.sqrt(np.mean(x**2)), np.mean(np.cos(2 * np.pi * x))
    return float(20 + np.e - 20 * np.exp(-0.2 * size) - np.exp(ripple))


def branin(x: Array) -> float:
    valley = x[1] - 5.1 * (x[0] / 2 / np.pi) ** 2 + 5 * x[0] / np.pi - 6
    return float(valley**2 + 10 * (1 - 0.125 / np.pi) * np.cos(x[0]) + 10)


def cornered(x: Array, beyond: float) -> float:
    return beyond if x.sum() > 14 else branin(x) - 1.25 / np.pi


def well(x: Array) -> float:
    return float(1.7505335 - x[0] - 1.5 * np.exp(-((x[0] - 0.25) ** 2) / 0.0032))


def mixed(x: Array) -> float:
    """The rate is given as its logarithm."""
    shift, cost = [(0, 0.5), (1, 0.3), (-1, 0), (0.5, 1)][int(x[2])]
    return float((x[0] + 3 - shift) ** 2 / 2 + ((x[1] - 7) / 6) ** 2 + cost)


def problems() -> list[Tuning]:
    unit, plane = [("real", 0.0, 1.0)], [("real", -5.0, 10.0), ("real", 0.0, 15.0)]
    six = Tuning("Hartmann 6", unit * 6, hartmann, 60)
    settings = [("real", -6.0, 0.0), ("integer", 1.0, 20.0), ("category", 0.0, 3.0), *unit]
    wide = [("real", -2.0, 3.0)] * 3
    return [
        six,
        replace(six, name="Hartmann 6, batches", batch=4),
        replace(six, name="Hartmann 6, noise", noise=0.2),
        Tuning("Ackley 10", plane[:1] * 10, ackley, 80),
        Tuning("Branin, failures", plane, lambda x: cornered(x, np.nan), 40),
        Tuning("Branin, penalties", plane, lambda x: cornered(x, 1e6), 40),
        Tuning("Narrow well", unit, well, 30),
        Tuning(
            "Constrained", unit * 2, lambda x: x.sum() - 0.5**0.5, 30, lambda x: 0.125 - x.prod()
        ),
        Tuning("Mixed", settings, mixed, 40),
        Tuning("Orders of magnitude", wide, lambda x: float(np.expm1(3 * x @ x)), 40),
    ]


def by_optuna(problem: Tuning, read: Callable[[Array], list[float]], seed: int) -> None:
    def suggest(trial: Any, name: str, kind: str, lower: float, upper: float) -> Any:
        if kind == "category":
            return trial.suggest_categorical(name, range(int(upper) + 1))
        if kind == "integer":
            return trial.suggest_int(name, int(lower), int(upper))
        return trial.suggest_float(name, lower, upper)

    margins = (lambda trial: trial.user_attrs["margins"]) if problem.constraint else None
    sampler = optuna.samplers.GPSampler(seed=seed, constraints_func=margins)
    study = optuna.create_study(sampler=sampler)
    for _ in range(problem.budget // problem.batch):
        asked = []
        for trial in (study.ask() for _ in range(problem.batch)):
            point = [suggest(trial, str(c), *v) for c, v in enumerate(problem.variables)]
            asked.append((trial, read(np.array(point, dtype=float))))
        for trial, (value, *rest) in asked:
            trial.set_user_attr("margins", rest)
            study.tell(trial, value)


def by_egobox(problem: Tuning, read: Callable[[Array], list[float]], seed: int) -> None:
    def spec(kind: str, lower: float, upper: float) -> Any:
        if kind == "category":
            return egobox.XSpec(egobox.XType.ENUM, [upper + 1])
        return egobox.XSpec(
            egobox.XType.INT if kind == "integer" else egobox.XType.FLOAT, [lower, upper]
        )

    def minimise(function: Callable[[Array], list[float]], steps: int) -> Any:
        optimiser = egobox.Egor(
            [spec(*variable) for variable in problem.variables],
            n_cstr=constraints,
            qei_config=egobox.QEiConfig(batch=problem.batch),
        )
        return optimiser.minimize(
            lambda xs: np.array([function(x) for x in xs]), max_iters=steps, seed=seed
        )

    constraints = int(problem.constraint is not None)
    # A run of no steps shows the size of its default starting design.
    start = len(minimise(lambda x: [x.sum()] * (1 + constraints), 0).result.x_doe)
    minimise(read, (problem.budget - start) // problem.batch)


def regret(problem: Tuning, peer: Callable[..., None], seed: int) -> float:
    rng, feasible = np.random.default_rng(seed), [(np.inf, np.inf)]

    def read(x: Array) -> list[float]:
        value = problem.regret(x) + problem.noise * rng.normal()
        margins = [problem.constraint(x)] if problem.constraint else []
        if np.isfinite(value) and all(margin <= 0 for margin in margins):
            feasible.append((value, problem.regret(x)))
        return [value, *margins]

    peer(problem, read, seed)
    return min(feasible)[1]


def main() -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seeds, parts = int(sys.argv[1]), sys.argv[2:] or [""]
    print("| Problem | Peer | Mean regret | Median | Time a run |\n|---|---|--:|--:|--:|")
    for problem in (p for p in problems() if any(part in p.name for part in parts)):
        for name, peer in (("Optuna", by_optuna), ("egobox", by_egobox)):
            start = time.perf_counter()
            regrets = [regret(problem, peer, seed) for seed in range(seeds)]
            seconds = (time.perf_counter() - start) / seeds
            figures = f"{np.mean(regrets):.2e} | {np.median(regrets):.2e} | {seconds:.1f} s"
            print(f"| {problem.name} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
