"""Wavefront OBJ."""

from typing import BinaryIO

import numpy as np

from nasion.core.errors import NasionError, ReadError
from nasion.core.types import Array
from nasion.io.checks import check_vertex_count
from nasion.io.polygons import triangulate
from nasion.io.text import read_rows, tail

VERTEX, FACE = 0, 1


def read(file: BinaryIO) -> tuple[Array, Array]:
    """(V, 3) vertices and (T, 3) triangles. Vertices are never split at texture seams."""
    vertex_blocks, triangle_blocks, count = [], [], 0
    for rows in read_rows(file, b"v", b"f"):
        vertex_blocks.append(rows.points(VERTEX))
        faces, corners = rows.kinds == FACE, rows.numbers(FACE)
        sizes = rows.sizes[faces]
        if (corners < 0).any():
            defined = count + np.cumsum(~faces)[faces]
            corners = np.where(corners < 0, corners + np.repeat(defined, sizes) + 1, corners)
        triangle_blocks.append(triangulate(corners - 1, sizes))
        count += len(vertex_blocks[-1])
        check_vertex_count(count)
    if count == 0:
        raise ReadError("it has no `v` lines, so it is not an OBJ scan; check its extension or export it again")
    triangles = np.concatenate(triangle_blocks)
    if _cut_short(tail(file), count, triangles):
        raise ReadError(
            "it stops in the middle of a line, so it looks truncated; copy or export the file again "
            "(if it is complete, add a line break at its end)"
        )
    return np.concatenate(vertex_blocks), triangles


def _cut_short(ending: bytes, vertex_count: int, triangles: Array) -> bool:
    """OBJ declares no counts, and some writers omit the last line break, so it takes a second sign."""
    *lines, last = ending.replace(b"\r", b"\n").split(b"\n")
    if not last.strip() or last.startswith(b"#"):
        return False
    if len(triangles):
        return not np.bincount(triangles.ravel(), minlength=vertex_count).all()
    return _layout(last) not in {_layout(line) for line in lines if line.startswith((b"v ", b"vn "))}


def _layout(line: bytes) -> tuple[int, int]:
    """A line's number of words, and the decimal places of its last."""
    words = line.replace(b",", b".").split()
    return len(words), len(words[-1].partition(b".")[2])


def write(file: BinaryIO, vertices: Array, triangles: Array, uv: Array | None, flags: dict[str, Array]) -> None:
    if flags:
        raise NasionError(f"OBJ cannot hold the vertex flags {', '.join(flags)}; write PLY instead")
    _write_lines(file, "v %.12g %.12g %.12g\n", vertices)
    if uv is None:
        _write_lines(file, "f %d %d %d\n", triangles + 1)
    else:
        _write_lines(file, "vt %.7g %.7g\n", uv)
        _write_lines(file, "f %d/%d %d/%d %d/%d\n", np.repeat(triangles + 1, 2, axis=1))


def _write_lines(file: BinaryIO, line: str, table: Array) -> None:
    for block in np.array_split(table, len(table) // 50_000 + 1):
        file.write((line * len(block) % tuple(block.ravel().tolist())).encode())
