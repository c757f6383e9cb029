"""The part of a scan around a point, as triangles."""

from nasion.core.types import Array, Scan
from nasion.geometry import cloud, mesh
from nasion.geometry.triangulate import triangulate

# Bare points are merged down to this spacing before they are joined, which also averages their noise.
CLOUD_SPACING_MM = 1.1


def surface_near(scan: Scan, centre: Array, radius_mm: float) -> Scan:
    """The scan (in about mm) within a ball. Bare points are joined into triangles."""
    near = mesh.lengths(scan.vertices - centre) < radius_mm
    triangles = mesh.triangles_within(scan.triangles, near)
    if len(triangles):
        return Scan(scan.vertices[near], triangles)
    points = cloud.thin(scan.vertices[near], CLOUD_SPACING_MM)
    return Scan(points, triangulate(points))
