"""Pausing the garbage collector while a module is in memory."""

import gc
import os
from _thread import RLock  # `threading` would slow every start


class CollectorPaused:
    """The IR is one big cycle, which every garbage collection would walk in vain.

    The collector belongs to the whole process, so only a run that is alone pauses it. Runs that overlap
    might never all end, and what the finished ones leave must be freed meanwhile.

    A process that keeps the collector off can end without freeing its last module: each one is
    collected when the next begins, while it is still in the cache.
    """

    def __enter__(self) -> None:
        with _runs.lock:
            _runs.resume()
            is_alone = not _runs.active
            _runs.active.add(self)
            must_collect = _runs.has_left_garbage and not gc.isenabled()
            if is_alone and gc.isenabled():
                _runs.has_paused = True
                gc.disable()
        if must_collect:  # outside the lock, since finalizers may do anything
            gc.collect(0 if is_alone else 2)  # a module that was in use at the last collection is old now

    def __exit__(self, *error: object) -> None:
        with _runs.lock:
            _runs.active.discard(self)
            _runs.has_left_garbage = not _runs.has_paused and not gc.isenabled()
            _runs.resume()


class _Runs:
    """What the threads of a process share."""

    def __init__(self) -> None:
        self.lock = RLock()
        self.active: set[CollectorPaused] = set()
        self.has_paused = False
        self.has_left_garbage = False

    def resume(self) -> None:
        if self.has_paused:
            gc.enable()
            self.has_paused = False

    def forget(self) -> None:
        """A forked child lacks the threads that would have ended their runs."""
        self.lock = RLock()
        self.active.clear()
        self.resume()


_runs = _Runs()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_runs.forget)
