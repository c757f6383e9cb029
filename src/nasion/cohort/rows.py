"""The rows of `results.csv`."""

import csv
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any, TextIO

from nasion.core.errors import ReadError
from nasion.io import atomic_write
from nasion.registration.result import Status

WORST_FIRST: tuple[Status, ...] = ("fail", "review", "pass")
# A spreadsheet would run a cell that starts with one of these. The apostrophe guards it, and itself.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


@dataclass(frozen=True, kw_only=True)
class Row:
    """The verdict on one input. `out / path` finds each of its files; a failed row has no outputs."""

    input: str
    status: Status
    reason: str = ""
    mesh: str | None = None
    landmarks: str | None = None
    codes: str | None = None
    coverage: float | None = None
    residual_mm: float | None = None
    unit: str | None = None
    name: str


COLUMNS = [field.name for field in fields(Row)]


def read_rows(path: Path) -> list[Row]:
    """Strict, because the table is rewritten from these rows: what was not understood would be lost."""
    with _open(path, "r") as file:
        try:
            header, *lines = (cells for cells in csv.reader(file) if cells)
            if header != COLUMNS:
                raise ValueError(f"its columns are not {','.join(COLUMNS)}")
            return [_parse(cells) for cells in lines]
        except (ValueError, csv.Error) as error:
            raise ReadError(
                f"{path}: it is not as nasion wrote it ({error}); restore it, or register into another folder"
            ) from None


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    with atomic_write(path) as temporary, _open(temporary, "w") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *map(_cells, rows)])


def append_row(path: Path, row: Row) -> None:
    with _open(path, "a") as file:
        csv.writer(file, lineterminator="\n").writerow(_cells(row))


def _open(path: Path, mode: Any) -> TextIO:
    encoding = "utf-8-sig" if mode == "r" else "utf-8"
    return path.open(mode, encoding=encoding, errors="surrogateescape", newline="")


def as_text(cell: Any) -> Any:
    """A cell that a spreadsheet will not run."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _cells(row: Row) -> list[Any]:
    return [as_text(cell) for cell in astuple(row)]


def _parse(cells: list[str]) -> Row:
    if len(cells) != len(COLUMNS):
        raise ValueError(f"the row of {cells[0]!r} has {len(cells)} cells")
    row: dict[str, Any] = {
        column: float(cell) if column in ("coverage", "residual_mm") else cell.removeprefix("'")
        for column, cell in zip(COLUMNS, cells, strict=True)
        if cell
    }
    if row.get("status") not in WORST_FIRST or not {"input", "name"} <= set(row):
        raise ValueError(f"the row of {cells[0]!r} lacks its input, status or name")
    # Names decide which files are replaced and removed.
    name = Path(f"{row['name']}.ply")
    if name.anchor or ".." in name.parts:
        raise ValueError(f"the name {row['name']!r} leads out of the folder")
    return Row(**row)
