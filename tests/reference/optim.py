"""Prints the optima and evaluation counts of SciPy's L-BFGS-B that optim.rs compares with."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, rosen, rosen_der  # type: ignore[import-untyped]

Vector = NDArray[np.float64]


def rosenbrock(x: Vector) -> tuple[float, Vector]:
    return rosen(x), rosen_der(x)


def valley(x: Vector) -> tuple[float, Vector]:
    sums = np.cumsum(x - np.cos(np.arange(len(x))))
    weighted = np.logspace(0, 4, len(x)) * sums
    return float(0.5 * weighted @ sums), np.cumsum(weighted[::-1])[::-1]


def plateau(x: Vector) -> tuple[float, Vector]:
    tails = np.arange(2, len(x)) * np.exp(-2 * x[2:])
    a, b = x[0] - 1 + 0.1 * tails.sum(), x[1] - x[0]
    slope = 50 * (np.exp(b) - 1)
    gradient = np.concatenate([[20 * a - slope, slope], -2 * tails * (1 + 2 * a)])
    return 10 * a * a + 50 * (np.exp(b) - b - 1) + tails.sum(), gradient


for function, n, start, bounds in [
    (rosenbrock, 2, -1.2, (-np.inf, np.inf)),
    (rosenbrock, 20, 0.0, (-np.inf, np.inf)),
    (rosenbrock, 10, -1.2, (-2.0, 0.8)),
    (valley, 5, 0.0, (-np.inf, np.inf)),
    (valley, 15, 0.0, (-np.inf, np.inf)),
    (valley, 15, 0.0, (-0.7, 0.7)),
    (plateau, 4, 0.0, (-12.0, 12.0)),
    (plateau, 10, 0.0, (-5.0, 5.0)),
]:
    result = minimize(
        function,
        np.full(n, start),
        jac=True,
        method="L-BFGS-B",
        bounds=[bounds] * n,
        options={"maxcor": 20, "gtol": 1e-5, "ftol": 1e-12},
    )
    box = "FREE" if np.isinf(bounds[0]) else bounds
    print(f"({function.__name__}, {n}, {start}, {box}, {result.fun:.6f}, {result.nfev}),")
