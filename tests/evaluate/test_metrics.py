import numpy as np
import pytest

from nasion import NasionError, Scan
from nasion.evaluate import correspondence_error, fitting_error, landmark_error, vertex_error
from nasion.geometry import mesh

SHEET = np.mgrid[:20, :20, :1].reshape(3, -1).T.astype(float)
TRIANGLES = mesh.grid_triangles(np.ones((20, 20), bool))


def test_a_slid_mesh_has_no_fitting_error_but_its_slide_as_correspondence_error():
    points = np.random.default_rng(0).uniform(5, 14, (30, 3)) * [1, 1, 0]
    # Every mesh shares a shift, which is only another choice of template; the last is slid 2 further.
    meshes = [SHEET + np.array([1.5, slide, 0]) for slide in (0, 0, 0, 0, 2)]
    errors = correspondence_error(meshes, [points] * 5, SHEET, TRIANGLES)
    np.testing.assert_allclose(errors.mean(axis=1), [0, 0, 0, 0, 2], atol=1e-9)
    np.testing.assert_allclose(fitting_error(points, Scan(meshes[-1], TRIANGLES)), 0, atol=1e-9)


@pytest.mark.parametrize("triangles", [TRIANGLES, []])
def test_fitting_error_is_the_distance_to_the_surface_not_to_its_vertices(triangles):
    np.testing.assert_allclose(fitting_error(np.array([[7.3, 7.4, 0.25]]), Scan(SHEET, triangles)), 0.25)


def test_landmarks_are_paired_by_name_and_vertices_by_number():
    found, truth = (
        {"nasion": np.zeros(3), "stomion": np.zeros(3)},
        {"Nasion": np.array([3, 4, 0]), "mole": np.ones(3)},
    )
    assert landmark_error(found, truth) == {"nasion": 5}
    np.testing.assert_allclose(vertex_error(SHEET, SHEET + np.array([0, 3, 4])), 5)
    with pytest.raises(NasionError, match="399 vertices"):
        vertex_error(SHEET, SHEET[1:])
