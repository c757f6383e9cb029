import numpy as np
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import Delaunay

from nasion.geometry import cloud, mesh, operators
from nasion.geometry.folds import folded, unfold
from nasion.geometry.raster import paint, rasterise
from nasion.geometry.similarity import random_rotation
from nasion.geometry.smooth_field import solve_field
from nasion.geometry.triangulate import triangulate

seeds = st.integers(0, 2**32)
BALL = trimesh.creation.icosphere(2)


def sheet(size):
    row, column = np.mgrid[:size, :size].reshape(2, -1)
    return np.column_stack([column, -row, 0 * row]).astype(float), mesh.grid_triangles(np.ones((size, size), bool))


def test_a_grid_faces_its_viewer_and_has_a_boundary_all_round():
    vertices, triangles = sheet(5)
    np.testing.assert_array_equal(mesh.vertex_normals(vertices, triangles), np.tile([0, 0, 1], (25, 1)))
    assert len(mesh.boundary_edges(triangles)) == 16


def test_curved_midpoints_of_a_ball_stay_on_it():
    vertices, triangles = np.array(BALL.vertices), np.array(BALL.faces, np.int32)
    finer, ends = mesh.subdivide(triangles, len(vertices))
    assert np.abs(mesh.lengths(mesh.with_midpoints(vertices, ends)) - 1).max() > 1e-2
    curved = mesh.curved_midpoints(vertices, -vertices, ends)
    assert np.abs(mesh.lengths(curved) - 1).max() < 1e-3
    assert trimesh.Trimesh(curved, finer, process=False).is_volume


@given(seeds)
def test_surface_samples_are_in_proportion_to_area(seed):
    rng = np.random.default_rng(seed)
    areas = rng.random(7)
    chosen, weights = mesh.sample_surface(areas, 1000, rng)
    np.testing.assert_allclose(np.bincount(chosen, minlength=7), 1000 * areas / areas.sum(), atol=2)
    np.testing.assert_allclose(weights.sum(axis=1), 1)


@given(seeds, st.floats(0.2, 3))
def test_thinning_gives_the_mean_of_each_cell(seed, cell):
    points = np.random.default_rng(seed).normal(size=(300, 3))
    number = np.unique(np.floor(points / cell), axis=0, return_inverse=True)[1].ravel()
    means = np.array([points[number == k].mean(axis=0) for k in dict.fromkeys(number)])
    np.testing.assert_allclose(cloud.thin(np.vstack([points, [1e30, 0, 0]]), cell), means)


@given(seeds)
def test_neighbourhoods_have_the_moments_of_the_points_within_reach(seed):
    points = cloud.sorted_by_x(np.random.default_rng(seed).normal(size=(200, 3)))
    for centre, count, mean, spread in zip(
        points[90:95], *cloud.neighbourhoods(points, points[90:95], 2.0), strict=True
    ):
        near = points[mesh.lengths(points - centre) < 2] - centre
        assert count == len(near)
        np.testing.assert_allclose(mean, near.mean(axis=0), atol=1e-12)
        np.testing.assert_allclose(spread, np.cov(near.T, bias=True), atol=1e-12)


@given(seeds)
def test_points_in_any_plane_get_their_delaunay_triangles(seed):
    rng = np.random.default_rng(seed)
    flat = sheet(12)[0] + rng.uniform(-0.3, 0.3, (144, 3)) * [1, 1, 0]
    found = set(map(tuple, triangulate(flat @ random_rotation(rng))))
    expected = np.sort(Delaunay(flat[:, :2]).simplices)
    interior = (np.abs(flat[expected, :2] - [5.5, -5.5]) < 5).all(axis=(1, 2))
    assert set(map(tuple, expected[interior])) <= found <= set(map(tuple, expected))


def test_a_hole_in_a_cloud_stays_open():
    points = sheet(30)[0]
    points = points[mesh.lengths(points - [15, -15, 0]) > 6]
    assert mesh.lengths(points[triangulate(points)].mean(axis=1) - [15, -15, 0]).min() > 5


@given(seeds)
def test_each_pixel_sees_the_nearest_triangle_over_its_centre(seed):
    screen = np.random.default_rng(seed).uniform(-3, 12, (18, 3))
    triangles = np.arange(18, dtype=np.int32).reshape(-1, 3)
    seen, weights = rasterise(screen, triangles, 8, 10)
    image = paint(screen, triangles, seen, weights)
    for row, column in np.ndindex(8, 10):
        blends = [np.linalg.solve(np.vstack([screen[t, :2].T, np.ones(3)]), [column, row, 1]) for t in triangles]
        depths = [blend @ screen[t, 2] for blend, t in zip(blends, triangles, strict=True) if blend.min() >= 0]
        np.testing.assert_allclose(image[row, column], [column, row, max(depths)] if depths else 0, atol=1e-8)


@given(seeds)
def test_the_smooth_field_is_the_solution_of_its_linear_system(seed):
    rng, ends = np.random.default_rng(seed), mesh.edges(sheet(5)[1])[0]
    stiffness, pull, axial = rng.random(len(ends)), rng.random(25), 9 * rng.random(25)
    axes, forces = mesh.unit(rng.normal(size=(25, 3))), rng.normal(size=(25, 3))
    links = operators.adjacency(ends, 25, stiffness)
    system = sparse.kron(sparse.diags_array(links.sum(axis=1) + pull) - links, np.eye(3))
    system += sparse.block_diag(axial[:, None, None] * axes[:, :, None] * axes[:, None])
    field = solve_field(ends, stiffness, pull, axial, axes, forces, rng.normal(size=(25, 3)), 70)
    np.testing.assert_allclose(field.ravel(), spsolve(system.tocsc(), forces.ravel()), atol=1e-6)


def test_a_fold_is_undone_and_the_rest_stays_put():
    vertices, triangles = sheet(15)
    vertices[112] += [1.7, 0.2, 0]
    assert folded(vertices, triangles).any()
    mended = unfold(vertices, triangles, pinned=np.zeros(225, bool))
    assert not folded(mended, triangles).any()
    far = mesh.lengths(vertices - vertices[112]) > 4
    np.testing.assert_array_equal(mended[far], vertices[far])


def test_a_rolled_sheet_is_flattened_without_distortion():
    flat, triangles = sheet(8)
    rolled = np.column_stack([np.sin(flat[:, 0] / 4), flat[:, 1] * 2 * np.sin(1 / 8), np.cos(flat[:, 0] / 4)])
    pins = np.array([0, 63])
    np.testing.assert_allclose(operators.conformal_map(rolled, triangles, pins, flat[pins, :2]), flat[:, :2], atol=1e-8)


def test_a_membrane_spans_a_pit():
    flat, triangles = sheet(9)
    pit = mesh.lengths(flat - [4, -4, 0]) < 2.5
    np.testing.assert_allclose(operators.membrane(triangles, pit) @ (flat - 7 * pit[:, None]), flat, atol=1e-9)
