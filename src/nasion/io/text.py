"""Lines of numbers, as OBJ, PLY and STL all hold them, read a block at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from nasion.core.types import Array
from nasion.io.checks import damaged

# Large enough to hide Python's overhead, small enough that a file's text never weighs on memory.
BLOCK_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Rows:
    """The numbers on R lines: all `values` in order, and each line's keyword index and count, both (R,)."""

    values: Array
    kinds: Array
    sizes: Array

    def numbers(self, kind: int) -> Array:
        """The values on lines of one kind."""
        return self.values[np.repeat(self.kinds == kind, self.sizes)]

    def points(self, kind: int) -> Array:
        """(N, 3): the first three values on each line of one kind."""
        chosen = self.kinds == kind
        if (self.sizes[chosen] < 3).any():
            raise damaged("a vertex has fewer than three coordinates")
        starts = (np.cumsum(self.sizes) - self.sizes)[chosen]
        return self.values[starts[:, None] + np.arange(3)]


def read_rows(file: BinaryIO, *keywords: bytes) -> Iterator[Rows]:
    """The rest of `file`: lines that start with a keyword (7 letters at most), or all if none is given.

    Decimal commas are understood, `nan` and `inf` become NaN, and `7/8/9` is 7. A `#` starts a comment, and a
    backslash continues a line.
    """
    from nasion.io.tokenizer import tokenize

    words = np.array([int.from_bytes(keyword) for keyword in keywords], np.int64)
    while block := _next_block(file):
        if b"\0" in block:
            raise damaged("it holds binary data or UTF-16 where plain text belongs")
        room = len(block) // 2 + 1
        values, kinds, sizes = np.empty(room), np.empty(room, np.int8), np.empty(room, np.int64)
        text = np.frombuffer(block + b"\n\n", np.uint8)
        value_count, row_count, bad = tokenize(text, words, values, kinds, sizes)
        if bad >= 0:
            word = re.split(rb"\s", block[bad : bad + 30])[0].decode("latin-1")
            line = _line_number(file, file.tell() - len(block) + bad)
            raise damaged(f"line {line:,} has {word!r} where a number belongs")
        yield Rows(values[:value_count], kinds[:row_count], sizes[:row_count])


def tail(file: BinaryIO) -> bytes:
    """The last few dozen lines, where a file shows whether it was cut short."""
    file.seek(max(0, file.seek(0, 2) - 4096))
    return file.read()


def _next_block(file: BinaryIO) -> bytes:
    parts = [file.read(BLOCK_BYTES).removeprefix(BOM_UTF8) + file.readline()]
    while parts[-1].endswith((b"\\\n", b"\\\r\n")):
        parts.append(file.readline())
    return b"".join(parts)


def _line_number(file: BinaryIO, offset: int) -> int:
    file.seek(0)
    blocks = (file.read(min(BLOCK_BYTES, offset - start)) for start in range(0, offset, BLOCK_BYTES))
    return 1 + sum(block.count(b"\n") for block in blocks)
