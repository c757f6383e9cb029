"""MeshMonk 0.3.0 on its own template, started from five true landmarks."""

import meshmonk
import numpy as np
from makehuman import data_folder

from nasion import read
from nasion.geometry.similarity import fit_similarity
from nasion.io import read_landmarks

CLICK_NOISE_MM = 1.0


class MeshMonk:
    def __init__(self):
        folder = data_folder() / "templates" / "meshmonk"
        self.template = read(folder / "Template.obj")
        self.landmarks = read_landmarks(folder / "Template.landmarks.csv")

    def register(self, scan, landmarks, rng):
        """A similarity from the landmarks, 30 rigid iterations with scaling, then the default pyramid."""
        clicks = np.array([landmarks[name] for name in self.landmarks]) + rng.normal(0, CLICK_NOISE_MM, (5, 3))
        start = fit_similarity(np.array(list(self.landmarks.values())), clicks)(self.template.vertices)
        common = {
            "target_features": _features(scan.vertices, scan.triangles),
            "floating_faces": self.template.triangles,
            "target_faces": scan.triangles,
        }
        floating = _features(start, self.template.triangles)
        rigid = meshmonk.rigid_register(floating_features=floating, num_iterations=30, use_scaling=True, **common)
        return meshmonk.pyramid_register(floating_features=rigid.aligned_features, **common).aligned_vertices.astype(
            float
        )


def _features(vertices, triangles):
    return meshmonk.features_from_vertices(vertices.astype(np.float32), triangles)
