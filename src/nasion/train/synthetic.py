"""The synthetic half of the training data (section 3.2): faces whose correspondence is known."""

from dataclasses import dataclass

import numpy as np
import torch

from nasion.core.compiled import kernel
from nasion.core.types import Array, Codes
from nasion.geometry import mesh
from nasion.model.face_model import FaceModel
from nasion.model.template import Template
from nasion.simulate.population import Population

AT_REST_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Bank:
    """(N, V, 3) float32 offsets of people from `mean`, and of expressions from their people, with their codes."""

    mean: Array
    identities: Array
    expressions: Array
    identity_codes: Array
    expression_codes: Array

    def __getitem__(self, part: slice) -> "Bank":
        mean, *arrays = vars(self).values()
        return Bank(mean, *(array[part] for array in arrays))

    def draw(self, rng: np.random.Generator, *, neutral: bool) -> tuple[Array, Array, Codes]:
        """A new person's neutral (V, 3) face, the same with an expression, and the codes of both."""
        (a, b, k), angle = rng.integers(len(self.identities), size=3), rng.uniform(-0.6, 0.6)
        # This blend of two people is as unusual as either, where an average would be blander.
        first, second = float(np.cos(angle)), float(np.sin(angle))
        strength = 0.0 if neutral or rng.random() < AT_REST_SHARE else 1.0
        person = self.mean + first * self.identities[a] + second * self.identities[b]
        codes = Codes(
            first * self.identity_codes[a] + second * self.identity_codes[b], strength * self.expression_codes[k]
        )
        return person, person + self.expressions[k] if strength else person, codes


def draw_faces(population: Population, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """`count` neutral faces in the face frame and an expression offset for each, both (N, V, 3)."""
    neutrals, offsets = np.empty((2, count, *population.template.vertices.shape), np.float32)
    for k in range(count):
        neutral = population.person(rng)[0]
        pose = population.template.pose_of(neutral)
        neutrals[k] = pose(neutral)
        offsets[k] = pose(population.express(neutral, rng, at_rest=rng.random() < 0.12)) - neutrals[k]
    return neutrals, offsets


def principal_components(offsets: Array, real: list[Array], rank: int) -> tuple[Array, Array]:
    """The (3V, rank) basis in mm of (N, V, 3) offsets about 0, and their (N, rank) weights of about unit variance.

    The `real` offsets, if there are any, count as much together as the synthetic ones.
    """
    count = len(offsets) * (2 if real else 1)
    flat = np.concatenate([offsets, np.array(real) * (len(offsets) / len(real)) ** 0.5]) if real else offsets
    sketch = min(rank + 40, len(flat))
    left, values, right = (part[..., :rank] for part in torch.svd_lowrank(torch.from_numpy(flat).flatten(1), sketch))
    missing = ((0, 0), (0, rank - len(values)))
    return np.pad(right * values / count**0.5, missing), np.pad(left[: len(offsets)] * count**0.5, missing)


def faces_of_model(model: FaceModel, count: int, rng: np.random.Generator) -> Bank:
    """A bank drawn from a trained model, at the resolution of its decoders."""
    identity = model.identity.spread * rng.normal(size=(count, len(model.identity.spread))) + model.identity.centre
    # The model keeps a few hundred expressions; blends of them make more.
    pairs, share = rng.choice(model.expressions, (2, count)), rng.beta(0.3, 1.5, (count, 1))
    expression = (pairs[0] + share * pairs[1]) * rng.uniform(0.7, 1.1, (count, 1))
    identity, expression = identity.astype(np.float32), expression.astype(np.float32)
    return Bank(model.mean, model.identity(identity), model.expression(expression), identity, expression)


def scan_points(face: Array, template: Template, count: int, rng: np.random.Generator) -> Array:
    """(count, 6) points and normals of a (V, 3) face, as `sample_points` would give them for a scan of it."""
    yaw, pitch = rng.normal(0, rng.choice([0.15, 0.55])), rng.normal(-0.1, 0.2)
    view = np.array([np.sin(yaw), np.sin(pitch), np.cos(yaw)])
    # One view sees what faces it; an ear-to-ear scanner sees nearly all. Hair and crops hide the edges.
    least_facing = rng.uniform(0.1, 0.35) if rng.random() < 0.5 else rng.uniform(-0.6, -0.1)
    limits = np.array([rng.uniform(55, 125), rng.uniform(-130, -72), rng.uniform(-110, -38)])
    hole = np.append(template.vertices[rng.integers(len(template.vertices))], rng.uniform(5, 25) * (rng.random() < 0.3))
    spots = rng.random((4 * count, 4), np.float32)
    points = _visible_points(
        face.astype(np.float32, copy=False), template.triangles, spots, view, least_facing, limits, hole, count
    )
    points = points + rng.standard_normal((count, 6), np.float32) * np.repeat([0.1, 0.07], 3) * rng.exponential()
    # A scan is aligned as it stands, expression and all. A few vertices do that about as well as the guide.
    pose = template.pose_of(face, every=16)
    return np.concatenate([pose(points[:, :3]), mesh.unit(points[:, 3:] @ pose.rotation.T)], axis=1, dtype=np.float32)


@kernel
def _visible_points(
    face: Array,
    triangles: Array,
    spots: Array,
    view: Array,
    least_facing: float,
    limits: Array,
    hole: Array,
    count: int,
) -> Array:
    """Rejection sampling from (M, 4) uniform numbers; if too few points pass, they are repeated."""
    points, made = np.zeros((count, 6), np.float32), 0
    for spot in spots:
        t = min(int(spot[0] * len(triangles)), len(triangles) - 1)
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        v, w = (spot[1], spot[2]) if spot[1] + spot[2] < 1 else (1 - spot[1], 1 - spot[2])
        p, length, facing, from_hole = points[made], 1e-12, 0.0, 0.0
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            p[k] = face[a, k] + v * (face[b, k] - face[a, k]) + w * (face[c, k] - face[a, k])
            p[k + 3] = (face[b, i] - face[a, i]) * (face[c, j] - face[a, j]) - (face[b, j] - face[a, j]) * (
                face[c, i] - face[a, i]
            )
            length += p[k + 3] ** 2
            facing += p[k + 3] * view[k]
            from_hole += (p[k] - hole[k]) ** 2
        length = np.sqrt(length)
        # Small triangles are taken less often, which spreads the points by area.
        if facing < least_facing * length or spot[3] * 6 > length or from_hole < hole[3] ** 2:
            continue
        if p[1] > limits[0] or p[1] < limits[1] or p[2] < limits[2]:
            continue
        for k in range(3):
            p[k + 3] /= length
        made += 1
        if made == count:
            break
    for i in range(made, count):
        for k in range(6):
            points[i, k] = points[i % max(made, 1), k]
    return points
