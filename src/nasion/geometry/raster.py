"""A z-buffer for triangles that are already in pixel coordinates."""

import numpy as np

from nasion.core.compiled import kernel
from nasion.core.types import Array


@kernel
def rasterise(screen: Array, triangles: Array, height: int, width: int) -> tuple[Array, Array]:
    """What each pixel sees of a mesh, whichever way its triangles are wound.

    `screen` is (V, 3): column, row and nearness (the largest wins), with pixel centres at whole numbers.
    Triangles with a NaN corner are skipped. Returns the (H, W) triangle index, -1 where there is none, and
    the (H, W, 3) barycentric weights in the screen's plane.
    """
    seen = np.full((height, width), -1, np.int32)
    weights = np.zeros((height, width, 3))
    nearest = np.full((height, width), -np.inf)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1]
        cx, cy = screen[c, 0], screen[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if not 1e-14 < abs(area) < np.inf:
            continue
        left, right = max(np.ceil(min(ax, bx, cx)), 0.0), min(np.floor(max(ax, bx, cx)), width - 1.0)
        top, bottom = max(np.ceil(min(ay, by, cy)), 0.0), min(np.floor(max(ay, by, cy)), height - 1.0)
        if left > right or top > bottom:
            continue
        scale = 1 / area
        for y in range(int(top), int(bottom) + 1):
            for x in range(int(left), int(right) + 1):
                v = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) * scale
                w = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) * scale
                u = 1 - v - w
                if min(u, v, w) < -1e-9:
                    continue
                nearness = u * screen[a, 2] + v * screen[b, 2] + w * screen[c, 2]
                if nearness > nearest[y, x]:
                    nearest[y, x], seen[y, x] = nearness, t
                    weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = u, v, w
    return seen, weights


@kernel
def paint(values: Array, triangles: Array, seen: Array, weights: Array) -> Array:
    """The (H, W, C) image of (V, C) vertex values, from the result of `rasterise`; 0 where nothing is seen."""
    image = np.zeros((seen.shape[0], seen.shape[1], values.shape[1]))
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            if seen[y, x] >= 0:
                for corner in range(3):
                    vertex, weight = triangles[seen[y, x], corner], weights[y, x, corner]
                    for k in range(values.shape[1]):
                        image[y, x, k] += weight * values[vertex, k]
    return image
