"""`sample`, `edit` and `evaluate registration`."""

import json

import numpy as np
import pytest

from nasion import Codes, read
from nasion.cohort import Cohort
from nasion.geometry.mesh import lengths
from nasion.io import write_landmarks, write_mesh


def test_samples_follow_their_seed_and_are_never_overwritten(nasion, tmp_path):
    assert nasion("sample", "-n", 2, "-o", tmp_path / "a").returncode == 0
    assert nasion("sample", "-n", 1, "-o", tmp_path / "b").returncode == 0
    (first, second), (again,) = (sorted((tmp_path / name).iterdir()) for name in "ab")
    assert first.read_bytes() == again.read_bytes() != second.read_bytes()
    assert "already exists" in nasion("sample", "-o", tmp_path / "a").stderr


def test_an_expression_is_transferred_to_a_raw_scan_and_removed_again(nasion, model, simulate, tmp_path):
    person = simulate(0)
    expression = model.expressions[np.argsort(lengths(model.expressions))[-60]]
    donor, motion = model.decode(Codes(model.mean_codes.identity, expression)), model.expression(expression)
    write_mesh(tmp_path / "scan.ply", person.scan.vertices, person.scan.triangles)
    write_mesh(tmp_path / "donor.obj", donor.vertices, donor.triangles)
    done = nasion(
        "edit", tmp_path / "scan.ply", "--expression-from", tmp_path / "donor.obj", "-o", tmp_path / "with.ply"
    )
    assert done.returncode == nasion("edit", tmp_path / "with.ply", "-o", tmp_path / "without.ply").returncode == 0
    change = read(tmp_path / "with.ply").vertices - read(tmp_path / "without.ply").vertices
    assert lengths(change - motion).mean() < 0.5 * lengths(motion).mean()


def test_evaluation_reports_planted_errors_in_mm_and_lists_what_it_left_out(nasion, simulate, tmp_path):
    scan, out = simulate(0).scan, tmp_path / "out"
    write_mesh(tmp_path / "raw/face.ply", scan.vertices / 10, scan.triangles)
    (tmp_path / "raw/=empty.obj").touch()
    nasion("register", tmp_path / "raw", "-o", out, "-j", 1)
    cohort = Cohort.open(out)
    face, points = cohort.face(cohort.registered[0]), cohort.landmarks(cohort.registered[0])
    write_mesh(tmp_path / "truth/face.ply", face.vertices + np.array([0.3, 0, 0]), face.triangles)
    write_landmarks(tmp_path / "truth/face.csv", {"pronasale": points["pronasale"] + [0, 0.2, 0]})

    done = nasion("evaluate", "registration", out, "--truth", tmp_path / "truth", "--json", "-j", 1)
    means = {(row["metric"], row["region"]): row["mean_mm"] for row in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1
    assert means["vertex", "chin"] == pytest.approx(3, abs=1e-3)
    assert means["landmark", "nose"] == pytest.approx(2, abs=1e-3)
    assert ("landmark", "chin") not in means
    assert 0 < means["fitting", "inner"] < 0.1
    assert "'=empty" in (out / "evaluation/scans.csv").read_text()
    assert (out / "evaluation/errors.png").read_bytes().startswith(b"\x89PNG")
    refused = nasion("evaluate", "registration", out, "-o", tmp_path / "truth", "-j", 1)
    assert (refused.returncode, "not an evaluation" in refused.stderr) == (2, True)
