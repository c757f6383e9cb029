"""Rotation, uniform scale and translation."""

from dataclasses import dataclass

import numpy as np

from nasion.core.types import Array


@dataclass(frozen=True, eq=False)
class Similarity:
    """The map x -> scale * rotation @ x + translation."""

    rotation: Array
    scale: float
    translation: Array

    def __call__(self, points: Array) -> Array:
        """Map points of the shape (..., 3)."""
        return points @ (self.scale * self.rotation.T) + self.translation

    def inverse(self) -> "Similarity":
        return Similarity(self.rotation.T, 1 / self.scale, -self.rotation.T @ self.translation / self.scale)

    def then(self, other: "Similarity") -> "Similarity":
        """This map followed by `other`."""
        return Similarity(other.rotation @ self.rotation, other.scale * self.scale, other(self.translation))


def nearest_rotation(matrices: Array) -> Array:
    """The proper rotations closest to (..., 3, 3) matrices."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def rotation_from_vector(vectors: Array) -> Array:
    """The (..., 3, 3) turns about (..., 3) vectors by their lengths in radians (Rodrigues)."""
    angle = np.linalg.norm(vectors, axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), vectors[..., None, :])
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


def small_motions(points: Array) -> Array:
    """(N, 3, 7): how (N, 3) points move with a small turn, a shift and a growth."""
    turn = np.cross(points[:, None], np.eye(3))
    return np.concatenate([turn, np.broadcast_to(np.eye(3), turn.shape), points[..., None]], axis=2)


def random_rotation(rng: np.random.Generator) -> Array:
    """A (3, 3) rotation drawn uniformly."""
    return nearest_rotation(rng.normal(size=(3, 3)))


def fit_similarity(source: Array, target: Array, weights: Array | None = None) -> Similarity:
    """The similarity that takes (N, 3) `source` onto `target`, never a reflection.

    The scale is the ratio of the two spreads (Horn's symmetric form), so that fitting the other way round
    gives the inverse, and noise does not shrink the result.
    """
    weights = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    source, target = source - source_centre, target - target_centre
    rotation = nearest_rotation((target.T * weights) @ source)
    scale = float(np.sqrt((weights @ target**2).sum() / (weights @ source**2).sum()))
    return Similarity(rotation, scale, target_centre - scale * rotation @ source_centre)
