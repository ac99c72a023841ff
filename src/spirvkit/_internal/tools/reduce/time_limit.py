"""Ending a reduction on time, even in the middle of a test."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """Like an interrupt, it passes through the code that takes any `Exception` for a failed edit."""


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Raises OutOfTime in whatever runs then. Without POSIX timers, only a reducer's own checks remain."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def ring(*_: object) -> None:
        raise OutOfTime

    earlier = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
