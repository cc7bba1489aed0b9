"""Writes laplace.csv, the values that tests/suite/laplace.rs compares with.

Run it with scikit-learn 1.9.1. Each row holds the number of training points and the variance of
an ARD RBF kernel, then the classifier's log marginal likelihood, its gradient by the logarithm
of each parameter, and the latent means and variances at three new points.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel


def scatter(first: int, rows: int) -> NDArray[np.float64]:
    """The points of the function of this name in tests/suite/common.rs, in two columns."""
    multiples = np.outer(np.arange(first + 1, first + rows + 1), np.sqrt([2.0, 3.0]))
    return np.asarray(5.0 * (multiples % 1.0), dtype=np.float64)


def row(rows: int, variance: float) -> str:
    """One line of the table."""
    x, i = scatter(0, rows), np.arange(rows)
    noise = (37 * i * i + 11 * i) % 101 / 50.0 - 1.0
    labels = np.sin(x).sum(axis=1) + noise > 0.0
    kernel = ConstantKernel(variance) * RBF([1.0, 2.0])
    model = GaussianProcessClassifier(kernel, optimizer=None).fit(x, labels)
    value, gradient = model.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    means, variances = model.latent_mean_and_variance(scatter(5000, 3))
    numbers = [rows, variance, value, *gradient, *means, *variances]
    return ",".join(repr(float(number)) for number in numbers)


if __name__ == "__main__":
    lines = [row(n, v) for n in (7, 33, 130, 265) for v in (0.1, 4.0, 300.0)]
    Path(__file__).with_suffix(".csv").write_text("\n".join(lines) + "\n")
