"""Correspondence error on MakeHuman heads, beside MeshMonk on the same scans."""

import argparse

import numpy as np
from makehuman import MakeHuman
from peer import MeshMonk

import nasion
from nasion.evaluate import correspondence_error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=64)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    cases = list(MakeHuman().cases(arguments.count, arguments.seed))
    model, peer, rng = nasion.FaceModel.load(arguments.model), MeshMonk(), np.random.default_rng(0)
    methods = {
        "nasion": (model.template, lambda case: nasion.register(case.scan, model=model).vertices),
        "nasion --no-refine": (
            model.template,
            lambda case: nasion.register(case.scan, model=model, refine=False).vertices,
        ),
        "MeshMonk": (peer.template, lambda case: peer.register(case.scan, case.landmarks, rng)),
    }
    expressive, child = np.array([(case.expressive, case.child) for case in cases]).T
    print(f"{len(cases)} scans, median {np.median([len(case.scan.vertices) for case in cases]):,.0f} vertices")
    print("| Method | All (mm) | Neutral | Expressive | Children | Median scan | Worst scan |")
    errors = {}
    for name, (template, register) in methods.items():
        faces = [register(case) for case in cases]
        truth = [case.points for case in cases]
        errors[name] = error = correspondence_error(faces, truth, template.vertices, template.triangles).mean(axis=1)
        figures = [error.mean(), error[~expressive].mean(), error[expressive].mean(), error[child].mean()]
        figures += [np.median(error), error.max()]
        print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)
    draws = rng.integers(len(cases), size=(2000, len(cases)))
    low, high = np.percentile(errors["nasion"][draws].mean(1) / errors["MeshMonk"][draws].mean(1), [2.5, 97.5])
    ratio = errors["nasion"].mean() / errors["MeshMonk"].mean()
    print(f"ratio {ratio:.3f}, 95% bootstrap interval {low:.2f} to {high:.2f}")


if __name__ == "__main__":
    main()
