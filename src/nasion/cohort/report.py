"""`report.html`: every scan's picture and verdict, worst first."""

import os
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from urllib.parse import quote

from nasion.cohort.folder import REPORT, Cohort, Outputs
from nasion.cohort.outputs import starts_with
from nasion.cohort.rows import WORST_FIRST, Row
from nasion.io import atomic_write

SIGNATURE = b"<!doctype html><!-- nasion report -->"


def has_report(out: Path) -> bool:
    return starts_with(out / REPORT, SIGNATURE)


def write_report(cohort: Cohort) -> None:
    """The page has no scripts, and loads nothing but the pictures beside it."""
    rows = sorted(cohort.rows, key=lambda row: (WORST_FIRST.index(row.status), row.coverage or 0))
    statuses = [row.status for row in rows]
    page = Template(files("nasion.cohort").joinpath("report.html").read_text(encoding="utf-8")).substitute(
        title=escape(cohort.folder.resolve().name),
        total=f"{len(rows):,} scan{'s' * (len(rows) != 1)}",
        counts="".join(_badge(status, f"{statuses.count(status):,} {status}") for status in WORST_FIRST),
        cards="\n".join(_card(cohort.folder, row) for row in rows),
        made_by=escape(f"nasion {cohort.record.get('nasion')}, model {cohort.record.get('model_hash')}"),
    )
    with atomic_write(cohort.folder / REPORT) as temporary:
        temporary.write_bytes(SIGNATURE + b"\n" + page.encode(errors="replace"))


def _card(out: Path, row: Row) -> str:
    picture = Outputs.named(row.name).picture
    name = f'<span title="{escape(row.input)}">{escape(row.name)}</span>'
    parts = [f"<h2>{name}{_badge(row.status, row.status)}</h2>"]
    if (out / picture).is_file():
        image = f'<img src="{_url(picture)}" loading="lazy" alt="The scan and its registered mesh">'
        parts.append(f'<a href="{_url(picture)}">{image}</a>')
    if row.reason:
        parts.append(f"<p>{escape(row.reason)}</p>")
    if row.coverage is not None:
        figures = {
            "Coverage": f"{row.coverage:.0%}",
            "Residual": "withheld" if row.residual_mm is None else f"{row.residual_mm:.2f} mm",
            "Unit": escape(row.unit or "unknown"),
        }
        if row.mesh and row.landmarks:
            figures["Files"] = f'<a href="{_url(row.mesh)}">mesh</a>, <a href="{_url(row.landmarks)}">landmarks</a>'
        parts.append(f"<dl>{''.join(f'<div><dt>{k}</dt><dd>{v}</dd></div>' for k, v in figures.items())}</dl>")
    return f"<article>{''.join(parts)}</article>"


def _badge(status: str, text: str) -> str:
    return f'<b class="{status}">{text}</b>'


def _url(relative: str) -> str:
    return quote(os.fsencode(relative))
