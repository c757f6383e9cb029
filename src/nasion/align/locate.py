"""Searches a scan for a face at every position, rotation and scale."""

from collections.abc import Iterator

import numpy as np

from nasion.align import windows
from nasion.core.types import Array, Scan
from nasion.geometry import cloud, mesh
from nasion.geometry.similarity import Similarity
from nasion.model.onnx_network import OnnxNetwork

# Guesses at the median distance of a scan's points from their centre, likeliest first: a face or a head, a
# bust, a body, a room, part of a face. The locator copes with being wrong by half the step between them.
SCAN_RADII_MM = (80.0, 150.0, 290.0, 560.0, 1100.0, 2200.0, 42.0)
# How many of the best windows are moved and looked at again in each round.
SURVIVORS = (32, 12, 6, 6)
MOST_POINTS, SURFACE_POINTS = 400_000, 30_000
# Two windows have found the same face if their centres are this close.
SAME_FACE_MM = 30.0
# A face with lower log-odds than this waits until every scale has been searched for a better one.
SURE_ODDS = 5.0


def find_faces(scan: Scan, locator: OnnxNetwork) -> Iterator[Similarity]:
    """Maps from a scan with finite vertices to the face frame, one for each thing that looks like a face.

    The search goes on only as far as its results are asked for.
    """
    points = scan.vertices[:: 1 + len(scan.vertices) // MOST_POINTS]
    few = points[:: 1 + len(points) // 4000]
    centre = np.median(few, axis=0)
    radius = float(np.median(mesh.lengths(few - centre)))
    if not 0 < radius < np.inf:
        return
    if 0 < len(scan.triangles) < 2 * SURFACE_POINTS:
        points = np.concatenate([points, _between_vertices(scan)])
    doubtful = []
    for radius_mm in SCAN_RADII_MM:
        to_mm = Similarity(np.eye(3), radius_mm / radius, -centre * radius_mm / radius)
        thinned = cloud.sorted_by_x(cloud.thin(to_mm(points), windows.CLOUD_SPACING_MM))
        for odds, pose in _search(thinned, locator):
            if odds > SURE_ODDS:
                yield to_mm.then(pose)
            else:
                doubtful.append((odds, to_mm.then(pose)))
    yield from (pose for _, pose in sorted(doubtful, key=lambda found: -found[0]))


def _between_vertices(scan: Scan) -> Array:
    """Points all over a coarse mesh, whose vertices alone would leave the windows full of holes."""
    areas = mesh.lengths(mesh.area_vectors(scan.vertices, scan.triangles))
    chosen, weights = mesh.sample_surface(areas, SURFACE_POINTS, np.random.default_rng(0))
    return mesh.interpolate(scan.vertices, scan.triangles[chosen], weights)


def _search(points: Array, locator: OnnxNetwork) -> Iterator[tuple[float, Similarity]]:
    frames = windows.seed_windows(points)
    if not len(frames.scales):
        return
    for count in SURVIVORS:
        answers = locator(frames.pictures(points))
        best = np.argsort(-answers[:, 0])[:count]
        frames, odds = frames[best].moved(answers[best, 1:]), answers[best, 0]
    for k in np.flatnonzero(odds > 0).tolist():
        if not (mesh.lengths(frames.centres[:k] - frames.centres[k]) * frames.scales[k] < SAME_FACE_MM).any():
            yield float(odds[k]), frames.pose(k)
