import numpy as np
import pytest

from nasion.geometry.similarity import random_rotation
from nasion.io import write_mesh
from nasion.simulate.scanner import Scanner


@pytest.fixture(scope="session")
def prior(model, tmp_path_factory):
    """A linear model as a user would bring it: in its own topology, pose and unit."""
    path, turn = (tmp_path_factory.mktemp("prior") / "prior.npz", random_rotation(np.random.default_rng(0)) / 1000)
    template = model.template
    identity, expression = (
        np.array([template.upsample(template.vertices + mode) for mode in np.moveaxis(decoder.basis, 2, 0)[:6]])
        - template.at("high").vertices
        for decoder in (model.identity, model.expression)
    )
    mean, triangles = template.at("high").vertices, template.at("high").triangles
    np.savez(path, mean=mean @ turn, triangles=triangles, identity=identity @ turn, expression=expression @ turn)
    return path


@pytest.fixture(scope="session")
def scans(model, simulate, tmp_path_factory):
    """A manifest of 7 people with a bump on the forehead, each neutral and with an expression, and one empty file."""
    folder, lines = tmp_path_factory.mktemp("scans"), ["input,subject,neutral", "empty.obj,nobody,yes"]
    bump = 5 * np.exp(-np.sum((model.template.vertices - [0, 72, 6]) ** 2, axis=1) / 60)[:, None] * [0, 0, 1]
    for number in range(14):
        codes = model.sample(np.random.default_rng(number // 2), expressive=number % 2 == 1)
        scan = simulate(number, face=model.decode(codes).vertices + bump, scanner=Scanner(spacing_mm=2)).scan
        write_mesh(folder / f"{number}.ply", scan.vertices, scan.triangles)
        lines.append(f"{number}.ply,person {number // 2},{'no' if number % 2 else 'yes'}")
    (folder / "empty.obj").touch()
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"
