"""Pausing the garbage collector while a module is in memory."""

import gc


class CollectorPaused:
    """The IR is one big cycle, which every garbage collection would walk in vain.

    A process that keeps the collector off can end without freeing its last module: each one is
    collected when the next begins, while it is still in the cache.
    """

    _has_left_garbage = False

    def __init__(self) -> None:
        self._was_collecting = gc.isenabled()

    def __enter__(self) -> None:
        if CollectorPaused._has_left_garbage:
            gc.collect(0)
        gc.disable()

    def __exit__(self, *error: object) -> None:
        CollectorPaused._has_left_garbage = not self._was_collecting
        if self._was_collecting:
            gc.enable()
