"""Scores `Regressor` and `Classifier` beside boosted trees, all at their defaults.

Each table is a file in the folder GAUSSPROC_DATA, with its target last. It is split at random,
with fewer splits as they grow. Ratios are geometric means over the splits.
"""

import argparse
import csv
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from compare import OURS, THREAD_SETTINGS, run, write
from jobs import GAP, Array, Job
from scipy.stats import gmean

NUMBERS = ["ames", "hitters", "penguins", "slid", "wage"]
CLASSES = ["churn", "credit", "hpc", "titanic"]
PEERS = ["CatBoost", "scikit-learn's boosting"]
SPLITS = {100: 8, 600: 4, 1_000_000: 4}
"""For each most number of training rows. No split trains on over 70 % of a table."""


@dataclass
class Outcome:
    losses: list[float]
    """Ours over each peer's: the RMSE or the log loss."""
    times: list[float]
    """Each peer's over ours."""
    seconds: float
    inside: Array
    """For each held-out number, whether its band holds it and whether its row has a gap."""


def coded(cells: tuple[str, ...]) -> tuple[Array, bool]:
    """One column as numbers, and whether those stand for labels."""
    try:
        return np.array([float(cell) if cell else GAP for cell in cells]), False
    except ValueError:
        codes = np.unique(cells, return_inverse=True)[1]
        return np.where(np.array(cells) == "", GAP, codes), True


def split(name: str, most: int, seed: int) -> tuple[Job, Array]:
    """The job, and the targets of its new rows."""
    with Path(os.environ["GAUSSPROC_DATA"], f"{name}.csv").open(newline="") as file:
        columns = [coded(cells) for cells in zip(*list(csv.reader(file))[1:], strict=True)]
    x = np.column_stack([numbers for numbers, _ in columns[:-1]])
    y = columns[-1][0]
    order = np.random.default_rng(seed).permutation(len(y))
    training, held = np.split(order, [min(most, int(0.7 * len(y)))])
    held = held[:1500]
    if name in CLASSES:
        held = held[np.isin(y[held], y[training])]
        y = np.searchsorted(np.unique(y[training]), y).astype(float)
    task = "table of classes" if name in CLASSES else "table of numbers"
    job = Job(task, "rbf", x[training], y[training], [], PEERS, x[held])
    job.labels = [c for c, (_, is_label) in enumerate(columns[:-1]) if is_label]
    return job, y[held]


def loss(name: str, answer: Array, truth: Array) -> float:
    rows = answer.reshape(len(truth), -1)
    if name in CLASSES:
        return float(-np.log(rows[np.arange(len(truth)), truth.astype(int)]).mean())
    return float(np.sqrt(np.mean((rows[:, 0] - truth) ** 2)))


def contest(driver: Path, name: str, most: int, seed: int) -> Outcome:
    job, truth = split(name, most, seed)
    with tempfile.TemporaryDirectory() as folder:
        path = write(job, folder)
        seconds, ours = run(driver, OURS, path, None)
        theirs = [run(driver, peer, path, None) for peer in PEERS]
    inside = np.zeros((0, 2))
    if name in NUMBERS:
        _, lower, upper = ours.reshape(-1, 3).T
        has_gap = (np.delete(job.new, job.labels, axis=1) == GAP).any(axis=1)
        inside = np.column_stack([(lower <= truth) & (truth <= upper), has_gap]).astype(float)
    losses = [loss(name, ours, truth) / loss(name, answer, truth) for _, answer in theirs]
    return Outcome(losses, [time / seconds for time, _ in theirs], seconds, inside)


def row(name: str, outcomes: list[Outcome]) -> str:
    ratios = gmean([outcome.losses + outcome.times for outcome in outcomes])
    cells = [name, *(f"{ratio:.3g}" for ratio in ratios)]
    cells.append(f"{gmean([outcome.seconds for outcome in outcomes]):.2g} s")
    held, has_gap = np.concatenate([outcome.inside for outcome in outcomes]).T
    cells += [f"{own.mean():.3f}" if len(own) else "" for own in (held, held[has_gap > 0])]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("rows", nargs="*", type=int, default=SPLITS, help=f"of {list(SPLITS)}")
    options = parser.parse_args()
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, str(options.threads)))
    heads = [f"Our loss over {peer}" for peer in PEERS] + [f"Time of {peer}" for peer in PEERS]
    for most in options.rows:
        print(f"\n| Up to {most:,} rows | {' | '.join(heads)} | Ours | Coverage | With gaps |")
        print("|---|" + "--:|" * 7)
        every: list[Outcome] = []
        for name in NUMBERS + CLASSES:
            outcomes = [contest(options.driver, name, most, seed) for seed in range(SPLITS[most])]
            print(row(name, outcomes), flush=True)
            every += outcomes
        print(row("All", every))


if __name__ == "__main__":
    main()
