"""The loss curves of a training."""

import csv
from itertools import groupby
from pathlib import Path

from nasion.io import atomic_write


def plot_history(history: Path, picture: Path) -> None:
    """A panel for the loss and for each validation figure, with a line for each stage."""
    from matplotlib.figure import Figure

    with history.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    names = [name for name in rows[0] if name not in ("stage", "step")]
    figure = Figure(figsize=(3.6 * len(names), 3.2), layout="constrained")
    panels, start = figure.subplots(1, len(names), squeeze=False)[0], 0
    for stage, group in groupby(rows, lambda row: row["stage"]):
        checks = list(group)
        steps = [start + int(row["step"]) for row in checks]
        for panel, name in zip(panels, names, strict=True):
            panel.plot(steps, [float(row[name] or "nan") for row in checks], "o-", markersize=3, label=stage)
            panel.set(xlabel="step", title=name)
        start = steps[-1]
    panels[0].legend(fontsize="small")
    with atomic_write(picture) as path:
        figure.savefig(path)
