"""Stanford PLY, as text or binary in either byte order."""

import struct
from codecs import BOM_UTF8
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from nasion.core.errors import ReadError
from nasion.core.types import Array
from nasion.io.checks import check_vertex_count, damaged
from nasion.io.polygons import triangulate
from nasion.io.text import read_rows

# The codes mean the same to NumPy and to `struct`.
TYPES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd", strict=True)),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32"), "bBhHiI", strict=True)),
    **{"int64": "q", "uint64": "Q", "float16": "e", "float32": "f", "float64": "d"},
}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
MAX_HEADER_BYTES = 1 << 20


@dataclass(frozen=True)
class Element:
    """`properties` maps a name to the type of its values and, for a list, the type of its length."""

    name: str
    count: int
    properties: dict[str, tuple[str, str | None]]


@dataclass(frozen=True, eq=False)
class Column:
    """One property of N records: all its `values` in order, and the (N,) number in each record."""

    values: Array
    sizes: Array


def read(file: BinaryIO) -> tuple[Array, Array]:
    """(V, 3) vertices and (T, 3) triangles."""
    elements = read_elements(file)
    vertex, face = elements.get("vertex", {}), elements.get("face", {})
    if not all(axis in vertex and (vertex[axis].sizes == 1).all() for axis in "xyz"):
        raise damaged("it has no vertices with x, y and z")
    vertices = np.stack([vertex[axis].values.ravel() for axis in "xyz"], axis=1, dtype=np.float64)
    if not face:
        return vertices, np.empty((0, 3), np.int32)
    corners = face.get("vertex_indices") or face.get("vertex_index")
    if corners is None:
        raise damaged("its faces have no `vertex_indices`")
    return vertices, triangulate(corners.values, corners.sizes)


def read_elements(file: BinaryIO) -> dict[str, dict[str, Column]]:
    """Every property of every element that has records, by name."""
    elements, is_text = _read_header(file)
    body = bytearray() if is_text else file.read()
    if isinstance(body, bytearray):
        # Text becomes a binary body in which every value is a double.
        for rows in read_rows(file):
            body += rows.values.tobytes()
    result, offset = {}, 0
    for element in elements:
        if element.count and element.properties:
            result[element.name], offset = _read_element(body, offset, element)
    if offset < len(body) and (is_text or body[offset:].strip(b"\0\r\n ")):
        raise damaged("it holds more data than its header declares")
    return result


def _read_header(file: BinaryIO) -> tuple[list[Element], bool]:
    if file.readline(80).removeprefix(BOM_UTF8).strip().lower() != b"ply":
        raise ReadError("it does not start with `ply`, so it is not PLY; check its extension or export it again")
    elements: list[Element] = []
    encoding = ""

    def code(name: str) -> str:
        return BYTE_ORDERS[encoding] + ("d" if encoding == "ascii" else TYPES[name])

    while line := file.readline(max(0, MAX_HEADER_BYTES - file.tell())).decode("latin-1"):
        match line.lower().split():
            case ["end_header"]:
                return elements, encoding == "ascii"
            case ["format", name, _] if name in BYTE_ORDERS and not encoding:
                encoding = name
            case ["element", name, count] if encoding and count.isdecimal() and len(count) < 20:
                elements.append(Element(name, int(count), {}))
                if name == "vertex":
                    check_vertex_count(int(count))
            case ["property", "list", size, kind, name] if elements and size in TYPES and kind in TYPES:
                _declare(elements[-1], name, code(kind), code(size))
            case ["property", kind, name] if elements and kind in TYPES:
                _declare(elements[-1], name, code(kind), None)
            case ["format" | "element" | "property", *_]:
                raise damaged(f"its header has the invalid line {line.strip()[:60]!r}")
    raise damaged("its header is truncated: `end_header` is missing")


def _declare(element: Element, name: str, kind: str, size: str | None) -> None:
    if name in element.properties:
        raise damaged(f"its header declares the property {name!r} twice")
    element.properties[name] = kind, size


def _read_element(body: bytes | bytearray, offset: int, element: Element) -> tuple[dict[str, Column], int]:
    """An element's columns and the offset after it. Records that are all like the first are only viewed."""
    smallest = sum(struct.calcsize(size or kind) for kind, size in element.properties.values())
    if offset + smallest * element.count > len(body):
        raise _truncated(element)
    first, end = _walk(body, offset, element, 1)
    stride = end - offset

    def view(kind: str, start: int, width: int) -> Array:
        return np.ndarray((element.count, width), kind, body, start, (stride, struct.calcsize(kind)))

    if offset + stride * element.count <= len(body):
        columns, start = {}, offset
        for name, (kind, size) in element.properties.items():
            width = len(first[name].values)
            if size:
                if (view(size, start, 1) != width).any():
                    break
                start += struct.calcsize(size)
            columns[name] = Column(view(kind, start, width), np.broadcast_to(width, element.count))
            start += width * struct.calcsize(kind)
        else:
            return columns, offset + stride * element.count
    return _walk(body, offset, element, element.count)


def _walk(body: bytes | bytearray, offset: int, element: Element, count: int) -> tuple[dict[str, Column], int]:
    """Read `count` records one by one, as lists of mixed lengths require."""
    fields: list[tuple[int, Any, bytearray, list[int]]] = [
        (struct.calcsize(kind), size and struct.Struct(size), bytearray(), [])
        for kind, size in element.properties.values()
    ]
    for _ in range(count):
        for item_bytes, size, values, sizes in fields:
            length = 1
            if size:
                if offset + size.size > len(body):
                    raise _truncated(element)
                (length,) = size.unpack_from(body, offset)
                offset += size.size
            end = offset + length * item_bytes
            if not offset <= end <= len(body) or length % 1:
                raise _truncated(element)
            values += body[offset : int(end)]
            sizes.append(int(length))
            offset = int(end)
    return {
        name: Column(np.frombuffer(values, kind), np.array(sizes))
        for (name, (kind, _)), (_, _, values, sizes) in zip(element.properties.items(), fields, strict=True)
    }, offset


def _truncated(element: Element) -> ReadError:
    return damaged(f"it is truncated: the {element.count:,} {element.name!r} records it declares are not all there")


def write(file: BinaryIO, vertices: Array, triangles: Array, uv: Array | None, flags: dict[str, Array]) -> None:
    """Coordinates are doubles, since a scan may lie far from its origin."""
    columns = [(axis, "double", values) for axis, values in zip("xyz", vertices.T, strict=True)]
    if uv is not None:
        columns += [(axis, "float", values) for axis, values in zip("st", uv.T, strict=True)]
    columns += [(name, "uchar", values) for name, values in flags.items()]
    records = np.empty(len(vertices), [(name, "<" + TYPES[kind]) for name, kind, _ in columns])
    for name, _, values in columns:
        records[name] = values
    faces = np.empty(len(triangles), [("size", "u1"), ("corners", "<i4", 3)])
    faces["size"], faces["corners"] = 3, triangles
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(records)}",
        *(f"property {kind} {name}" for name, kind, _ in columns),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    file.writelines(["\n".join(header).encode(), records.tobytes(), faces.tobytes()])
