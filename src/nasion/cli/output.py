"""Results go to standard output; progress and messages go to standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any, TypeVar

Item = TypeVar("Item")

# How often a run whose output goes to a log says how far it is.
LOG_INTERVAL_S = 30


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_json(record: Any) -> None:
    """One dataclass as one line."""
    print(json.dumps(asdict(record)), flush=True)


def printable(text: str) -> str:
    """One line, with the control characters that file names may hold made visible."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Pass `items` on, showing a bar with the time left on a terminal, and a line now and then elsewhere."""
    if not sys.stderr.isatty():
        last = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() - last > LOG_INTERVAL_S:
                last = time.monotonic()
                say(f"{label}: {done:,} of {total:,}")
        return

    from rich import progress as bars
    from rich.console import Console

    columns = label, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn(), "left"
    console = Console(stderr=True, soft_wrap=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total)
