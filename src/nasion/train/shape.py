"""Learns Liu's nonlinear face model from synthetic faces and raw scans."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from scipy import sparse

from nasion import __version__
from nasion.core.errors import TrainingError
from nasion.core.types import Array
from nasion.io import atomic_write, find_inputs
from nasion.model.face_model import FORMAT_VERSION, GUIDE_FILES, SHIPPED, FaceModel, file_hash
from nasion.model.template import Template
from nasion.simulate.population import Population
from nasion.train.objective import Diet, Objective
from nasion.train.pictures import plot_history
from nasion.train.priors import prior_on_template
from nasion.train.real import RealScan, prepare_scans, split_by_subject
from nasion.train.recipe import Recipe
from nasion.train.run import Options, Run
from nasion.train.schedule import stages
from nasion.train.shape_networks import ShapeNetwork
from nasion.train.synthetic import Bank, draw_faces, faces_of_model, principal_components
from nasion.train.validation import HELD_OUT_FACES, Validation

# A model keeps this many expression codes to sample from, since a normal distribution would not do for them.
KEPT_EXPRESSIONS = 512
# What must be the same in a recipe for a model to be adapted with it.
ARCHITECTURE = (
    "identity_size",
    "expression_size",
    "hidden",
    "spare_rank",
    "point_widths",
    "head_widths",
    "normals",
    "resolution",
)


def train_shape(
    scans: Iterable[str | Path],
    out: str | Path,
    *,
    base: Path | None = None,
    prior: Path | None = None,
    recipe: Recipe | None = None,
    epochs: float | None = None,
    options: Options | None = None,
) -> None:
    """Train a face model into the folder `out`, for `FaceModel.load`.

    Args:
        scans: Files, folders or manifests of raw scans. They need no landmarks and no correspondence.
        base: The model to adapt and to draw synthetic faces from; by default the shipped one. It also
            aligns the scans, and the new model takes over its template, locator and guide.
        prior: Start from scratch, with synthetic faces from this ICT-FaceKit folder or linear `.npz` model.
            There may then be no scans.
        recipe: Sizes, losses and schedule; by default those of the compact preset, or the base's.
        epochs: The length of the whole schedule, in place of the recipe's.
    """
    out, options, items = Path(out), options or Options(), find_inputs(scans)
    if not items and prior is None:
        raise TrainingError("there are no scans to learn from; name some, or train --from-scratch with a --prior")
    if any((out / name).exists() for name in ("shape.npz", "model.json")) and not (
        options.resume and (out / "training").is_dir()
    ):
        raise TrainingError(f"{out} already holds a model; name another folder")
    model = None if prior else FaceModel.load(base)
    recipe = recipe or (Recipe() if model is None else recipe_of(model))
    recipe = recipe if epochs is None else recipe.lasting(epochs)
    changed = [name for name in ARCHITECTURE if model and getattr(recipe, name) != getattr(recipe_of(model), name)]
    if changed:
        raise TrainingError(f"a model cannot be adapted to another {changed[0]}; train --from-scratch with a --prior")
    template = _take_guide(base or SHIPPED, out)
    settings = {
        "recipe": asdict(recipe),
        "scans": len(items),
        "base": model and model.hash,
        "guide": file_hash(out / "guide.onnx"),
    }
    run, rng = Run(out / "training", options, settings), np.random.default_rng(options.seed)
    training, held_out = split_by_subject(prepare_scans(items, base, recipe, run), options.seed) if items else ([], [])

    if model is None:
        assert prior is not None
        network, bank = _from_prior(prior, base, template, recipe, training, run, rng)
    else:
        network, bank = _from_model(model, recipe, rng)
    output = template.at(recipe.resolution)
    objective = Objective(network, recipe, output, bank[HELD_OUT_FACES:], training, run)
    validation = Validation(network, recipe, output, bank[:HELD_OUT_FACES], held_out, run)
    run.fit("shape", network, stages(objective, validation, run, adapting=model is not None))
    if run.leads:
        facts = {
            "scans": len(training),
            "validation_scans": len(held_out),
            "adapted_from": settings["base"],
            "seed": options.seed,
        }
        _save(network, objective, out, facts | validation(Diet(neutral=False, mixed=True)))
        plot_history(run.folder / "shape.history.csv", run.folder / "curves.png")


def recipe_of(model: FaceModel) -> Recipe:
    """The recipe that a model was trained with."""

    def frozen(value: object) -> object:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return replace(Recipe(), **{name: frozen(value) for name, value in model.description["recipe"].items()})  # type: ignore[arg-type]


def _take_guide(source: Path, out: Path) -> Template:
    for name in GUIDE_FILES:
        if not (source / name).is_file():
            raise TrainingError(f"{source} has no {name}; name a model's folder, or one from `nasion train guide`")
        if not (out / name).exists():
            with atomic_write(out / name) as path:
                shutil.copyfile(source / name, path)
        elif file_hash(out / name) != file_hash(source / name):
            raise TrainingError(f"{out / name} is not the base model's; name another folder")
    return Template.load(out / "template.npz")


def _from_prior(
    path: Path,
    base: Path | None,
    template: Template,
    recipe: Recipe,
    scans: list[RealScan],
    run: Run,
    rng: np.random.Generator,
) -> tuple[ShapeNetwork, Bank]:
    run.report("drawing synthetic faces from the prior")
    prior = prior_on_template(path, template, base)
    population = Population(prior, template, sparse.eye_array(len(prior.mean), format="csr"))
    # The number of faces may depend on a time limit, so it is recorded for other processes and for resuming.
    affordable = min(recipe.synthetic_faces, max(400, 40 * run.seconds_left()))
    neutrals, motions = draw_faces(population, run.decide("faces", int(affordable)), rng)
    if recipe.resolution == "high":
        fine = np.array([template.upsample(face) for face in neutrals], np.float32)
        neutrals, motions = (
            fine,
            np.array([template.upsample(face) for face in neutrals + motions], np.float32) - fine,
        )
    mean = neutrals.mean(axis=0)
    neutrals -= mean
    network, codes = ShapeNetwork(recipe, torch.from_numpy(mean)), []
    # The paper's recipe learns from real scans only through its losses.
    known = scans[: len(neutrals)] if recipe.real_loss == "registration" else []
    parts = (
        (network.identity, neutrals, [scan.neutral - mean for scan in known]),
        (network.expression, motions, [scan.registered - scan.neutral for scan in known]),
    )
    for decoder, offsets, real in parts:
        rank, size = decoder.skip.shape
        weights = np.zeros((len(offsets), size), np.float32)
        if recipe.spare_rank is not None:
            basis, weights = principal_components(offsets, real, rank)
            decoder.start_from(torch.from_numpy(basis))
        codes.append(weights[:, :size])
    return network, Bank(mean, neutrals, motions, *codes)


def _from_model(model: FaceModel, recipe: Recipe, rng: np.random.Generator) -> tuple[ShapeNetwork, Bank]:
    network = ShapeNetwork(recipe, torch.from_numpy(model.mean))
    with np.load(model.folder / "shape.npz") as stored:
        weights = {name: torch.from_numpy(stored[name]).float() for name in network.state_dict() if name in stored}
    for name, decoder in (("identity", network.identity), ("expression", network.expression)):
        decoder.start_from(weights.pop(f"{name}.basis").flatten(0, 1))
    network.load_state_dict(weights, strict=False)
    return network, faces_of_model(model, recipe.synthetic_faces, rng)


@torch.no_grad()
def _save(network: ShapeNetwork, objective: Objective, out: Path, facts: dict[str, object]) -> None:
    state = {name: value.cpu().numpy() for name, value in network.state_dict().items() if not name.endswith("_tracked")}
    identity, expression = objective.typical_codes(KEPT_EXPRESSIONS)
    for name, codes, centre in (
        ("identity", identity, identity.mean(axis=0)),
        ("expression", expression, 0 * expression[0]),
    ):
        state[f"{name}.basis"] = (state[f"{name}.basis"] * state.pop(f"{name}.unit")).reshape(len(network.mean), 3, -1)
        state[f"{name}.centre"], state[f"{name}.spread"] = (
            centre,
            np.sqrt(np.mean((codes - centre) ** 2, axis=0) + 1e-6),
        )
    state["expressions"] = expression[:KEPT_EXPRESSIONS]
    # Half precision is ample for the large matrices, but not for positions or for the pooling's statistics.
    arrays: dict[str, Array] = {
        k: a.astype(np.float16 if a.size > 20_000 and k != "mean" else np.float32) for k, a in state.items()
    }
    with atomic_write(out / "shape.npz") as path:
        np.savez(path, allow_pickle=False, **arrays)
    description = {
        "format": FORMAT_VERSION,
        "nasion": __version__,
        "files": {name: file_hash(out / name) for name in (*GUIDE_FILES, "shape.npz")},
        "recipe": asdict(objective.recipe),
        "training": facts,
    }
    with atomic_write(out / "model.json") as path:
        path.write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")
