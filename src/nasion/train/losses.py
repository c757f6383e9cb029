"""Liu's losses (section 3.3), on batches of faces of the shape (V, 3, B), in mm."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nasion.core.types import Array
from nasion.geometry import operators
from nasion.model.template import Template


@dataclass(frozen=True, eq=False)
class Stars:
    """S vertices with the triangles around each: `first` and `second` are (S, D), the other two corners.

    A vertex with fewer than D triangles is padded with itself, and `real` is 0 there.
    """

    centres: Tensor
    first: Tensor
    second: Tensor
    real: Tensor

    @classmethod
    def of(cls, template: Template, device: torch.device) -> "Stars":
        corners = np.concatenate([np.roll(template.triangles, k, axis=1) for k in range(3)]).astype(np.int64)
        corners = corners[np.argsort(corners[:, 0], kind="stable")]
        slot = np.arange(len(corners)) - np.searchsorted(corners[:, 0], corners[:, 0])
        centres = np.arange(len(template.vertices))
        ring = np.tile(centres[:, None, None], (1, slot.max() + 1, 2))
        ring[corners[:, 0], slot] = corners[:, 1:]
        real = (ring[..., 0] != centres[:, None]).astype(np.float32)
        return cls(*(torch.as_tensor(a, device=device) for a in (centres, ring[..., 0], ring[..., 1], real)))

    def some(self, count: int | None, rng: np.random.Generator) -> "Stars":
        """A random few, on which a loss has the same expectation as on all."""
        if count is None:
            return self
        chosen = torch.as_tensor(rng.choice(len(self.centres), count, replace=False), device=self.centres.device)
        return Stars(*(part[chosen] for part in vars(self).values()))

    def measure(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        """The (S, 3, B) unit normals and the (S, D, B) lengths of the edges that leave each vertex."""
        index = torch.cat([self.centres[:, None], self.first, self.second], dim=1)
        centre, first, second = (
            faces.index_select(0, index.flatten())
            .unflatten(0, index.shape)
            .split([1, self.first.shape[1], self.first.shape[1]], dim=1)
        )
        (ax, ay, az), (bx, by, bz) = (first - centre).unbind(2), (second - centre).unbind(2)
        normals = torch.stack([(ay * bz - az * by).sum(1), (az * bx - ax * bz).sum(1), (ax * by - ay * bx).sum(1)], 1)
        return normals * (normals.square().sum(1, keepdim=True) + 1e-10).rsqrt(), (
            ax * ax + ay * ay + az * az + 1e-6
        ).sqrt()


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.expand_as(values).sum().clamp(min=1)


def vertex_loss(faces: Tensor, truth: Tensor) -> Tensor:
    """The L1 distance, as a mean over coordinates."""
    return torch.nn.functional.l1_loss(faces, truth)


def normal_loss(normals: Tensor, truth: Tensor, counted: Tensor) -> Tensor:
    """The mean cosine distance between (S, 3, B) unit normals, where the (S, B) weights count them."""
    return weighted_mean(1 - (normals * truth).sum(1), counted)


def edge_loss(lengths: Tensor, truth: Tensor, stars: Stars) -> Tensor:
    """Equation 4: how far the ratios of (S, D, B) edge lengths are from 1."""
    # The edges across a closing eye shrink to nothing, and their ratios would swamp the rest.
    return weighted_mean((lengths - truth).abs() / truth.clamp(min=0.5), stars.real[..., None])


def chamfer_loss(face: Tensor, points: Tensor, nearest_point: Array, nearest_vertex: Array, flying_mm: float) -> Tensor:
    """Equation 5, as means, between a (V, 3) face and (N, 3) points, given each one's nearest in the other.

    Pairs farther apart than `flying_mm` do not count. The neighbours come from k-d trees, so there is no
    V x N matrix.
    """
    total = face.new_zeros(())
    for one, other, nearest in ((face, points, nearest_point), (points, face, nearest_vertex)):
        squared = (one - other.index_select(0, torch.as_tensor(nearest, device=face.device))).square().sum(1)
        total = total + (squared * (squared < flying_mm**2)).mean()
    return total


class MouthLaplacian:
    """The paper's |L S_mouth|, which keeps the lips from following a tongue or teeth, as a root mean square."""

    def __init__(self, template: Template, device: torch.device) -> None:
        mouth = np.flatnonzero(template.region("upper_lip", "lower_lip"))
        mean = operators.neighbour_mean(template.triangles, len(template.vertices))[mouth].tocoo()
        self._mouth, self._rows, self._columns = (
            torch.as_tensor(a, device=device).long() for a in (mouth, mean.row, mean.col)
        )
        self._weights = torch.as_tensor(mean.data, device=device).float()[:, None, None]

    def __call__(self, faces: Tensor) -> Tensor:
        bends = faces[self._mouth].index_add(0, self._rows, -self._weights * faces.index_select(0, self._columns))
        return bends.square().sum(1).mean(0).sqrt().mean()
