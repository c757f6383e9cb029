"""Pictures of where on the face errors lie, and how they are distributed."""

from pathlib import Path

import numpy as np

from nasion.core.types import Array
from nasion.io import atomic_write
from nasion.model.template import Template
from nasion.render.shade import View, shade

VIEW = View(size=420, centre=(0, -3, 0))


def plot_errors(errors: dict[str, Array], template: Template, path: Path) -> None:
    """A column for each metric's (scans, vertices or landmarks) errors in mm: a map of means, and a curve."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.2 * len(errors), 6.8), layout="constrained")
    panels = figure.subplots(2, len(errors), squeeze=False, height_ratios=[3, 2])
    for (metric, values), (face, curve) in zip(errors.items(), panels.T, strict=True):
        known = np.isfinite(values)
        means, seen = np.nansum(values, axis=0) / known.sum(axis=0).clip(min=1), known.sum(axis=0) > 0
        scale = ScalarMappable(Normalize(0, max(np.percentile(means[seen], 98), 1e-3)), "viridis")
        colours = np.where(seen[:, None], scale.to_rgba(means)[:, :3], 0.85)
        face.imshow(
            shade(template.vertices, template.triangles, VIEW, colours=None if metric == "landmark" else colours)
        )
        if metric == "landmark":
            places = VIEW.project(np.array(list(template.landmarks(template.vertices).values())))
            face.scatter(*places[seen, :2].T, c=colours[seen], s=28, edgecolors="white", linewidths=0.5)
        face.set(title=f"Mean {metric} error", xticks=[], yticks=[], frame_on=False)
        figure.colorbar(scale, ax=face, label="mm", shrink=0.7)
        shares = np.linspace(0, 99.5, 200)
        curve.plot(np.percentile(values[known], shares), shares)
        curve.set(xlabel=f"{metric} error (mm)", ylabel="% of points within", xlim=(0, None), ylim=(0, 100))
        curve.grid(alpha=0.3)
    with atomic_write(path) as temporary:
        figure.savefig(temporary, dpi=110)
