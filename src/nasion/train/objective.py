"""Draws batches of synthetic and real faces, and combines Liu's losses on them (equation 3)."""

from dataclasses import dataclass
from math import cos, sin

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

from nasion.core.types import Array
from nasion.geometry import mesh
from nasion.model.template import Template
from nasion.train import losses
from nasion.train.real import RealScan, chances
from nasion.train.recipe import Recipe
from nasion.train.run import Run
from nasion.train.shape_networks import ShapeNetwork
from nasion.train.synthetic import Bank, scan_points

# Beyond the paper, in the compact network: the neutral face is supervised too, and the codes are held to the
# synthetic faces' principal components, so that they keep a known spread for the fit to rely on.
NEUTRAL_WEIGHT, CODE_WEIGHT, ANCHOR_WEIGHT = 0.5, 0.3, 0.5
# A few scans would be learnt by heart, so each is varied: turned up to this angle, in shape space, towards
# another person; given a little of a synthetic person, and of another scan's expression; and perhaps mirrored.
BLEND_ANGLE, SYNTHETIC_BLEND, MOTION_BLEND = 1.2, 0.12, 0.5


@dataclass(frozen=True)
class Diet:
    """What a stage trains on: neutral faces only or all, synthetic alone or mixed, and how normals are paired."""

    neutral: bool
    mixed: bool
    rays: bool = False


class Objective:
    def __init__(
        self, network: ShapeNetwork, recipe: Recipe, template: Template, bank: Bank, scans: list[RealScan], run: Run
    ) -> None:
        self.network, self.recipe, self.template, self.bank, self.scans = (network, recipe, template, bank, scans)
        self.tensor = run.tensor
        self.stars, self.laplacian = (
            losses.Stars.of(template, run.device),
            losses.MouthLaplacian(template, run.device),
        )
        self._real_mean = sum(scan.neutral for scan in scans) / max(len(scans), 1)
        neutrals = [scan for scan in scans if scan.is_neutral]
        self._pools = {only: (pool, chances(pool)) for only, pool in ((True, neutrals), (False, scans)) if pool}

    def __call__(self, diet: Diet, rng: np.random.Generator) -> Tensor:
        recipe, real_count = self.recipe, 0
        if diet.mixed and diet.neutral in self._pools:
            real_count = int(recipe.batch / 2 + rng.random())
        drawn = [self.bank.draw(rng, neutral=diet.neutral) for _ in range(recipe.batch - real_count)]
        known = [(scan_points(face, self.template, recipe.points, rng), person, face) for person, face, _ in drawn]
        unlabelled = []
        for _ in range(real_count):
            pool, weights = self._pools[diet.neutral]
            scan = pool[rng.choice(len(pool), p=weights)]
            if recipe.real_loss == "chamfer":
                unlabelled.append(scan)
            else:
                known.append(self._blended(scan, pool[rng.integers(len(pool))], rng))

        inputs = [points for points, _, _ in known] + [self.resampled(scan, rng) for scan in unlabelled]
        identity, expression = self.network.encoder(self.tensor(np.array(inputs)))
        stars, total = self.stars.some(recipe.loss_vertices, rng), identity.new_zeros(())
        anchors = 0
        if recipe.spare_rank is not None and drawn:
            true_identity = self.tensor(np.array([codes.identity for _, _, codes in drawn]))
            true_expression = self.tensor(np.array([codes.expression for _, _, codes in drawn]))
            misses = [identity[: len(drawn)] - true_identity, expression[: len(drawn)] - true_expression]
            total = total + CODE_WEIGHT * torch.cat(misses, dim=1).abs().mean()
            anchors = max(1, len(drawn) // 4)
            identity, expression = (
                torch.cat([identity, true_identity[:anchors]]),
                torch.cat([expression, true_expression[:anchors]]),
            )
        neutrals, faces = self.network.decode(identity, None if diet.neutral else expression)
        faces, guesses, anchored = faces.split([len(known), len(unlabelled), anchors], dim=2)
        if known:
            truth = self._batch([face for _, _, face in known])
            total = total + self._supervised(faces, truth, stars) * len(known) / recipe.batch
            if anchors:
                people = self._batch([person for _, person, _ in known])
                total = total + NEUTRAL_WEIGHT * losses.vertex_loss(neutrals[..., : len(known)], people)
                total = total + ANCHOR_WEIGHT * losses.vertex_loss(anchored, truth[..., :anchors])
        if unlabelled:
            total = total + self._unsupervised(guesses, unlabelled, stars, diet.rays) * len(unlabelled) / recipe.batch
        return total

    def typical_codes(self, count: int) -> tuple[Array, Array]:
        """(N, L) identity and expression codes of the training faces, for the fit's prior and for sampling.

        Synthetic faces give their principal components where the codes are held to them; the encoder's
        estimates of those would be too narrow.
        """
        recipe, rng = self.recipe, np.random.default_rng(0)
        count = min(count, 24 * recipe.batch)
        inputs = [self.resampled(self.scans[k], rng) for k in rng.permutation(len(self.scans))[: count // 2]]
        identity, expression = [self.bank.identity_codes], [self.bank.expression_codes]
        if recipe.spare_rank is None:
            faces = (self.bank.draw(rng, neutral=False)[1] for _ in range(count - len(inputs)))
            inputs += [scan_points(face, self.template, recipe.points, rng) for face in faces]
            identity, expression = [], []
        for points in inputs:
            for codes, code in zip(
                (identity, expression), self.network.encoder(self.tensor(points[None])), strict=True
            ):
                codes.insert(0, code.cpu().numpy())
        return np.concatenate(identity), np.concatenate(expression)

    def resampled(self, scan: RealScan, rng: np.random.Generator) -> Array:
        return scan.inputs[rng.choice(len(scan.inputs), self.recipe.points, replace=False)]

    def _batch(self, faces: list[Array]) -> Tensor:
        return self.tensor(np.array(faces, np.float32).reshape(len(faces), -1)).T.contiguous().view(-1, 3, len(faces))

    def _blended(self, scan: RealScan, other: RealScan, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The input, neutral face and face of a person who is partly `other`, with the faults of `scan`."""
        angle = rng.uniform(-BLEND_ANGLE, BLEND_ANGLE)
        person = self._real_mean + cos(angle) * (scan.neutral - self._real_mean)
        person += sin(angle) * (other.neutral - self._real_mean)
        person += float(rng.normal(0, SYNTHETIC_BLEND)) * self.bank.identities[rng.integers(len(self.bank.identities))]
        motion = (scan.registered - scan.neutral) * float(rng.uniform(1 - MOTION_BLEND, 1 + MOTION_BLEND))
        face = person + motion + (other.registered - other.neutral) * float(rng.uniform(0, MOTION_BLEND))
        chosen = rng.choice(len(scan.inputs), self.recipe.points, replace=False)
        nearest, normals = scan.nearest_vertex[chosen], mesh.vertex_normals(face, self.template.triangles)
        changes = [face[nearest] - scan.registered[nearest], normals[nearest] - scan.normals[nearest]]
        points = scan.inputs[chosen] + np.hstack(changes, dtype=np.float32)
        if rng.random() < 0.5:
            return points, person, face
        flip = np.array([-1, 1, 1], np.float32)
        return points * np.tile(flip, 2), person[self.template.mirror] * flip, face[self.template.mirror] * flip

    def _supervised(self, faces: Tensor, truth: Tensor, stars: losses.Stars) -> Tensor:
        recipe = self.recipe
        (normals, lengths), (true_normals, true_lengths) = stars.measure(faces), stars.measure(truth)
        return (
            losses.vertex_loss(faces, truth) / recipe.length_unit_mm
            + recipe.normal_weight * losses.normal_loss(normals, true_normals, normals.new_ones(()))
            + recipe.edge_weight * losses.edge_loss(lengths, true_lengths, stars)
        )

    def _unsupervised(self, faces: Tensor, scans: list[RealScan], stars: losses.Stars, rays: bool) -> Tensor:
        recipe, centres = self.recipe, stars.centres.cpu().numpy()
        normals, lengths = stars.measure(faces)
        chamfer, seen_normals, counted = faces.new_zeros(()), [], []
        for scan, face, own_normals in zip(scans, faces.unbind(2), normals.detach().cpu().numpy().T, strict=True):
            vertices = face.detach().cpu().numpy()
            if not np.isfinite(vertices).all():
                return face.sum()
            gaps, nearest_point = scan.point_tree.query(vertices, distance_upper_bound=recipe.flying_mm)
            face_tree = cKDTree(vertices, balanced_tree=False, compact_nodes=False)
            nearest_vertex = face_tree.query(scan.points[:, :3], distance_upper_bound=recipe.flying_mm)[1]
            # A search that finds nothing returns one past the end; any pair in its place is as far apart.
            nearest_point, nearest_vertex = nearest_point % len(scan.points), nearest_vertex % len(vertices)
            points = self.tensor(scan.points[:, :3])
            chamfer = chamfer + losses.chamfer_loss(face, points, nearest_point, nearest_vertex, recipe.flying_mm)
            seen, found = scan.points[nearest_point[centres], 3:], np.isfinite(gaps[centres])
            if rays:
                seen, found = scan.normals_along_rays(vertices[centres], own_normals.T, recipe.flying_mm)
            seen_normals.append(seen)
            counted.append(found)
        # With no true face to compare with, edges are held to the template's.
        usual_lengths = stars.measure(self.network.mean[..., None])[1]
        return (
            chamfer / len(scans) / recipe.length_unit_mm**2
            + recipe.normal_weight
            * losses.normal_loss(normals, self._batch(seen_normals), self.tensor(np.array(counted).T))
            + recipe.edge_weight * losses.edge_loss(lengths, usual_lengths, stars)
            + recipe.laplacian_weight * self.laplacian(faces) / recipe.length_unit_mm
        )
