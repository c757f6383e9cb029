import json
import shutil

import numpy as np
import pytest

from nasion import Codes, Face, FaceModel, NasionError, ReadError, Scan
from nasion.geometry.mesh import lengths
from nasion.geometry.similarity import fit_similarity
from nasion.model.face_model import SHIPPED
from nasion.model.fit import Matches, fit_codes
from nasion.simulate.demo import random_placement


@pytest.fixture
def codes(model):
    identity = model.sample(np.random.default_rng(1)).identity
    return Codes(identity, model.expressions[np.argsort(lengths(model.expressions))[-120]])


def test_a_decoded_face_encodes_to_itself_from_any_pose_and_unit(model, codes):
    face = model.decode(codes)
    moved = model.template.face(random_placement(np.random.default_rng(0))(face.vertices))
    again = model.decode(model.encode(moved)).vertices
    assert lengths(fit_similarity(again, face.vertices)(again) - face.vertices).mean() < 0.2


def test_inferred_vertices_do_not_sway_the_codes(model, codes):
    face = model.decode(codes).vertices
    unknown = model.template.region("chin", "neck")
    clean, spoilt = (
        model.encode(model.template.face(face + step * unknown[:, None]), inferred=unknown) for step in (0, 3)
    )
    np.testing.assert_allclose(spoilt.identity, clean.identity, atol=0.02)


def test_the_fit_ignores_a_tenth_of_wild_matches(model, codes):
    rng, face = np.random.default_rng(0), model.decode(codes).vertices
    wild = face + (rng.random((len(face), 1)) < 0.1) * [0, 0, 25]
    matches = Matches.at_vertices(np.arange(0, len(face), 4), wild, 0.7)
    fit = fit_codes(model.mean, model.identity, model.expression, matches, model.mean_codes)
    assert lengths(fit.placement(model.decode(fit.codes).vertices) - face).mean() < 0.5


def test_the_decoders_derivative_is_its_finite_difference(model, codes):
    steps = 1e-6 * np.eye(len(codes.identity))
    change = model.identity.coefficients(codes.identity + steps) - model.identity.coefficients(codes.identity)
    np.testing.assert_allclose(model.identity.jacobian(codes.identity), change.T / 1e-6, atol=1e-4)


@pytest.mark.parametrize("resolution", ["standard", "high"])
def test_an_expression_can_be_removed_transferred_and_blended(model, codes, resolution):
    place = random_placement(np.random.default_rng(3))
    smiling, neutral = (model.decode(c, resolution=resolution) for c in (codes, codes.neutral()))
    start = Face(place(smiling.vertices), smiling.triangles, smiling.template_hash)
    removed = model.with_expression(start, codes.neutral().expression)
    halfway = model.with_expression(start, codes.neutral().expression, amount=0.5)
    restored = model.with_expression(removed, codes.expression)
    motion = lengths(smiling.vertices - neutral.vertices).mean()
    assert lengths(place.inverse()(removed.vertices) - neutral.vertices).mean() < 0.35 * motion
    assert lengths(place.inverse()(restored.vertices) - smiling.vertices).mean() < 0.35 * motion
    np.testing.assert_allclose(halfway.vertices, (start.vertices + removed.vertices) / 2)


def test_correspondence_is_never_assumed(model):
    vertices, triangles = model.template.vertices, model.template.triangles
    with pytest.raises(NasionError, match="register the scan first"):
        model.encode(Scan(vertices, triangles))
    with pytest.raises(NasionError, match="another template"):
        model.encode(Face(vertices, triangles, "0123"))
    with pytest.raises(NasionError, match="identity code has"):
        model.decode(Codes(np.zeros(3), np.zeros(3)))


def test_a_damaged_newer_or_missing_model_is_refused_by_name(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    with (folder / "shape.npz").open("r+b") as file:
        file.truncate(1000)
    with pytest.raises(ReadError, match=r"shape\.npz"):
        FaceModel(folder)
    (folder / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ReadError, match="upgrade nasion"):
        FaceModel(folder)
    with pytest.raises(ReadError, match=r"no model\.json"):
        FaceModel.load(tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_the_fit_converges_from_a_start_where_the_decoders_bend(model, seed):
    rng = np.random.default_rng(seed)
    face = model.decode(model.sample(rng)).vertices
    start = Codes(model.mean_codes.identity, 2 * rng.normal(size=len(model.expression.spread)))
    matches = Matches.at_vertices(np.arange(0, len(face), 5), face, 1.5)
    fit = fit_codes(model.mean, model.identity, model.expression, matches, start)
    assert lengths(fit.placement(model.decode(fit.codes).vertices) - face).mean() < 0.5
