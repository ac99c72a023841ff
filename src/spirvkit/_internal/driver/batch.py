"""Many modules at once: on all cores, or on any `concurrent.futures.Executor`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from functools import partial

from spirvkit._internal.base.errors import UsageError, WorkerLostError, error_for
from spirvkit._internal.base.hints import TYPE_CHECKING, Any, Final

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

# A small shader takes little longer than sending it to a worker, so work travels in chunks.
_LARGEST_CHUNK: Final = 48
_CHUNKS_PER_WORKER: Final = 4
_SECONDS_AHEAD: Final = 0.05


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
    attempt = partial(_attempt, work)
    run: _OwnRun | Workers | _ExecutorRun
    if workers == 0 or (executor is None and (workers == 1 or _is_daemon())):
        run = _OwnRun(attempt, items)
    elif executor is None:
        from spirvkit._internal.base.workers import Workers

        run = Workers(attempt, items, workers, partial(_chunk_size, workers))
    else:
        run = _ExecutorRun(attempt, items, executor, _chunk_size(workers, len(items)))
    try:
        for index in range(len(items)):
            take(index, run.outcome_of(index))
    finally:
        run.close()


class _OwnRun:
    """It works a little ahead, since taking turns with the writing of files would empty the CPU's caches."""

    def __init__(self, work: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self._work = work
        self._items = items
        self._outcomes: dict[int, Any] = {}

    def outcome_of(self, index: int) -> Any:
        if index not in self._outcomes:
            end = time.monotonic() + _SECONDS_AHEAD
            for ahead in range(index, len(self._items)):
                self._outcomes[ahead] = self._work(self._items[ahead])
                if time.monotonic() > end:
                    break
        return self._outcomes.pop(index)

    def close(self) -> None:
        pass


class _ExecutorRun:
    """When a chunk fails, the culprit is not known, so its items are sent again one by one."""

    def __init__(
        self, work: Callable[[Any], Any], items: Sequence[Any], executor: Executor, size: int
    ) -> None:
        self._work = work
        self._items = items
        self._executor = executor
        self._size = size
        self._futures = [self._submit(start, size) for start in range(0, len(items), size)]

    def outcome_of(self, index: int) -> Any:
        number, offset = divmod(index, self._size)
        future = self._futures[number]
        if future.exception() is not None:
            future, offset = self._submit(index, 1), 0
        failure = future.exception()
        if failure is None:
            return future.result()[offset]
        return WorkerLostError(
            f"the worker died or could not be reached ({type(failure).__name__}: {failure})"
        )

    def close(self) -> None:
        for future in self._futures:
            future.cancel()

    def _submit(self, start: int, count: int) -> Future[list[Any]]:
        from concurrent.futures import BrokenExecutor, Future

        try:
            return self._executor.submit(_apply_to_all, self._work, self._items[start : start + count])
        except BrokenExecutor as failure:
            failed: Future[list[Any]] = Future()
            failed.set_exception(failure)
            return failed


def _chunk_size(workers: int, items: int) -> int:
    return max(1, min(_LARGEST_CHUNK, items // (workers * _CHUNKS_PER_WORKER)))


def _attempt(work: Callable[[Any], Any], item: Any) -> Any:
    try:
        return work(item)
    except Exception as fault:
        return error_for(fault).with_traceback(None)  # the frames hold the whole module


def _apply_to_all(work: Callable[[Any], Any], chunk: Sequence[Any]) -> list[Any]:
    return [work(item) for item in chunk]


def _is_daemon() -> bool:
    """Such a process, as the workers of a `multiprocessing.Pool` are, may not start others."""
    from multiprocessing import current_process

    return current_process().daemon


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
