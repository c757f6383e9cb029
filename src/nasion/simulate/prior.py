"""A linear face model: the raw material of simulated people."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nasion.core.types import Array


@dataclass(frozen=True, eq=False)
class Prior:
    """A (V, 3) mean in the face frame, with (K, V, 3) offsets in mm.

    Identity modes take standard normal weights. Expression modes take weights from 0 to 1 if they have
    ARKit names, and standard normal ones if `expression_names` is empty.
    """

    mean: Array
    triangles: Array
    identity: Array
    expression: Array
    expression_names: tuple[str, ...]

    def resampled(self, operator: sparse.csr_array, triangles: Array) -> "Prior":
        """The same model on the vertices that an (N, V) operator blends from this one's."""
        identity, expression = (
            np.array([operator @ mode for mode in modes], np.float32).reshape(len(modes), operator.shape[0], 3)
            for modes in (self.identity, self.expression)
        )
        return Prior(operator @ self.mean, triangles, identity, expression, self.expression_names)
