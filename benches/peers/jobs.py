"""The jobs: their inputs, who runs them, and how answers are judged.

A task is a family and an action. The families `dense`, `vecchia` and `sparse` name this crate's
solver, and the others leave the choice to it. An action's answer is a flat list:

- `value`: the log marginal likelihood, at zero mean.
- `gradient`: that, then its gradient by the logarithm of each of `values`.
- `predict`: the observed means at `new`, then their variances.
- `krige`: the same around a constant mean, estimated by generalised least squares.
- `step`: the sparse bound, with its gradient by every parameter and inducing point computed too.
- `regress`: a default fit, then as `predict`.
- `map`: the same with a linear mean.
- `classify`: a default fit to classes, then the probability of each at `new`, row by row.
- `count`: a default fit to Poisson counts, then the expected count at `new`.
- `fit`: the fitted `values`, by maximum likelihood.
- `of numbers`: a default fit to a table, then a row for each of `new` that starts with its mean.
- `of classes`: the same as `classify`, for a table.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.stats import poisson
from sklearn import datasets
from sklearn.model_selection import train_test_split

Array = NDArray[np.float64]
GAP = 1e300
"""What stands for a missing cell of a table, since JSON has no NaN."""


class Settings(TypedDict, total=False):
    """GPBoost's approximation and the tolerance of its L-BFGS, in its own words."""

    gp_approx: str
    num_neighbors: int
    num_neighbors_pred: int
    num_ind_points: int
    delta_rel_conv: float


@dataclass
class Job:
    task: str
    kernel: str
    x: Array
    y: Array
    values: list[float]
    """The variance, the length scales and the noise variance."""
    peers: list[str]
    new: Array = field(default_factory=lambda: np.zeros((0, 1)))
    size: int = 0
    """The neighbours or inducing points."""
    settings: Settings | None = None
    """GPBoost's, in a whole fit."""
    tolerance: float = 1e-6
    """The difference allowed between answers, relative to their largest element."""
    patience: float = 30.0
    """A peer is stopped after this many times our own time."""
    score: Callable[[Array], str] | None = None
    """Describes an answer, where contestants need not agree."""
    labels: list[int] = field(default_factory=list)
    """The columns of a table whose numbers stand for labels."""


def standardised(a: Array) -> Array:
    return np.asarray((a - a.mean(axis=0)) / a.std(axis=0))


def table(rows: int, columns: int = 8, seed: int = 0) -> tuple[Array, Array]:
    """Noisy readings of a smooth function, standardised so that every peer is at its best."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, columns))
    y = np.sin(6 * x / np.arange(1, columns + 1)).sum(axis=1) + x[:, 0] * x[:, -1]
    return standardised(x), standardised(y + 0.1 * rng.normal(size=rows))


def covariance(kernel: str, x: Array, values: Array) -> Array:
    r = cdist(x / values[1:-1], x / values[1:-1])
    s = np.sqrt(5) * r
    shape = np.exp(-r * r / 2) if kernel == "rbf" else (1 + s + s * s / 3) * np.exp(-s)
    return np.asarray(values[0] * shape + values[-1] * np.eye(len(x)))


def likelihood(kernel: str, x: Array, y: Array, values: Array) -> str:
    """One judge for everyone's fit."""
    factor, r = cho_factor(covariance(kernel, x, values)), y - y.mean()
    log_determinant = 2 * np.log(np.diag(factor[0])).sum()
    value = r @ cho_solve(factor, r) + log_determinant + len(y) * np.log(2 * np.pi)
    return f"log likelihood {-value / 2:.2f}"


def dense(action: str, rows: int, peers: list[str], kernel: str = "rbf") -> Job:
    x, y = table(rows)
    return Job(f"dense {action}", kernel, x, y, [1.0, *[3.0] * 8, 0.1], peers)


def carbon_dioxide() -> Job:
    x, y = table(2000, 1)
    values = [66.0**2, 67, 2.4**2, 90, 1.3, 1, 0.44, 1.2, 0.78, 0.03, 0.134, 0.04]
    return Job("dense gradient", "co2", 13 * x, y, values, [])


def predict() -> Job:
    job = dense("predict", 2000, ["scikit-learn", "GPyTorch", "gprx"])
    job.new = table(5000, seed=1)[0]
    return job


def krige() -> Job:
    """egobox-gp always estimates a constant. It rescales its variances, so only means compare."""
    job = dense("krige", 1000, ["egobox-gp"])
    job.new = table(1000, seed=1)[0]
    return job


def fit(kernel: str, x: Array, y: Array, peers: list[str]) -> Job:
    ones = [1.0] * (x.shape[1] + 2)
    return Job("dense fit", kernel, x, y, ones, peers, score=partial(likelihood, kernel, x, y))


def made_up_fit(rows: int) -> Job:
    job = fit("rbf", *table(rows), ["scikit-learn", "gprx", "egobox-gp"])
    job.patience = 2.0
    return job


def read(name: str) -> tuple[Array, Array]:
    path = Path(os.environ["GAUSSPROC_DATA"], f"{name}.csv")
    data = np.loadtxt(path, delimiter=",", skiprows=1)
    return data[:, :-1], data[:, -1]


def real_fit(name: str) -> Job:
    x, y = read(f"{name}_train")
    return fit("matern52", standardised(x), standardised(y), ["scikit-learn"])


def whole_fit(kernel: str, x: Array, y: Array, new: Array, truth: Array, unit: float) -> Job:
    """Everyone is given standardised data. Only scikit-learn starts from `values`.

    The error is in multiples of `unit`.
    """

    def score(answer: Array) -> str:
        mean = y.mean() + y.std() * answer[: len(truth)]
        return f"RMSE {np.sqrt(np.mean((mean - truth) ** 2)) / unit:.4f}"

    centre = x.mean(axis=0)
    scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    # scikit-learn holds several arrays of n × n × columns numbers at once.
    peers = ["GPBoost", "scikit-learn"] if len(x) * x.size < 4e8 else ["GPBoost"]
    lengths = [np.sqrt(x.shape[1])] * (1 if "isotropic" in kernel else x.shape[1])
    start = [1.0, *lengths, 0.1]
    job = Job("default regress", kernel, (x - centre) / scale, standardised(y), start, peers)
    job.new = (new - centre) / scale
    job.patience = 12.0
    job.score = score
    return job


def whole_field(rows: int, settings: Settings) -> Job:
    """Scored against the true function, away from the edges."""

    def truth(x: Array) -> Array:
        a, b = x.T
        return np.asarray(np.sin(4 * a) + np.cos(5 * b) + 0.3 * np.sin(40 * a * b))

    rng = np.random.default_rng(0)
    new = rng.uniform(0.1, 0.9, size=(10_000, 2))
    x = rng.uniform(size=(rows, 2))
    y = truth(x) + 0.3 * rng.normal(size=rows)
    return replace(whole_fit("isotropic matern52", x, y, new, truth(new), 1.0), settings=settings)


def whole_table(name: str, rows: int, settings: Settings) -> Job:
    """The first rows of a published split, with the error over the deviation of the test rows."""
    x, y = (a[:rows] for a in read(f"{name}_train"))
    new, truth = (a[:1500] for a in read(f"{name}_test"))
    return replace(whole_fit("matern52", x, y, new, truth, float(truth.std())), settings=settings)


def series(action: str, peer: str) -> Job:
    rng = np.random.default_rng(0)
    t = np.cumsum(rng.uniform(0.5, 1.5, size=1_000_000))
    y = np.sin(t / 30) + np.sin(t / 7.3) + 0.3 * rng.normal(size=len(t))
    return Job(f"series {action}", "matern32", t[:, None], y, [1.0, 20.0, 0.1], [peer])


def field_likelihood(x: Array, y: Array, values: list[float]) -> Job:
    """The two order their points differently, so their approximations differ a little."""
    return Job("vecchia value", "matern12", x, y, values, ["GPBoost"], size=30, tolerance=1e-2)


def made_up_field() -> Job:
    x, y = table(100_000, 2)
    return field_likelihood(x, y, [1.0, 2.0, 0.01])


def satellite_likelihood() -> Job:
    x, y = read("heaton_modis_train")
    return field_likelihood(x, y - y.mean(), [6.0, 0.1, 0.01])


def satellite_map() -> Job:
    (x, y), (new, truth) = read("heaton_modis_train"), read("heaton_modis_test")

    def score(answer: Array) -> str:
        mean, variance = np.split(answer, 2)
        coverage = np.mean(np.abs(mean - truth) < 1.96 * np.sqrt(variance))
        return f"RMSE {np.sqrt(np.mean((mean - truth) ** 2)):.3f}, coverage {coverage:.3f}"

    return Job("vecchia map", "matern12", x, y, [], ["GPBoost"], new, 30, patience=15, score=score)


def sparse_step() -> Job:
    """The bounds differ because each has its own inducing points."""
    job = dense("", 36_000, ["GPyTorch"])
    job.task, job.size, job.score = "sparse step", 512, lambda answer: f"bound {answer[0]:.0f}"
    return job


def classify(x: Array, y: Array, new: Array, truth: Array, kernel: str) -> Job:
    def score(answer: Array) -> str:
        chances = answer.reshape(len(truth), -1)[np.arange(len(truth)), truth.astype(int)]
        return f"held-out log loss {-np.log(chances).mean():.3f}"

    ones = [1.0] * (3 if kernel == "isotropic rbf" else x.shape[1] + 2)
    return Job("dense classify", kernel, x, y, ones, ["scikit-learn"], new, score=score)


def published_classes(name: str) -> Job:
    (x, y), (new, truth) = read(f"{name}_train"), read(f"{name}_test")
    centre, scale = x.mean(axis=0), x.std(axis=0)
    return classify((x - centre) / scale, y, (new - centre) / scale, truth, "rbf")


def bundled_classes(name: str) -> Job:
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    x, new, y, truth = train_test_split(
        standardised(x), y.astype(float), train_size=0.7, stratify=y, random_state=1
    )
    return classify(x, y, new, truth, "isotropic rbf")


def rainforest() -> Job:
    """A corner of the plot, with every fifth cell held out."""
    x, y = read("rainforest_counts")
    inside = (x < 2 * np.quantile(x, 0.2, axis=0)).all(axis=1)
    x, y, held = x[inside], y[inside], np.arange(inside.sum()) % 5 == 0

    def score(rates: Array) -> str:
        return f"held-out log probability {poisson.logpmf(y[held], rates).mean():.4f}"

    peers = ["GPBoost"]
    return Job("vecchia count", "matern32", x[~held], y[~held], [], peers, x[held], 30, score=score)


def band_scores(y: Array, scales: Array, name: str) -> Callable[[Array], str]:
    """Scores a lower end, a median and an upper end for each of `y`, over its scale."""

    def score(answer: Array) -> str:
        low, median, high = answer.reshape(-1, 3).T
        interval = high - low + 40 * (np.maximum(low - y, 0) + np.maximum(y - high, 0))
        error = np.mean(np.abs(median - y) / scales)
        return f"{name} {error:.3f}, interval score {np.mean(interval / scales):.3g}"

    return score


def competition(files: list[str], every: int, seasons: list[float], task: str, peer: str) -> Job:
    """Every so many series of a competition. Each has its number in a second column."""
    paths = [Path(os.environ["GAUSSPROC_DATA"], f"{name}.csv") for name in files]
    parts = [np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2, 3)) for path in paths]
    t, y, held = np.concatenate(parts).T
    number = np.cumsum(t == 0)
    x, chosen = np.column_stack([t, number]), number % every == 0
    past, future = chosen & (held == 0), chosen & (held == 1)
    each = [y[past & (number == k)] for k in number[future]]
    lag = int(seasons[0])
    naive = np.array([np.abs(own[lag:] - own[:-lag]).mean() for own in each])
    score = band_scores(y[future], naive, "MASE")
    return Job(task, "rbf", x[past], y[past], seasons, [peer], x[future], score=score)


def electricity(weeks: int) -> Job:
    """A day ahead from 20 origins, each with so many `weeks` of half hours before it."""
    path = Path(os.environ["GAUSSPROC_DATA"], "vic_electricity_halfhourly.csv")
    y = np.loadtxt(path, delimiter=",", skiprows=1, usecols=1)
    origins = 48 * (60 + 16 * np.arange(20))

    def rows(first: int, last: int) -> Array:
        return np.array(
            [[i, k] for k, at in enumerate(origins) for i in range(at + first, at + last)]
        )

    past, future = rows(-336 * weeks, 0), rows(0, 48)
    score = band_scores(y[future[:, 0].astype(int)], np.ones(len(future)), "MAE")
    x, new = past.astype(float), future.astype(float)
    return Job(
        "series unaided", "rbf", x, y[past[:, 0].astype(int)], [48, 336], ["MSTL"], new, score=score
    )


def vecchia(learning: int, predicting: int, tolerance: float) -> Settings:
    return Settings(
        gp_approx="vecchia",
        num_neighbors=learning,
        num_neighbors_pred=predicting,
        delta_rel_conv=tolerance,
    )


def fitc(points: int, tolerance: float) -> Settings:
    return Settings(gp_approx="fitc", num_ind_points=points, delta_rel_conv=tolerance)


# Of the Vecchia, FITC and VIF settings tried, these are GPBoost's fastest within about 3 % of our
# error. On kin40k none that ends in 20 s comes so near, and the most accurate of those is kept.
WHOLE_FIELDS = {3000: fitc(300, tolerance=1e-2), 30_000: fitc(340, tolerance=1e-2)}
WHOLE_TABLES = {
    ("kin40k", 3000): vecchia(learning=20, predicting=600, tolerance=1e-2),
    ("kin40k", 6000): vecchia(learning=20, predicting=600, tolerance=1e-2),
    ("elevators", 3000): vecchia(learning=5, predicting=60, tolerance=1e-2),
    ("elevators", 6000): vecchia(learning=10, predicting=200, tolerance=1e-3),
}


def every_job() -> Iterator[tuple[str, Callable[[], Job]]]:
    """Names and makers. Jobs on real data need the folder GAUSSPROC_DATA."""
    everyone = ["scikit-learn", "GPyTorch", "gprx", "LAPACK alone", "faer alone"]
    everyone += ["faer's product", "OpenBLAS's product"]
    for n in (100, 400, 1000, 2000, 4000):
        yield f"likelihood and gradient, n = {n:,}", partial(dense, "gradient", n, everyone)
    matern = partial(dense, "gradient", 2000, ["scikit-learn"], "matern52")
    yield "Matérn 5/2 gradient, n = 2,000", matern
    yield "four-term CO2 gradient, n = 2,000", carbon_dioxide
    yield "5,000 predictions, n = 2,000", predict
    yield "1,000 predictions with a constant, n = 1,000", krige
    for n in (30, 300, 3000):
        yield f"fit, n = {n:,}", partial(made_up_fit, n)
    yield "series likelihood, n = 1,000,000", partial(series, "value", "celerite2")
    yield "series gradient, n = 1,000,000", partial(series, "gradient", "tinygp")
    yield "Vecchia likelihood, n = 100,000", made_up_field
    yield "sparse step, n = 36,000", sparse_step
    for name in ("iris", "wine"):
        yield f"classification, {name}", partial(bundled_classes, name)
    for n, settings in WHOLE_FIELDS.items():
        yield f"whole fit, field, n = {n:,}", partial(whole_field, n, settings)
    if "GAUSSPROC_DATA" in os.environ:
        for (name, n), settings in WHOLE_TABLES.items():
            yield f"whole fit, {name}, n = {n:,}", partial(whole_table, name, n, settings)
        for name in ("yacht", "energy", "concrete"):
            yield f"fit, {name}", partial(real_fit, name)
        for name in ("ripley_synth", "pima"):
            yield f"classification, {name}", partial(published_classes, name)
        monthly = partial(competition, ["m3_monthly"], 28, [12], "series forecast", "AutoETS")
        yield "forecasts, 51 monthly series", monthly
        hourly = ["m4_hourly_part1", "m4_hourly_part2"]
        unaided = partial(competition, hourly, 13, [24, 168], "series unaided", "MSTL")
        yield "forecasts, 31 hourly series", unaided
        yield "forecasts, 20 days of electricity", partial(electricity, weeks=8)
        yield "Vecchia counts, rainforest", rainforest
        yield "Vecchia likelihood, satellite", satellite_likelihood
        yield "Vecchia fit and map, satellite", satellite_map
