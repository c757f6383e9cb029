"""A second opinion on where the skin lies between the features, from a prior that knows no population.

On cheeks and brows nothing on the surface fixes a vertex's place, and the networks fall back on how the skin of
their training faces slid. The smoothest warp of the mean face that reaches the same surface errs about as much,
but differently, so a blend of the two is truer than either.
"""

from functools import lru_cache

import numpy as np

from nasion.core.types import Array
from nasion.geometry import mesh
from nasion.model.fit import Matches
from nasion.model.template import Template

# The warp is a Gaussian process: (variance in mm², width in mm) of each
# kernel, besides an affine part. Its leading modes are found from every so many vertices.
KERNELS, AFFINE_SPREAD = ((9.0, 45.0), (1.0, 20.0), (1.0, 9.0)), 0.045
MODE_COUNT, CENTRE_STRIDE = 110, 19
# The errors allowed to each sample: off the surface, and along it for a match whose own error is `USUAL_MM`.
OFF_SURFACE_MM, ALONG_SURFACE_MM, USUAL_MM = 1.5, 60.0, 1.5
SHARE = 2 / 3


def relax(vertices: Array, plain: Array, template: Template, matches: Matches) -> Array:
    """Slide a registered (V, 3) face towards the smoothest warp of `plain`, the mean face with its expression."""
    modes, normals = _modes(template), mesh.vertex_normals(vertices, template.triangles)
    known = matches.corners[:, 0]
    at, normal, offsets = modes[known], normals[known].astype(np.float32), (vertices - plain)[known].astype(np.float32)
    # Sure matches, at the features, hold the warp far more firmly than vague ones.
    along = ((ALONG_SURFACE_MM * (matches.error_mm / USUAL_MM).clip(min=0.4) ** 3) ** -2.0).astype(np.float32)
    off = (normal[:, :, None] * at[:, None]).reshape(len(known), -1) / np.float32(OFF_SURFACE_MM)
    curvature = off.T @ off + np.kron(np.eye(3), (at.T * along) @ at + np.eye(MODE_COUNT))
    slope = mesh.dots(offsets, normal) / OFF_SURFACE_MM @ off + ((offsets.T * along) @ at).ravel()
    slides = at @ np.linalg.solve(curvature, slope).reshape(3, -1).T - offsets
    slides -= normal * mesh.dots(slides, normal)[:, None]
    # Only the smooth part of the slides is applied, which moves each feature whole and keeps closed lips closed.
    weights = np.linalg.solve(at.T @ at + 10 * np.eye(MODE_COUNT), at.T @ slides)
    return vertices + SHARE * (modes @ weights.astype(np.float32))


@lru_cache(maxsize=4)
def _modes(template: Template) -> Array:
    """(V, MODE_COUNT) functions on the template whose weights are standard normal (Nystroem's method)."""
    points = template.vertices.astype(np.float32)
    products, squares = points @ points[::CENTRE_STRIDE].T, mesh.dots(points, points)
    distances = squares[:, None] + squares[::CENTRE_STRIDE] - 2 * products
    covariance = KERNELS[0][0] + AFFINE_SPREAD**2 * products
    for variance, width in KERNELS:
        covariance += variance * np.exp((distances / (-2 * width**2)).clip(min=-30))
    values, vectors = np.linalg.eigh(covariance[::CENTRE_STRIDE].astype(float))
    return covariance @ (vectors[:, -MODE_COUNT:] / np.sqrt(values[-MODE_COUNT:])).astype(np.float32)
