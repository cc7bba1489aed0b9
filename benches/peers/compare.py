"""Runs every contestant on every job, one at a time, and writes a table and a figure."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from jobs import Array, Job, every_job
from matplotlib.colors import TABLEAU_COLORS
from python_peers import CONTESTANTS
from threadpoolctl import threadpool_info

OURS = "gaussproc"
THREAD_SETTINGS = [
    "RAYON_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
]
START_UP = 20.0
"""The seconds allowed for a peer to import its library and read the job."""


@dataclass
class Entry:
    job: str
    contestant: str
    seconds: float
    ratio: float
    """Its time over this crate's."""
    remark: str
    finished: bool = True


def run(driver: Path, contestant: str, path: Path, limit: float | None) -> tuple[float, Array]:
    script = Path(__file__).with_name("python_peers.py")
    program = [sys.executable, str(script)] if contestant in CONTESTANTS else [str(driver)]
    command = [*program, contestant, str(path)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=limit).stdout
    result = json.loads(output.splitlines()[-1])
    return result["seconds"], np.array(result["answer"], dtype=float)


def judge(job: Job, contestant: str, answer: Array, ours: Array) -> str:
    if job.score:
        return job.score(answer)
    if contestant == OURS or not len(answer):
        return ""
    difference = np.abs(answer - ours[: len(answer)]).max() / np.abs(ours).max()
    verdict = "agrees to" if difference < job.tolerance else "DISAGREES by"
    return f"{verdict} {max(difference, 1e-16):.0e}"


def write(job: Job, folder: str) -> Path:
    flat = {key: getattr(job, key).ravel("F").tolist() for key in ("x", "y", "new")}
    others = ("task", "kernel", "values", "size", "settings", "labels")
    path = Path(folder, "job.json")
    path.write_text(json.dumps(flat | {key: getattr(job, key) for key in others}))
    return path


def contest(driver: Path, name: str, job: Job) -> list[Entry]:
    with tempfile.TemporaryDirectory() as folder:
        path = write(job, folder)
        own_time, ours = run(driver, OURS, path, None)
        entries = [Entry(name, OURS, own_time, 1.0, judge(job, OURS, ours, ours))]
        limit = max(job.patience * own_time, 20.0)
        for peer in job.peers:
            try:
                seconds, answer = run(driver, peer, path, limit + START_UP)
                remark = judge(job, peer, answer, ours)
                entries.append(Entry(name, peer, seconds, seconds / own_time, remark))
            except subprocess.TimeoutExpired:
                entries.append(Entry(name, peer, limit, limit / own_time, "stopped", False))
    return entries


def row(entry: Entry) -> str:
    over, ours = "" if entry.finished else "over ", entry.contestant == OURS
    size, unit = (entry.seconds, "s") if entry.seconds >= 1 else (1e3 * entry.seconds, "ms")
    ratio = "" if ours else f"{over}{entry.ratio:.2f}"
    cells = [entry.job if ours else "", entry.contestant, f"{over}{size:.3g} {unit}", ratio]
    return f"| {' | '.join([*cells, entry.remark])} |"


def draw(entries: list[Entry], path: Path) -> None:
    entries = [entry for entry in entries if entry.contestant != OURS]
    jobs = list(dict.fromkeys(entry.job for entry in entries))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "peers"})
    figure, axes = plt.subplots(figsize=(9, 1.5 + 0.3 * len(jobs)), layout="constrained")
    axes.set_prop_cycle(color=[*TABLEAU_COLORS, "black", "gold"])
    peers = dict.fromkeys(entry.contestant for entry in entries)
    for peer, marker in zip(peers, cycle("osD^vP*Xph<>d")):
        own = [entry for entry in entries if entry.contestant == peer]
        axes.scatter(
            [e.ratio for e in own], [jobs.index(e.job) for e in own], label=peer, marker=marker
        )
    for entry in entries:
        if not entry.finished:
            axes.annotate(" →", (entry.ratio, jobs.index(entry.job)), va="center")
    axes.axvline(1, color="black")
    axes.set(xscale="log", xlabel="time over gaussproc's (→ stopped unfinished)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(jobs)), jobs)
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("names", nargs="*", help="run only jobs whose names hold one of these")
    options = parser.parse_args()
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, str(options.threads)))

    libraries = sorted(
        f"{pool['internal_api']} {pool['version']} (kernel {pool.get('architecture')})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    )
    lines = [f"Threads: {options.threads}. BLAS of NumPy and SciPy: {', '.join(libraries)}.", ""]
    lines += ["| Job | Contestant | Time | Over ours | Answer |", "|---|---|--:|--:|---|"]
    print(*lines, sep="\n")
    entries: list[Entry] = []
    for name, make in every_job():
        if not options.names or any(part in name for part in options.names):
            results = contest(options.driver, name, make())
            print(*map(row, results), sep="\n", flush=True)
            entries += results
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "peers.md").write_text("\n".join([*lines, *map(row, entries), ""]))
    draw(entries, options.out / "peers.svg")
    print(f"\nWrote peers.md and peers.svg in {options.out.resolve()}")
    if any("DISAGREES" in entry.remark for entry in entries):
        sys.exit("Some answers disagree.")


if __name__ == "__main__":
    main()
