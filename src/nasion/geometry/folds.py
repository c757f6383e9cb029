"""Finding and relaxing triangles that have turned over."""

import numpy as np

from nasion.core.types import Array
from nasion.geometry import mesh

MOST_ROUNDS = 40


def folded(vertices: Array, triangles: Array) -> Array:
    """The (T,) mask of triangles that face against the surface around them."""
    areas = mesh.area_vectors(vertices, triangles)
    normals = mesh.unit(mesh.sum_at_corners(areas, triangles, len(vertices)))
    around = sum(np.take(normals, triangles[:, corner], axis=0) for corner in range(3))
    return mesh.dots(areas, np.asarray(around)) <= 0


def unfold(vertices: Array, triangles: Array, *, pinned: Array) -> Array:
    """Move the corners of folded triangles towards their neighbours until none is left.

    Vertices in the (V,) mask `pinned` move a tenth as fast, so that an edge such as a lip's does not retreat.
    """
    vertices, flipped = vertices.copy(), folded(vertices, triangles)
    if not flipped.any():
        return vertices
    # Only the triangles within a few rings of a fold can be affected.
    patch = triangles[flipped]
    for _ in range(4):
        near = mesh.used_vertices(patch, len(vertices))
        patch = triangles[near[triangles[:, 0]] | near[triangles[:, 1]] | near[triangles[:, 2]]]
    used = mesh.used_vertices(patch, len(vertices))
    points, patch, pace = (vertices[used], mesh.triangles_within(patch, used), np.where(pinned, 0.05, 0.5) * near)
    ring = mesh.sum_at_corners(np.ones((len(patch), 1)), patch, len(points))
    for attempt in range(MOST_ROUNDS):
        moving = mesh.used_vertices(patch[folded(points, patch)], len(points))
        if not moving.any():
            break
        if attempt >= 6:
            moving = mesh.used_vertices(patch[moving[patch].any(axis=1)], len(points))
        centres = mesh.sum_at_corners(points[patch].mean(axis=1), patch, len(points)) / ring
        points += (1.5 * pace[used] * moving)[:, None] * (centres - points)
    vertices[used] = points
    return vertices
