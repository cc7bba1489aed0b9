"""Runs one Python contestant on one job: `python_peers.py CONTESTANT JOB.json`.

Each contestant sets itself up and returns the turn that is timed. Each imports its own library,
so that no other's threads compete with it.
"""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jobs import GAP, Array, Job, covariance

Turn = Callable[[], Any]


def scikit_learn(job: Job) -> Turn:
    from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

    lengths = job.values[1:-1]
    shape = RBF(lengths) if job.kernel.endswith("rbf") else Matern(lengths, nu=2.5)
    kernel = ConstantKernel(job.values[0]) * shape + WhiteKernel(job.values[-1])
    if job.task == "dense classify":
        classifier = GaussianProcessClassifier(kernel.k1)
        return lambda: classifier.fit(job.x, job.y).predict_proba(job.new).ravel()
    if job.task == "dense fit":
        return lambda: np.exp(GaussianProcessRegressor(kernel).fit(job.x, job.y).kernel_.theta)

    def predict(fitted: Any) -> Array:
        mean, deviation = fitted.predict(job.new, return_std=True)
        return np.concatenate([mean, deviation**2])

    if job.task == "default regress":
        return lambda: predict(GaussianProcessRegressor(kernel).fit(job.x, job.y))
    model = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(job.x, job.y)

    def gradient() -> Array:
        return np.hstack(model.log_marginal_likelihood(kernel.theta, True, clone_kernel=False))

    return partial(predict, model) if job.task == "dense predict" else gradient


def gpytorch_exact(job: Job) -> Turn:
    import gpytorch
    import torch

    torch.set_default_dtype(torch.float64)
    x, y = torch.tensor(job.x), torch.tensor(job.y)
    positive = partial(gpytorch.constraints.Positive, transform=torch.exp, inv_transform=torch.log)
    noise = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=positive())
    rbf = gpytorch.kernels.RBFKernel(ard_num_dims=x.shape[1], lengthscale_constraint=positive())
    scaled = gpytorch.kernels.ScaleKernel(rbf, outputscale_constraint=positive())
    scaled.outputscale, noise.noise = job.values[0], job.values[-1]
    rbf.lengthscale = torch.tensor(job.values[1:-1])
    model = gpytorch.models.ExactGP(x, y, noise)
    model.kernel = scaled
    if job.size:
        model.kernel = gpytorch.kernels.InducingPointKernel(scaled, x[: job.size].clone(), noise)
    normal = gpytorch.distributions.MultivariateNormal
    model.forward = lambda points: normal(torch.zeros(len(points)), model.kernel(points))
    objective = gpytorch.mlls.ExactMarginalLogLikelihood(noise, model)
    # Cholesky at every size, so that its answers are exact like the others'.
    gpytorch.settings.max_cholesky_size(sys.maxsize).__enter__()

    def predict() -> Any:
        with torch.no_grad(), gpytorch.settings.fast_pred_var():
            prediction = noise(model.eval()(torch.tensor(job.new)))
            return torch.cat([prediction.mean, prediction.variance])

    def gradient() -> Any:
        model.zero_grad()
        value = objective(model(x), y) * len(y)
        value.backward()
        raw = [scaled.raw_outputscale, rbf.raw_lengthscale, noise.raw_noise]
        return torch.cat([value.detach().reshape(1), *(p.grad.ravel() for p in raw)])

    return predict if job.task == "dense predict" else gradient


def lapack(job: Job) -> Turn:
    from scipy.linalg.lapack import dpotrf, dpotri

    matrix = np.asfortranarray(covariance(job.kernel, job.x, np.array(job.values)))
    work = matrix.copy(order="F")

    def turn() -> float:
        work[:] = matrix
        start = time.perf_counter()
        dpotri(dpotrf(work, lower=1, clean=0, overwrite_a=1)[0], lower=1, overwrite_c=1)
        return time.perf_counter() - start

    return turn


def product(job: Job) -> Turn:
    """The time of n³ floating-point operations at the rate of a large product."""
    size = 2000
    a = np.random.default_rng(0).uniform(size=(size, size))
    b, out = a.copy(), a.copy()

    def turn() -> float:
        start = time.perf_counter()
        np.matmul(a, b, out=out)
        return (time.perf_counter() - start) * (len(job.y) / size) ** 3 / 2

    return turn


def celerite(job: Job) -> Turn:
    import celerite2

    variance, length, noise = job.values
    t = np.ascontiguousarray(job.x[:, 0])
    term = celerite2.terms.Matern32Term(sigma=np.sqrt(variance), rho=length, eps=1e-5)
    gp = celerite2.GaussianProcess(term)

    def turn() -> list[float]:
        gp.compute(t, diag=noise, check_sorted=False)
        return [gp.log_likelihood(job.y)]

    return turn


def tiny(job: Job) -> Turn:
    import jax

    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    import tinygp

    def log_likelihood(theta: Any, t: Any, y: Any) -> Any:
        variance, length, noise = jax.numpy.exp(theta)
        kernel = tinygp.kernels.quasisep.Matern32(scale=length, sigma=variance**0.5)
        return tinygp.GaussianProcess(kernel, t, diag=noise, assume_sorted=True).log_probability(y)

    arguments = [jax.numpy.asarray(a) for a in (np.log(job.values), job.x[:, 0], job.y)]
    compiled = jax.jit(jax.value_and_grad(log_likelihood)).lower(*arguments).compile()
    return lambda: np.hstack(compiled(*arguments))


def boost(job: Job) -> Turn:
    from gpboost import GPModel

    def model() -> Any:
        options = {"gp_approx": "vecchia", "num_neighbors": job.size, "likelihood": "gaussian"}
        return GPModel(gp_coords=job.x, cov_function="exponential", **options)

    def whole_job() -> Array:
        fitted = model()
        fitted.fit(y=job.y, X=np.insert(job.x, 0, 1, axis=1))
        basis = np.insert(job.new, 0, 1, axis=1)
        prediction = fitted.predict(X_pred=basis, gp_coords_pred=job.new, predict_var=True)
        return np.concatenate([prediction["mu"], prediction["var"]])

    def counts() -> Array:
        options = {"gp_approx": "vecchia", "num_neighbors": job.size, "likelihood": "poisson"}
        fitted = GPModel(gp_coords=job.x, cov_function="matern", cov_fct_shape=1.5, **options)
        fitted.fit(y=job.y, X=np.ones((len(job.y), 1)))
        basis = np.ones((len(job.new), 1))
        return np.asarray(fitted.predict(X_pred=basis, gp_coords_pred=job.new)["mu"])

    def regress() -> Array:
        function = "matern" if "isotropic" in job.kernel else "matern_ard"
        options = dict(job.settings or {})
        neighbours = options.pop("num_neighbors_pred", None)
        search = {"optimizer_cov": "lbfgs", "delta_rel_conv": options.pop("delta_rel_conv")}
        varies = np.ptp(job.x, axis=0) > 0  # It refuses a constant column.
        fitted = GPModel(
            gp_coords=job.x[:, varies], cov_function=function, cov_fct_shape=2.5, **options
        )
        fitted.fit(y=job.y, params=search)
        fitted.set_prediction_data(num_neighbors_pred=neighbours)
        prediction = fitted.predict(gp_coords_pred=job.new[:, varies], predict_var=True)
        return np.concatenate([prediction["mu"], prediction["var"]])

    if job.task == "default regress":
        return regress
    if job.task == "vecchia count":
        return counts
    if job.task == "vecchia map":
        return whole_job
    ready = model()
    return lambda: [-ready.neg_log_likelihood(np.roll(job.values, 1), job.y)]


def exponential_smoothing(job: Job) -> Turn:
    from statsforecast.models import AutoETS

    def forecast(number: float) -> Array:
        y, horizon = job.y[job.x[:, 1] == number], int((job.new[:, 1] == number).sum())
        found = AutoETS(season_length=12).forecast(y, horizon, level=[95])
        return np.column_stack([found["lo-95"], found["mean"], found["hi-95"]]).ravel()

    return lambda: np.concatenate([forecast(number) for number in np.unique(job.x[:, 1])])


def decomposition(job: Job) -> Turn:
    """MSTL is given the seasons, which are in the job's values."""
    from statsforecast.models import MSTL

    def forecast(number: float) -> Array:
        y, horizon = job.y[job.x[:, 1] == number], int((job.new[:, 1] == number).sum())
        model = MSTL(season_length=[int(period) for period in job.values])
        found = model.forecast(y, horizon, level=[95])
        return np.column_stack([found["lo-95"], found["mean"], found["hi-95"]]).ravel()

    return lambda: np.concatenate([forecast(number) for number in np.unique(job.x[:, 1])])


def catboost(job: Job) -> Turn:
    from catboost import CatBoostClassifier, CatBoostRegressor, Pool

    def cells(x: Array) -> Any:
        table = np.where(x == GAP, np.nan, x).astype(object)
        table[:, job.labels] = x[:, job.labels].astype(str)
        return table

    training = Pool(cells(job.x), job.y, cat_features=job.labels)
    new = Pool(cells(job.new), cat_features=job.labels)
    threads = int(os.environ["OMP_NUM_THREADS"])
    options = {"verbose": False, "allow_writing_files": False, "thread_count": threads}
    if job.task == "table of classes":
        return lambda: CatBoostClassifier(**options).fit(training).predict_proba(new).ravel()
    return lambda: CatBoostRegressor(**options).fit(training).predict(new)


def histogram_boosting(job: Job) -> Turn:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    x, new = (np.where(cells == GAP, np.nan, cells) for cells in (job.x, job.new))
    # It fails on a column with no known cell.
    known = ~np.isnan(x).all(axis=0)
    x, new = x[:, known], new[:, known]
    options = {"categorical_features": np.isin(np.flatnonzero(known), job.labels)}
    if job.task == "table of classes":
        classifier = HistGradientBoostingClassifier(**options)
        return lambda: classifier.fit(x, job.y).predict_proba(new).ravel()
    return lambda: HistGradientBoostingRegressor(**options).fit(x, job.y).predict(new)


CONTESTANTS: dict[str, Callable[[Job], Turn]] = {
    "scikit-learn": scikit_learn,
    "GPyTorch": gpytorch_exact,
    "LAPACK alone": lapack,
    "OpenBLAS's product": product,
    "celerite2": celerite,
    "tinygp": tiny,
    "GPBoost": boost,
    "AutoETS": exponential_smoothing,
    "MSTL": decomposition,
    "CatBoost": catboost,
    "scikit-learn's boosting": histogram_boosting,
}


def timed(turn: Turn) -> dict[str, Any]:
    """The best of as many turns as fit in a second and a half, and of two unless one is slow.

    A turn that returns a bare number has timed itself.
    """
    times: list[float] = []
    first = time.perf_counter()
    while time.perf_counter() - first < (4 if len(times) < 2 else 1.5):
        start = time.perf_counter()
        answer = turn()
        times.append(answer if isinstance(answer, float) else time.perf_counter() - start)
    return {
        "seconds": min(times),
        "answer": [] if isinstance(answer, float) else np.asarray(answer).tolist(),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    fields = json.loads(Path(sys.argv[2]).read_text())
    fields["y"] = np.array(fields["y"])
    columns = len(fields["x"]) // len(fields["y"])
    for name in ("x", "new"):
        fields[name] = np.reshape(fields[name], (columns, -1)).T.copy()
    print(json.dumps(timed(CONTESTANTS[sys.argv[1]](Job(**fields, peers=[])))))


if __name__ == "__main__":
    main()
