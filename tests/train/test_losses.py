import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree

from nasion.geometry import mesh
from nasion.train import Recipe, losses
from nasion.train.shape_networks import Encoder

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def face(model):
    return torch.tensor(model.template.vertices, dtype=torch.float32)[..., None]


def test_normals_are_the_meshs_own(model, face):
    normals, _ = losses.Stars.of(model.template, CPU).measure(face)
    np.testing.assert_allclose(
        normals[..., 0], mesh.vertex_normals(model.template.vertices, model.template.triangles), atol=1e-3
    )


def test_growth_changes_edges_but_not_normals_and_reversal_does_the_opposite(model, face):
    stars = losses.Stars.of(model.template, CPU).some(200, np.random.default_rng(0))
    (normals, lengths), (grown_normals, grown_lengths) = stars.measure(face), stars.measure(1.1 * face)
    assert losses.edge_loss(grown_lengths, lengths, stars).item() == pytest.approx(0.1, abs=1e-4)
    assert losses.normal_loss(grown_normals, normals, torch.ones(())).item() == pytest.approx(0, abs=1e-5)
    assert losses.normal_loss(-normals, normals, torch.ones(())).item() == pytest.approx(2, abs=1e-5)


def test_chamfer_distance_equals_the_full_matrix_version_and_ignores_flying_points():
    torch.manual_seed(0)
    face, points = torch.randn(40, 3), torch.cat([torch.randn(60, 3), torch.full((1, 3), 99.0)])
    squared = torch.cdist(face, points) ** 2
    expected = sum(torch.where(nearest < 1, nearest, 0).mean() for nearest in (squared.amin(0), squared.amin(1)))
    found = losses.chamfer_loss(face, points, cKDTree(points).query(face)[1], cKDTree(face).query(points)[1], 1.0)
    assert found.item() == pytest.approx(expected.item(), rel=1e-4)


def test_the_mouth_laplacian_feels_crumpled_lips_and_nothing_else(model, face):
    laplacian = losses.MouthLaplacian(model.template, CPU)
    noise = torch.randn(face.shape, generator=torch.Generator().manual_seed(0))
    lips, brow = (torch.tensor(model.template.region(name))[:, None, None] for name in ("lower_lip", "brow"))
    assert laplacian(face + lips * noise) > 2 * laplacian(face)
    assert laplacian(face + brow * noise + 5).item() == pytest.approx(laplacian(face).item(), rel=1e-3)


def test_sparse_pooling_has_the_value_and_gradient_of_a_plain_maximum():
    torch.manual_seed(0)
    encoder, points = Encoder(Recipe()), torch.randn(3, 20, 6)
    plain = points
    for layer in encoder.points:
        plain = layer(plain).relu()
    quick, plain = encoder._pool(points), plain.amax(dim=1)
    # Winners are picked in low precision, so a near tie may go the other way.
    torch.testing.assert_close(quick, plain, atol=0.02, rtol=0.02)
    gradients = [torch.autograd.grad(pooled.sum(), encoder.points[0].weight)[0].flatten() for pooled in (quick, plain)]
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99
