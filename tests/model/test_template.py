import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from nasion.geometry import mesh, operators
from nasion.geometry.folds import folded
from nasion.model.template import REGIONS

MIDLINE = "glabella nasion pronasale subnasale labiale_superius stomion labiale_inferius sublabiale pogonion gnathion"
PAIRED = "exocanthion endocanthion alare subalare crista_philtri cheilion"


@pytest.fixture(params=["standard", "high"])
def template(model, request):
    return model.template.at(request.param)


def test_the_sizes_are_as_promised(model):
    assert 7400 < len(model.template.vertices) < 7600
    assert len(model.template.at("high").vertices) >= 29_495


def test_it_is_its_own_mirror_image(template):
    np.testing.assert_allclose(template.vertices[template.mirror] * [-1, 1, 1], template.vertices, atol=1e-9)
    assert set(map(frozenset, template.mirror[template.triangles])) == set(map(frozenset, template.triangles))
    np.testing.assert_array_equal(template.regions[template.mirror], template.regions)


def test_it_is_one_sheet_whose_only_hole_is_between_the_lips(template):
    assert len(template.vertices) - len(template.edges) + len(template.triangles) == 0
    assert connected_components(operators.adjacency(template.edges, len(template.vertices)))[0] == 1
    rim = mesh.used_vertices(mesh.boundary_edges(template.triangles), len(template.vertices))
    assert rim[template.lips].all()
    assert template.region("upper_lip", "lower_lip")[rim & ~template.on_edge].all()
    upper, lower = template.vertices[template.lips.T]
    assert (upper[:, 1] > lower[:, 1] - 0.02).all()
    assert mesh.lengths(upper - lower).max() < 1


def test_its_triangles_are_even_and_face_outwards_in_space_and_in_texture(template):
    lengths = mesh.lengths(np.subtract(*template.vertices[template.edges.T]))
    assert np.percentile(lengths, 95) < 2.2 * np.percentile(lengths, 5)
    assert not folded(template.vertices, template.triangles).any()
    assert mesh.area_vectors(template.vertices, template.triangles).sum(axis=0)[2] > 0
    assert (mesh.area_vectors(np.pad(template.uv, ((0, 0), (0, 1))), template.triangles)[:, 2] > 0).all()
    assert 0 <= template.uv.min() < template.uv.max() <= 1


def test_every_region_and_landmark_is_there_on_the_subjects_own_side(template):
    assert set(template.regions) == set(range(len(REGIONS)))
    points = template.landmarks(template.vertices)
    assert {f"ibug_{number:02}" for number in range(1, 69)} <= set(points)
    profile = np.array([points[name] for name in MIDLINE.split()])
    np.testing.assert_allclose(profile[:, 0], 0, atol=1e-3)
    assert (np.diff(profile[:, 1]) < 0).all()
    for name in PAIRED.split():
        assert points[f"{name}_left"][0] > 5
        np.testing.assert_allclose(points[f"{name}_left"] * [-1, 1, 1], points[f"{name}_right"], atol=0.05)
    np.testing.assert_array_equal(points["ibug_37"], points["exocanthion_right"])
