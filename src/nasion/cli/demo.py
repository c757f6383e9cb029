"""`nasion demo`"""

from pathlib import Path
from typing import Annotated

import typer

from nasion.cli.options import Jobs
from nasion.cli.output import printable, progress
from nasion.cli.register import follow

SCAN_COUNT = 6


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write.")] = Path("nasion-demo"),
    jobs: Jobs = None,
) -> None:
    """Simulate a few raw scans, register them and write a report."""
    import numpy as np

    from nasion.cohort.folder import REPORT
    from nasion.cohort.registering import Options, prepare_folder, register_all
    from nasion.io import find_inputs, write_mesh
    from nasion.model.face_model import FaceModel
    from nasion.simulate.demo import demo_scans

    options = Options(report=True)
    prepare_folder(out, options)
    paths = [out / "scans" / f"simulated-{n + 1}.{('ply', 'obj')[n % 2]}" for n in range(SCAN_COUNT)]
    scans = demo_scans(FaceModel.load(), SCAN_COUNT, np.random.default_rng(0))
    for path, scan in zip(paths, progress(scans, SCAN_COUNT, "Simulating"), strict=True):
        if not path.exists():
            write_mesh(path, scan.vertices, scan.triangles)
    status = follow(register_all(find_inputs(paths), out, options, jobs=jobs), SCAN_COUNT, out)
    if (out / REPORT).exists():
        print(printable(str(out / REPORT)))
    raise typer.Exit(status)
