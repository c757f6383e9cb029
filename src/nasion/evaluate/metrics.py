"""How far a registration is from the truth. Every error is in the unit of its inputs."""

from collections.abc import Sequence

import numpy as np

from nasion.core.errors import NasionError
from nasion.core.types import Array, Landmarks, Scan
from nasion.geometry import mesh
from nasion.geometry.surface import finite_part
from nasion.geometry.tree import TriangleTree
from nasion.geometry.triangulate import MOST_POINTS, triangulate


def vertex_error(vertices: Array, truth: Array) -> Array:
    """Liu's per-vertex error: the (V,) distances between two faces in one topology and frame."""
    if vertices.shape != truth.shape:
        raise NasionError(f"the truth has {len(truth):,} vertices and the registered face {len(vertices):,}")
    return mesh.lengths(vertices - truth)


def fitting_error(vertices: Array, scan: Scan) -> Array:
    """The (V,) distances from vertices to a scan's surface; bare points are joined into one first.

    This is always small, and says nothing about correspondence.
    """
    points, triangles = (finite := finite_part(scan)).vertices, finite.triangles
    if not len(triangles):
        points = np.unique(points[:: 1 + len(points) // MOST_POINTS], axis=0)
        triangles = triangulate(points)
    return TriangleTree(points, triangles).closest(vertices).distance


def landmark_error(landmarks: Landmarks, truth: Landmarks) -> dict[str, float]:
    """Liu's semantic landmark error, for each point that both sets name."""
    known = {name.lower(): point for name, point in truth.items() if np.isfinite(point).all()}
    return {name: float(np.linalg.norm(point - known[name])) for name, point in landmarks.items() if name in known}


def correspondence_error(
    registered: Sequence[Array], true_points: Sequence[Array], template: Array, triangles: Array
) -> Array:
    """(N, K) errors of N registered (V, 3) meshes at K points whose (K, 3) true positions on each are known.

    This needs no truth about the template's own vertices, so it can compare tools with different templates.
    Each true point is located on each mesh; the median of those locations on the (V, 3) `template` is the
    point's one place; and the error is the distance from that place on each mesh to the true point.
    """
    places = []
    for vertices, points in zip(registered, true_points, strict=True):
        hits = TriangleTree(vertices, triangles).closest(points)
        places.append(mesh.interpolate(template, triangles[hits.triangle], hits.weights))
    place = TriangleTree(template, triangles).closest(np.median(places, axis=0))
    found = [mesh.interpolate(vertices, triangles[place.triangle], place.weights) for vertices in registered]
    return mesh.lengths(np.array(found) - np.array(true_points))
