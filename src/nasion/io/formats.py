"""Which module reads or writes which extension."""

from pathlib import Path

import numpy as np

from nasion.core.errors import NasionError, ReadError
from nasion.core.types import Array, Scan
from nasion.io import obj, ply, stl
from nasion.io.atomic import atomic_write
from nasion.io.checks import MAX_BYTES, check_vertex_count, damaged, reading

READERS = {".obj": obj.read, ".ply": ply.read, ".stl": stl.read}
WRITERS = {".obj": obj.write, ".ply": ply.write}
# Clearly 3D data, so that in a folder they are reported rather than passed over.
UNREAD = {
    *(".3ds", ".3mf", ".abs", ".bnt", ".dae", ".drc", ".e57", ".fbx", ".glb", ".gltf", ".las", ".laz", ".off"),
    *(".om", ".pcd", ".ptx", ".tsb", ".usd", ".usdz", ".vrml", ".vtk", ".vtp", ".wrl", ".x3d", ".xyz"),
}


def is_scan(path: Path) -> bool:
    """Whether the name is that of a 3D scan, readable or not."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix in READERS or suffix in UNREAD


def read(path: str | Path) -> Scan:
    """A mesh or point cloud from OBJ, PLY or STL, with vertices in the file's order and polygons as fans.

    Coordinates that are not finite become NaN. A damaged file raises ReadError and is never read in part.
    """
    path = Path(path)
    with reading(path):
        size, suffix = path.stat().st_size, path.suffix.lower()
        if suffix == ".gz":
            raise ReadError("it is compressed; unpack it, and give the scan as OBJ, PLY or STL")
        if suffix not in READERS:
            raise ReadError(f"nasion does not read {suffix or 'such'} files; export the scan as OBJ, PLY or STL")
        if size == 0:
            raise damaged("it is empty")
        if size > MAX_BYTES:
            raise ReadError(f"it is larger than {MAX_BYTES / 1e9:g} GB; crop it to the head or decimate it")
        with path.open("rb") as file, np.errstate(invalid="ignore"):  # signalling NaNs are data here
            vertices, triangles = READERS[suffix](file)
            vertices = vertices.astype(np.float64, copy=False)
        check_vertex_count(len(vertices))
        if not len(vertices):
            raise damaged("it has no vertices")
        if triangles.max(initial=0) >= len(vertices):
            raise damaged(f"a face refers to a vertex beyond the {len(vertices):,} that the file has")
    vertices[np.isinf(vertices)] = np.nan
    return Scan(vertices, triangles)


def write_mesh(
    path: str | Path,
    vertices: Array,
    triangles: Array,
    *,
    uv: Array | None = None,
    flags: dict[str, Array] | None = None,
) -> None:
    """Write (V, 3) vertices and (T, 3) triangles as binary PLY or as OBJ, by extension, atomically.

    `uv` is (V, 2). Each of `flags` is (V,) bool and becomes a vertex property, which only PLY can hold.
    """
    writer = WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise NasionError(f"{path}: a mesh's name must end in .ply or .obj")
    mesh = Scan(vertices, triangles)
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        writer(file, mesh.vertices, mesh.triangles, uv, flags or {})
