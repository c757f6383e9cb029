"""Makes the template, the locator and the guide from ICT-FaceKit."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from nasion.align import range_map, windows
from nasion.align.windows import Windows
from nasion.cohort.parallel import ordered_map
from nasion.core.errors import TrainingError
from nasion.core.types import Array
from nasion.geometry import cloud, mesh
from nasion.geometry.similarity import nearest_rotation, rotation_from_vector
from nasion.io import atomic_write
from nasion.model.face_model import GUIDE_FILES
from nasion.simulate.ict import read_ict
from nasion.train.export import export
from nasion.train.guide_data import SHARD_SCANS, ShardMaker
from nasion.train.guide_networks import Guide, Locator
from nasion.train.losses import weighted_mean
from nasion.train.make_template import make_template
from nasion.train.run import Options, Run, Stage, mixed_precision, muon_and_adam, warm_up_and_decay

GUIDE_BATCH, GUIDE_WARM_UP_STEPS, LOCATOR_CLOUDS = 16, 480, 6
# A window this close to the face must find it; one this far must reject it. As (mm, tilt in degrees).
FINDS_WITHIN, REJECTS_BEYOND = (48.0, 55.0), (70.0, 80.0)


def train_guide(
    prior: Path,
    out: Path,
    *,
    scans: int = 24_000,
    guide_steps: int = 18_000,
    locator_steps: int = 14_000,
    options: Options | None = None,
) -> None:
    """Write `template.npz`, `locator.onnx` and `guide.onnx` into the folder `out`.

    `prior` is an unpacked ICT-FaceKit, from which that many `scans` are simulated, at 170 kB each on disk
    and in memory.
    """
    options = options or Options()
    resuming = options.resume and (out / "training-guide").is_dir()
    if (out / "model.json").exists() or (any((out / name).exists() for name in GUIDE_FILES) and not resuming):
        raise TrainingError(f"{out} already holds a model or part of one; name another folder, or add --resume")
    run = Run(out / "training-guide", options, {"scans": scans, "steps": [guide_steps, locator_steps]})
    if run.leads:
        _simulate(run, prior, out, max(2, math.ceil(scans / SHARD_SCANS)))
    run.wait_for_all()
    # The first shard's people are held out.
    held_out, *shards = sorted(run.folder.glob("shard-*.npz"))
    locator, guide = Locator(), Guide()
    run.fit("locator", locator, [_locator_stage(run, locator, shards, held_out, locator_steps)], time_share=0.12)
    if run.leads:
        export(locator, torch.zeros(2, windows.PIXELS**2), out / "locator.onnx")
    run.fit("guide", guide, [_guide_stage(run, guide, shards, held_out, guide_steps)])
    if run.leads:
        export(guide, torch.zeros(2, range_map.SIZE, range_map.SIZE), out / "guide.onnx")


def _simulate(run: Run, prior: Path, out: Path, shard_count: int) -> None:
    if not (out / "template.npz").exists() or not (run.folder / "binding.npz").exists():
        template, binding = make_template(read_ict(prior))
        for folder in (run.folder, out):
            with atomic_write(folder / "template.npz") as path:
                template.save(path)
        with atomic_write(run.folder / "binding.npz") as path:
            sparse.save_npz(path, binding)
    reserved, made = 0.75 * run.seconds_left(), 0
    maker = ShardMaker(prior, run.folder, run.options.seed)
    for made, _ in enumerate(ordered_map(maker, range(shard_count), jobs=run.options.jobs), 1):
        run.report(f"simulated {made * SHARD_SCANS:,} of {shard_count * SHARD_SCANS:,} scans")
        if run.seconds_left() < reserved:
            break
    if made < 2:
        raise TrainingError("there was no time to simulate enough scans; allow at least 5 minutes")


def _guide_stage(run: Run, guide: Guide, shards: list[Path], held_out: Path, steps: int) -> Stage:
    def load(path: Path) -> tuple[Array, Array]:
        with np.load(path) as shard:
            return shard["distances"], shard["labels"]

    examples, (held_distances, held_labels) = [load(path) for path in shards], load(held_out)

    def predict(distances: Array) -> Tensor:
        with mixed_precision(run.device):
            return guide(run.tensor(distances) / 100)

    def loss(rng: np.random.Generator) -> Tensor:
        picks = zip(
            rng.integers(len(examples), size=GUIDE_BATCH), rng.integers(2 * SHARD_SCANS, size=GUIDE_BATCH), strict=True
        )
        distances, labels = map(np.array, zip(*((examples[s][0][k], examples[s][1][k]) for s, k in picks), strict=True))
        distances[::2], labels[::2] = distances[::2, :, ::-1].copy(), labels[::2, :, ::-1].copy()
        targets = run.tensor(labels).float()
        targets[::2, ..., 0] *= -1
        return _guide_loss(predict(distances), targets)

    def validate() -> dict[str, float]:
        # The second map of each scan has the small error of pose with which the guide gives its answer.
        outputs = torch.cat([predict(chunk) for chunk in np.array_split(held_distances[1::2], 16)])
        labels = run.tensor(held_labels[1::2]).float()
        errors, labelled = (outputs[..., :3] - labels[..., :3]).norm(dim=-1), labels[..., 4] >= 0
        wrong = (outputs[..., 4] > 0) != (labels[..., 4] > 0.5)
        return {
            "error_mm": errors[labels[..., 3] > 0.9].mean().item(),
            "skin_mistakes": wrong[labelled].float().mean().item(),
        }

    return Stage(
        "guide",
        steps,
        loss,
        lambda: muon_and_adam(guide.parameters(), 3e-3, weight_decay=0.05),
        validate,
        partial(warm_up_and_decay, rise=min(GUIDE_WARM_UP_STEPS / steps, 0.1)),
        checks=20,
    )


def _guide_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """Distance to the true place, the likelihood of that distance, cross-entropy of skin, and the lips' gap."""
    log_error, skin, gap = outputs[..., 3:].unbind(-1)
    weight, true_skin, true_gap = labels[..., 3:].unbind(-1)
    error = ((outputs[..., :3] - labels[..., :3]).square().sum(-1) + 0.01).sqrt()
    # Hard pixels count for less, but not as little as the likelihood would have it, or they are never learnt.
    flow = error * (-0.5 * log_error.detach().clamp(-1, 3)).exp()
    likelihood = error.detach() * (-log_error.clamp(min=-3)).exp() + log_error
    surface = functional.binary_cross_entropy_with_logits(skin, true_skin.clamp(min=0), reduction="none")
    return (
        weighted_mean(flow + 0.3 * likelihood, weight)
        + weighted_mean(surface, true_skin >= 0)
        + 0.2 * weighted_mean((gap - true_gap).abs(), true_gap >= 0)
    )


def _locator_stage(run: Run, locator: Locator, shards: list[Path], held_out: Path, steps: int) -> Stage:
    def load(path: Path) -> list[tuple[Array, bool]]:
        with np.load(path) as shard:
            return list(zip(np.split(shard["points"], np.cumsum(shard["counts"])[:-1]), shard["has_face"], strict=True))

    clouds, held = [example for path in shards for example in load(path)], load(held_out)

    def judge(batch: list[tuple[Array, bool]], rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """Outputs, true corrections and classes of random windows, and of where the locator moves the best."""
        points = [_degraded(example, rng) for example, _ in batch]
        frames = [_random_windows(example, rng) for example in points]
        outputs, corrections, classes = [], [], []
        for _ in range(2):
            with mixed_precision(run.device):
                outputs.append(
                    locator(run.tensor(np.concatenate([w.pictures(p) for w, p in zip(frames, points, strict=True)])))
                )
            corrections += [w.corrections() for w in frames]
            labels = [_classes(w, has_face) for w, (_, has_face) in zip(frames, batch, strict=True)]
            classes += labels
            answers = np.split(outputs[-1].detach().cpu().numpy(), len(batch))
            # The likeliest faces and the likeliest mistakes go on, as they would in a search.
            order = [
                np.argsort(-answer[:, 0] + 1e3 * (label == 1)) for answer, label in zip(answers, labels, strict=True)
            ]
            chosen = [np.concatenate([o[:14], o[-10:]]) for o in order]
            frames = [w[k].moved(answer[k, 1:]) for w, k, answer in zip(frames, chosen, answers, strict=True)]
        return (
            torch.cat(outputs),
            run.tensor(np.concatenate(corrections)).float(),
            run.tensor(np.concatenate(classes)),
        )

    def loss(rng: np.random.Generator) -> Tensor:
        outputs, corrections, classes = judge([clouds[k] for k in rng.integers(len(clouds), size=LOCATOR_CLOUDS)], rng)
        surprise = functional.binary_cross_entropy_with_logits(outputs[:, 0], (classes == 1).float(), reduction="none")
        return weighted_mean(surprise, classes >= 0) + 0.3 * weighted_mean(
            (outputs[:, 1:] - corrections).abs().sum(1), classes == 1
        )

    def validate() -> dict[str, float]:
        outputs, corrections, classes = judge(held, np.random.default_rng(0))
        shifts = (outputs[:, 1:4] - corrections[:, :3]).norm(dim=1) * windows.SHIFT_UNIT_MM
        wrong = (outputs[:, 0] > 0) != (classes == 1)
        return {
            "mistakes": weighted_mean(wrong, classes >= 0).item(),
            "error_mm": weighted_mean(shifts, classes == 1).item(),
        }

    return Stage("locator", steps, loss, lambda: muon_and_adam(locator.parameters(), 2e-3), validate)


def _degraded(points: Array, rng: np.random.Generator) -> Array:
    """A cloud as a search may meet it: thinned for a scale that is somewhat wrong, and perhaps sparse."""
    points = cloud.thin(points.astype(float), windows.CLOUD_SPACING_MM * rng.uniform(0.75, 1.5))
    return cloud.sorted_by_x(points[rng.random(len(points)) < rng.choice([1, 1, 0.7, 0.4])])


def _random_windows(points: Array, rng: np.random.Generator, *, near: int = 36, far: int = 28) -> Windows:
    """Windows on the face at any roll, some of them nearly right, and windows facing out of anything else."""
    spread = np.where(np.arange(near) < 6, 0.2, 1.0)[:, None]
    close = points[np.argsort(mesh.lengths(points - windows.ANCHOR))[: max(len(points) // 12, 1)]]
    centres = np.concatenate([close[rng.integers(len(close), size=near)], points[rng.integers(len(points), size=far)]])
    centres[:near] = windows.ANCHOR + spread * (centres[:near] - windows.ANCHOR + rng.normal(0, 4, (near, 3)))
    tilts = spread * rng.normal(0, 0.42, (near, 3)) * [1, 1, 0]
    rolls = spread**2 * rng.uniform(-np.pi, np.pi, (near, 1)) * [0, 0, 1]
    on_face = rotation_from_vector(rolls) @ rotation_from_vector(tilts)
    axes = rng.normal(0, 0.01, (far, 3, 3))
    normals = np.linalg.eigh(cloud.neighbourhoods(points[::3].copy(), centres[near:], 50.0)[2])[1][..., 0]
    axes[:, 2] = normals * np.sign(mesh.dots(normals, centres[near:] - [0, 0, -80]) + rng.normal(0, 50, far))[:, None]
    scales = np.concatenate([np.exp(spread[:, 0] * rng.uniform(-0.5, 0.5, near)), rng.lognormal(0, 0.5, far)])
    return Windows(centres, np.concatenate([on_face, nearest_rotation(axes)]), scales)


def _classes(frames: Windows, has_face: bool) -> Array:
    """1 for windows that must find the face, 0 for those that must not, and -1 for those between."""
    distance, tilt = (
        mesh.lengths(frames.centres - windows.ANCHOR),
        np.degrees(np.arccos(frames.rotations[:, 2, 2].clip(-1, 1))),
    )
    misfit = np.abs(np.log(frames.scales))
    finds = (distance < FINDS_WITHIN[0]) & (tilt < FINDS_WITHIN[1]) & (misfit < 0.52) & has_face
    rejects = (distance > REJECTS_BEYOND[0]) | (tilt > REJECTS_BEYOND[1]) | (misfit > 0.9) | (not has_face)
    return np.where(finds, 1, np.where(rejects, 0, -1))
