"""A stored model: the template, Liu's network, and the two networks that prepare its input."""

import hashlib
import json
from functools import cached_property, lru_cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from nasion.core.errors import NasionError, ReadError
from nasion.core.types import Array, Codes, Face
from nasion.model.fit import Fit, Matches, fit_codes
from nasion.model.networks import Decoder, Encoder, weights_under
from nasion.model.onnx_network import OnnxNetwork
from nasion.model.template import Resolution, Template

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"
GUIDE_FILES = ("template.npz", "locator.onnx", "guide.onnx")
# How far a registered vertex is taken to be from the model's, when a finished face is encoded.
ENCODING_ERROR_MM = 0.5


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


class FaceModel:
    """A nonlinear model of identity and expression. Its faces are in the face frame, where all have one size."""

    def __init__(self, folder: Path) -> None:
        """Read a model's folder. `load` does the same, once for each model."""
        self.folder = folder
        try:
            self.description = json.loads((folder / "model.json").read_text(encoding="utf-8"))
            if self.description["format"] > FORMAT_VERSION:
                raise ReadError(f"{folder}: this model was made by a newer nasion; upgrade nasion")
            hashes = {name: file_hash(folder / name) for name in (*GUIDE_FILES, "shape.npz")}
            if changed := [name for name in hashes if hashes[name] != self.description["files"][name]]:
                raise ReadError(f"{folder / changed[0]}: not the file that model.json names; copy the model again")
            self.template = Template.load(folder / "template.npz")
            with np.load(folder / "shape.npz") as weights:
                self.encoder = Encoder(weights_under(weights, "encoder"))
                self.identity = Decoder(**weights_under(weights, "identity"))
                self.expression = Decoder(**weights_under(weights, "expression"))
                self.mean, self.expressions = weights["mean"], weights["expressions"].astype(np.float32)
            self.point_count: int = self.description["recipe"]["points"]
        except (OSError, ValueError, KeyError, TypeError, BadZipFile) as error:
            raise ReadError(f"{folder}: not a model made by `nasion train shape` ({error})") from error
        self.hash = hashlib.sha256("".join(hashes.values()).encode()).hexdigest()[:16]

    @classmethod
    def load(cls, path: str | Path | None = None) -> "FaceModel":
        """The model in a folder, or the one that ships with nasion."""
        folder = SHIPPED if path is None else Path(path).resolve()
        if not (folder / "model.json").is_file():
            raise ReadError(f"{folder}: no model.json here; name a folder made by `nasion train shape`")
        return _load(folder, (folder / "model.json").stat().st_mtime_ns)

    @cached_property
    def locator(self) -> OnnxNetwork:
        return OnnxNetwork(self.folder / "locator.onnx")

    @cached_property
    def guide(self) -> OnnxNetwork:
        return OnnxNetwork(self.folder / "guide.onnx")

    def decode(self, codes: Codes, *, resolution: Resolution = "standard") -> Face:
        """The face with these codes (Liu's equation 2)."""
        for name, code, decoder in (
            ("identity", codes.identity, self.identity),
            ("expression", codes.expression, self.expression),
        ):
            if np.shape(code) != decoder.spread.shape:
                raise NasionError(f"this model's {name} code has {len(decoder.spread)} numbers, not {np.size(code)}")
        vertices = self.mean.astype(float) + self.identity(codes.identity) + self.expression(codes.expression)
        template = self.template.at(resolution)
        if len(vertices) < len(template.vertices):
            vertices = self.template.upsample(vertices)
        return template.face(vertices[: len(template.vertices)])

    def encode(self, face: Face, *, inferred: Array | None = None) -> Codes:
        """The codes that best explain a registered face in any pose and unit, less its `inferred` vertices.

        For a raw scan, use `register(scan).codes`.
        """
        return self._fit(face, inferred).codes

    def with_expression(
        self, face: Face, expression: Array, *, amount: float = 1.0, inferred: Array | None = None
    ) -> Face:
        """A registered face with its expression replaced, in its own pose and unit and with its own detail.

        A zero code removes the expression; another face's code transfers that. An `amount` below 1 blends the
        face's own expression with the new one.
        """
        fit = self._fit(face, inferred)
        resolution: Resolution = "standard" if face.template_hash == self.template.hash else "high"
        before = self.decode(fit.codes, resolution=resolution).vertices
        after = self.decode(Codes(fit.codes.identity, expression), resolution=resolution).vertices
        vertices = face.vertices + amount * (fit.placement(after) - fit.placement(before))
        return Face(vertices, face.triangles, face.template_hash)

    def _fit(self, face: Face, inferred: Array | None) -> Fit:
        if not isinstance(face, Face):
            raise NasionError("this needs a Face; register the scan first, and pass the registration's `face`")
        if face.template_hash != self.template.hash and face.template_hash != self.template.at("high").hash:
            raise NasionError("this face is on another template; register its scan again with this model")
        vertices = face.vertices[: len(self.template.vertices)]
        known = np.arange(len(vertices)) if inferred is None else np.flatnonzero(~inferred[: len(vertices)])
        if not np.isfinite(vertices).all() or len(known) < len(vertices) // 20:
            raise NasionError("this face has NaN vertices, or too few that are not inferred")
        pose = self.template.pose_of(vertices)
        matches = Matches.at_vertices(known[::3], pose(vertices), ENCODING_ERROR_MM)
        fit = fit_codes(self.mean, self.identity, self.expression, matches, self.mean_codes)
        return Fit(fit.codes, fit.placement.then(pose.inverse()))

    def sample(self, rng: np.random.Generator, *, expressive: bool = False) -> Codes:
        """The codes of a new person, neutral or with one of the expressions that the model has learnt."""
        identity = self.identity.centre + self.identity.spread * rng.normal(size=len(self.identity.spread))
        return Codes(identity, rng.choice(self.expressions) if expressive else self.mean_codes.expression)

    @property
    def mean_codes(self) -> Codes:
        """The average person, neutral."""
        return Codes(self.identity.centre.astype(float), np.zeros(len(self.expression.spread)))


@lru_cache(maxsize=4)
def _load(folder: Path, _modified: int) -> FaceModel:
    return FaceModel(folder)
