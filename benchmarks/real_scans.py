"""Repeatability, landmark error and fitting error on the real scans."""

import numpy as np
from makehuman import data_folder

import nasion
from nasion.core.units import MM_PER_UNIT
from nasion.evaluate import fitting_error, landmark_error
from nasion.geometry.mesh import lengths
from nasion.io import find_inputs, read_landmarks
from nasion.simulate.demo import random_placement

RUNS = 50
SCORED = [f"ibug_{number}" for number in (37, 40, 43, 46, 31, 49, 55)]
SCORED += ["pronasale", *(f"{name}_{side}" for name in ("endocanthion", "cheilion") for side in ("left", "right"))]


def main():
    inner, all_landmarks = nasion.FaceModel.load().template.inner, []
    print("| Scan | Passes | Median | Worst run | Worst vertex | Bare points | Bare, worst run | Fitting | Landmarks |")
    for item in find_inputs([data_folder() / "scans"]):
        if item.path.suffix not in (".obj", ".ply"):
            continue
        scan, rng = nasion.read(item.path), np.random.default_rng(0)
        reference = nasion.register(scan)
        # A scan in an arbitrary unit is taken to be as large as the template.
        to_mm = MM_PER_UNIT.get(reference.unit, reference.pose.scale)
        covered, passes, moves = ~reference.inferred, 0, []
        for run in range(RUNS + (10 if len(scan.triangles) else 0)):
            place = random_placement(rng)
            triangles = scan.triangles[:, :: rng.choice([1, -1])] if run < RUNS else []
            result = nasion.register(nasion.Scan(place(to_mm * scan.vertices), triangles))
            passes += result.status == "pass" and run < RUNS
            moves.append(lengths(place.inverse()(result.vertices) - to_mm * reference.vertices))
        posed, bare = np.array(moves[:RUNS]), np.array(moves[RUNS:])
        figures = [np.median(posed), posed.mean(axis=1).max(), posed[:, inner].max()]
        figures += [np.median(bare), bare.mean(axis=1).max()] if len(bare) else [np.nan] * 2
        figures.append(to_mm * np.median(fitting_error(reference.vertices, scan)[covered]))
        errors = {}
        if (sidecar := item.path.with_suffix(".landmarks.csv")).exists():
            errors = landmark_error(reference.landmarks, read_landmarks(sidecar))
        scored = [to_mm * error for name, error in errors.items() if name in SCORED]
        all_landmarks += scored
        figures.append(np.mean(scored) if scored else np.nan)
        print(f"| {item.name} | {passes}/{RUNS} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)
    print(f"mean of all {len(all_landmarks)} landmarks: {np.mean(all_landmarks):.2f} mm")


if __name__ == "__main__":
    main()
