"""Brings a raw scan's face to the face frame, by searching for it or from landmarks that the user gives."""

from itertools import islice

import numpy as np

from nasion.align.locate import find_faces
from nasion.align.survey import Survey, survey
from nasion.core.errors import NasionError, NoFaceError
from nasion.core.types import Landmarks, Scan
from nasion.geometry.similarity import Similarity, fit_similarity
from nasion.model.face_model import FaceModel
from nasion.model.fit import Matches
from nasion.model.template import Template

FEWEST_POINTS = 300
MOST_CANDIDATES = 6
# The search stops at a candidate that is as informative as this many matches with an error of 1 mm.
CONVINCING = 450.0
# A click is worth about ten of the guide's matches, which err together.
GIVEN_ERROR_MM = 0.3


def align(scan: Scan, model: FaceModel, *, landmarks: Landmarks | None = None) -> Survey:
    """The most convincing face in a scan with finite vertices."""
    if len(scan.vertices) < FEWEST_POINTS:
        raise NoFaceError(f"the scan has only {len(scan.vertices)} points, and a face needs {FEWEST_POINTS}")
    poses = find_faces(scan, model.locator) if landmarks is None else [_given_pose(landmarks, model.template)]
    best = None
    for pose in islice(poses, MOST_CANDIDATES):
        best = max(best, survey(scan, pose, model), key=_information)
        if _information(best) > CONVINCING:
            break
    if best is None and landmarks is not None:
        raise NoFaceError(
            "no face found at the given landmarks; check their names, and that left is the subject's"
        )
    if best is None:
        raise NoFaceError(
            "no face found; if there is one, give three or more landmarks on it (--use-landmarks)"
        )
    return best


def given_matches(landmarks: Landmarks, template: Template, pose: Similarity) -> Matches:
    """The landmarks that the template has a name for, in the frame that `pose` leads to."""
    points = {name.lower(): point for name, point in landmarks.items() if np.isfinite(point).all()}
    known = np.flatnonzero([name in points for name in template.landmark_names])
    given = np.array([points[name] for name in template.landmark_names[known]], float).reshape(-1, 3)
    errors = np.full(len(known), GIVEN_ERROR_MM)
    return Matches(template.landmark_corners[known], template.landmark_weights[known], pose(given), errors)


def _given_pose(landmarks: Landmarks, template: Template) -> Similarity:
    given = given_matches(landmarks, template, Similarity(np.eye(3), 1.0, np.zeros(3)))
    if len(given) < 3:
        raise NasionError(
            f"only {len(given)} of the given landmarks have names that nasion knows, and it needs three, "
            "such as pronasale, exocanthion_left and exocanthion_right"
        )
    for points in (given.points, given.on(template.vertices)):
        extents = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if extents[1] <= 0.05 * extents[0]:
            raise NasionError(
                "the given landmarks lie on one line, which does not fix a pose; add one off it"
            )
    return fit_similarity(given.points, given.on(template.vertices))


def _information(found: Survey | None) -> float:
    return 0.0 if found is None else float((found.matches.error_mm**-2).sum())
