"""How often faulty scans register unattended, and whether anything wrong is marked pass."""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from makehuman import MakeHuman

import nasion
from nasion.evaluate import correspondence_error
from nasion.geometry import mesh
from nasion.simulate.demo import random_placement
from nasion.simulate.scanner import draw_scanner
from nasion.simulate.subject import lump, ripples

WRONG_MM = 5.0


def faulty_case(people, rng, clutter=0):
    """Any scanner of the simulator. `clutter` adds fringes, beards and hands."""
    expressive, child = rng.random() < 0.5, rng.random() < 0.25
    return people.case(rng, expressive=expressive, child=child, scanner=draw_scanner(rng), clutter=clutter)


def ruined_case(people, rng):
    """Beyond what nasion is meant for, so that some fits do go wrong: profiles, gross noise, fragments."""
    changes = (
        {"views_deg": ((rng.choice([-1, 1]) * rng.uniform(65, 115), rng.normal(0, 15)),)},
        {"views_deg": ((rng.normal(0, 25), rng.choice([-1, 1]) * rng.uniform(45, 80)),)},
        {"spacing_mm": rng.uniform(3, 8), "noise_mm": rng.uniform(1.5, 5)},
        {"window_mm": (rng.uniform(25, 70), -rng.uniform(0, 70), rng.uniform(20, 70))},
        {"holes": 60, "blur_mm": rng.uniform(1, 6)},
    )
    scanner = replace(draw_scanner(rng, spacing_mm=(1, 3)), **changes[rng.integers(len(changes))])
    return people.case(rng, expressive=rng.random() < 0.5, child=rng.random() < 0.25, scanner=scanner, clutter=3)


def not_a_face(kind, people, rng):
    if kind == "ball":
        return nasion.Scan(*lump(np.zeros(3), rng.uniform(60, 110, 3), rng))
    if kind == "noise":
        return nasion.Scan(rng.normal(0, 60, (20_000, 3)) if rng.random() < 0.5 else rng.uniform(0, 200, (20_000, 3)))
    if kind == "plane":
        points = 1.5 * np.mgrid[:150, :150, :1].reshape(3, -1).T
        points[:, 2] = rng.uniform(0, 8) * rng.integers(2) * ripples(points, 80, rng) + rng.normal(0, 0.2, len(points))
        return nasion.Scan(points, mesh.grid_triangles(np.ones((150, 150), bool)))
    scanner = replace(draw_scanner(rng, spacing_mm=(1, 3)), views_deg=((rng.uniform(135, 225), rng.normal(0, 15)),))
    return people.case(rng, expressive=False, child=False, scanner=scanner).scan


def attempt(scan, rng, model):
    """The status of a scan in a random pose and unit, and its registered vertices back in the first frame."""
    place = random_placement(rng)
    try:
        result = nasion.register(
            nasion.Scan(place(scan.vertices), scan.triangles[:, :: rng.choice([1, -1])]), model=model
        )
    except nasion.NoFaceError:
        return "fail", None, False
    return (
        result.status,
        place.inverse()(result.vertices),
        result.unit == {1: "mm", 10: "cm", 1000: "m", 25: "in"}[round(1 / place.scale)],
    )


def tabulate(name, draw, count, seed, model):
    people, statuses, faces, truth, right_units = MakeHuman(), [], [], [], 0
    for k in range(count):
        rng = np.random.default_rng([seed, k])
        case = draw(people, rng)
        status, vertices, right_unit = attempt(case.scan, rng, model)
        if vertices is not None:
            statuses.append(status)
            faces.append(vertices)
            truth.append(case.points)
            right_units += right_unit
    errors = correspondence_error(faces, truth, model.template.vertices, model.template.triangles).mean(axis=1)
    print(f"{count} {name} scans: no face found in {count - len(faces)}, unit right in {right_units}")
    print(f"| Verdict | Scans | Mean error (mm) | Worst | Over {WRONG_MM:g} mm |")
    for status in ("pass", "review", "fail"):
        if len(chosen := errors[np.array(statuses) == status]):
            figures = len(chosen), f"{chosen.mean():.2f}", f"{chosen.max():.2f}", (chosen > WRONG_MM).sum()
            print(f"| {status} | {' | '.join(map(str, figures))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = nasion.FaceModel.load(arguments.model)
    tabulate("faulty", faulty_case, arguments.count, arguments.seed + 200, model)
    tabulate("cluttered", partial(faulty_case, clutter=1), arguments.count, arguments.seed, model)
    tabulate("ruined", ruined_case, arguments.count // 4, arguments.seed + 100, model)
    people, rng = MakeHuman(), np.random.default_rng(arguments.seed)
    for kind in ("ball", "noise", "plane", "back of a head"):
        scans = (not_a_face(kind, people, rng) for _ in range(arguments.count // 20))
        print(f"{kind}: {dict(Counter(attempt(scan, rng, model)[0] for scan in scans))}", flush=True)


if __name__ == "__main__":
    main()
