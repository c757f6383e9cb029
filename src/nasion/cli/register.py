"""`nasion register`"""

import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nasion.cli.options import Inputs, Jobs, Json, Model
from nasion.cli.output import print_json, progress, say

if TYPE_CHECKING:
    from nasion.cohort import Row


def register(
    inputs: Inputs,
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder for the results.", show_default=False)],
    units: Annotated[
        Literal["mm", "cm", "m", "in"] | None, typer.Option(help="The scans' unit.", show_default="detected")
    ] = None,
    resolution: Annotated[
        Literal["standard", "high"], typer.Option(help="High has four times as many vertices.")
    ] = "standard",
    no_refine: Annotated[
        bool, typer.Option("--no-refine", help="Keep the network's output, without fitting it to the scan.")
    ] = False,
    use_landmarks: Annotated[
        bool, typer.Option("--use-landmarks", help="Start from SCAN.landmarks.csv where a scan has one.")
    ] = False,
    report: Annotated[bool, typer.Option("--report", help="Also write pictures and report.html.")] = False,
    model: Model = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Bring raw scans into one mesh topology, with landmarks, codes and a verdict."""
    from nasion.cohort.registering import Options, register_all
    from nasion.io import find_inputs

    items = find_inputs(inputs)
    options = Options(
        model=model,
        units=units,
        resolution=resolution,
        refine=not no_refine,
        use_landmarks=use_landmarks,
        report=report,
    )
    raise typer.Exit(follow(register_all(items, out, options, jobs=jobs), len(items), out, as_json=as_json))


def follow(rows: Iterable["Row"], total: int, out: Path, *, as_json: bool = False) -> int:
    """Show a batch as it runs, sum it up, and return the exit status."""
    from nasion.cohort.folder import TABLE

    counts: Counter[str] = Counter()
    start = time.monotonic()
    try:
        for row in progress(rows, total, "Registering"):
            counts[row.status] += 1
            if as_json:
                print_json(row)
            elif row.status != "pass":
                say(f"{row.status}: {row.name}: {row.reason}")
    except KeyboardInterrupt:
        say(f"Interrupted after {counts.total():,} of {total:,}; their rows are in {out / TABLE}")
        return 130
    verdicts = ", ".join(f"{counts[status]:,} {status}" for status in ("pass", "review", "fail"))
    say(f"{verdicts} in {time.monotonic() - start:.1f} s: {out / TABLE}")
    return int(counts["fail"] > 0)
