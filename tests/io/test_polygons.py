import numpy as np
import pytest

from nasion.io.polygons import weld


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_welding_agrees_with_a_dictionary_and_joins_both_zeros(dtype):
    points = np.random.default_rng(0).choice([-2.5, -1, -0.0, 0.0, 1, 2.5], (2000, 3)).astype(dtype)
    seen = {}
    expected = [seen.setdefault(tuple(point), len(seen)) for point in points.tolist()]
    distinct, index = weld(points)
    assert index.tolist() == expected
    np.testing.assert_array_equal(distinct[index], points)
