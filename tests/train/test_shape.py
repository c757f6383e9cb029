import csv
import json
import socket
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from nasion import FaceModel, ReadError, read, register
from nasion.core.errors import TrainingError
from nasion.evaluate import fitting_error
from nasion.geometry.mesh import lengths
from nasion.train import PRESETS, Options, Recipe, train_shape
from nasion.train.priors import prior_on_template
from nasion.train.real import chances, split_by_subject
from nasion.train.recipe import EPOCH_FACES
from nasion.train.shape import _from_model, recipe_of
from nasion.train.synthetic import scan_points


def brief(recipe, steps, **changes):
    recipe = replace(recipe, synthetic_faces=100, **changes)
    return replace(recipe, epochs=tuple((name, steps * recipe.batch / EPOCH_FACES) for name, _ in recipe.epochs))


def history(model_folder):
    with (model_folder / "training/shape.history.csv").open() as file:
        return list(csv.DictReader(file))


def test_inference_gives_what_the_trainable_network_does(model):
    rng = np.random.default_rng(0)
    network = _from_model(model, brief(recipe_of(model), 1), rng)[0].eval()
    points = scan_points(model.decode(model.sample(rng, expressive=True)).vertices, model.template, 768, rng)
    with torch.no_grad():
        face = network.decode(*network.encoder(torch.from_numpy(points[None])))[1][..., 0].numpy()
        codes = model.encoder(points)
        same_codes = network.decode(*(torch.from_numpy(code[None]) for code in vars(codes).values()))[1][..., 0]
    np.testing.assert_allclose(same_codes, model.decode(codes).vertices, atol=1e-3)
    assert lengths(face - model.decode(codes).vertices).mean() < 0.15


def test_adapting_to_raw_scans_fits_them_more_closely_and_lists_the_unusable_ones(model, scans, tmp_path):
    train_shape([scans], tmp_path, recipe=brief(recipe_of(model), 40, batch=16), options=Options(jobs=1))
    adapted, errors = FaceModel.load(tmp_path), []
    for scan in (read(scans.with_name(f"{number}.ply")) for number in (0, 2, 4, 6)):
        covered = model.template.inner & ~register(scan).inferred
        faces = (register(scan, model=each, refine=False).vertices[covered] for each in (model, adapted))
        errors.append([fitting_error(face, scan).mean() for face in faces])
    before, after = np.mean(errors, axis=0)
    assert after < 0.9 * before
    assert register(scan, model=adapted).status == "pass"
    assert "empty.obj" in (tmp_path / "training/left-out.csv").read_text()
    assert adapted.description["training"]["scans"] + adapted.description["training"]["validation_scans"] == 14
    assert {"curves.png", "samples.png"} <= {path.name for path in (tmp_path / "training").iterdir()}
    with pytest.raises(TrainingError, match="already holds a model"):
        train_shape([scans], tmp_path)


def test_the_papers_recipe_goes_through_its_phases_to_a_model_that_registers(prior, scans, tmp_path):
    small = {"identity_size": 8, "expression_size": 8, "hidden": 16, "points": 500, "point_widths": (16, 32)}
    train_shape([scans], tmp_path, prior=prior, recipe=brief(PRESETS["paper"], 30, **small), options=Options(jobs=1))
    rows = history(tmp_path)
    assert list(dict.fromkeys(row["stage"] for row in rows)) == [name for name, _ in Recipe.epochs]
    assert np.isfinite([float(row["loss"]) for row in rows]).all()
    result = register(read(scans.with_name("0.ply")), model=FaceModel.load(tmp_path), resolution="high")
    assert result.codes.identity.shape == (8,)
    assert result.coverage > 0.5


def test_a_linear_prior_in_another_pose_unit_and_topology_is_carried_over(model, prior):
    carried = prior_on_template(prior, model.template, None)
    original = np.moveaxis(model.identity.basis, 2, 0)[:6]
    assert lengths(carried.identity - original).mean() < 0.12 * lengths(original).mean()


def test_a_prior_of_the_wrong_shape_is_refused_by_name(model, prior, tmp_path):
    with np.load(prior) as stored:
        np.savez(tmp_path / "bad.npz", **(dict(stored) | {"identity": stored["identity"].T}))
    with pytest.raises(ReadError, match="`identity` must be"):
        prior_on_template(tmp_path / "bad.npz", model.template, None)


def test_too_few_scans_or_other_sizes_are_clear_errors(scans, tmp_path):
    with pytest.raises(TrainingError, match="only 1 of the 1 scans"):
        train_shape([scans.with_name("0.ply")], tmp_path / "few")
    with pytest.raises(TrainingError, match="no scans"):
        train_shape([], tmp_path / "none")
    with pytest.raises(TrainingError, match="another identity_size"):
        train_shape([scans], tmp_path / "sizes", recipe=Recipe(identity_size=5))


def test_validation_shares_no_person_with_training_and_neutral_scans_are_balanced():
    scans = [SimpleNamespace(subject=f"p{k % 20}", is_neutral=k < 20 or k % 20 == 0) for k in range(100)]
    training, held_out = split_by_subject(scans, seed=0)
    assert len(held_out) == 10
    assert not {scan.subject for scan in training} & {scan.subject for scan in held_out}
    assert chances(scans)[::20].sum() == pytest.approx(chances(scans)[1])


def test_two_processes_train_one_model_through_torchrun(prior, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    script = tmp_path / "job.py"
    script.write_text(
        f"""
import os, sys, torch
from pathlib import Path
from nasion.train import Recipe, train_shape
from nasion.train.run import Run

fit = Run.fit
def fit_and_keep(run, name, network, stages):
    fit(run, name, network, stages)
    torch.save(network.identity.mix.detach(), run.folder / f"rank{{run.rank}}.pt")
Run.fit = fit_and_keep
recipe = Recipe(identity_size=8, expression_size=4, batch=8, synthetic_faces=100, epochs=(("joint", 0.02),))
train_shape([], {str(tmp_path / "model")!r}, prior=Path({str(prior)!r}), recipe=recipe)
"""
    )
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    done = subprocess.run([sys.executable, *launch, script], capture_output=True, text=True, check=False, timeout=400)
    assert done.returncode == 0, done.stderr
    first, second = (torch.load(tmp_path / f"model/training/rank{rank}.pt") for rank in (0, 1))
    assert torch.equal(first, second)
    assert first.any()
    assert history(tmp_path / "model")[-1]["step"] == "30"
    assert json.loads((tmp_path / "model/model.json").read_text())["recipe"]["identity_size"] == 8
