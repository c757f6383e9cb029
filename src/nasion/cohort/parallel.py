"""An ordered map over worker processes that outlives a crashed worker.

The standard pool will not do: when one of its workers dies, every pending task fails with it.
"""

import multiprocessing
import os
import pickle
import signal
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from nasion.core.errors import NasionError

Item = TypeVar("Item")
Result = TypeVar("Result")

# How far each worker may run ahead of a slow item, which bounds the results held in memory.
LOOKAHEAD = 32


def ordered_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    on_crash: Callable[[Item], Result] | None = None,
) -> Generator[Result, None, None]:
    """`map(function, items)` on `jobs` processes (by default one per core), each with one BLAS thread.

    One job or one item runs in this process. Otherwise `function` is pickled once per worker, and a script
    needs the `if __name__ == "__main__"` guard. An exception is raised here, in its item's turn. If a worker
    dies, `on_crash(item)` stands in for that one result; without it, NasionError is raised.
    """
    jobs = min(jobs or _core_count(), len(items))
    if jobs <= 1:
        controller = ThreadpoolController()
        for item in items:
            with controller.limit(limits=1):
                result = function(item)
            yield result
        return
    for item, outcome in zip(items, _outcomes(pickle.dumps(function), items, jobs), strict=True):
        if outcome is not None:
            result, error = outcome
            if error is not None:
                raise error
            yield result
        elif on_crash is not None:
            yield on_crash(item)
        else:
            raise NasionError("a worker process crashed or ran out of memory; try fewer --jobs")


def _core_count() -> int:
    """The cores that this process may use, which on a cluster is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _outcomes(function: bytes, items: Sequence[Any], jobs: int) -> Generator[Any, None, None]:
    """For each item in order, (result, exception), or None if its worker died."""
    context = multiprocessing.get_context("spawn")
    workers: dict[Any, Any] = {}
    running: dict[Any, int] = {}
    finished: dict[int, Any] = {}
    sent = due = 0
    try:
        while due < len(items):
            while len(running) < jobs and sent < min(len(items), due + LOOKAHEAD * jobs):
                pipe = next((pipe for pipe in workers if pipe not in running), None)
                if pipe is None:
                    pipe, far_end = context.Pipe()
                    worker = context.Process(target=_serve, args=(function, far_end), daemon=True)
                    worker.start()
                    workers[pipe] = worker
                    far_end.close()
                with suppress(ConnectionError):  # a dead worker shows below, as the end of its pipe
                    pipe.send(items[sent])
                running[pipe] = sent
                sent += 1
            if due in finished:
                yield finished.pop(due)
                due += 1
            ready: list[Any] = wait(running, timeout=0 if due in finished or due == sent else None)
            for pipe in ready:
                index = running.pop(pipe)
                try:
                    finished[index] = pipe.recv()
                except (EOFError, OSError):
                    finished[index] = None
                    workers.pop(pipe).join()
    finally:
        for pipe, worker in workers.items():
            pipe.close()
            if pipe in running:
                worker.terminate()
        for worker in workers.values():
            worker.join()


def _serve(pickled: bytes, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    # The variables reach libraries that are loaded later; the call reaches those loaded already.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    threadpool_limits(1)
    function = pickle.loads(pickled)
    with suppress(EOFError, ConnectionError):  # the parent has finished, or was killed
        while True:
            item = pipe.recv()
            try:
                outcome: tuple[Any, Exception | None] = function(item), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                outcome = None, error
            pipe.send(outcome)
