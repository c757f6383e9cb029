"""Figures and a picture of a shape network on people it does not train on."""

import numpy as np
import torch
from PIL import Image

from nasion.core.types import Array
from nasion.geometry import mesh
from nasion.io import atomic_write
from nasion.model.template import Template
from nasion.render.shade import View, shade
from nasion.train.objective import Diet
from nasion.train.real import RealScan
from nasion.train.recipe import Recipe
from nasion.train.run import Run
from nasion.train.shape_networks import ShapeNetwork
from nasion.train.synthetic import Bank, scan_points

HELD_OUT_FACES, PICTURED_FACES = 48, 6


class Validation:
    def __init__(
        self, network: ShapeNetwork, recipe: Recipe, template: Template, bank: Bank, scans: list[RealScan], run: Run
    ) -> None:
        self.network, self.recipe, self.template, self.bank, self.scans, self.run = (
            network,
            recipe,
            template,
            bank,
            scans,
            run,
        )

    def __call__(self, diet: Diet) -> dict[str, float]:
        """Mean errors over the inner face, in mm. Real scans come first if the stage trains on them.

        `synthetic_mm` is the per-vertex error. `real_fit_mm` is the distance to the registered surface along
        its normals, and `real_vertex_mm` the distance to the registration's vertices.
        """
        rng, inner = np.random.default_rng(0), self.template.inner
        # A network of the paper's size takes a large part of a second for each face.
        count = min(HELD_OUT_FACES, 4 * self.recipe.batch)
        truth = [self.bank.draw(rng, neutral=diet.neutral)[1] for _ in range(count)]
        faces = self._predict([scan_points(face, self.template, self.recipe.points, rng) for face in truth], diet)
        figures = {"synthetic_mm": float(mesh.lengths(faces - truth)[:, inner].mean())}
        if diet.mixed and self.scans:
            scans = [scan for scan in self.scans if scan.is_neutral or not diet.neutral][:count] or self.scans[:count]
            truth = [scan.registered for scan in scans]
            faces = self._predict([scan.inputs[: self.recipe.points] for scan in scans], diet)
            normals = np.array([mesh.vertex_normals(face.astype(float), self.template.triangles) for face in truth])
            figures = {
                "real_fit_mm": float(np.abs(mesh.dots(faces - truth, normals))[:, inner].mean()),
                "real_vertex_mm": float(mesh.lengths(faces - truth)[:, inner].mean()),
            } | figures
        if self.run.leads:
            self._draw([truth[:PICTURED_FACES], list(faces[:PICTURED_FACES])])
        return figures

    @torch.no_grad()
    def _predict(self, inputs: list[Array], diet: Diet) -> Array:
        identity, expression = self.network.encoder(self.run.tensor(np.array(inputs)))
        return self.network.decode(identity, None if diet.neutral else expression)[1].permute(2, 0, 1).cpu().numpy()

    def _draw(self, rows: list[list[Array]]) -> None:
        """`samples.png`: held-out faces above, and the network's output for them below."""
        view = View(size=200, yaw_deg=20)
        picture = np.vstack([np.hstack([shade(face, self.template.triangles, view) for face in row]) for row in rows])
        with atomic_write(self.run.folder / "samples.png") as path:
            Image.fromarray(picture).save(path)
