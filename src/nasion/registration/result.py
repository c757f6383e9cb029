"""What registering one scan returns."""

from dataclasses import dataclass
from typing import Literal

from nasion.core.types import Array, Codes, Face, Landmarks
from nasion.geometry.similarity import Similarity

Status = Literal["pass", "review", "fail"]


@dataclass(frozen=True, eq=False)
class Registration:
    """A scan in the template's topology, in the scan's own coordinates and unit.

    Attributes:
        face: The registered mesh.
        landmarks: Named points on it, each (3,).
        codes: The model's identity and expression codes for this face.
        inferred: (V,) bool, true where the scan does not cover a vertex and the model supplied it.
        pose: Takes the scan's coordinates to the face frame.
        status: Whether to use the result, look at it first, or discard it.
        reason: Why, in words. A pass has one only if there is something to know.
        coverage: The share of the inner face (brows to chin) that the scan covers, from 0 to 1.
        residual_mm: The median distance from covered vertices to the scan; None if the unit is unknown.
        unit: "mm", "cm", "m" or "in"; None if the face has no plausible size in any of them.
    """

    face: Face
    landmarks: Landmarks
    codes: Codes
    inferred: Array
    pose: Similarity
    status: Status
    reason: str
    coverage: float
    residual_mm: float | None
    unit: str | None

    @property
    def vertices(self) -> Array:
        """(V, 3)"""
        return self.face.vertices

    @property
    def triangles(self) -> Array:
        """(T, 3)"""
        return self.face.triangles
