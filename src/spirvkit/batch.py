"""Many modules at once: on all cores, or on any `concurrent.futures.Executor`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from spirvkit import pipeline
from spirvkit.errors import Error, InternalError, UsageError, error_for
from spirvkit.options import Options
from spirvkit.pipeline import Result

if TYPE_CHECKING:
    from concurrent.futures import Executor

# A small shader takes little longer than sending it to a worker, so work travels in chunks.
_LARGEST_CHUNK: Final = 16
_CHUNKS_PER_WORKER: Final = 8


class WorkerLostError(InternalError):
    """The worker that had this module gave no answer, even when it had no other."""


def optimize_many(
    sources: Iterable[bytes | str],
    options: Options | None = None,
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
) -> list[Result | Error]:
    """Optimize each module. One that fails has its error in its place, and does not stop the others.

    Without an `executor`, `jobs` processes do the work, by default one for each core. With one, `jobs`
    says how many workers it has, so that the work is cut finely enough; it is not shut down.
    """
    outcomes: list[Result | Error] = []
    run_each(
        partial(pipeline.optimize, options=options or Options()),
        list(sources),
        lambda _, outcome: outcomes.append(outcome),
        executor=executor,
        jobs=jobs,
    )
    return outcomes


def run_each(
    work: Callable[[Any], Any],
    items: Sequence[Any],
    take: Callable[[int, Any], None],
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
) -> None:
    """Call `take`, here and in order, with each index and what `work` gave for that item, or its `Error`."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"the number of jobs must be positive, not {jobs}")
    workers = min(jobs or _usable_cores(), len(items))
    if workers == 0 or (workers == 1 and executor is None):
        for index, item in enumerate(items):
            take(index, _attempt(work, item))
        return
    size = max(1, min(_LARGEST_CHUNK, len(items) // (workers * _CHUNKS_PER_WORKER)))
    chunks = [items[start : start + size] for start in range(0, len(items), size)]
    run = _Run(work, chunks, executor, workers)
    try:
        for number in range(len(chunks)):
            for offset, outcome in enumerate(run.outcomes_of(number)):
                take(number * size + offset, outcome)
    finally:
        run.close()


class _Run:
    """When a worker dies, a process pool fails all that it was given, so the culprit is not known.

    The first failed chunk is therefore run again item by item, with nothing else in flight, and only
    then are the other failed chunks sent again.
    """

    def __init__(
        self, work: Callable[[Any], Any], chunks: list[Sequence[Any]], executor: Executor | None, workers: int
    ) -> None:
        self._work = work
        self._chunks = chunks
        self._workers = workers
        self._owns_executor = executor is None
        self._executor: Any = _start_pool(workers) if executor is None else executor
        self._futures: dict[int, Any] = {}

    def outcomes_of(self, number: int) -> list[Any]:
        """To be called for each chunk in turn."""
        if number not in self._futures:
            for later in range(number, len(self._chunks)):
                if later not in self._futures:
                    self._futures[later] = self._submit(self._chunks[later])
        future = self._futures.pop(number)
        if future.exception() is None:
            return list(future.result())
        self._recover()
        return [self._run_alone(item) for item in self._chunks[number]]

    def close(self) -> None:
        if self._owns_executor:
            self._executor.shutdown(cancel_futures=True)
        else:
            for future in self._futures.values():
                future.cancel()

    def _run_alone(self, item: Any) -> Any:
        future = self._submit([item])
        failure = future.exception()
        if failure is None:
            return future.result()[0]
        self._recover()
        return WorkerLostError(
            f"the worker died or could not be reached ({type(failure).__name__}: {failure})"
        )

    def _submit(self, chunk: Sequence[Any]) -> Any:
        from concurrent.futures import BrokenExecutor, Future

        try:
            return self._executor.submit(_attempt_all, self._work, chunk)
        except BrokenExecutor as failure:
            failed: Future[Any] = Future()
            failed.set_exception(failure)
            return failed

    def _recover(self) -> None:
        if self._owns_executor:
            self._executor.shutdown()
            self._executor = _start_pool(self._workers)
            self._futures = {
                number: future
                for number, future in self._futures.items()
                if future.done() and future.exception() is None
            }


def _attempt(work: Callable[[Any], Any], item: Any) -> Any:
    try:
        return work(item)
    except Exception as fault:
        return error_for(fault).with_traceback(None)  # the frames hold the whole module


def _attempt_all(work: Callable[[Any], Any], chunk: Sequence[Any]) -> list[Any]:
    return [_attempt(work, item) for item in chunk]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_pool(workers: int) -> Any:
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(workers, initializer=_prepare_worker)


def _prepare_worker() -> None:
    """A worker writes no files, so it may end at once and in silence: on Ctrl-C, or with its parent."""
    import signal
    import threading

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    import multiprocessing

    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)
