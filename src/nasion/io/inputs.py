"""From files, folders and manifests to a list of scans."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from nasion.core.errors import ReadError
from nasion.io.checks import reading
from nasion.io.formats import is_scan
from nasion.io.table import read_table

MODEL_MARKER = "model.json"
RESULT_MARKER = "nasion.json"
# All that nasion writes beside the marker. Anything else in a result folder is the user's.
RESULT_ENTRIES = ("results.csv", "report.html", "template.ply", "meshes", "landmarks", "codes", "pictures")
ANSWERS = {"": None} | dict.fromkeys(("yes", "y", "true", "1"), True)
ANSWERS |= dict.fromkeys(("no", "n", "false", "0"), False)


@dataclass(frozen=True)
class Input:
    """One scan, with the labels that a manifest gave it.

    `name` is for its outputs: relative, with forward slashes and no extension, and unique even in a file
    system that ignores case.
    """

    path: Path
    name: str
    subject: str | None = None
    neutral: bool | None = None
    expression: str | None = None


def find_inputs(inputs: Iterable[str | Path], *, exclude: Path | None = None) -> list[Input]:
    """The scans in files, folders (recursive, sorted, without the subfolder `exclude`) and CSV manifests.

    Each is listed once. Scans in other formats and files that a manifest names in vain are listed too, so
    that reading them can say what is wrong.
    """
    found: dict[Path, Input] = {}
    taken: set[str] = set()
    for path in map(Path, inputs):
        with reading(path):
            for item in _expand(path, exclude):
                if (place := locate(item.path)) not in found:
                    found[place] = replace(item, name=next(free_names(item, taken)))
    return list(found.values())


def locate(path: Path) -> Path:
    """One spelling for each file. Two links to the same file stay two inputs."""
    return path.parent.resolve() / path.name


def free_names(item: Input, taken: set[str]) -> Iterator[str]:
    """Those of `scan`, `scan_obj`, `scan_obj_2`... whose `name_key` is not in `taken`, adding each."""
    longer = item.name + item.path.suffix.lower().replace(".", "_")
    for name in chain([item.name, longer], (f"{longer}_{number}" for number in count(2))):
        if name_key(name) not in taken:
            taken.add(name_key(name))
            yield name


def name_key(name: str) -> str:
    """Equal for names that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def _expand(path: Path, exclude: Path | None) -> list[Input]:
    path.stat()
    if path.is_dir():
        files = _walk(path, {exclude.resolve()} if exclude else set())
        if not (items := [Input(file, _name(file, path)) for file in files]):
            raise ReadError("there is no scan in this folder; nasion reads OBJ, PLY and STL")
        return items
    return _read_manifest(path) if path.suffix.lower() in (".csv", ".tsv") else [Input(path, path.stem)]


def _walk(folder: Path, closed: set[Path]) -> Iterator[Path]:
    closed.add(folder.resolve())
    ours = RESULT_ENTRIES if (folder / RESULT_MARKER).exists() else ()
    with reading(folder):
        entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name in ours:
            continue
        if not entry.is_dir():
            if is_scan(entry):
                yield entry
        elif entry.resolve() not in closed and not (entry / MODEL_MARKER).exists():
            yield from _walk(entry, closed)


def _name(path: Path, root: Path) -> str:
    inside = path.is_relative_to(root) and ".." not in path.relative_to(root).parts
    return (path.relative_to(root).parent / path.stem).as_posix() if inside else path.stem


def _read_manifest(manifest: Path) -> list[Input]:
    items = []
    for line, row in read_table(manifest, ["input"], aliases={"input": ("path", "file", "scan")}).items():
        if not row["input"] or "\0" in row["input"]:
            raise ReadError(f"line {line} names no scan; fill in its `input` or remove the row")
        if (neutral := row.get("neutral", "")).lower() not in ANSWERS:
            raise ReadError(f"line {line} has {neutral!r} for `neutral`; write yes or no")
        path = manifest.parent / row["input"].replace("\\", "/")
        subject, expression = row.get("subject") or None, row.get("expression") or None
        items.append(Input(path, _name(path, manifest.parent), subject, ANSWERS[neutral.lower()], expression))
    if not items:
        raise ReadError("the manifest lists no scans; add a row for each")
    return items
