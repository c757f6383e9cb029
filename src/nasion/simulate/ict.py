"""ICT-FaceKit's face model, read from its own folder layout."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nasion.core.errors import ReadError
from nasion.core.types import Array
from nasion.geometry import mesh
from nasion.io import read
from nasion.simulate.prior import Prior

# The ends of the kit's vertex ranges. Tear film and lashes follow, which no scanner sees.
FACE_END, SKIN_END, MOUTH_END, EYE_SOCKETS_END, TEETH_END, EYEBALLS_END = (6706, 11248, 13294, 14062, 21451, 24591)
IDENTITY_MODES = 100
# The face frame's origin in the kit's coordinates, in mm: about 3 cm behind the tip of the nose.
ORIGIN_MM = np.array([0.0, 0.0, 100.0])


@dataclass(frozen=True, eq=False)
class IctHead:
    """The kit's bust, less what lies too deep to be seen. Skin vertices keep the kit's numbers.

    `landmarks` holds the 68 iBUG vertices; `mouth` and `eyeball` are (V,) masks.
    """

    prior: Prior
    landmarks: Array
    mouth: Array
    eyeball: Array


def read_ict(folder: Path) -> IctHead:
    """Read a clone of ICT-FaceKit, or its `FaceXModel` folder."""
    folder = folder / "FaceXModel" if (folder / "FaceXModel").is_dir() else folder
    if not (folder / "vertex_indices.json").is_file():
        raise ReadError(f"{folder}: no vertex_indices.json here; name the folder of an unpacked ICT-FaceKit")
    index = json.loads((folder / "vertex_indices.json").read_text(encoding="utf-8"))
    neutral = read(folder / "generic_neutral_mesh.obj")
    mean, number = 10 * neutral.vertices - ORIGIN_MM, np.arange(len(neutral.vertices))
    mouth = (number >= SKIN_END) & (number < MOUTH_END) | (number >= EYE_SOCKETS_END) & (number < TEETH_END)
    eyeball = (number >= TEETH_END) & (number < EYEBALLS_END)
    keep = (number < SKIN_END) | mouth & (mean[:, 2] > -28) | eyeball & (mean[:, 2] > -17)

    def modes(names: list[str]) -> Array:
        return np.array([10 * (read(folder / f"{n}.obj").vertices - neutral.vertices)[keep] for n in names], "f4")

    expression = modes(index["expressions"])
    # A turning eyeball keeps its outline, so holding it still keeps its vertices in step with the lids.
    expression[:, eyeball[keep]] = 0
    prior = Prior(
        mean[keep],
        mesh.triangles_within(neutral.triangles, keep),
        modes([f"identity{k:03}" for k in range(IDENTITY_MODES)]),
        expression,
        tuple(index["expressions"]),
    )
    return IctHead(prior, np.array(index["idx_to_landmark_verts"]), mouth[keep], eyeball[keep])
