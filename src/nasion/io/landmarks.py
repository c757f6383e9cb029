"""Named points as CSV: `name,x,y,z`."""

import csv
import re
from pathlib import Path

import numpy as np

from nasion.core.errors import ReadError
from nasion.core.types import Landmarks
from nasion.io.atomic import atomic_write
from nasion.io.checks import reading
from nasion.io.table import read_table

SUFFIX = ".landmarks.csv"
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
NOT_PLACED = {"", "na", "n/a", "#n/a", "nan"}


def read_landmarks(path: str | Path) -> Landmarks:
    """(3,) points by name. Names become lower case with `_` for spaces; points never placed are left out."""
    landmarks: Landmarks = {}
    marks: set[str] = set()
    with reading(Path(path)):
        rows = read_table(Path(path), ("name", "x", "y", "z"), aliases={"name": ("landmark", "label")})
        for line, row in rows.items():
            name = "_".join(row["name"].lower().split())
            cells = [row[axis].replace("\N{MINUS SIGN}", "-") for axis in "xyz"]
            if all(cell.lower() in NOT_PLACED for cell in cells):
                continue
            for axis, cell in zip("xyz", cells, strict=True):
                if not NUMBER.fullmatch(cell):
                    raise ReadError(f"line {line} has {cell!r} for {axis}; write a plain number such as -12.5")
                marks |= set(cell) & set(".,")
                if len(marks) > 1:
                    raise ReadError(
                        f"line {line} has {cell!r}, but earlier numbers have the other decimal mark; "
                        "use one mark, and no thousands separators"
                    )
            if not name or name in landmarks:
                raise ReadError(f"line {line} has the name {name!r}; give every point a name of its own")
            landmarks[name] = np.array([float(cell.replace(",", ".")) for cell in cells])
        if not landmarks:
            raise ReadError("it has no points; add a row `name,x,y,z` for each")
    return landmarks


def write_landmarks(path: str | Path, landmarks: Landmarks) -> None:
    """Write (3,) points in full precision, atomically."""
    with atomic_write(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["name", "x", "y", "z"])
        writer.writerows([name, *map(float, point)] for name, point in landmarks.items())
