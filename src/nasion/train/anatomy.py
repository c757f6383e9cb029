"""Names the regions and landmarks of a new template, by rule from its shape and the 68 iBUG points.

Positions are mm in the face frame. `uv` is the flattened face, with u = 0 on the midline.
"""

import numpy as np
from scipy.spatial import Delaunay

from nasion.core.types import Array
from nasion.geometry import mesh
from nasion.geometry.tree import TriangleTree
from nasion.model.template import REGIONS

# Anthropometric points that coincide with iBUG ones (numbered from 1); pairs are the subject's right and left.
MIDLINE = {"subnasale": 34, "labiale_superius": 52, "labiale_inferius": 58}
PAIRED = {
    "exocanthion": (37, 46),
    "endocanthion": (40, 43),
    "subalare": (32, 36),
    "crista_philtri": (51, 53),
    "cheilion": (49, 55),
}
# The other midline points are extremes of the profile: the range of heights, and the direction (y, z).
PROFILE = {
    "glabella": (48, 66, (0, 1)),
    "nasion": (30, 52, (0, -1)),
    "pronasale": (-8, 15, (0, 1)),
    "sublabiale": (-60, -45, (0, -1)),
    "pogonion": (-75, -58, (0, 1)),
    "gnathion": (-85, -65, (-1, 0.5)),
}


def label_regions(vertices: Array, uv: Array, ibug_uv: Array, lid_uv: Array, nostril: Array, lips: Array) -> Array:
    """(V,) indices into `REGIONS`, the same on both sides. `lid_uv` outlines the left eye's opening."""
    x, y, z = np.abs(vertices[:, 0]), vertices[:, 1], vertices[:, 2]
    folded = np.column_stack([np.abs(uv[:, 0]), uv[:, 1]])

    def inside(outline: Array, scale: float | tuple[float, float] = 1.0) -> Array:
        centre = outline.mean(axis=0)
        return Delaunay(centre + np.multiply(scale, outline - centre)).find_simplex(folded) >= 0

    slit = uv[lips].mean(axis=1)
    above_slit = uv[:, 1] > np.interp(folded[:, 0], slit[:, 0], slit[:, 1])
    mouth = inside(ibug_uv[48:60], (1.25, 1.4))
    within_outline = inside(ibug_uv[:27], (0.97, 1.06)) & (z > -42)
    rules = {
        "nostril": nostril,
        "eyeball": inside(lid_uv, 0.93),
        "eyelid": inside(lid_uv, (1.4, 2.6)),
        "nose": (y > -14) & (y < 45) & (x < np.interp(y, [-14, -6, 4, 20, 45], [14, 20, 20, 13, 10])),
        "upper_lip": above_slit & (mouth | (x < 24) & (y < -8)),
        "lower_lip": mouth,
        "chin": within_outline & (y < -45) & (x < 28),
        "brow": within_outline & (y > 40),
        "cheek": within_outline,
        "forehead": (y > 55) & (z > -42),
        "neck": y < np.interp(x, [0, 35, 60, 75], [-70, -62, -42, -25]),
    }
    labels = np.select(list(rules.values()), [REGIONS.index(name) for name in rules], REGIONS.index("side"))
    return labels.astype(np.int8)


def find_landmarks(
    vertices: Array, triangles: Array, uv: Array, ibug_uv: Array, lips: Array
) -> tuple[Array, Array, Array]:
    """The landmarks' (L,) names, (L, 3) vertices and (L, 3) weights."""
    hits = TriangleTree(np.pad(uv, ((0, 0), (0, 1))), triangles).closest(np.pad(ibug_uv, ((0, 0), (0, 1))))
    ibug = list(zip(triangles[hits.triangle], hits.weights, strict=True))
    found = {f"ibug_{k + 1:02}": place for k, place in enumerate(ibug)}
    x, y, z = vertices.T

    def extreme(allowed: Array, score: Array) -> tuple[Array, Array]:
        return np.full(3, np.argmax(np.where(allowed, score, -np.inf))), np.array([1.0, 0, 0])

    for name, (low, high, direction) in PROFILE.items():
        found[name] = extreme((x == 0) & (y > low) & (y < high), vertices[:, 1:] @ direction)
    found |= {name: ibug[number - 1] for name, number in MIDLINE.items()}
    found["stomion"] = lips[len(lips) // 2][[0, 1, 1]], np.array([0.5, 0.5, 0])
    sideways = mesh.vertex_normals(vertices, triangles)[:, 0]
    for k, (side, sign) in enumerate((("right", -1), ("left", 1))):
        found |= {f"{name}_{side}": ibug[numbers[k] - 1] for name, numbers in PAIRED.items()}
        wing = (np.abs(y + 2) < 8) & (z > 5) & (sign * sideways > 0.9)
        found[f"alare_{side}"] = extreme(wing, sign * x)
    corners, weights = zip(*found.values(), strict=True)
    return np.array(list(found)), np.array(corners, np.int32), np.array(weights)
