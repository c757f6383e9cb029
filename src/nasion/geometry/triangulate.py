"""Triangles for a bare point cloud, from each point's Voronoi cell in its tangent plane."""

import numpy as np

from nasion.core.compiled import kernel
from nasion.core.types import Array

NEIGHBOURS = 18
# Three indices are packed in one integer.
MOST_POINTS = 2**21


def triangulate(points: Array) -> Array:
    """(T, 3) triangles that cover the surface through distinct points, leaving its holes open.

    They are wound either way and may overlap a little, which does not matter to a ray or a z-buffer.
    Too few points, or more than `MOST_POINTS`, give none.
    """
    from scipy.spatial import cKDTree

    if not NEIGHBOURS < len(points) < MOST_POINTS:
        return np.empty((0, 3), np.int32)
    nearest = cKDTree(points, balanced_tree=False, compact_nodes=False).query(points, NEIGHBOURS + 1)[1]
    keys = np.sort(_fans(points, nearest))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.column_stack([keys >> 42, keys >> 21 & 0x1FFFFF, keys & 0x1FFFFF]).astype(np.int32)


@kernel
def _tangents(offsets: Array, axes: Array) -> None:
    """Write into (2, 3) `axes` the main directions of the offsets, by orthogonal iteration."""
    spread = np.zeros((3, 3))
    for d in offsets:
        # Near neighbours say most about the tangent plane.
        weight = (d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 1e-12) ** -1
        for j in range(3):
            for k in range(3):
                spread[j, k] += weight * d[j] * d[k]
    for k in range(3):
        axes[0, k], axes[1, k] = offsets[0, k], offsets[2, k] + 0.7 * offsets[-1, k]
    for _ in range(5):
        for a in range(2):
            x, y, z = axes[a, 0], axes[a, 1], axes[a, 2]
            for k in range(3):
                axes[a, k] = spread[k, 0] * x + spread[k, 1] * y + spread[k, 2] * z
            overlap = a * (axes[0, 0] * axes[1, 0] + axes[0, 1] * axes[1, 1] + axes[0, 2] * axes[1, 2])
            x, y, z = (
                axes[a, 0] - overlap * axes[0, 0],
                axes[a, 1] - overlap * axes[0, 1],
                axes[a, 2] - overlap * axes[0, 2],
            )
            length = np.sqrt(x * x + y * y + z * z) + 1e-300
            axes[a, 0], axes[a, 1], axes[a, 2] = x / length, y / length, z / length


@kernel
def _fans(points: Array, nearest: Array) -> Array:
    """Each point's triangles with neighbours whose Voronoi edges meet, as sorted corners packed in 63 bits."""
    count = nearest.shape[1] - 1
    keys, made = np.empty(len(points) * count, np.int64), 0
    offsets, axes = np.empty((count, 3)), np.empty((2, 3))
    # The cell is a polygon of rows (x, y, the neighbour whose edge starts there, or -1).
    cell, clipped = np.empty((2 * count + 8, 3)), np.empty((2 * count + 8, 3))
    for i in range(len(points)):
        for j in range(count):
            for k in range(3):
                offsets[j, k] = points[nearest[i, j + 1], k] - points[i, k]
        _tangents(offsets, axes)
        reach, sides = np.sqrt(offsets[-1, 0] ** 2 + offsets[-1, 1] ** 2 + offsets[-1, 2] ** 2), 4
        for c in range(4):
            cell[c, 0], cell[c, 1], cell[c, 2] = (reach * (1 if c in (1, 2) else -1), reach * (1 if c > 1 else -1), -1)
        for j in range(count):
            d = offsets[j]
            x, y = (
                d[0] * axes[0, 0] + d[1] * axes[0, 1] + d[2] * axes[0, 2],
                d[0] * axes[1, 0] + d[1] * axes[1, 1] + d[2] * axes[1, 2],
            )
            limit, kept = (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]) / 2, 0
            for c in range(sides):
                n = c + 1 if c + 1 < sides else 0
                here, there = cell[c, 0] * x + cell[c, 1] * y - limit, cell[n, 0] * x + cell[n, 1] * y - limit
                if here <= 0 and kept < len(cell):
                    clipped[kept, 0], clipped[kept, 1], clipped[kept, 2] = cell[c, 0], cell[c, 1], cell[c, 2]
                    kept += 1
                if (here <= 0) != (there <= 0) and kept < len(cell):
                    for k in range(2):
                        clipped[kept, k] = cell[c, k] + here / (here - there) * (cell[n, k] - cell[c, k])
                    clipped[kept, 2] = nearest[i, j + 1] if here <= 0 else cell[c, 2]
                    kept += 1
            cell, clipped, sides = clipped, cell, kept
        for c in range(min(sides, count)):
            a, b = int(cell[c - 1 if c else sides - 1, 2]), int(cell[c, 2])
            if min(a, b) >= 0 and a != b and cell[c, 0] ** 2 + cell[c, 1] ** 2 < (0.8 * reach) ** 2:
                low, high = min(i, a, b), max(i, a, b)
                keys[made] = low << 42 | (i + a + b - low - high) << 21 | high
                made += 1
    return keys[:made]
