"""Seeing, before anything is written, that no file of a run takes the place of another."""

import os
from collections.abc import Iterable
from typing import Final

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.files import first_bytes
from spirvkit._internal.formats.binary.words import is_binary

STANDARD_STREAM: Final = "-"


class Destinations:
    def __init__(self, inputs: Iterable[str]) -> None:
        self._inputs = {_place(path) for path in map(_readable, inputs) if _may_be_file(path)}
        self._outputs: dict[str, tuple[str, str]] = {}  # the real path and the role, by folded path

    def claim(self, path: str, role: str, may_replace: str | None = None) -> None:
        """`may_replace` is an input that this output is a new version of."""
        if path == os.devnull:
            return
        written = "/dev/stdout" if path == STANDARD_STREAM else path
        place = _place(written)
        if place in self._inputs and (may_replace is None or place != _place(_readable(may_replace))):
            raise UsageError(f"{path} is also an input, which would be lost")
        real = os.path.realpath(written)
        key = _folded(real)
        if key in self._outputs:
            other, its_role = self._outputs[key]
            where = "" if other == real else ", where case is ignored as on macOS and Windows"
            raise UsageError(f"{path} is also {its_role}{where}")
        self._outputs[key] = real, role


def is_binary_file(path: str) -> bool:
    """False for a pipe, which looking at would use up."""
    return os.path.isfile(_readable(path)) and is_binary(first_bytes(_readable(path), 4))


def _readable(path: str) -> str:
    return "/dev/stdin" if path == STANDARD_STREAM else path


def _may_be_file(path: str) -> bool:
    return os.path.isfile(path) or not os.path.exists(path)


def _place(path: str) -> object:
    """Equal for all paths to one file."""
    if "\0" in path:
        raise UsageError(f"{path!r} is no path")
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _folded(path: str) -> str:
    if path.isascii():
        return path.lower()
    from unicodedata import normalize

    return normalize("NFD", path).casefold()
