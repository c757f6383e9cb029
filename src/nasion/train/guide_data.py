"""Simulated examples for the guide and the locator, made in shards so that the work can be resumed."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from nasion.align import range_map, windows
from nasion.core.types import Array
from nasion.geometry import cloud, mesh
from nasion.geometry.similarity import Similarity, random_rotation, rotation_from_vector
from nasion.io import atomic_write
from nasion.model.template import Template
from nasion.simulate.ict import read_ict
from nasion.simulate.scanner import capture, draw_scanner
from nasion.simulate.studio import Studio
from nasion.simulate.subject import lump, ripples

# Per shard: scans for the guide, each of which gives two range maps, and clouds for the locator.
SHARD_SCANS, SHARD_CLOUDS = 250, 50
# Errors of pose as (degrees, mm, log scale): the locator's, and what is left after one pass of the guide.
POSE_ERRORS = ((4.5, 3.5, 0.055), (1.3, 0.9, 0.015))
# Skin is labelled this far beyond the template, so that the template's edge is not an edge of the labels.
MARGIN_MM = 10.0
OUTER_FACE_WEIGHT = 0.3
# The shares of the range maps and of the clouds that are spoilt, so that they show no face.
SPOILT_MAPS, SPOILT_CLOUDS = 0.05, 0.2


class ShardMaker:
    """Writes numbered shards into a folder that holds `template.npz` and `binding.npz`."""

    def __init__(self, prior: Path, folder: Path, seed: int) -> None:
        self.prior, self.folder, self.seed = prior, folder, seed

    def __call__(self, number: int) -> Path:
        path = self.folder / f"shard-{number:04}.npz"
        if not path.exists():
            rng = np.random.default_rng([self.seed, number])
            maps = [example for _ in range(SHARD_SCANS) for example in self._range_maps(rng)]
            clouds = [self._cloud(rng) for _ in range(SHARD_CLOUDS)]
            with atomic_write(path) as temporary:
                np.savez(
                    temporary,
                    distances=np.array([distances for distances, _ in maps]),
                    labels=np.array([labels for _, labels in maps]),
                    points=np.concatenate([points for points, _ in clouds]).astype(np.float16),
                    counts=[len(points) for points, _ in clouds],
                    has_face=[has_face for _, has_face in clouds],
                )
        return path

    @cached_property
    def _studio(self) -> Studio:
        binding = sparse.csr_array(sparse.load_npz(self.folder / "binding.npz"))
        return Studio(read_ict(self.prior), Template.load(self.folder / "template.npz"), binding)

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        """Each vertex of the smoothed head on the mean face, and its weight in the loss."""
        template = self._studio.template
        rest = self._studio.mannequin.smooth @ self._studio.population.mean
        hits = template.tree.closest(rest, within=MARGIN_MM)
        inner = (template.inner | template.region("eyeball"))[template.triangles[hits.triangle, 0]]
        return rest, np.where(inner, 1, OUTER_FACE_WEIGHT) * (hits.triangle >= 0)

    def _range_maps(self, rng: np.random.Generator) -> list[tuple[Array, Array]]:
        """Distances in hundredths of a mm, and (64, 64, 6) labels: flow, its weight, skin and lip gap.

        Skin is -1 where there is no surface to label, and the gap is -1 away from the lips.
        """
        template, (rest, weight) = self._studio.template, self._places
        sitting = self._studio.sit(rng)
        subject, scanner = sitting.subject, draw_scanner(rng, spacing_mm=(0.9, 4.0), turn_deg=75)
        seen = capture(subject, replace(scanner, window_mm=_clipped(scanner.window_mm)), rng)
        values = np.zeros((len(subject.vertices), 7))
        values[: len(rest), :3], values[: len(rest), 3], values[: len(rest), 4] = rest, weight, weight > 0
        values[:, 4] *= subject.skin
        values[: len(rest), 5] = np.interp(rest[:, 0], template.vertices[template.lips[:, 0], 0], sitting.lip_gaps)
        values[:, 6] = subject.optics[:, 1]
        values = mesh.interpolate(values, seen.corners, seen.weights)
        examples = []
        for degrees, mm, log_scale in POSE_ERRORS:
            turn, lost = rng.normal(0, np.radians(degrees), 3), rng.random() < SPOILT_MAPS
            error = Similarity(rotation_from_vector(turn), rng.lognormal(0, log_scale), rng.normal(0, mm, 3))
            vertices = template.pose_of(sitting.truth).then(error)(seen.scan.vertices)
            if lost and len(vertices):
                turn = mesh.unit(turn) * rng.uniform(1.1, np.pi)
                vertices = _spoilt(vertices, rng) if rng.random() < 0.6 else vertices @ rotation_from_vector(turn)
                vertices += windows.ANCHOR - vertices[np.argmax(vertices[:, 2] - np.abs(vertices[:, :2]).sum(1))]
            image = range_map.range_map(vertices, seen.scan.triangles, values)
            distances, blocks = image[..., 0], range_map.halve(image[..., 1:])
            solid, skin = range_map.solid(distances), blocks[..., 4] * (not lost)
            flow = blocks[..., :3] - range_map.halve(range_map.surface_points(distances))
            clean = solid & (skin > 0.95)
            gap = np.where(clean & (blocks[..., 6] > 0.3), np.log1p(blocks[..., 5].clip(min=0)), -1)
            labels = np.dstack([flow * clean[..., None], blocks[..., 3] * clean, np.where(solid, skin, -1), gap])
            examples.append((np.round(100 * distances).astype(np.int16), labels.astype(np.float16)))
        return examples

    def _cloud(self, rng: np.random.Generator) -> tuple[Array, bool]:
        """Points in the face frame, and whether they show enough of a face to be found."""
        template, sitting = self._studio.template, self._studio.sit(rng)
        scanner = draw_scanner(rng, spacing_mm=(2.5, 4.0), turn_deg=90)
        views = [scanner.views_deg, ((rng.uniform(110, 250), rng.normal(0, 25)),), ((0, -10), (120, 15), (240, 15))]
        kind = rng.choice(3, p=[0.7, 0.1, 0.2])
        wide = (260.0, -300.0, 200.0) if rng.random() < 0.4 else scanner.window_mm
        seen = capture(sitting.subject, replace(scanner, views_deg=views[kind], window_mm=wide), rng)
        points = template.pose_of(sitting.truth)(seen.scan.vertices)
        for _ in range(rng.poisson(1.0)):
            # Furniture, seen from one side, and never where the face is.
            centre, radii = (mesh.unit(rng.normal(size=3)) * rng.uniform(300, 420), np.exp(rng.uniform(3, 5, 3)))
            vertices, triangles = lump(centre, radii, rng)
            areas = mesh.lengths(mesh.area_vectors(vertices, triangles))
            chosen, weights = mesh.sample_surface(areas, int(areas.sum() / 10), rng)
            extra = mesh.interpolate(vertices, triangles[chosen], weights)
            points = np.concatenate([points, extra[(extra - centre) @ random_rotation(rng)[0] > -10]])
        if rng.random() < SPOILT_CLOUDS:
            return cloud.thin(_spoilt(points, rng), 3.0), False
        return cloud.thin(points, 3.0), kind != 1


def _spoilt(points: Array, rng: np.random.Generator) -> Array:
    """What a search meets at the wrong scale: a giant's or a doll's head, or a crumpled, noisy wall."""
    kind = rng.choice(["giant", "doll", "wall"], p=[0.25, 0.15, 0.6])
    if kind != "wall":
        return points * rng.uniform(2.6, 5) ** (1 if kind == "giant" else -1)
    wall = points * [rng.uniform(0.7, 2), rng.uniform(0.7, 2), 0]
    wall[:, 2] = rng.uniform(2, 22) * ripples(wall, rng.uniform(50, 300), rng) - rng.uniform(0, 0.008) * wall[:, 0] ** 2
    wall[:, 2] += rng.uniform(0, 5) * ripples(wall, rng.uniform(10, 40), rng) + rng.normal(
        0, rng.uniform(0, 3), len(wall)
    )
    return wall


def _clipped(window_mm: tuple[float, float, float]) -> tuple[float, float, float]:
    """A field of view less what a range map cannot show, which saves a third of the scanner's time."""
    return min(window_mm[0], 112), max(window_mm[1], -130), min(window_mm[2], 135)
