"""What a scan file holds and what is wrong with it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nasion.core.errors import ReadError
from nasion.core.types import Scan
from nasion.io.formats import read
from nasion.io.polygons import weld


@dataclass(frozen=True)
class Summary:
    """Counts for one file, or the `error` that kept it from being read.

    `extent` is the size along x, y and z in the file's own unit; None if every point is NaN.
    """

    input: str
    format: str | None = None
    vertices: int | None = None
    triangles: int | None = None
    extent: tuple[float, ...] | None = None
    nan_points: int | None = None
    duplicate_vertices: int | None = None
    zero_area_triangles: int | None = None
    error: str | None = None


def summarise(path: Path) -> Summary:
    try:
        scan = read(path)
    except ReadError as error:
        return Summary(str(path), error=str(error))
    points = scan.vertices[~np.isnan(scan.vertices).any(axis=1)]
    with np.errstate(over="ignore", invalid="ignore"):
        return Summary(
            input=str(path),
            format=path.suffix[1:].upper(),
            vertices=len(scan.vertices),
            triangles=len(scan.triangles),
            extent=tuple(np.ptp(points, axis=0).tolist()) if len(points) else None,
            nan_points=len(scan.vertices) - len(points),
            duplicate_vertices=len(points) - len(weld(points)[0]),
            zero_area_triangles=_count_zero_areas(scan),
        )


def _count_zero_areas(scan: Scan) -> int:
    count = 0
    for block in np.array_split(scan.triangles, len(scan.triangles) // 100_000 + 1):
        a, b, c = scan.vertices[block.T]
        count += int((np.cross(b - a, c - a) == 0).all(axis=1).sum())
    return count
