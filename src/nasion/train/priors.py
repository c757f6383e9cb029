"""Brings a linear prior onto the template: ICT-FaceKit, or any model in nasion's `.npz` layout."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from nasion.core.errors import NasionError, ReadError
from nasion.core.types import Array, Scan
from nasion.geometry import operators
from nasion.geometry.tree import TriangleTree
from nasion.model.face_model import FaceModel
from nasion.model.template import Template
from nasion.registration.pipeline import register
from nasion.simulate.ict import read_ict
from nasion.simulate.prior import Prior
from nasion.train.make_template import make_template

# A template vertex farther than this from a prior's surface is beyond its edge, or over one of its holes.
ON_SURFACE_MM = 1.5


def prior_on_template(path: Path, template: Template, base: Path | None) -> Prior:
    """The prior in a folder (ICT-FaceKit) or a file, with the template's vertices and triangles."""
    if not path.is_dir():
        return _bind(*_read_linear(path), FaceModel.load(base))
    head = read_ict(path)
    made, binding = make_template(head)
    if made.vertices.shape != template.vertices.shape or np.abs(made.vertices - template.vertices).max() > 0.05:
        # Lloyd's method can settle differently on another machine, so the kit is then treated as any prior.
        prior = head.prior
        return _bind(
            Scan(prior.mean, prior.triangles),
            prior.identity,
            prior.expression,
            prior.expression_names,
            FaceModel.load(base),
        )
    return head.prior.resampled(binding, template.triangles)


def _read_linear(path: Path) -> tuple[Scan, Array, Array, tuple[str, ...]]:
    try:
        with np.load(path) as stored:
            mean = Scan(stored["mean"], stored["triangles"])
            identity, expression = (stored["identity"].astype(np.float32), stored["expression"].astype(np.float32))
            names = tuple(stored["expression_names"].tolist()) if "expression_names" in stored else ()
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile, NasionError) as error:
        raise ReadError(f"{path}: not an .npz file of mean, triangles, identity and expression ({error})") from error
    for name, modes in (("identity", identity), ("expression", expression)):
        if modes.shape[1:] != mean.vertices.shape or not len(modes) or not np.isfinite(modes).all():
            raise ReadError(
                f"{path}: `{name}` must be finite and of the shape (modes, {len(mean.vertices)}, 3), not {modes.shape}"
            )
    if names and len(names) != len(expression):
        raise ReadError(f"{path}: there are {len(names)} expression names for {len(expression)} modes")
    if not len(mean.triangles) or not np.isfinite(mean.vertices).all():
        raise ReadError(f"{path}: `mean` must be finite, and `triangles` must not be empty")
    return mean, identity, expression, names


def _bind(mean: Scan, identity: Array, expression: Array, names: tuple[str, ...], model: FaceModel) -> Prior:
    """Register the prior's mean face, and carry its modes over to the template's vertices."""
    result, template = register(mean, model=model), model.template
    if result.status == "fail":
        raise NasionError(f"the prior's mean face cannot be registered: {result.reason}")
    face = result.pose(result.vertices)
    hits = TriangleTree(result.pose(mean.vertices), mean.triangles).closest(face, within=ON_SURFACE_MM)
    # Where closed lips touch, the closest point may be on the wrong one. These vertices follow their own lip's.
    lip_line = np.linalg.norm(face[:, None] - face[template.lips[:, 0]], axis=2).min(axis=1) < 2.0
    unknown = (hits.triangle < 0) | lip_line | template.region("eyeball", "nostril")
    on_surface = operators.blend_operator(mean.triangles[hits.triangle], hits.weights, len(mean.vertices))
    carry = operators.membrane(template.triangles, unknown) @ on_surface
    to_frame = (result.pose.scale * result.pose.rotation.T).astype(np.float32)
    moved = Prior(mean.vertices, mean.triangles, identity @ to_frame, expression @ to_frame, names).resampled(
        carry, template.triangles
    )
    return Prior(face, template.triangles, moved.identity, moved.expression, names)
