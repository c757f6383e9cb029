"""The smoothest displacement of a mesh's vertices that satisfies weighted pulls on them."""

import numpy as np

from nasion.core.compiled import kernel
from nasion.core.types import Array


def solve_field(
    ends: Array, stiffness: Array, pull: Array, axial_pull: Array, axes: Array, forces: Array, start: Array, steps: int
) -> Array:
    """Minimise, over (V, 3) displacements d, by `steps` of conjugate gradients from `start`:

        sum over (E, 2) edges of stiffness |d_i - d_j|²
        + sum over vertices of pull |d|² + axial_pull (axis . d)² - 2 force . d

    The weights change with every pass of a robust fit, so a factorisation could not be reused; a few dozen
    of these steps cost less than a third of one.
    """
    return _solve(ends, stiffness, pull, axial_pull, axes, forces, start.copy(), steps)


@kernel
def _solve(
    ends: Array, stiffness: Array, pull: Array, axial: Array, axes: Array, forces: Array, field: Array, steps: int
) -> Array:
    count = len(field)
    diagonal = pull.copy()
    for e in range(len(ends)):
        diagonal[ends[e, 0]] += stiffness[e]
        diagonal[ends[e, 1]] += stiffness[e]
    residual, direction = forces.copy(), field.copy()
    product, guess = np.empty((count, 3)), np.empty((count, 3))
    agreement = 0.0
    for step in range(steps + 1):
        curvature = 0.0
        for v in range(count):
            x, y, z = direction[v, 0], direction[v, 1], direction[v, 2]
            along = axial[v] * (axes[v, 0] * x + axes[v, 1] * y + axes[v, 2] * z)
            for k in range(3):
                product[v, k] = pull[v] * direction[v, k] + along * axes[v, k]
        for e in range(len(ends)):
            i, j = np.uint32(ends[e, 0]), np.uint32(ends[e, 1])
            for k in range(3):
                tension = stiffness[e] * (direction[i, k] - direction[j, k])
                product[i, k] += tension
                product[j, k] -= tension
        for v in range(count):
            curvature += (
                product[v, 0] * direction[v, 0] + product[v, 1] * direction[v, 1] + product[v, 2] * direction[v, 2]
            )
        # The first round only turns the forces into the residual of the starting field.
        length, previous, agreement = agreement / (curvature + 1e-300) if step else 1.0, agreement, 0.0
        for v in range(count):
            for k in range(3):
                field[v, k] += length * direction[v, k] * (step > 0)
                residual[v, k] -= length * product[v, k]
            # Each vertex's own 3 x 3 block, inverted by Sherman and Morrison, is the preconditioner.
            x, y, z = residual[v, 0], residual[v, 1], residual[v, 2]
            along = (axes[v, 0] * x + axes[v, 1] * y + axes[v, 2] * z) * axial[v] / (diagonal[v] + axial[v])
            scale = 1 / diagonal[v]
            for k in range(3):
                guess[v, k] = (residual[v, k] - along * axes[v, k]) * scale
            agreement += guess[v, 0] * x + guess[v, 1] * y + guess[v, 2] * z
        carried = agreement / (previous + 1e-300) if step else 0.0
        for v in range(count):
            for k in range(3):
                direction[v, k] = guess[v, k] + carried * direction[v, k]
    return field
