import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from nasion import Scan
from nasion.align import range_map
from nasion.align.network_input import sample_points
from nasion.align.unit import detect_unit
from nasion.align.windows import Windows
from nasion.geometry.mesh import dots, lengths, unit
from nasion.geometry.similarity import random_rotation


def test_each_pixels_point_projects_to_that_pixel():
    screen = range_map.project(range_map.surface_points(np.full((128, 128), 90.0)).reshape(-1, 3))
    row, column = np.mgrid[:128, :128].reshape(2, -1)
    np.testing.assert_allclose(screen, np.column_stack([column, row, np.full(128**2, 90)]), atol=1e-8)


def test_the_range_map_of_the_template_lies_on_it(model):
    distances = range_map.range_map(model.template.vertices, model.template.triangles)[..., 0]
    assert (distances > 0).mean() > 0.7
    assert model.template.tree.closest(range_map.surface_points(distances)[distances > 0]).distance.mean() < 0.05


@given(st.integers(0, 2**32))
def test_the_true_correction_takes_any_window_to_the_face(seed):
    rng = np.random.default_rng(seed)
    window = Windows(rng.normal(0, 40, (1, 3)), random_rotation(rng)[None], rng.uniform(0.6, 1.6, 1))
    points = rng.normal(0, 50, (5, 3))
    np.testing.assert_allclose(window.moved(window.corrections()).pose(0)(points), points, atol=1e-8)


def test_a_sparse_surface_of_mixed_winding_gives_enough_points_with_outward_normals():
    ball, rng = trimesh.creation.icosphere(2, radius=80), np.random.default_rng(0)
    points = sample_points(Scan(ball.vertices + range_map.CENTRE, rng.permuted(ball.faces, axis=1)), 2000, rng)
    offsets = points[:, :3] - range_map.CENTRE
    assert len(np.unique(points, axis=0)) == 2000
    np.testing.assert_allclose(lengths(offsets), 80, atol=0.25)  # flat midpoints would sink by 1.4
    assert dots(points[:, 3:], unit(offsets)).min() > 0.99


@pytest.mark.parametrize(
    ("scale", "unit"), [(1, "mm"), (1.6, "mm"), (9, "cm"), (16, "cm"), (22, "in"), (1100, "m"), (4, None), (70, None)]
)
def test_the_unit_is_the_one_that_gives_a_human_size(scale, unit):
    assert detect_unit(scale) == unit
