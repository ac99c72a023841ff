"""Seeing, before anything is written, that no file of a run takes the place of another."""

import os
import stat
from collections.abc import Iterable

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.files import first_bytes, may_be_file, status_of
from spirvkit._internal.base.hints import Final
from spirvkit._internal.formats.binary.words import is_binary

STANDARD_STREAM: Final = "-"


class Destinations:
    def __init__(self, inputs: Iterable[str]) -> None:
        self._real_folders: dict[str, str] = {}
        self._inputs: set[object] = set()
        self._outputs: dict[str, tuple[str, str]] = {}  # the real path and the role, by folded path
        for path in map(_readable, inputs):
            status = _status(path)
            if may_be_file(status):
                self._inputs.add(self._place(path, status))

    def claim(self, path: str, role: str, may_replace: str | None = None) -> None:
        """`may_replace` is an input that this output is a new version of. That must be a binary."""
        if path == os.devnull:
            return
        written = "/dev/stdout" if path == STANDARD_STREAM else path
        own = _status(written, follows_links=False)
        is_link = own is not None and stat.S_ISLNK(own.st_mode)
        status = _status(written) if is_link else own
        real = os.path.realpath(written) if is_link else self._real_path(written)
        place = real if status is None else self._place(written, status)
        if place in self._inputs and not (may_replace is not None and self._is_binary_at(may_replace, place)):
            raise UsageError(f"{path} is also an input, which would be lost")
        key = _folded(real)
        if key in self._outputs:
            other, its_role = self._outputs[key]
            where = "" if other == real else ", where case is ignored as on macOS and Windows"
            raise UsageError(f"{path} is also {its_role}{where}")
        self._outputs[key] = real, role

    def _is_binary_at(self, path: str, place: object) -> bool:
        return is_binary_file(path) and place == self._place(_readable(path), _status(_readable(path)))

    def _place(self, path: str, status: os.stat_result | None) -> object:
        """Equal for all paths to one file."""
        return os.path.realpath(path) if status is None else (status.st_dev, status.st_ino)

    def _real_path(self, path: str) -> str:
        """Of what is no link. `realpath` looks at every folder on the way, and a batch shares those."""
        name = os.path.basename(path)
        if name in ("", os.curdir, os.pardir):
            return os.path.realpath(path)
        folder = path.removesuffix(name)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.join(os.path.realpath(folder), "")
        return self._real_folders[folder] + name


def is_binary_file(path: str) -> bool:
    """False for a pipe, which looking at would use up."""
    return os.path.isfile(_readable(path)) and is_binary(first_bytes(_readable(path), 4))


def _readable(path: str) -> str:
    return "/dev/stdin" if path == STANDARD_STREAM else path


def _status(path: str, follows_links: bool = True) -> os.stat_result | None:
    if "\0" in path:
        raise UsageError(f"{path!r} is no path")
    return status_of(path, follows_links)


def _folded(path: str) -> str:
    if path.isascii():
        return path.lower()
    from unicodedata import normalize

    return normalize("NFD", path).casefold()
