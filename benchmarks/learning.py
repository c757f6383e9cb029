"""What learning from raw scans gives: adaptation, the ablation, reconstruction against PCA, and speed.

The models that this trains have seen MakeHuman heads, and are never shipped.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from makehuman import MakeHuman
from PIL import Image, ImageDraw
from scipy import sparse

import nasion
from nasion.align.alignment import align
from nasion.evaluate import correspondence_error
from nasion.geometry import mesh
from nasion.geometry.similarity import fit_similarity, small_motions
from nasion.geometry.tree import TriangleTree
from nasion.io import write_mesh
from nasion.registration.pipeline import register_aligned
from nasion.render.shade import View, shade
from nasion.simulate.population import Population
from nasion.train import PRESETS, Options, Recipe, train_shape
from nasion.train.priors import prior_on_template
from nasion.train.recipe import EPOCH_FACES
from nasion.train.run import Run
from nasion.train.synthetic import draw_faces

TRAINING_SEED, TEST_SEED, TRAINING_SCANS, TEST_SCANS = 4, 5, 120, 40


def training_scans(folder, count=TRAINING_SCANS):
    """A folder of unlabelled raw scans."""
    folder = folder / f"scans-{count}"
    if not folder.exists():
        for number, case in enumerate(MakeHuman().cases(count, TRAINING_SEED)):
            write_mesh(folder / f"{number}.ply", case.scan.vertices, case.scan.triangles)
    return folder


def of_length(recipe, faces, **changes):
    """A recipe whose stages see that many faces in all."""
    return replace(recipe, **changes).lasting(faces / EPOCH_FACES)


class Judge:
    """Scores models on MakeHuman people that they have not seen."""

    HEADER = "| Model | Fitting (mm) | Normals (degrees) | Edge error (%) | Correspondence (mm) | Refined (mm) |"

    def __init__(self):
        self.cases, shipped = list(MakeHuman().cases(TEST_SCANS, TEST_SEED)), nasion.FaceModel.load()
        self.found = [align(case.scan, shipped) for case in self.cases]
        self.references = [register_aligned(found, shipped) for found in self.found]
        self.trees = [TriangleTree(case.scan.vertices, case.scan.triangles) for case in self.cases]

    def score(self, name, folder):
        """Print a row about the network's own output, on the covered inner face, and return that output."""
        model = nasion.FaceModel.load(folder)
        template, figures = model.template, []
        alone = [register_aligned(found, model, refine=False).vertices for found in self.found]
        for face, reference, tree in zip(alone, self.references, self.trees, strict=True):
            counted, triangles = template.inner & ~reference.inferred, template.triangles
            hits = TriangleTree(reference.vertices, triangles).closest(face[counted])
            normals = mesh.vertex_normals(reference.vertices, triangles)
            true_normals = mesh.unit(mesh.interpolate(normals, triangles[hits.triangle], hits.weights))
            cosines = mesh.dots(mesh.vertex_normals(face, triangles)[counted], true_normals).clip(-1, 1)
            ends = template.edges[counted[template.edges].all(axis=1)].T
            ratios = mesh.lengths(np.subtract(*face[ends])) / mesh.lengths(np.subtract(*reference.vertices[ends]))
            fitting = tree.closest(face[counted]).distance.mean()
            figures.append([fitting, np.degrees(np.arccos(cosines)).mean(), 100 * np.abs(ratios - 1).mean()])
        truth = [case.points for case in self.cases]
        refined = [register_aligned(found, model).vertices for found in self.found]
        errors = [
            correspondence_error(f, truth, template.vertices, template.triangles).mean() for f in (alone, refined)
        ]
        print(
            f"| {name} | {' | '.join(f'{value:.3f}' for value in (*np.mean(figures, axis=0), *errors))} |", flush=True
        )
        return alone


def adapt(arguments):
    scans, out = training_scans(arguments.folder), arguments.folder / f"adapted-{arguments.minutes:g}"
    began = time.monotonic()
    train_shape(
        [scans], out, epochs=1000, options=Options(minutes=arguments.minutes, jobs=arguments.jobs, report=print)
    )
    print(f"trained for {(time.monotonic() - began) / 60:.2f} minutes\n{Judge.HEADER}")
    judge = Judge()
    judge.score("shipped", None)
    judge.score(f"adapted, --minutes {arguments.minutes:g}", out)


def ablation(arguments):
    """Section 4.1. Every variant adapts the shipped model for the same number of steps."""
    joint = (("joint", 1.0), ("joint, normal rays", 3.0))
    full = of_length(replace(Recipe(), epochs=joint), 4000, batch=16, synthetic_faces=1000, real_loss="chamfer")
    variants = {
        "vertex loss": replace(full, normal_weight=0, edge_weight=0, normal_rays=False),
        "+ normals (closest)": replace(full, edge_weight=0, normal_rays=False),
        "+ edges": replace(full, normal_rays=False),
        "+ normal rays": full,
        "registrations as targets": replace(full, real_loss="registration"),
    }
    scans, judge, cache = training_scans(arguments.folder), Judge(), arguments.folder / "prepared"
    print(Judge.HEADER)
    faces = {"synthetic only": judge.score("synthetic only (shipped)", None)}
    cache.mkdir(exist_ok=True)
    for number, (name, recipe) in enumerate(variants.items()):
        out = arguments.folder / f"ablation-{number}"
        (out / "training").mkdir(parents=True)
        (out / "training" / "scans").symlink_to(cache)
        train_shape([scans], out, recipe=recipe, options=Options(jobs=arguments.jobs))
        faces[name] = judge.score(name, out)
    view, triangles, rows = View(size=220, span_mm=150, yaw_deg=20, centre=(0, 0, 0)), judge.references[0].triangles, []
    for k in (0, 3):
        pose, scan = judge.references[k].pose, judge.cases[k].scan
        shown = [shade(pose(outputs[k]), triangles, view, flat=True) for outputs in faces.values()]
        rows.append(np.hstack([shade(pose(scan.vertices), scan.triangles, view, flat=True), *shown]))
    picture = Image.fromarray(np.vstack([np.full((24, rows[0].shape[1], 3), 255, np.uint8), *rows]))
    for column, name in enumerate(["scan", *faces]):
        ImageDraw.Draw(picture).text(((column + 0.5) * view.size, 12), name, "black", anchor="mm", font_size=15)
    picture.save(arguments.folder / "ablation.jpg", quality=88)


def pca(arguments):
    """Table 5 in kind: held-out ICT and MakeHuman faces, half of them with expressions."""
    shipped, scans = nasion.FaceModel.load(), training_scans(arguments.folder, 240)
    template = shipped.template
    population = Population(
        prior_on_template(arguments.prior, template, None),
        template,
        sparse.eye_array(len(template.vertices), format="csr"),
    )

    def registered(scan):
        """A scan's neutral face and its expression, as training splits them."""
        result = nasion.register(scan)
        face = shipped.decode(result.codes).vertices
        motion = face - shipped.decode(result.codes.neutral()).vertices
        return template.pose_of(face).inverse()(result.pose(result.vertices)) - motion, motion

    def mixture(synthetic_count, seed, real):
        neutral, motion = draw_faces(population, synthetic_count, np.random.default_rng(seed))
        real_neutral, real_motion = map(np.array, zip(*map(registered, real), strict=True))
        return np.concatenate([neutral, real_neutral]), np.concatenate([motion, real_motion])

    neutrals, motions = mixture(2000, 0, map(nasion.read, sorted(scans.iterdir())))
    weights = np.where(np.arange(len(neutrals)) < 2000, 1 / 2000, 1 / 240) / 2
    tests = np.add(*mixture(TEST_SCANS, TEST_SEED, (case.scan for case in MakeHuman().cases(TEST_SCANS, TEST_SEED))))
    mean = np.tensordot(weights, neutrals + motions, 1)

    def components(offsets):
        flat = (offsets.reshape(len(offsets), -1) * np.sqrt(weights)[:, None]).astype(np.float32)
        return mesh.unit(np.linalg.eigh(flat @ flat.T)[1][:, :-161:-1].T @ flat)

    def projected(face, basis):
        """The nearest face of a linear model, which may turn, shift and grow as ours does."""
        design = np.hstack([basis, small_motions(face).reshape(-1, 7)])
        weights = np.linalg.solve(design.T @ design, (face - mean).ravel() @ design)
        return mean + (basis @ weights[:-7]).reshape(-1, 3)

    def row(name, reconstruct):
        errors = np.array(
            [mesh.lengths(fit_similarity(r := reconstruct(face), face)(r) - face).mean() for face in tests]
        )
        print(
            f"| {name} | {errors.mean():.3f} | {errors[:TEST_SCANS].mean():.3f} | {errors[TEST_SCANS:].mean():.3f} |",
            flush=True,
        )

    joint, of_identity, of_expression = map(
        components, (neutrals + motions - mean, neutrals - np.tensordot(weights, neutrals, 1), motions)
    )
    print("| Model | All (mm) | ICT | MakeHuman |")
    (cache := arguments.folder / "prepared").mkdir(exist_ok=True)
    for identity, expression in ((30, 10), (62, 18), (128, 32)):
        size, out = identity + expression, arguments.folder / f"pca-{identity}"
        recipe = of_length(
            Recipe(), 16_000, identity_size=identity, expression_size=expression, synthetic_faces=2000, spare_rank=1.0
        )
        (out / "training").mkdir(parents=True)
        (out / "training" / "scans").symlink_to(cache)
        train_shape([scans], out, prior=arguments.prior, recipe=recipe, options=Options(jobs=arguments.jobs))
        model, split = (
            nasion.FaceModel.load(out),
            np.linalg.qr(np.vstack([of_identity[:identity], of_expression[:expression]]).T)[0],
        )
        row(f"{size}: learnt", lambda face, model=model: model.decode(model.encode(template.face(face))).vertices)
        row(f"{size}: PCA", lambda face, basis=joint[:size].T: projected(face, basis))
        row(f"{size}: PCA of identity and of expression", lambda face, basis=split: projected(face, basis))


def neutral(_):
    """How far one person's neutralised face moves across their expressions."""
    people, model, moves = MakeHuman(), nasion.FaceModel.load(), []
    inner = model.template.inner

    def distance(face, reference):
        turn = fit_similarity(face[inner], reference[inner]).rotation
        return mesh.lengths(
            (face[inner] - face[inner].mean(0)) @ turn.T - reference[inner] + reference[inner].mean(0)
        ).mean()

    for number in range(24):
        rng = np.random.default_rng([6, number])
        person = people.person(rng, child=number % 4 == 3)
        results = [
            nasion.register(people.case(rng, expressive=k > 0, child=False, person=person).scan) for k in range(6)
        ]
        edited = [model.with_expression(r.face, r.codes.neutral().expression, inferred=r.inferred) for r in results]
        for faces in (results, edited):
            moves.append([distance(face.vertices, faces[0].vertices) for face in faces[1:]])
    print(f"as scanned {np.mean(moves[::2]):.2f} mm, neutralised {np.mean(moves[1::2]):.2f} mm")


def speed(arguments):
    """Faces a second in the joint stage, half of them real, with data, losses and the optimiser included."""
    scans, fit = training_scans(arguments.folder, 24), Run.fit

    def timed_fit(run, name, network, stages):
        stage, times = stages[-1], []

        def timed_loss(rng):
            times.append(time.perf_counter())
            return stage.loss(rng)

        def fixed_loss():
            """On the same batches before and after, since single batches differ more than training changes them."""
            with torch.no_grad():
                return np.mean([stage.loss(np.random.default_rng([9, k])).item() for k in range(12)])

        before = fixed_loss()
        fit(run, name, network, [replace(stage, loss=timed_loss)])
        rate = recipe.batch / np.diff(times)[4:].mean()
        print(f"{preset}: {rate:.2f} faces a second; loss from {before:.4g} to {fixed_loss():.4g}", flush=True)

    Run.fit = timed_fit
    for preset, recipe in PRESETS.items():
        epochs = (("joint", 0.0), ("joint, normal rays", 60 * recipe.batch / EPOCH_FACES))
        recipe = replace(recipe, epochs=epochs, synthetic_faces=300)
        train_shape([scans], arguments.folder / preset, prior=arguments.prior, recipe=recipe, options=Options(jobs=1))


def main():
    experiments = {function.__name__: function for function in (adapt, ablation, pca, neutral, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--folder", type=Path, help="where to keep scans and models (default: a temporary one)")
    parser.add_argument("--prior", type=Path, help="an unpacked ICT-FaceKit, for pca and speed")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        arguments.folder = arguments.folder or Path(temporary)
        experiments[arguments.experiment](arguments)


if __name__ == "__main__":
    main()
