"""CSV tables as spreadsheets save them."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from nasion.core.errors import ReadError

DELIMITERS = ",;\t"


def read_table(
    path: Path, required: Sequence[str], *, aliases: Mapping[str, Sequence[str]] | None = None
) -> dict[int, dict[str, str]]:
    """The rows by line number, each a mapping from lower-case column name to trimmed text.

    The header is the first row that has the `required` columns, and that settles the delimiter too. A column
    that is absent may go by one of its `aliases`. Titles, blank rows and repeats of the header are left out.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ReadError("it is not UTF-8 text; save it as 'CSV UTF-8'") from None
    for delimiter in DELIMITERS:
        rows = _split(text, delimiter)
        for index, (_, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            for name, others in (aliases or {}).items():
                if found := next((other for other in (name, *others) if other in header), None):
                    header[header.index(found)] = name
            if set(required) <= set(header):
                if repeated := [name for name in required if header.count(name) > 1]:
                    raise ReadError(f"it has two columns named {repeated[0]!r}; remove one")
                return {line: _label(line, row, header) for line, row in rows[index + 1 :] if row != cells}
    raise ReadError(f"no row names the columns; add the header `{','.join(required)}`")


def _split(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise ReadError(f"line {reader.line_num} is not CSV ({error}); check its quotes") from None
    return [(line, cells) for line, cells in rows if any(cells)]


def _label(line: int, cells: list[str], header: list[str]) -> dict[str, str]:
    width = max(index for index, name in enumerate(header) if name) + 1
    if any(cells[width:]):
        raise ReadError(f"line {line} has more cells than the header; name each column, and quote values with commas")
    return {name: cell for name, cell in zip(header, cells + [""] * len(header), strict=False) if name}
