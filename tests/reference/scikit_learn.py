"""Writes scikit_learn.csv, the values that tests/suite/reference.rs compares with.

Run it with scikit-learn 1.9.1. Each row holds a kernel's name, the number of training points,
the log marginal likelihood, then the means, latent variances and observed variances at PROBES,
and last the gradient by the logarithm of each parameter, in this crate's order.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Kernel,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)

NOISE = 0.1
PROBES = [0, 255, 256]
# Vectors of 2, 4 and 8; panels of 8, bands of 32, and tiles of 256 rows; the factorisation's
# tiles of 4, 12, 24 and 48, and its blocks of 192, 256 and 384.
EDGES = [4, 8, 12, 16, 24, 32, 48, 64, 192, 256, 264, 384, 512]
EVERY_EDGE = [1, 2, *(edge + step for edge in EDGES for step in (-1, 0, 1))]
SOME_EDGES = [1, 7, 9, 33, 257]
LENGTHS = [0.9, 1.7, 2.6]


def scatter(first: int, rows: int, columns: int) -> NDArray[np.float64]:
    """The points of `common::scatter`."""
    steps = np.sqrt([2.0, 3.0, 5.0][:columns])
    return np.asarray(5.0 * (np.outer(first + 1 + np.arange(rows), steps) % 1.0))


def readings(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """The targets of `common::readings`."""
    i = np.arange(len(x))
    return np.asarray(np.sin(x).sum(axis=1) + 0.2 * ((37 * i * i + 11 * i) % 101 / 50 - 1))


def row(name: str, signal: Kernel, columns: int, rows: int) -> str:
    """One line of the fixture."""
    x, new = scatter(0, rows, columns), scatter(5000, 257, columns)[PROBES]
    y, kernel = readings(x), signal + WhiteKernel(NOISE)
    observed = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y)
    latent = GaussianProcessRegressor(signal, alpha=NOISE, optimizer=None).fit(x, y)
    value, gradient = observed.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    if name == "rational_quadratic":  # scikit-learn lists alpha before the length scale.
        gradient = gradient[[0, 2, 1, 3]]
    mean, deviation = observed.predict(new, return_std=True)
    variance = latent.predict(new, return_std=True)[1] ** 2
    numbers = [value, *mean, *variance, *deviation**2, *gradient]
    return ",".join([name, str(rows), *(f"{number:.13g}" for number in numbers)])


def main() -> None:
    """Writes the fixture beside this script."""
    v, periodic = ConstantKernel(1.3), ExpSineSquared(1.1, 2.3)
    line = ConstantKernel(0.2) * DotProduct(0.0, "fixed")
    cases = [
        ("ard", v * RBF(LENGTHS), 3, [*EVERY_EDGE, 2049]),
        ("rbf", v * RBF(0.8), 2, SOME_EDGES),
        ("matern12", v * Matern(LENGTHS, nu=0.5), 3, SOME_EDGES),
        ("matern32", v * Matern(0.8, nu=1.5), 1, SOME_EDGES),
        ("matern52", v * Matern(LENGTHS, nu=2.5), 3, SOME_EDGES),
        ("rational_quadratic", v * RationalQuadratic(0.8, 0.6), 2, SOME_EDGES),
        ("periodic", v * periodic, 1, SOME_EDGES),
        ("sum", v * RBF(0.8) + line + ConstantKernel(0.4), 2, SOME_EDGES),
        ("product", v * RBF(3.0) * (periodic + ConstantKernel(0.4) * Matern(0.8)), 1, SOME_EDGES),
    ]
    lines = [row(name, k, columns, n) for name, k, columns, sizes in cases for n in sizes]
    Path(__file__).with_suffix(".csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
