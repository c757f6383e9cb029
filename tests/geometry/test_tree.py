import numpy as np
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from nasion.geometry import mesh
from nasion.geometry.tree import TriangleTree

seeds = st.integers(0, 2**32)


def soup(rng, count):
    vertices = (rng.normal(size=(count, 1, 3)) + 0.4 * rng.normal(size=(count, 3, 3))).reshape(-1, 3)
    return vertices, np.arange(3 * count, dtype=np.int32).reshape(-1, 3)


@given(seeds, st.integers(1, 60))
def test_closest_points_are_those_of_a_search_through_every_triangle(seed, count):
    rng = np.random.default_rng(seed)
    vertices, triangles = soup(rng, count)
    points = 2 * rng.normal(size=(8, 3))
    hits = TriangleTree(vertices, triangles).closest(points)
    for point, distance in zip(points, hits.distance, strict=True):
        each = trimesh.triangles.closest_point(vertices[triangles], np.tile(point, (count, 1)))
        np.testing.assert_allclose(distance, mesh.lengths(each - point).min(), atol=1e-9)
    np.testing.assert_allclose(mesh.interpolate(vertices, triangles[hits.triangle], hits.weights), hits.points)


@given(seeds, st.integers(1, 60))
def test_lines_hit_the_nearest_triangle_in_either_direction(seed, count):
    rng = np.random.default_rng(seed)
    vertices, triangles = soup(rng, count)
    starts = rng.normal(size=(8, 3))
    directions = mesh.unit(vertices[triangles[rng.integers(count, size=8)]].mean(axis=1) - starts)
    hits = TriangleTree(vertices, triangles).cast(starts, -directions, within=50)
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    for start, direction, distance in zip(starts, directions, hits.distance, strict=True):
        systems = np.stack([b - a, c - a, np.tile(direction, (count, 1))], axis=2)
        v, w, reach = np.linalg.solve(systems, (start - a)[..., None])[..., 0].T
        np.testing.assert_allclose(distance, np.abs(reach[(v >= 0) & (w >= 0) & (v + w <= 1)]).min())


def test_queries_beyond_their_reach_and_empty_meshes_give_misses():
    vertices, triangles = np.eye(3), np.array([[0, 1, 2]])
    far = np.full((1, 3), 5.0)
    assert TriangleTree(vertices, triangles).closest(far, within=1).triangle == [-1]
    assert TriangleTree(vertices, triangles).cast(far, mesh.unit(far), within=1).distance == [np.inf]
    assert TriangleTree(vertices, triangles[:0]).closest(far).triangle == [-1]


def test_many_copies_of_a_triangle_without_area_still_have_a_closest_point():
    vertices = np.array([[0.0, 0, 0], [1, 0, 0], [2, 0, 0]])
    hits = TriangleTree(vertices, np.tile([0, 1, 2], (5000, 1))).closest(np.array([[1.5, 1, 0]]))
    np.testing.assert_allclose(hits.points, [[1.5, 0, 0]])
