"""The sizes, losses and schedule of a shape model's training."""

from dataclasses import dataclass, replace
from typing import Literal

from nasion.core.errors import TrainingError
from nasion.model.template import Resolution


@dataclass(frozen=True)
class Recipe:
    """The defaults are the compact preset. Vary one with `dataclasses.replace`.

    Attributes:
        identity_size, expression_size: The lengths of the codes.
        hidden: Hidden units in each decoder.
        spare_rank: Each decoder's output basis has this share more columns than its code has numbers. The
            basis begins as the principal components, and the code has a linear path to it. None gives the
            paper's plain two-layer perceptron, begun at random.
        point_widths, head_widths: The encoder's layers before and after the pooling.
        points: How many points the encoder is given,
        normals: and whether with their normals.
        resolution: The template that the decoders produce.
        batch: Faces per step. A mixed batch is half real; with a batch of 1, the two kinds take turns.
        optimiser: "paper" is Adam, halved every five epochs, with stages that end when their loss levels off.
        epochs: The longest that each stage may take, by the stage's name.
        length_unit_mm: The unit of length in the losses.
        normal_weight, edge_weight, laplacian_weight: The paper's lambda 1, lambda 2 and mouth weight.
        flying_mm: Points farther apart than this do not count in the Chamfer distance.
        loss_vertices: The normal and edge losses look at this many random vertices; None means all.
        real_loss: What a real scan teaches: its refined registration, or the paper's unsupervised losses.
        normal_rays: Whether the last stage finds normals along rays rather than at the closest vertex.
        synthetic_faces: How many people and how many expressions to draw; batches combine them at random.
    """

    identity_size: int = 96
    expression_size: int = 48
    hidden: int = 256
    spare_rank: float | None = 0.25
    point_widths: tuple[int, ...] = (64, 128, 512)
    head_widths: tuple[int, ...] = (320,)
    points: int = 768
    normals: bool = True
    resolution: Resolution = "standard"
    batch: int = 40
    optimiser: Literal["muon", "paper"] = "muon"
    learning_rate: float = 1.5e-3
    epochs: tuple[tuple[str, float], ...] = (
        ("identity, synthetic", 0.4),
        ("identity, mixed", 0.3),
        ("expression, synthetic", 0.4),
        ("expression, mixed", 0.3),
        ("joint", 8.0),
        ("joint, normal rays", 3.0),
    )
    length_unit_mm: float = 1.0
    normal_weight: float = 3.0
    edge_weight: float = 1.0
    laplacian_weight: float = 0.2
    flying_mm: float = 3.5
    loss_vertices: int | None = 384
    real_loss: Literal["registration", "chamfer"] = "registration"
    normal_rays: bool = True
    synthetic_faces: int = 6000

    def __post_init__(self) -> None:
        if min(self.identity_size, self.expression_size, self.hidden, self.batch) < 1:
            raise TrainingError("code sizes, hidden units and the batch must be at least 1")
        if not 16 <= self.points < 2**16 or self.synthetic_faces < 100:
            raise TrainingError("a recipe needs from 16 to 65,535 points and at least 100 synthetic faces")

    def lasting(self, epochs: float) -> "Recipe":
        """This recipe with its stages stretched or shrunk alike, to that many epochs in all."""
        share = epochs / sum(length for _, length in self.epochs)
        return replace(self, epochs=tuple((name, share * length) for name, length in self.epochs))


# An epoch is as many faces as the paper's synthetic set holds.
EPOCH_FACES = 24_000
# The paper works in the unit sphere around its template; this is the radius of the one around ours.
UNIT_SPHERE_MM = 110.0

PRESETS = {
    "compact": Recipe(),
    "paper": Recipe(
        identity_size=512,
        expression_size=512,
        hidden=1024,
        spare_rank=None,
        point_widths=(64, 64, 64, 128, 1024),
        head_widths=(),
        points=29_495,
        normals=False,
        resolution="high",
        batch=1,
        optimiser="paper",
        learning_rate=1e-4,
        epochs=tuple((name, 10.0) for name, _ in Recipe.epochs),
        length_unit_mm=UNIT_SPHERE_MM,
        normal_weight=1.6e-4,
        edge_weight=1.6e-4,
        laplacian_weight=0.005,
        flying_mm=0.001**0.5 * UNIT_SPHERE_MM,
        loss_vertices=None,
        real_loss="chamfer",
        synthetic_faces=1500,
    ),
}
