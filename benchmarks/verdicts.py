"""How often hard scans register unattended, and whether anything wrong is marked pass."""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
from makehuman import MakeHuman

import nasion
from nasion.evaluate import correspondence_error
from nasion.geometry import mesh
from nasion.simulate.demo import random_placement
from nasion.simulate.scanner import draw_scanner
from nasion.simulate.subject import lump, ripples

WRONG_MM = 5.0


def hard_case(people, rng):
    """Any scanner of the simulator, with fringes, beards and hands."""
    return people.case(
        rng, expressive=rng.random() < 0.5, child=rng.random() < 0.25, scanner=draw_scanner(rng), clutter=1
    )


def not_a_face(kind, people, rng):
    if kind == "ball":
        return nasion.Scan(*lump(np.zeros(3), rng.uniform(60, 110, 3), rng))
    if kind == "noise":
        return nasion.Scan(
            rng.normal(0, 60, (20_000, 3)) if rng.random() < 0.5 else rng.uniform(0, 200, (20_000, 3))
        )
    if kind == "plane":
        points = 1.5 * np.mgrid[:150, :150, :1].reshape(3, -1).T
        points[:, 2] = rng.uniform(0, 8) * rng.integers(2) * ripples(points, 80, rng) + rng.normal(
            0, 0.2, len(points)
        )
        return nasion.Scan(points, mesh.grid_triangles(np.ones((150, 150), bool)))
    scanner = replace(
        draw_scanner(rng, spacing_mm=(1, 3)), views_deg=((rng.uniform(135, 225), rng.normal(0, 15)),)
    )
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    people, model = MakeHuman(), nasion.FaceModel.load(arguments.model)
    statuses, faces, truth, right_units = [], [], [], 0
    for k in range(arguments.count):
        rng = np.random.default_rng([arguments.seed, k])
        case = hard_case(people, rng)
        status, vertices, right_unit = attempt(case.scan, rng, model)
        if vertices is not None:
            statuses.append(status)
            faces.append(vertices)
            truth.append(case.points)
            right_units += right_unit
    errors = correspondence_error(faces, truth, model.template.vertices, model.template.triangles).mean(
        axis=1
    )
    print(
        f"no face found in {arguments.count - len(faces)}; unit right in {right_units} of {arguments.count}"
    )
    print(f"| Verdict | Scans | Mean error (mm) | Worst | Over {WRONG_MM:g} mm |")
    for status in ("pass", "review", "fail"):
        if len(chosen := errors[np.array(statuses) == status]):
            print(
                f"| {status} | {len(chosen)} | {chosen.mean():.2f} | {chosen.max():.2f} | {(chosen > WRONG_MM).sum()} |"
            )
    rng = np.random.default_rng(arguments.seed)
    for kind in ("ball", "noise", "plane", "back of a head"):
        verdicts = Counter(
            attempt(not_a_face(kind, people, rng), rng, model)[0] for _ in range(arguments.count // 20)
        )
        print(f"{kind}: {dict(verdicts)}", flush=True)


if __name__ == "__main__":
    main()
