"""From a raw scan to a registration."""

import numpy as np

from nasion.align.alignment import align, given_matches
from nasion.align.network_input import face_surface, sample_points
from nasion.align.survey import Survey
from nasion.align.unit import detect_unit, is_human_size
from nasion.core.errors import NasionError, NoFaceError
from nasion.core.types import Array, Codes, Landmarks, Scan
from nasion.core.units import MM_PER_UNIT
from nasion.geometry import mesh
from nasion.model.face_model import FaceModel
from nasion.model.fit import fit_codes
from nasion.model.template import Resolution
from nasion.registration.displace import Target, displace, settle
from nasion.registration.result import Registration
from nasion.registration.verdict import gather_evidence, judge

# A vertex is covered if bare skin lies this close. The network alone is not expected to get as close.
COVERED_MM, COVERED_UNREFINED_MM = 1.0, 4.0


def register(
    scan: Scan,
    *,
    model: FaceModel | None = None,
    units: str | None = None,
    resolution: Resolution = "standard",
    refine: bool = True,
    landmarks: Landmarks | None = None,
) -> Registration:
    """Put a raw scan, in any pose and unit, into the template's topology.

    Args:
        scan: A mesh or bare points.
        model: By default the one that ships with nasion.
        units: "mm", "cm", "m" or "in". By default the unit is told from the size of the face.
        resolution: "high" gives four times the vertices.
        refine: If false, the result is the output of Liu's network alone.
        landmarks: Three or more named points on the scan, to use instead of searching for the face.

    Raises:
        NoFaceError: if nothing in the scan could be registered. A poor result has the status "fail" instead.
    """
    if units is not None and units not in MM_PER_UNIT:
        raise NasionError(f"the unit must be one of {', '.join(MM_PER_UNIT)}, not {units!r}")
    model = model or FaceModel.load()
    model.template.at(resolution)
    finite, notes = without_missing_points(scan)
    found = align(finite, model, landmarks=landmarks)
    return register_aligned(
        found, model, units=units, resolution=resolution, refine=refine, landmarks=landmarks, notes=notes
    )


def register_aligned(
    found: Survey,
    model: FaceModel,
    *,
    units: str | None = None,
    resolution: Resolution = "standard",
    refine: bool = True,
    landmarks: Landmarks | None = None,
    notes: tuple[str, ...] = (),
) -> Registration:
    """The rest of `register`, once the face is found."""
    template, output, target = model.template, model.template.at(resolution), Target(found)
    codes = model.encoder(sample_points(face_surface(found), model.point_count, np.random.default_rng(0)))
    matches = found.matches + given_matches(landmarks or {}, template, found.pose)
    if refine:
        fit = fit_codes(model.mean, model.identity, model.expression, matches[::-2], codes)
        codes, fitted = fit.codes, fit.placement(model.decode(fit.codes).vertices)
        vertices = displace(fitted, template, matches, target)
        if resolution == "high":
            vertices = settle(template.upsample(vertices), output, target)
    else:
        vertices = network_face(model, codes, resolution)
        fitted = vertices[: len(template.vertices)]

    nearest = target.tree.closest(vertices, within=COVERED_MM if refine else COVERED_UNREFINED_MM)
    inferred = (nearest.triangle < 0) | found.is_foreign(nearest.points)
    evidence = gather_evidence(template, matches, fitted, inferred, nearest.distance)
    status, reasons = judge(evidence)
    unit = units or detect_unit(found.pose.scale)
    if unit is None:
        reasons.append("the face has no human size in mm, cm, m or inches, so figures in mm are withheld")
    elif not is_human_size(found.pose.scale, unit):
        status = "review" if status == "pass" else status
        reasons.append(f"the face has no human size in {unit}; check the unit")
    vertices = found.pose.inverse()(vertices)
    return Registration(
        face=output.face(vertices),
        landmarks=template.landmarks(vertices),
        codes=codes,
        inferred=inferred,
        pose=found.pose,
        status=status,
        reason="; ".join([*reasons, *notes]),
        coverage=evidence.coverage,
        residual_mm=None if unit is None else evidence.residual_mm * MM_PER_UNIT[unit] / found.pose.scale,
        unit=unit,
        evidence=evidence,
    )


def network_face(model: FaceModel, codes: Codes, resolution: Resolution) -> Array:
    """The decoded face, aligned by the rule by which the scan was."""
    vertices = model.decode(codes, resolution=resolution).vertices
    return model.template.pose_of(vertices[: len(model.template.vertices)])(vertices)


def without_missing_points(scan: Scan) -> tuple[Scan, tuple[str, ...]]:
    """The scan less its NaN and infinite vertices, and a note for the user if it had any."""
    finite = np.isfinite(scan.vertices @ np.ones(3))
    if finite.all():
        return scan, ()
    if finite.mean() < 0.01:
        raise NoFaceError(
            f"{(~finite).sum():,} of the {len(finite):,} points have NaN or infinite coordinates"
        )
    note = f"ignored {(~finite).sum():,} points with NaN or infinite coordinates"
    return Scan(scan.vertices[finite], mesh.triangles_within(scan.triangles, finite)), (note,)
