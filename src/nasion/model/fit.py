"""A robust fit of pose and codes to points whose places on the template are known."""

from dataclasses import dataclass

import numpy as np

from nasion.core.compiled import kernel
from nasion.core.types import Array, Codes
from nasion.geometry import mesh
from nasion.geometry.similarity import Similarity, rotation_from_vector, small_motions
from nasion.model.networks import Decoder

# A match counts half once it is off by this many of its own expected errors.
OUTLIER_ERRORS = 2.5
# Neighbouring matches err together, so each is worth only this much of an independent measurement.
INDEPENDENCE = 0.12
# Matches are weighed anew in each round; the steps within a round are cheap.
ROUNDS, STEPS_PER_ROUND = 3, 3


@dataclass(frozen=True, eq=False)
class Matches:
    """N places on the template, each a blend of three vertices, and the points where they should be.

    `corners` and `weights` are (N, 3), `points` is (N, 3) and `error_mm` is the (N,) expected error.
    """

    corners: Array
    weights: Array
    points: Array
    error_mm: Array

    @classmethod
    def at_vertices(cls, index: Array, face: Array, error_mm: float) -> "Matches":
        corners = np.repeat(index.astype(np.int32)[:, None], 3, axis=1)
        return cls(corners, np.full(corners.shape, 1 / 3), face[index], np.full(len(index), error_mm))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Array | slice) -> "Matches":
        return Matches(self.corners[index], self.weights[index], self.points[index], self.error_mm[index])

    def __add__(self, other: "Matches") -> "Matches":
        return Matches(*(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True)))

    def on(self, face: Array) -> Array:
        """The (N, 3) places on a (V, 3) face."""
        return mesh.interpolate(face, self.corners, self.weights)

    def trust(self, misses: Array) -> Array:
        """(N,) weights, in 1/mm², of matches that a fit misses by the (N, 3) vectors (Cauchy's loss)."""
        return 1 / (self.error_mm**2 + mesh.dots(misses, misses) / OUTLIER_ERRORS**2)


@dataclass(frozen=True, eq=False)
class Fit:
    """`placement` takes the decoded face to the points that it was fitted to."""

    codes: Codes
    placement: Similarity


def fit_codes(mean: Array, identity: Decoder, expression: Decoder, matches: Matches, start: Codes) -> Fit:
    """Gauss-Newton with reweighting, from `start`, for matches that are in about the face frame."""
    corners, weights = np.ascontiguousarray(matches.corners, np.int32), np.ascontiguousarray(matches.weights)
    split, size = identity.basis.shape[2], identity.basis.shape[2] + expression.basis.shape[2]
    # The residual is linear in the bases' weights and in a small turn, shift and growth of the points.
    rows = np.empty((len(matches), 3, size + 7), np.float32)
    _blend_rows(identity.basis, corners, weights, rows, 0)
    _blend_rows(expression.basis, corners, weights, rows, split)
    rest, placement = matches.on(mean), Similarity(np.eye(3), 1.0, np.zeros(3))
    code = np.concatenate([start.identity, start.expression]).astype(float)
    for _ in range(ROUNDS):
        points = placement.inverse()(matches.points)
        rows[..., size:] = small_motions(points)
        linear = _linear(identity, expression, np.append(code, np.zeros(7)))
        misses = points - rest - (rows.reshape(-1, size + 7) @ linear.astype(np.float32)).reshape(-1, 3)
        root = np.sqrt(INDEPENDENCE * matches.trust(misses)).astype(np.float32)
        weighted = (rows * root[:, None, None]).reshape(-1, size + 7)
        slope = (misses * root[:, None]).astype(np.float32).ravel() @ weighted
        code, turn, shift, growth = np.split(
            _descend(identity, expression, code, weighted.T @ weighted, slope), [-7, -4, -1]
        )
        placement = Similarity(rotation_from_vector(turn), float(np.exp(growth[0])), shift).then(placement)
    return Fit(Codes(*np.split(code, [len(start.identity)])), placement)


def _linear(identity: Decoder, expression: Decoder, state: Array) -> Array:
    """The weights of the two bases and of the 7 small motions, from both codes and those motions."""
    cut = len(identity.spread)
    return np.concatenate([identity.coefficients(state[:cut]), expression.coefficients(state[cut:-7]), state[-7:]])


def _descend(identity: Decoder, expression: Decoder, code: Array, gram: Array, slope: Array) -> Array:
    """The codes and motions whose change d of `_linear` minimises d.gram.d - 2 slope.d, plus the codes' prior."""
    cut, split = len(identity.spread), identity.basis.shape[2]
    state, gram = np.append(code, np.zeros(7)), gram.astype(float)
    origin = _linear(identity, expression, state)
    centre = np.concatenate([identity.centre, expression.centre, np.zeros(7)])
    stiffness = np.concatenate([identity.spread**-2.0, expression.spread**-2.0, np.full(7, 1e-3)])

    def cost(state: Array) -> float:
        change = _linear(identity, expression, state) - origin
        return float(change @ (gram @ change - 2 * slope) + stiffness @ (state - centre) ** 2)

    chain = np.zeros((len(origin), len(state)))
    chain[-7:, -7:] = np.eye(7)
    for _ in range(STEPS_PER_ROUND):
        chain[:split, :cut], chain[split:-7, cut:-7] = (
            identity.jacobian(state[:cut]),
            expression.jacobian(state[cut:-7]),
        )
        downhill = (slope - gram @ (_linear(identity, expression, state) - origin)) @ chain - stiffness * (
            state - centre
        )
        step = np.linalg.solve(chain.T @ gram @ chain + np.diag(stiffness), downhill)
        # The decoders bend, so a whole step can overshoot.
        state = min((state + share * step for share in (1, 0.5, 0.25, 0.1, 0)), key=cost)
    return state


@kernel
def _blend_rows(basis: Array, corners: Array, weights: Array, rows: Array, start: int) -> None:
    for i in range(len(corners)):
        u, v, w = np.float32(weights[i, 0]), np.float32(weights[i, 1]), np.float32(weights[i, 2])
        for axis in range(3):
            a, b, c = basis[corners[i, 0], axis], basis[corners[i, 1], axis], basis[corners[i, 2], axis]
            row = rows[i, axis, start:]
            for k in range(len(a)):
                row[k] = u * a[k] + v * b[k] + w * c[k]
