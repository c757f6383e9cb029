"""The mesh topology that every registered face shares."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from nasion.core.errors import NasionError
from nasion.core.types import Array, Face, Landmarks
from nasion.geometry import mesh
from nasion.geometry.similarity import Similarity, fit_similarity
from nasion.geometry.tree import TriangleTree

Resolution = Literal["standard", "high"]

INNER_REGIONS = ("brow", "eyelid", "nose", "upper_lip", "lower_lip", "chin", "cheek")
REGIONS = (*INNER_REGIONS, "eyeball", "nostril", "forehead", "side", "neck")


@dataclass(frozen=True, eq=False)
class Template:
    """A mirror-symmetric mean face in the face frame, with what is defined on it.

    Attributes:
        vertices: (V, 3), in mm.
        triangles: (T, 3), anticlockwise from outside.
        uv: (V, 2) texture coordinates from 0 to 1, with no seam.
        regions: (V,) indices into `REGIONS`.
        mirror: (V,) each vertex's partner on the other side; a midline vertex is its own.
        lips: (P, 2) the upper and lower vertices that meet when the mouth closes, from right to left.
        landmark_names: (L,) strings.
        landmark_corners: (L, 3) the vertices that each landmark is a blend of,
        landmark_weights: (L, 3) and their weights.
    """

    vertices: Array
    triangles: Array
    uv: Array
    regions: Array
    mirror: Array
    lips: Array
    landmark_names: Array
    landmark_corners: Array
    landmark_weights: Array

    @classmethod
    def load(cls, path: Path) -> "Template":
        with np.load(path) as stored:
            return cls(**stored)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, **{field.name: getattr(self, field.name) for field in fields(self)})

    @cached_property
    def hash(self) -> str:
        """Names the topology and the mean shape, which together fix what a vertex number means."""
        content = self.vertices.astype("<f4").tobytes() + self.triangles.astype("<i4").tobytes()
        return hashlib.sha256(content).hexdigest()[:16]

    @cached_property
    def edges(self) -> Array:
        """(E, 2). Vertex V + e of the high-resolution template lies halfway along edge e."""
        return mesh.edges(self.triangles)[0]

    @cached_property
    def tree(self) -> TriangleTree:
        return TriangleTree(self.vertices, self.triangles)

    @cached_property
    def on_edge(self) -> Array:
        """The (V,) mask of the outer boundary."""
        on_edge = mesh.used_vertices(mesh.boundary_edges(self.triangles), len(self.vertices))
        return on_edge & ~self.inner

    @cached_property
    def inner(self) -> Array:
        """The (V,) mask of the inner face: brows to chin, less the eyeballs and nostrils."""
        return self.region(*INNER_REGIONS)

    @cached_property
    def stability(self) -> Array:
        """(V,) weights for aligning faces: high above the mouth, where the jaw does not move the skin."""
        return np.where((self.vertices[:, 1] > -15) & ~self.region("side", "eyeball"), 1.0, 0.02)

    def region(self, *names: str) -> Array:
        """The (V,) mask of the named regions."""
        return np.isin(self.regions, [REGIONS.index(name) for name in names])

    def face(self, vertices: Array) -> Face:
        return Face(vertices, self.triangles, self.hash)

    def landmarks(self, vertices: Array) -> Landmarks:
        """The named points on a (V, 3) face of either resolution."""
        points = mesh.interpolate(vertices, self.landmark_corners, self.landmark_weights)
        return dict(zip(self.landmark_names.tolist(), points, strict=True))

    def pose_of(self, vertices: Array, *, every: int = 1) -> Similarity:
        """The map that takes a (V, 3) face to the face frame, judged by `every` so many of its vertices."""
        return fit_similarity(vertices[::every], self.vertices[::every], self.stability[::every])

    def at(self, resolution: Resolution) -> "Template":
        """This template, or its subdivision, which begins with the same vertices."""
        if resolution not in ("standard", "high"):
            raise NasionError(f"the resolution must be 'standard' or 'high', not {resolution!r}")
        return self if resolution == "standard" else self._subdivided

    def upsample(self, vertices: Array) -> Array:
        """A (V, 3) face with the smoothly interpolated vertices of the high resolution appended."""
        return mesh.curved_midpoints(vertices, mesh.vertex_normals(vertices, self.triangles), self.edges)

    @cached_property
    def _subdivided(self) -> "Template":
        count = len(self.vertices)
        keys = self.edges @ np.array([count, 1])

        def midpoints(ends: Array) -> Array:
            return count + np.searchsorted(keys, np.sort(ends, axis=-1) @ np.array([count, 1]))

        between = midpoints(np.stack([self.lips[:-1], self.lips[1:]], axis=-1))
        return Template(
            self.upsample(self.vertices),
            mesh.subdivide(self.triangles, count)[0],
            mesh.with_midpoints(self.uv, self.edges),
            np.concatenate([self.regions, self.regions[self.edges].min(axis=1)]),
            np.concatenate([self.mirror, midpoints(self.mirror[self.edges])]),
            np.insert(self.lips, np.arange(1, len(self.lips)), between, axis=0),
            self.landmark_names,
            self.landmark_corners,
            self.landmark_weights,
        )
