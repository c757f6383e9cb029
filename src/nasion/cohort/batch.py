"""Running a job over many scans into one result folder, without losing anything that is there."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from nasion import __version__
from nasion.cohort.folder import FORMAT_VERSION, TABLE, Cohort, Outputs
from nasion.cohort.outputs import Outcome, are_foreign, remove_results, write_outputs
from nasion.cohort.parallel import ordered_map
from nasion.cohort.rows import Row, append_row, write_rows
from nasion.core.errors import NasionError
from nasion.io import Input, atomic_write
from nasion.io.inputs import RESULT_ENTRIES, RESULT_MARKER, free_names, locate, name_key

Job = Callable[[Input], Outcome]


def claim_folder(out: Path, settings: dict[str, Any]) -> None:
    """Make `out` a result folder, or check that it is one made with the same `settings`."""
    if (out / RESULT_MARKER).exists():
        record = Cohort.open(out).record
        for key, value in settings.items():
            if record.get(key) != value:
                raise NasionError(
                    f"{out}: its results were made with {key} {json.dumps(record.get(key))}, "
                    f"not {json.dumps(value)}; use the same options and model, or another output folder"
                )
        return
    if out.is_file():
        raise NasionError(f"{out}: it is a file; give a folder for the results")
    for entry in RESULT_ENTRIES:
        if os.path.lexists(out / entry):
            raise NasionError(f"{out / entry}: nasion did not write this; move it, or use another output folder")
    with atomic_write(out / RESULT_MARKER) as temporary:
        record = {"format": FORMAT_VERSION, "nasion": __version__, **settings}
        temporary.write_text(json.dumps(record, indent=2) + "\n")


def run_batch(job: Job, items: Sequence[Input], out: Path, *, jobs: int | None = None) -> Iterator[Row]:
    """Yield a row for each item in order, once it is in the table of the claimed folder `out`.

    Rows of earlier runs stay, unless their input is among `items`.
    """
    out = out.resolve()
    table = {locate(out / row.input): row for row in Cohort.open(out).rows}
    places = [locate(item.path) for item in items]
    items = _assign_names(items, places, table, out)
    write_rows(out / TABLE, table.values())
    rows = ordered_map(partial(_process, job, out), items, jobs=jobs, on_crash=partial(_crashed, out))
    with closing(rows):
        for place, row in zip(places, rows, strict=True):
            earlier, table[place] = table.get(place), row
            if earlier is None:
                append_row(out / TABLE, row)
            elif earlier != row:
                write_rows(out / TABLE, table.values())
            if row.status == "fail":
                remove_results(out, Outputs.named(row.name))
            yield row
    for place in places:
        table[place] = table.pop(place)
    write_rows(out / TABLE, table.values())


def _assign_names(items: Sequence[Input], places: list[Path], table: dict[Path, Row], out: Path) -> list[Input]:
    """An input keeps the name it had. None gets another row's name, or that of a file that is not ours."""
    taken = {name_key(row.name) for row in table.values()}
    named = []
    for item, place in zip(items, places, strict=True):
        fresh = free_names(item, taken)
        name = table[place].name if place in table else next(fresh)
        while are_foreign(out, Outputs.named(name)):
            name = next(fresh)
        named.append(replace(item, name=name))
    return named


def _process(job: Job, out: Path, item: Input) -> Row:
    files = Outputs.named(item.name)
    try:
        (out / files.picture).unlink(missing_ok=True)
        outcome = job(item)
        write_outputs(out, files, outcome)
    except (NasionError, OSError) as error:
        return _bare_row(out, item, str(error))
    except MemoryError:
        return _bare_row(out, item, "out of memory; use fewer --jobs, or decimate the scan")
    except Exception as error:
        return _bare_row(out, item, f"unexpected {type(error).__name__}: {error}; please report this")
    result = outcome.registration
    row = replace(
        _bare_row(out, item, result.reason),
        coverage=round(float(result.coverage), 3),
        residual_mm=None if result.residual_mm is None else round(float(result.residual_mm), 3),
        unit=result.unit,
    )
    if result.status == "fail":
        return row
    return replace(row, status=result.status, mesh=files.mesh, landmarks=files.landmarks, codes=files.codes)


def _crashed(out: Path, item: Input) -> Row:
    return _bare_row(out, item, "the worker crashed or ran out of memory on this scan; try it alone")


def _bare_row(out: Path, item: Input, reason: str) -> Row:
    """A row with no outputs, which is a failed one."""
    # An input that was given by a relative path stays findable when the whole study is moved.
    place = locate(item.path)
    if not item.path.is_absolute() and place.drive == out.drive:
        place = Path(os.path.relpath(place, out))
    return Row(input=place.as_posix(), status="fail", reason=" ".join(reason.split()), name=item.name)
