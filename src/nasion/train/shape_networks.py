"""Liu's encoder and decoders (section 3.4) for training. `nasion.model.networks` runs their weights."""

from contextlib import nullcontext
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nasion.core.compiled import kernel
from nasion.core.types import Array
from nasion.model.networks import NORM_EPSILON, POINT_UNIT_MM
from nasion.train.recipe import Recipe
from nasion.train.run import mixed_precision

# Faces are pooled in groups of about this many points, whose features then fit in a core's cache.
POINTS_AT_ONCE = 3072


def _layers(widths: tuple[int, ...]) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths))


def _through(layers: nn.ModuleList, features: Tensor) -> Tensor:
    for layer in layers:
        features = functional.relu(layer(features), inplace=True)
    return features


def _argmax(features: Tensor) -> Tensor:
    """For (B, N, F) features, the (B, F) points that have the largest positive value."""
    if features.device.type != "cpu":
        return features.argmax(dim=1)
    # PyTorch's own took twenty times as long on a CPU, and a third of the whole step.
    return torch.from_numpy(_argmax_of_bits(features.bfloat16().view(torch.int16).numpy()))


@kernel
def _argmax_of_bits(bits: Array) -> Array:
    """Positive floats sort as their bits do, so the value and the index can share one integer."""
    best = np.zeros((bits.shape[0], bits.shape[2]), np.int32)
    for b in range(bits.shape[0]):
        row = best[b]
        for n in range(bits.shape[1]):
            for f in range(bits.shape[2]):
                row[f] = max(row[f], np.int32(bits[b, n, f] << 16 | n))
    return (best & 0xFFFF).astype(np.int64)


class Encoder(nn.Module):
    """(B, N, 6) points and normals to identity and expression codes."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        pooled = recipe.point_widths[-1]
        self.points = _layers((6 if recipe.normals else 3, *recipe.point_widths))
        self.norm = nn.BatchNorm1d(pooled, eps=NORM_EPSILON, momentum=0.03, affine=False)
        self.head = _layers((pooled, *recipe.head_widths))
        width = pooled + sum(recipe.head_widths[-1:])
        self.identity, self.expression = (
            nn.Linear(width, recipe.identity_size),
            nn.Linear(width, recipe.expression_size),
        )
        self.normalises = recipe.batch > 1

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        features = torch.cat([points[..., :3] / POINT_UNIT_MM, points[..., 3:]], dim=2)
        groups = features[..., : self.points[0].in_features].split(
            len(points) if points.is_cuda else max(1, POINTS_AT_ONCE // points.shape[1])
        )
        with mixed_precision(points.device):
            pooled = torch.cat([self._pool(group) for group in groups])
        pooled = self.norm.train(self.training and self.normalises and len(points) > 1)(pooled)
        if len(self.head):
            pooled = torch.cat([pooled, _through(self.head, pooled)], dim=1)
        return self.identity(pooled), self.expression(pooled)

    def _pool(self, features: Tensor) -> Tensor:
        """The maximum of each feature over the points.

        Only the winning points get a gradient, so they are found without autograd and then passed through
        again, each for its one feature.
        """
        early, last = self.points[:-1], cast(nn.Linear, self.points[-1])
        with torch.no_grad():
            winners = _argmax(last(_through(early, features)))
        hidden = _through(early, features.gather(1, winners[..., None].expand(-1, -1, features.shape[2])))
        return functional.relu((hidden * last.weight.to(hidden.dtype)).sum(2, dtype=torch.float32) + last.bias)


class Decoder(nn.Module):
    """(B, L) codes to (V, 3, B) offsets in mm. With the vertices first, gathering neighbours is quick."""

    def __init__(self, recipe: Recipe, size: int, vertex_count: int) -> None:
        super().__init__()
        self.inner = nn.Parameter(torch.randn(recipe.hidden, size) / size**0.5)
        self.bias = nn.Parameter(0.3 * torch.randn(recipe.hidden))
        self.skip: Tensor
        self.mix: Tensor
        if recipe.spare_rank is None:
            rank = recipe.hidden
            self.register_buffer("skip", torch.zeros(rank, size))
            self.register_buffer("mix", torch.eye(rank))
        else:
            rank = round(size * (1 + recipe.spare_rank))
            self.register_buffer("skip", torch.eye(rank, size))
            self.mix = nn.Parameter(torch.zeros(rank, recipe.hidden))
        # The basis is learnt in units of each column's size, so that one learning rate suits all of them.
        self.basis = nn.Parameter(torch.randn(3 * vertex_count, rank) * 0.1 / rank**0.5)
        self.unit: Tensor
        self.register_buffer("unit", torch.full((rank,), recipe.length_unit_mm))

    def coefficients(self, codes: Tensor) -> Tensor:
        hidden = functional.relu(codes @ self.inner.T + self.bias) - functional.relu(self.bias)
        return codes @ self.skip.T + hidden @ self.mix.T

    def forward(self, codes: Tensor) -> Tensor:
        weights = self.coefficients(codes) * self.unit
        # For a few faces, converting the basis would cost more than it saves.
        with mixed_precision(codes.device) if len(codes) > 8 else nullcontext():
            return (self.basis @ weights.T).view(-1, 3, len(codes)).float()

    @torch.no_grad()
    def start_from(self, basis_mm: Tensor) -> None:
        """Take over a (3V, K) basis."""
        self.unit.copy_(basis_mm.square().mean(dim=0).sqrt().clamp(min=1e-3))
        self.basis.copy_(basis_mm / self.unit)


class ShapeNetwork(nn.Module):
    def __init__(self, recipe: Recipe, mean: Tensor) -> None:
        super().__init__()
        self.encoder = Encoder(recipe)
        self.identity = Decoder(recipe, recipe.identity_size, len(mean))
        self.expression = Decoder(recipe, recipe.expression_size, len(mean))
        self.mean: Tensor
        self.register_buffer("mean", mean.float())

    def decode(self, identity: Tensor, expression: Tensor | None) -> tuple[Tensor, Tensor]:
        """The neutral faces and the faces with their expressions (equation 2), each (V, 3, B)."""
        neutral = self.mean[..., None] + self.identity(identity)
        return neutral, neutral if expression is None else neutral + self.expression(expression)
