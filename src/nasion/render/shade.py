"""An orthographic picture of a mesh in the face frame."""

from dataclasses import dataclass

import numpy as np

from nasion.core.types import Array
from nasion.geometry.mesh import area_vectors, unit, vertex_normals
from nasion.geometry.raster import paint, rasterise
from nasion.geometry.similarity import rotation_from_vector

CLAY = np.array([0.86, 0.80, 0.74])
LIGHT = unit(np.array([-0.35, 0.5, 0.8]))


@dataclass(frozen=True)
class View:
    """A square picture, `span_mm` wide, of the face turned to its left and tipped down by these angles."""

    size: int = 320
    span_mm: float = 230.0
    yaw_deg: float = 0.0
    pitch_deg: float = 0.0
    centre: tuple[float, float, float] = (0.0, 0.0, -20.0)

    def turn(self, points: Array) -> Array:
        """(N, 3) points in the camera's axes."""
        yaw, pitch = np.radians([[0, self.yaw_deg, 0], [self.pitch_deg, 0, 0]])
        return (points - self.centre) @ (rotation_from_vector(pitch) @ rotation_from_vector(yaw)).T

    def project(self, points: Array) -> Array:
        """(N, 3) column, row and nearness."""
        return self.turn(points) * [1, -1, 1] * (self.size / self.span_mm) + (self.size - 1) / 2


def shade(vertices: Array, triangles: Array, view: View, *, colours: Array | None = None, flat: bool = False) -> Array:
    """An (S, S, 3) uint8 picture on white, lit on both sides. `colours` is (V, 3), from 0 to 1.

    `flat` lights each triangle by its own normal, which also suits meshes with mixed winding.
    """
    seen, weights = rasterise(view.project(vertices), triangles, view.size, view.size)
    turned = view.turn(vertices)
    if flat:
        normals = area_vectors(turned, triangles)[seen] if len(triangles) else weights
    else:
        normals = paint(vertex_normals(turned, triangles), triangles, seen, weights)
    normals = unit(normals) * np.sign(normals[..., 2:])
    light = 0.15 + 0.2 * normals[..., 2] + 0.7 * np.maximum(normals @ LIGHT, 0)
    image = light[..., None] * (CLAY if colours is None else paint(colours, triangles, seen, weights))
    image[seen < 0] = 1
    return (255 * image.clip(0, 1)).astype(np.uint8)


def draw_points(image: Array, points: Array, view: View, colour: tuple[int, int, int]) -> Array:
    """A copy of the picture with a dot on each of the (N, 3) points, hidden or not."""
    image = image.copy()
    for column, row in np.floor(view.project(points)[:, :2]).astype(int):
        if min(column, row) >= 1:
            image[row - 1 : row + 2, column - 1 : column + 2] = colour
    return image
