"""The processes that share a batch.

Each has a pipe of its own. So a worker may be killed at any moment, even in the middle of an answer, and
the items that it took with it are known. A `ProcessPoolExecutor` gives neither.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from spirvkit._internal.base.errors import UsageError, WorkerLostError


class Workers:
    """Applies `work`, which must not raise, to `items`. `chunk_size` is given the number still waiting."""

    def __init__(
        self, work: Callable[[Any], Any], items: Sequence[Any], count: int, chunk_size: Callable[[int], int]
    ) -> None:
        self._work = work
        self._items = items
        self._count = count
        self._chunk_size = chunk_size
        self._waiting = deque(range(len(items)))
        self._workers: dict[Any, _Worker] = {}  # by pipe
        self._outcomes: dict[int, Any] = {}
        self._suspects: set[int] = set()

    def outcome_of(self, index: int) -> Any:
        while index not in self._outcomes:
            while self._waiting and len(self._workers) < self._count:
                worker = _Worker(self._work)
                self._workers[worker.pipe] = worker
                self._feed(worker)
            for pipe in wait(self._workers):
                self._hear(self._workers[pipe])
        return self._outcomes.pop(index)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.end()

    def _feed(self, worker: _Worker) -> None:
        """Only an idle worker is fed, as two processes that write to each other could wait for ever."""
        size = 1 if self._waiting[0] in self._suspects else self._chunk_size(len(self._waiting))
        worker.owed = [self._waiting.popleft() for _ in range(size)]
        with suppress(OSError):  # hearing from it will show that it died
            worker.pipe.send([self._items[index] for index in worker.owed])

    def _hear(self, worker: _Worker) -> None:
        try:
            outcomes = worker.pipe.recv()
        except (EOFError, OSError):
            self._bury(worker)
            return
        if not worker.has_started:
            worker.has_started = True  # which is all that its first message says
            return
        self._outcomes.update(zip(worker.owed, outcomes, strict=True))
        worker.owed = []
        if self._waiting:
            self._feed(worker)

    def _bury(self, worker: _Worker) -> None:
        """Each item gets a second chance, alone, since the system may kill any process."""
        del self._workers[worker.pipe]
        status = worker.end()
        if status >= 0 and not worker.has_started and multiprocessing.get_start_method() != "fork":
            raise UsageError(
                "a worker ended while it imported your main module, as each new process does here; "
                'call spirvkit under `if __name__ == "__main__":`, or pass jobs=1'
            )
        if worker.owed and worker.owed[0] in self._suspects:
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            self._outcomes[worker.owed.pop()] = WorkerLostError(f"two workers died on it ({cause})")
        self._suspects.update(worker.owed)
        self._waiting.extendleft(reversed(worker.owed))


class _Worker:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.owed: list[int] = []  # the indices of the items that it has yet to answer
        self.has_started = False
        self.pipe, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.Process(target=_serve, args=(work, far_end), daemon=True)
        self._process.start()
        far_end.close()

    def end(self) -> int:
        """Workers write no files, so killing one loses nothing. Gives its exit status."""
        self._process.kill()
        self._process.join()
        self.pipe.close()
        return self._process.exitcode or 0


def _serve(work: Callable[[Any], Any], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            pipe.send([work(item) for item in pipe.recv()])


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)
