"""From the polygons and repeated corners that files store to indexed triangles."""

import numpy as np

from nasion.core.types import Array
from nasion.io.checks import MAX_VERTICES, damaged

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def triangulate(corners: Array, sizes: Array) -> Array:
    """(T, 3) int32 fans, from the vertex indices of all polygons in a row and the size of each."""
    if (sizes < 3).any():
        raise damaged("a face has fewer than three corners")
    if corners.size and not (corners.min() >= 0 and corners.max() < MAX_VERTICES):
        raise damaged("a face refers to a vertex that the file does not have")
    indices = corners.astype(np.int32)
    if corners.dtype.kind == "f" and (indices != corners).any():
        raise damaged("a face's vertex index is not a whole number")
    if (sizes == 3).all():
        return indices.reshape(-1, 3)
    sizes, indices = sizes.astype(np.int64), indices.ravel()
    polygon = np.repeat(np.arange(len(sizes)), sizes - 2)
    second = np.arange(len(polygon)) + 2 * polygon + 1
    hub = (np.cumsum(sizes) - sizes)[polygon]
    return np.stack([indices[hub], indices[second], indices[second + 1]], axis=1)


def weld(points: Array) -> tuple[Array, Array]:
    """The distinct rows of (N, 3) floats in order of first appearance, and the (N,) index of each among them.

    Sorting a hash is several times quicker than `np.unique(axis=0)`. Neighbours are then compared in full, so
    a collision cannot join different points.
    """
    if not len(points):
        return points, np.empty(0, np.int32)
    key = np.zeros(len(points), np.uint64)
    for column in points.T:
        key ^= (column + 0.0).view(f"u{points.itemsize}")  # adding zero turns -0 into 0
        key ^= key >> np.uint64(32)
        key *= _MIXER
    order = np.argsort(key).astype(np.int32)
    del key
    new = np.zeros(len(points), bool)
    new[0] = True
    for column in points.T:
        ordered = column[order]
        new[1:] |= ordered[1:] != ordered[:-1]
    first = np.minimum.reduceat(order, np.flatnonzero(new))
    kept = np.zeros(len(points), bool)
    kept[first] = True
    index = np.empty(len(points), np.int32)
    index[order] = (np.cumsum(kept, dtype=np.int32)[first] - 1)[np.cumsum(new, dtype=np.int32) - 1]
    return points[kept], index
