"""A head made ready for the scanner: smoothed, with hair, clothes and clutter."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from nasion.core.types import Array, Landmarks
from nasion.geometry import mesh, operators
from nasion.geometry.similarity import random_rotation

# Thinner hair than this, such as stubble or eyebrows, cannot be told from skin and counts as skin.
HAIR_THICKNESS_MM = 3.0


@dataclass(frozen=True, eq=False)
class Subject:
    """What stands before the scanner, in mm, facing +z. The head's vertices come first.

    `optics` is (V, 4), each from 0 to 1: how far a vertex is part of an eye, of the line between the lips,
    of hair, and of something too dark to scan. `skin` is (V,), 1 on bare skin and 0 on anything else.
    """

    vertices: Array
    triangles: Array
    optics: Array
    skin: Array


class Mannequin:
    """Dresses heads of one topology.

    `rest` is their (V, 3) mean in the face frame, `landmarks` has its eye and mouth corners, and `mouth`
    is the (V,) mask of what lies behind the lips. A head's vertices become `smooth @ head`.
    """

    def __init__(self, rest: Array, triangles: Array, landmarks: Landmarks, mouth: Array) -> None:
        self.smooth, self.triangles = operators.smooth_subdivision(triangles, len(rest))
        self._rest, self._coarse, self._mouth = rest, triangles, mouth
        eye = (landmarks["endocanthion_left"] + landmarks["exocanthion_left"]) / 2
        corner = landmarks["cheilion_left"]
        self._eye_height, self._mouth_height = eye[1], corner[1]
        folded = np.column_stack([np.abs(rest[:, 0]), rest[:, 1]])

        def patch(centre: Array, half_widths: list[float]) -> Array:
            return np.exp(-(mesh.lengths((folded - centre) / half_widths).clip(max=2) ** 4)) * (rest[:, 2] > -35)

        self._eyes, self._brows = patch(eye[:2], [19, 11]), patch(eye[:2] + np.array([1, 18]), [22, 5])
        self._lips = patch(corner[:2] * [0, 1], [corner[0] + 5, 8])
        self._muzzle = patch(corner[:2] * [0, 1], [corner[0] + 4, 12])

    def dress(self, head: Array, rng: np.random.Generator, *, size: float = 1.0, clutter: float = 1.0) -> Subject:
        """Put hair and clothes on a (V, 3) head and scale it by `size`.

        `clutter` scales the chances of what hides parts of the inner face: fringes, beards and hands.
        """
        hair = self._hair_mm(rng, clutter) * ~self._mouth
        wrinkles = 0.45 * rng.random() ** 2 * ripples(self._rest, rng.uniform(12, 30), rng)
        relief = hair + rng.uniform(0, 1.5) * self._brows + wrinkles
        # Hair stands away from the skull as a whole, or it would turn the ears inside out.
        outward = mesh.unit(head - [0, 10, -65] + 60 * mesh.vertex_normals(head, self._coarse) * (hair < 8)[:, None])
        dark = np.maximum.reduce([self._mouth * 1.0, 0.7 * self._eyes, 0.6 * self._brows, (hair / 8).clip(max=0.8)])
        fields = [self._eyes, self._lips, (hair / 8).clip(max=1), dark, (hair < HAIR_THICKNESS_MM) & ~self._mouth]
        values = self.smooth @ np.column_stack([head + relief[:, None] * outward, *fields])
        triangles = self.triangles
        for vertices, roughness in _props(rng, clutter):
            triangles = np.concatenate([triangles, _sphere()[1] + len(values)])
            optics = np.broadcast_to([0, 0, roughness, 0.6 * roughness, 0], (len(vertices), 5))
            values = np.concatenate([values, np.hstack([vertices, optics])])
        return Subject(size * values[:, :3], triangles, np.ascontiguousarray(values[:, 3:7]), values[:, 7])

    def _hair_mm(self, rng: np.random.Generator, clutter: float) -> Array:
        """(V,) thickness of the hair on the scalp and the chin."""
        x, y, z = self._rest.T
        ragged, thickness = ripples(self._rest, 45, rng), np.zeros(len(x))
        if rng.random() < 0.85:
            fringe = rng.random() < 0.25 * clutter
            hairline = self._eye_height + (rng.uniform(12, 45) if fringe else rng.uniform(50, 90))
            temple, length = rng.uniform(-80, -30 if fringe else -42), rng.choice([25, 0, -40, -110])
            beyond = np.maximum(y - hairline + rng.normal(0, 0.15) * x, np.minimum(temple - z, y - length))
            beyond += rng.uniform(1, 6) * ragged
            thickness = rng.uniform(4, 22) * (1 - np.exp(-beyond.clip(min=0) / rng.uniform(2, 20)))
        if rng.random() < 0.12 * clutter:
            top = self._mouth_height + 16 + 0.3 * (np.abs(x) - 45).clip(min=0)
            beard = (np.minimum(top - y, np.minimum(y + 100, z + 70)) / 12).clip(0, 1) * (1 - self._muzzle)
            thickness = np.maximum(thickness, rng.choice([1.5, 3, 8, 14]) * beard)
        return thickness * (1 + 0.2 * ripples(self._rest * [1, 0.4, 1], 22, rng)).clip(min=0)


def ripples(points: Array, wavelength_mm: float, rng: np.random.Generator) -> Array:
    """(N,) smooth noise of unit variance."""
    waves = rng.normal(0, 3.6 / wavelength_mm, (3, 8))
    phases = (points @ waves + rng.uniform(0, 2 * np.pi, 8)).astype(np.float32)
    return np.sin(phases) @ np.full(8, 0.5, np.float32)


def lump(centre: Array, radii: Array, rng: np.random.Generator, *, upright: bool = False) -> tuple[Array, Array]:
    """The vertices and triangles of a random object, from a ball to a box and from smooth to crumpled."""
    ball, triangles = _sphere()
    shape = ball / np.linalg.norm(ball, rng.choice([2, 2, 3, 8]), axis=1, keepdims=True)
    shape = shape * radii * (1 + rng.uniform(0, 0.09) * ripples(ball, rng.uniform(0.5, 2), rng))[:, None]
    return centre + (shape if upright else shape @ random_rotation(rng)), triangles


def _props(rng: np.random.Generator, clutter: float) -> list[tuple[Array, float]]:
    """The vertices of the objects around a head, each with its roughness."""
    # The chance, centre, spread of the centre, radii and roughness.
    wardrobe = [
        (0.7, (0, -245, -115), (8, 15, 10), (200, 105, 90), 0.2),  # shoulders
        (0.3, (0, -138, -95), (3, 10, 5), (68, 26, 68), 0.3),  # a collar
        (0.2, (88, -30, -95), (5, 15, 12), (20, 110, 45), 1.0),  # long hair
        (0.2, (-88, -30, -95), (5, 15, 12), (20, 110, 45), 1.0),
        (0.15, (0, 20, -230), (40, 40, 20), (170, 170, 25), 0.0),  # a headrest
        (0.08 * clutter, (0, -30, 35), (55, 45, 8), (24, 32, 12), 0.1),  # a hand
        (0.08 * clutter, (0, 35, 14), (45, 20, 5), (4, 55, 4), 0.8),  # a lock of hair
    ]
    wardrobe += [(0.15, (0, 0, -20), (80, 80, 60), (4, 6, 2), 0.6)] * 4  # debris
    return [
        (lump(rng.normal(centre, spread), radii * rng.uniform(0.8, 1.15, 3), rng, upright=True)[0], roughness)
        for chance, centre, spread, radii, roughness in wardrobe
        if rng.random() < chance
    ]


@cache
def _sphere() -> tuple[Array, Array]:
    """A Fibonacci lattice on the unit sphere, triangulated."""
    count = 1200
    height, turn = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - height**2)
    points = np.column_stack([ring * np.cos(turn), height, ring * np.sin(turn)])
    return points, ConvexHull(points).simplices.astype(np.int32)
