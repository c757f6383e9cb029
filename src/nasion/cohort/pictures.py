"""The picture of one registration."""

import numpy as np

from nasion.core.types import Array, Scan
from nasion.geometry.surface import surface_near
from nasion.registration.result import Registration
from nasion.render.shade import CLAY, View, draw_points, shade

INFERRED = np.array([0.55, 0.72, 0.98])
LANDMARK = (215, 40, 40)


def registration_picture(scan: Scan, registration: Registration, *, view: View | None = None) -> Array:
    """(S, 2S, 3) uint8: the scan with the landmarks, and the registered face with its inferred areas in blue."""
    view, pose = view or View(), registration.pose
    surface = surface_near(Scan(pose(scan.vertices), scan.triangles), np.array(view.centre), 0.75 * view.span_mm)
    raw = shade(surface.vertices, surface.triangles, view, flat=True)
    colours = np.where(registration.inferred[:, None], INFERRED, CLAY)
    registered = shade(pose(registration.vertices), registration.triangles, view, colours=colours)
    landmarks = pose(np.array(list(registration.landmarks.values())))
    return np.hstack([draw_points(raw, landmarks, view, LANDMARK), registered])
