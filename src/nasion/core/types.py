"""The values that pass between nasion's packages."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.errors import NasionError

Array = NDArray[Any]
Landmarks = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Scan:
    """A surface in any topology, pose and unit.

    `vertices` is (V, 3) float64, in the file's order, and may hold NaN where a scanner saw nothing.
    `triangles` is (T, 3) int32, with no rows for a point cloud.
    """

    vertices: Array
    triangles: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))

    def __post_init__(self) -> None:
        vertices, triangles = np.ascontiguousarray(self.vertices, np.float64), np.asarray(self.triangles)
        if triangles.size == 0:
            triangles = np.empty((0, 3), np.int32)
        if vertices.ndim != 2 or vertices.shape[1] != 3:
            raise NasionError(f"vertices must have the shape (V, 3), not {vertices.shape}")
        if triangles.ndim != 2 or triangles.shape[1] != 3 or triangles.dtype.kind not in "iu":
            raise NasionError(f"triangles must be integers of the shape (T, 3), not {triangles.shape}")
        if len(triangles) and (triangles.min() < 0 or triangles.max() >= len(vertices)):
            raise NasionError(f"a triangle refers to a vertex outside the {len(vertices):,} that there are")
        object.__setattr__(self, "vertices", vertices)
        object.__setattr__(self, "triangles", np.ascontiguousarray(triangles, np.int32))


@dataclass(frozen=True, eq=False)
class Face:
    """A surface in a template's vertex order. Two faces correspond only if their `template_hash` is equal."""

    vertices: Array
    triangles: Array
    template_hash: str


@dataclass(frozen=True, eq=False)
class Codes:
    """A face in a model's latent spaces: Liu's f_Id and f_Exp. A zero expression code is neutral."""

    identity: Array
    expression: Array

    def neutral(self) -> "Codes":
        """The same person without the expression."""
        return Codes(self.identity, np.zeros_like(self.expression))
