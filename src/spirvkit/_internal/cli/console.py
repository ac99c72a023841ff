"""What goes to standard error: one-line messages and the progress bar."""

from __future__ import annotations

import os
import sys
import time

from spirvkit._internal.base.hints import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from typing import TextIO

_CLEAR_LINE = "\r\x1b[K"
_BAR_WIDTH = 30
_SECONDS_BETWEEN_DRAWS = 0.1


def error(text: str) -> None:
    note(f"spirvkit: error: {text}")


def warning(text: str) -> None:
    note(f"spirvkit: warning: {text}")


def note(text: str) -> None:
    try:
        sys.stderr.write((_CLEAR_LINE if _can_redraw() else "") + printable(text) + "\n")
    except OSError:  # that nobody listens is no reason to leave the work half done
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """For one that cannot be written, since Python flushes it again on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def replace_closed_streams() -> None:
    """Each gets a stand-in that fails as it would. That also keeps its number from going to an output."""
    for name, mode, access in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def status(text: str, is_news: bool) -> None:
    """A line that the next message replaces. A log, where nothing can be replaced, gets only news."""
    if _can_redraw():
        sys.stderr.write(_CLEAR_LINE + printable(text))
        sys.stderr.flush()
    elif is_news:
        note(text)


def printable(text: str) -> str:
    """Names from shaders and file systems must not break the line or steer the terminal."""
    return (
        text
        if text.isprintable()
        else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def wants_colour() -> bool:
    """On standard output. See no-color.org."""
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _can_redraw() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


class Progress:
    """A bar for a batch, shown only on a terminal. Messages replace it until the next step."""

    def __init__(self, total: int, quiet: bool = False) -> None:
        self._total = total
        self._done = 0
        self._shown = total > 1 and not quiet and _can_redraw()
        self._drawn_at = 0.0

    def __enter__(self) -> Self:
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        """Make room for a line on standard output."""
        if self._shown:
            sys.stderr.write(_CLEAR_LINE)
            sys.stderr.flush()

    def advance(self) -> None:
        self._done += 1
        if time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_DRAWS:
            self._draw()

    def _draw(self) -> None:
        if self._shown:
            filled = "#" * (_BAR_WIDTH * self._done // self._total)
            sys.stderr.write(f"{_CLEAR_LINE}[{filled:.<{_BAR_WIDTH}}] {self._done}/{self._total}")
            sys.stderr.flush()
            self._drawn_at = time.monotonic()
