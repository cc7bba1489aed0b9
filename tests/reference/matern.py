"""Writes matern.csv: scikit-learn 1.9.1's Matérn correlation at some orders and distances."""

from pathlib import Path

from sklearn.gaussian_process.kernels import Matern

lines = ["order,distance,correlation"]
for order in (0.05, 0.3, 1.0, 3.7, 25.0):
    for distance in (1e-6, 0.003, 0.2, 1.0, 2.9, 11.0):
        correlation = Matern(nu=order)([[0.0]], [[distance]])[0, 0]
        lines.append(f"{order},{distance},{float(correlation)!r}")
Path(__file__).with_suffix(".csv").write_text("\n".join(lines) + "\n")
