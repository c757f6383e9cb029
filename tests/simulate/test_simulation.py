from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from nasion.geometry import mesh
from nasion.simulate.demo import Busts
from nasion.simulate.expressions import draw_expression
from nasion.simulate.population import Population, Warp
from nasion.simulate.prior import Prior
from nasion.simulate.scanner import Scanner, capture

PERFECT = Scanner(spacing_mm=2, noise_mm=0, blur_mm=0, eye_blur_mm=0, lip_fusion_mm=0)


@pytest.fixture(scope="module")
def subject(model):
    return Busts(model.template).dress(model.template.vertices, np.random.default_rng(0), clutter=0)


def errors_on_skin(subject, scanner):
    seen = capture(subject, scanner, np.random.default_rng(0))
    smooth = mesh.interpolate(subject.optics, seen.corners, seen.weights)[:, 2] == 0
    return mesh.lengths(seen.scan.vertices - mesh.interpolate(subject.vertices, seen.corners, seen.weights))[smooth]


def test_a_perfect_scanner_measures_the_spots_that_it_says_it_saw(subject):
    assert errors_on_skin(subject, replace(PERFECT, views_deg=((-40, 10), (25, -20)))).max() < 1e-6


def test_noise_and_spikes_are_as_large_and_as_common_as_asked(subject):
    assert np.sqrt(np.mean(errors_on_skin(subject, replace(PERFECT, noise_mm=0.3)) ** 2)) == pytest.approx(
        0.3, rel=0.15
    )
    assert (errors_on_skin(subject, replace(PERFECT, spikes=0.05)) > 0.01).mean() == pytest.approx(0.05, rel=0.3)


def test_a_camera_on_the_left_sees_the_left_and_holes_lose_samples(subject):
    whole, holed = (
        capture(subject, replace(PERFECT, views_deg=((60, 0),), holes=n), np.random.default_rng(0)).scan for n in (0, 6)
    )
    assert np.median(whole.vertices[:, 0]) > 20
    assert len(holed.vertices) < len(whole.vertices) - 50


def test_people_differ_come_in_all_sizes_and_have_their_lips_closed(model):
    template, rng = model.template, np.random.default_rng(0)
    modes = np.moveaxis(model.identity.basis, 2, 0)[:20]
    prior = Prior(template.vertices, template.triangles, modes, modes[:1], ())
    population = Population(prior, template, sparse.eye_array(len(template.vertices), format="csr"))
    heads, sizes = zip(*(population.person(rng) for _ in range(40)), strict=True)
    assert min(sizes) < 0.8 < 1.02 < max(sizes)
    assert np.std(heads, axis=0).mean() > 2
    assert np.mean([np.abs(population.lip_gaps(head)).mean() for head in heads]) < 0.4


def test_warps_are_mostly_but_not_wholly_symmetric(model):
    template = model.template
    field = Warp(template.vertices, template.vertices, 25).draw(np.random.default_rng(0))
    assert 0.1 < np.std(field - field[template.mirror] * [-1, 1, 1]) / np.std(field) < 0.9


def test_expressions_use_both_sides_under_either_way_of_naming_them():
    for names in (("mouthSmile_L", "mouthSmile_R", "mouthClose"), ("mouthSmileLeft", "mouthSmileRight", "mouthClose")):
        weights = draw_expression(names, np.random.default_rng(0), kind="smile")
        assert weights[2] == 0 < weights[:2].min() <= weights.max() <= 1
