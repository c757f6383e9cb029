"""Normals, areas, edges and the other elementary quantities of a triangle mesh."""

import numpy as np

from nasion.core.compiled import kernel
from nasion.core.types import Array


def unit(vectors: Array) -> Array:
    """(..., D) vectors scaled to length 1. Zero stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-20)[..., None]


def dots(first: Array, second: Array) -> Array:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", first, second)


def lengths(vectors: Array) -> Array:
    return np.sqrt(dots(vectors, vectors))


@kernel
def area_vectors(vertices: Array, triangles: Array) -> Array:
    """(T, 3) normals, each as long as its triangle's area. Anticlockwise corners face the viewer."""
    result = np.empty((len(triangles), 3))
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            result[t, k] = 0.5 * (
                (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
                - (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            )
    return result


@kernel
def sum_at_corners(values: Array, triangles: Array, vertex_count: int) -> Array:
    """Add (T, C) values of triangles to each of their corners, giving (V, C)."""
    result = np.zeros((vertex_count, values.shape[1]))
    for t in range(len(triangles)):
        for corner in range(3):
            for k in range(values.shape[1]):
                result[triangles[t, corner], k] += values[t, k]
    return result


def vertex_normals(vertices: Array, triangles: Array) -> Array:
    """(V, 3) unit normals, weighted by area."""
    return unit(sum_at_corners(area_vectors(vertices, triangles), triangles, len(vertices)))


def interpolate(values: Array, corners: Array, weights: Array) -> Array:
    """(V, C) vertex values at N surface points, given by (N, 3) vertex indices and barycentric weights."""
    return np.einsum("nk,nkc->nc", weights, np.take(values, corners, axis=0))


def half_edges(triangles: Array) -> Array:
    """(3T, 2) directed edges; row 3t + k runs from corner k of triangle t to the next corner."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def edges(triangles: Array) -> tuple[Array, Array]:
    """The (E, 2) undirected edges, and the (T, 3) edge that leaves each corner."""
    directed = half_edges(triangles).astype(np.int64)
    keys, index = np.unique(directed.min(axis=1) << 32 | directed.max(axis=1), return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32), index.reshape(-1, 3)


def boundary_edges(triangles: Array) -> Array:
    """The (B, 2) directed edges that belong to one triangle only."""
    index = edges(triangles)[1].ravel()
    return half_edges(triangles)[np.bincount(index)[index] == 1]


def subdivide(triangles: Array, vertex_count: int) -> tuple[Array, Array]:
    """Split every triangle in four; triangle t becomes 4t to 4t + 3.

    Returns the new triangles and the (E, 2) ends of the edges whose midpoints follow the old vertices.
    """
    ends, index = edges(triangles)
    nodes = np.hstack([triangles, index + vertex_count])
    return nodes[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3).astype(np.int32), ends


def with_midpoints(values: Array, ends: Array) -> Array:
    """(V, C) values followed by their means over the (E, 2) edges."""
    return np.concatenate([values, (values[ends[:, 0]] + values[ends[:, 1]]) / 2])


def curved_midpoints(vertices: Array, normals: Array, ends: Array) -> Array:
    """Like `with_midpoints`, but each midpoint lies on the cubic that is tangent to the surface at both ends.

    This is interpolating subdivision: the old vertices stay put. The normals' signs do not matter.
    """
    result = with_midpoints(vertices, ends)
    along, start, end = vertices[ends[:, 1]] - vertices[ends[:, 0]], normals[ends[:, 0]], normals[ends[:, 1]]
    result[len(vertices) :] += (dots(along, end)[:, None] * end - dots(along, start)[:, None] * start) / 8
    return result


@kernel
def triangles_within(triangles: Array, keep: Array) -> Array:
    """The triangles whose corners are all in the (V,) mask, renumbered for `vertices[keep]`."""
    number = np.empty(len(keep), np.int32)
    count = 0
    for v in range(len(keep)):
        number[v] = count
        count += keep[v]
    result = np.empty((len(triangles), 3), np.int32)
    count = 0
    for t in range(len(triangles)):
        if keep[triangles[t, 0]] and keep[triangles[t, 1]] and keep[triangles[t, 2]]:
            for k in range(3):
                result[count, k] = number[triangles[t, k]]
            count += 1
    return result[:count].copy()


def used_vertices(triangles: Array, vertex_count: int) -> Array:
    """The (V,) mask of the vertices that some triangle refers to."""
    used = np.zeros(vertex_count, bool)
    used[triangles] = True
    return used


def sample_surface(areas: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """`count` points spread evenly by area, as (N,) triangle indices and (N, 3) barycentric weights."""
    total = np.cumsum(areas)
    chosen = np.searchsorted(total, (np.arange(count) + rng.random(count)) / count * total[-1])
    weights = rng.exponential(size=(count, 3))
    return np.minimum(chosen, len(areas) - 1), weights / (weights @ np.ones((3, 1)))


def grid_triangles(valid: Array) -> Array:
    """Join the neighbouring pixels of an (H, W) mask, indexing `image[valid]`.

    With row 0 at the top, the triangles are anticlockwise for the viewer.
    """
    index = np.arange(valid.size, dtype=np.int32).reshape(valid.shape)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
    return triangles_within(np.stack([a, c, b, b, c, d], axis=-1).reshape(-1, 3), valid.ravel())
