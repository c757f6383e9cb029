"""Generates nasion's template from ICT-FaceKit's mean face.

The kit's face is cut along the lids and lips, closed over the eyes and nostrils and flattened. Points are
spread over one half by Lloyd's method, triangulated in the plane, mirrored and lifted back onto the face.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import Delaunay, cKDTree

from nasion.core.types import Array
from nasion.geometry import mesh, operators
from nasion.geometry.tree import TriangleTree
from nasion.model.template import Template
from nasion.simulate.ict import FACE_END, IctHead
from nasion.train.anatomy import find_landmarks, label_regions

VERTEX_COUNT = 7500
# Edge lengths: a little shorter around the eyes, nose and mouth, where the surface bends most.
FINE_EDGE_MM, COARSE_EDGE_MM = 2.0, 3.1
# The mouth is flattened slightly open, so that the two lips are apart in the plane.
JAW_OPENING = 0.12
LLOYD_STEPS, LLOYD_SAMPLES = 80, 300_000
# iBUG points (from 0) along each opening, as upper and lower chains from the subject's right to left.
RIGHT_EYE = ((36, 37, 38, 39), (36, 41, 40, 39))
LEFT_EYE = ((42, 43, 44, 45), (42, 47, 46, 45))
MOUTH = ((60, 61, 62, 63, 64), (60, 67, 66, 65, 64))
# A vertex is inside a nostril if less than this share of the directions in front of it is clear.
NOSTRIL_OPENNESS = 0.36


@dataclass(frozen=True, eq=False)
class Mask:
    """The kit's face as one disc, with the eyes and mouth bridged.

    `operator` blends its vertices from the kit's; `lips` and `lids` (the left eye's) are vertex chains.
    """

    operator: sparse.csr_array
    vertices: Array
    triangles: Array
    uv: Array
    landmarks: Array
    nostril: Array
    lips: list[Array]
    lids: list[Array]


def make_template(head: IctHead) -> tuple[Template, sparse.csr_array]:
    """The template, and the operator that gives its vertices on any head of the kit."""
    mask = _cut_mask(head)
    flat = TriangleTree(np.pad(mask.uv, ((0, 0), (0, 1))), mask.triangles)

    def lift(uv: Array) -> sparse.csr_array:
        hits = flat.closest(np.pad(uv, ((0, 0), (0, 1))))
        return operators.blend_operator(mask.triangles[hits.triangle], hits.weights, len(mask.uv))

    curves = _fixed_curves(mask)
    fixed = np.unique(np.concatenate(list(curves.values())).round(9), axis=0)
    free_count = (VERTEX_COUNT + np.sum(fixed[:, 0] == 0)) // 2 - len(fixed)
    half = np.concatenate([fixed, _spread(mask, fixed, free_count, np.random.default_rng(0))])
    on = {name: cKDTree(half).query(curve)[1] for name, curve in curves.items()}
    triangles = Delaunay(half).simplices
    for hole in (on["outline"], np.concatenate([on["upper_lip"], on["lower_lip"]])):
        triangles = triangles[~np.isin(triangles, hole).all(axis=1)]

    left = np.flatnonzero(half[:, 0] > 0)
    mirror = np.concatenate([np.arange(len(half)), left])
    mirror[left] = len(half) + np.arange(len(left))
    uv = np.concatenate([half, half[left] * [-1, 1]])
    triangles = np.concatenate([triangles, mirror[triangles][:, ::-1]])
    lips = np.column_stack([on["upper_lip"], on["lower_lip"]])[:-1]
    lips = np.concatenate([mirror[lips[:0:-1]], lips])

    # Numbering by rows keeps neighbours close in memory, which the solvers' speed depends on.
    order = np.lexsort((uv[:, 0], -np.round(uv[:, 1] / 4)))
    number = np.argsort(order).astype(np.int32)
    uv, mirror, triangles, lips = uv[order], number[mirror[order]], number[triangles], number[lips]
    triangles = triangles[np.argsort(triangles.min(axis=1), kind="stable")]

    binding = sparse.csr_array(lift(uv) @ mask.operator)
    vertices = binding @ head.prior.mean
    vertices = (vertices + vertices[mirror] * [-1, 1, 1]) / 2
    vertices[lips] += 0.45 * (vertices[lips[:, ::-1]] - vertices[lips]) * [0, 1, 0]
    ibug_uv = mask.uv[mask.landmarks]
    regions = label_regions(
        vertices, uv, ibug_uv, np.concatenate([mask.uv[c] for c in mask.lids]), lift(uv) @ mask.nostril > 0.5, lips
    )
    landmarks = find_landmarks(vertices, triangles, uv, ibug_uv, lips)
    texture_uv = 0.5 + 0.98 * (uv - (uv.min(axis=0) + uv.max(axis=0)) / 2) / np.ptp(uv, axis=0).max()
    return Template(vertices, triangles, texture_uv, regions, mirror, lips, *landmarks), binding


def _cut_mask(head: IctHead) -> Mask:
    prior = head.prior
    # The scanner sees the kit's mesh smoothly subdivided, so the template lies on that surface too.
    smooth, triangles = operators.smooth_subdivision(prior.triangles, len(prior.mean))
    triangles = triangles[np.repeat(prior.triangles.max(axis=1) < FACE_END, 4)]
    vertices = smooth @ (prior.mean + JAW_OPENING * prior.expression[prior.expression_names.index("jawOpen")])
    ends = mesh.edges(triangles)[0]
    graph = operators.adjacency(ends, len(vertices), mesh.lengths(vertices[ends[:, 0]] - vertices[ends[:, 1]]))
    openings = [[_walk(graph, head.landmarks[list(c)]) for c in pair] for pair in (RIGHT_EYE, LEFT_EYE, MOUTH)]

    cut = np.concatenate([chain for opening in openings for chain in opening])
    piece = connected_components(operators.adjacency(ends[~np.isin(ends, cut).any(axis=1)], len(vertices)))[1]
    outer = triangles[(piece[triangles] == piece[head.landmarks[30]]).any(axis=1)]
    triangles = np.concatenate([outer, *(_bridge(vertices, *opening) for opening in openings)])

    nostril = _nostrils(vertices, outer, graph, vertices[head.landmarks])
    keep = mesh.used_vertices(triangles, len(vertices))
    number, triangles = np.cumsum(keep) - 1, mesh.triangles_within(triangles, keep)
    film = operators.membrane(triangles, nostril[keep])
    vertices, landmarks = film @ vertices[keep], number[head.landmarks]
    pins = landmarks[[8, 27]]
    uv = operators.conformal_map(vertices, triangles, pins, vertices[pins, :2] * [0, 1])
    uv = (uv + uv[cKDTree(vertices).query(vertices * [-1, 1, 1])[1]] * [-1, 1]) / 2
    _, lids, lips = ([number[chain] for chain in opening] for opening in openings)
    operator = film @ smooth[np.flatnonzero(keep)]
    return Mask(operator, vertices, triangles, uv, landmarks, nostril[keep].astype(float), lips, lids)


def _walk(graph: sparse.csr_array, stops: Array) -> Array:
    """The shortest chain of vertices through the stops."""
    chain = [stops[0]]
    for _, stop in pairwise(stops):
        towards = dijkstra(graph, indices=stop, return_predecessors=True)[1]
        while chain[-1] != stop:
            chain.append(towards[chain[-1]])
    return np.array(chain)


def _bridge(vertices: Array, upper: Array, lower: Array) -> Array:
    """A strip of upright triangles between two chains that share their ends."""
    triangles, i, j = [(upper[0], lower[1], upper[1])], 1, 1
    while i < len(upper) - 2 or j < len(lower) - 2:
        if j == len(lower) - 2 or (i < len(upper) - 2 and vertices[upper[i + 1], 0] < vertices[lower[j + 1], 0]):
            triangles.append((upper[i], lower[j], upper[i + 1]))
            i += 1
        else:
            triangles.append((upper[i], lower[j], lower[j + 1]))
            j += 1
    return np.array([*triangles, (upper[i], lower[j], upper[-1])], np.int32)


def _nostrils(vertices: Array, triangles: Array, graph: sparse.csr_array, ibug: Array) -> Array:
    """The (V,) mask of the two largest patches near the nose from which little of the sky is seen."""
    near = mesh.used_vertices(triangles, len(vertices)) & (mesh.lengths(vertices - ibug[33]) < 30)
    normals, tree = mesh.vertex_normals(vertices, triangles)[near], TriangleTree(vertices, triangles)
    reach, openness = 20.0, np.zeros(len(vertices))
    directions = mesh.unit(np.random.default_rng(0).normal(size=(200, 3)))
    for direction in np.concatenate([directions, directions * [-1, 1, 1]]):
        outward = np.sign(normals @ direction)[:, None] * direction
        hits = tree.cast(vertices[near] + 0.05 * normals + reach * outward, outward, within=reach)
        openness[near] += (hits.triangle < 0) / (2 * len(directions))
    hidden = np.flatnonzero(near & (openness < NOSTRIL_OPENNESS))
    patch = connected_components(graph[hidden][:, hidden])[1]
    return np.isin(np.arange(len(vertices)), hidden[np.isin(patch, np.argsort(np.bincount(patch))[-2:])])


def _edge_length_mm(points: Array, ibug: Array) -> Array:
    distance = cKDTree(ibug[27:]).query(points)[0]
    return np.interp(distance, [8, 35], [FINE_EDGE_MM, COARSE_EDGE_MM])


def _fixed_curves(mask: Mask) -> dict[str, Array]:
    """Evenly spaced (N, 2) points along the edges, lids and midline of the left half."""
    uv = np.where(np.abs(mask.uv) < 1e-3, 0, mask.uv)

    def spaced(chain: Array, count: int | None = None) -> Array:
        points = mask.vertices[chain]
        steps = mesh.lengths(np.diff(points, axis=0)) / _edge_length_mm(points[1:], mask.vertices[mask.landmarks])
        along = np.concatenate([[0], np.cumsum(steps)])
        stations = np.linspace(0, along[-1], count or round(along[-1]) + 1)
        return np.column_stack([np.interp(stations, along, coordinate) for coordinate in uv[chain].T])

    midline = np.flatnonzero(uv[:, 0] == 0)
    midline = midline[np.argsort(uv[midline, 1])]
    following = dict(mesh.boundary_edges(mask.triangles).tolist())
    outline = [midline[0]]
    while outline[-1] != midline[-1]:
        outline.append(following[outline[-1]])
    upper, lower = (chain[uv[chain, 0] >= 0] for chain in mask.lips)
    return {
        "outline": spaced(np.array(outline)),
        "upper_lip": spaced(upper),
        "lower_lip": spaced(lower, len(spaced(upper))),
        "upper_lid": spaced(mask.lids[0]),
        "lower_lid": spaced(mask.lids[1]),
        "upper_midline": spaced(midline[uv[midline, 1] >= uv[upper[0], 1]]),
        "lower_midline": spaced(midline[uv[midline, 1] <= uv[lower[0], 1]]),
    }


def _spread(mask: Mask, fixed: Array, count: int, rng: np.random.Generator) -> Array:
    """(count, 2) points that share the left half with the fixed ones in a centroidal Voronoi pattern."""
    skin = mask.triangles[~np.isin(mask.triangles, np.concatenate(mask.lips)).all(axis=1)]
    corners = mask.vertices[skin]
    edge_mm = _edge_length_mm(corners.mean(axis=1), mask.vertices[mask.landmarks])
    share = mesh.lengths(mesh.area_vectors(mask.vertices, skin)) / edge_mm**2 * (corners[..., 0].mean(axis=1) > 0)
    flat_areas = mesh.lengths(mesh.area_vectors(np.pad(mask.uv, ((0, 0), (0, 1))), skin))
    chosen, weights = mesh.sample_surface(share, LLOYD_SAMPLES, rng)
    samples = mesh.interpolate(mask.uv, skin[chosen], weights)
    # Lloyd's points end up as dense as the square root of the mass, so the samples' density is applied twice.
    mass = (share / flat_areas)[chosen]
    # Farthest-point seeding, with distance measured in local edge lengths, starts Lloyd's method evenly.
    seeds, seed_mass = samples[::8], mass[::8]
    gap = cKDTree(fixed).query(seeds)[0] ** 2
    points = np.empty((count, 2))
    for k in range(count):
        points[k] = seeds[np.argmax(gap * seed_mass)]
        gap = np.minimum(gap, mesh.dots(seeds - points[k], seeds - points[k]))
    for _ in range(LLOYD_STEPS):
        cell = cKDTree(np.concatenate([points, fixed])).query(samples)[1]
        totals = [np.bincount(cell, mass * value, count)[:count] for value in (*samples.T, 1)]
        points = np.column_stack(totals[:2]) / totals[2][:, None]
    return points
