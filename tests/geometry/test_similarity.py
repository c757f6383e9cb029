import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from nasion.geometry.similarity import Similarity, fit_similarity, random_rotation, rotation_from_vector

seeds = st.integers(0, 2**32)


@given(seeds, st.floats(1e-3, 1e3))
def test_a_planted_similarity_is_recovered_despite_points_without_weight(seed, scale):
    rng = np.random.default_rng(seed)
    planted, points = Similarity(random_rotation(rng), scale, rng.normal(size=3)), rng.normal(size=(9, 3))
    targets = planted(points) + 50 * (np.arange(9) == 0)[:, None]
    found = fit_similarity(points, targets, np.arange(9.0))
    np.testing.assert_allclose(found.then(planted.inverse())(points), points, atol=1e-8)


@given(seeds)
def test_a_mirror_image_is_never_fitted_by_a_reflection(seed):
    points = np.random.default_rng(seed).normal(size=(9, 3))
    assert np.linalg.det(fit_similarity(points, points * [-1, 1, 1]).rotation) > 0.999


@given(st.lists(st.floats(-4, 4), min_size=3, max_size=3))
def test_rotation_vectors_mean_what_they_do_in_scipy(vector):
    np.testing.assert_allclose(
        rotation_from_vector(np.array(vector)), Rotation.from_rotvec(vector).as_matrix(), atol=1e-12
    )
