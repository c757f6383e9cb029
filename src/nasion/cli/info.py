"""`nasion info`"""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from nasion.cli.options import Inputs, Jobs, Json
from nasion.cli.output import print_json, printable

if TYPE_CHECKING:
    from nasion.io.summary import Summary


def info(inputs: Inputs, jobs: Jobs = None, as_json: Json = False) -> None:
    """Say what each file holds, and what is wrong with it."""
    from nasion.cohort.parallel import ordered_map
    from nasion.io import find_inputs
    from nasion.io.summary import Summary, summarise

    def crashed(path: Path) -> Summary:
        return Summary(str(path), error=f"{path}: reading it crashed or ran out of memory; try it alone")

    failed = False
    paths = [item.path for item in find_inputs(inputs)]
    for summary in ordered_map(summarise, paths, jobs=jobs, on_crash=crashed):
        failed |= summary.error is not None
        if as_json:
            print_json(summary)
        else:
            print(printable(summary.error or _describe(summary)))
    raise typer.Exit(int(failed))


def _describe(summary: "Summary") -> str:
    parts = [f"{summary.format} {'mesh' if summary.triangles else 'point cloud'}", f"{summary.vertices:,} vertices"]
    if summary.triangles:
        parts.append(f"{summary.triangles:,} triangles")
    if summary.extent:
        parts.append("extent " + " x ".join(f"{length:.4g}" for length in summary.extent))
    problems = {
        "NaN points": summary.nan_points,
        "duplicate vertices": summary.duplicate_vertices,
        "zero-area triangles": summary.zero_area_triangles,
    }
    notes = "".join(f"; {problem}: {count:,}" for problem, count in problems.items() if count)
    return f"{summary.input}: {', '.join(parts)}{notes}"
