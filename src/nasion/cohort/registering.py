"""Registering a whole collection of scans."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nasion.cohort.batch import claim_folder, run_batch
from nasion.cohort.folder import REPORT, TEMPLATE, Cohort
from nasion.cohort.outputs import Outcome
from nasion.cohort.report import has_report, write_report
from nasion.cohort.rows import Row
from nasion.core.errors import NasionError
from nasion.io import Input, landmarks, read, read_landmarks, write_mesh
from nasion.model.face_model import FaceModel
from nasion.model.template import Resolution
from nasion.registration.pipeline import register


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `nasion register`. `model` is a model's folder; None is the shipped one."""

    model: Path | None = None
    units: str | None = None
    resolution: Resolution = "standard"
    refine: bool = True
    use_landmarks: bool = False
    report: bool = False


def prepare_folder(out: Path, options: Options) -> None:
    """Make `out` ready for results with these options, or say why it cannot be.

    `units` and `use_landmarks` may differ from run to run, since they are how single scans are rescued.
    """
    model = FaceModel.load(options.model)
    settings = {
        "options": {"resolution": options.resolution, "refine": options.refine},
        "model_hash": model.hash,
        "template_hash": model.template.at(options.resolution).hash,
    }
    claim_folder(out, settings)
    if options.report and (out / REPORT).exists() and not has_report(out):
        raise NasionError(f"{out / REPORT}: nasion did not write this; move it, or leave out --report")
    if not (out / TEMPLATE).exists():
        template = model.template.at(options.resolution)
        write_mesh(out / TEMPLATE, template.vertices, template.triangles, uv=template.uv)


def register_all(items: Sequence[Input], out: Path, options: Options, *, jobs: int | None = None) -> Iterator[Row]:
    """Register `items` into the folder `out`, yielding each row as it is stored.

    A folder that has a report keeps it up to date, whether or not `options` asks for one.
    """
    prepare_folder(out, options)
    options = replace(options, report=options.report or has_report(out))
    yield from run_batch(partial(_register_one, options), items, out, jobs=jobs)
    if options.report:
        write_report(Cohort.open(out))


def _register_one(options: Options, item: Input) -> Outcome:
    model = FaceModel.load(options.model)
    scan = read(item.path)
    sidecar = item.path.with_suffix(landmarks.SUFFIX)
    given = read_landmarks(sidecar) if options.use_landmarks and sidecar.exists() else None
    result = register(
        scan, model=model, units=options.units, resolution=options.resolution, refine=options.refine, landmarks=given
    )
    picture = None
    if options.report:
        from nasion.cohort.pictures import registration_picture

        picture = registration_picture(scan, result)
    used = {"units": options.units, "use_landmarks": given is not None}
    return Outcome(result, model.template.at(options.resolution).uv, used, picture)
