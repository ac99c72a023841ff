"""Replacing files as a whole and together, or not at all."""

import _signal  # type: ignore[import-not-found]  # `signal` only adds enums, which are slow to make
import os
import stat
from collections.abc import Mapping
from contextlib import suppress

from spirvkit._internal.base.errors import Error
from spirvkit._internal.base.hints import Final

_ENDING_SIGNALS: Final = [getattr(_signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(_signal, name)]
_BINARY: Final = getattr(os, "O_BINARY", 0)
_NEW_FILE: Final = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY
_CHUNK: Final = 1 << 16  # bytes
_MOST_LINKS: Final = 40
_ACCESS_LIST: Final = "system.posix_acl_access"


def write_together(files: Mapping[str, bytes], make_folders: bool, only_if_changed: bool) -> None:
    """An `OSError` names the path at fault, and leaves every file as it was."""
    streams: list[_Output] = []
    staged: list[_Output] = []
    path = ""
    with UnwindingOnSignals():
        try:
            for path, data in files.items():
                output = _Output(path)
                if output.is_stream:
                    streams.append(output)
                elif not (only_if_changed and holds(path, data)):
                    staged.append(output)
                    output.stage(data, make_folders)
            for output in streams:  # which cannot be taken back, so they come when little else can fail
                path = output.path
                output.pour(files[path])
            for output in staged:
                path = output.path
                output.replace(keeps_old=len(staged) > 1)
        except BaseException as fault:
            for output in reversed(staged):
                output.take_back()
            if isinstance(fault, OSError):
                raise OSError(fault.errno, fault.strerror, path) from None
            raise
        finally:
            for output in staged:
                output.clean_up()


class _Output:
    """A path that is to be written, and what is there now. A link is followed."""

    def __init__(self, path: str) -> None:
        self.path = path
        found = status_of(path, follows_links=False)
        is_link = found is not None and stat.S_ISLNK(found.st_mode)
        self._real = os.path.realpath(path) if is_link else path
        self._old = status_of(path) if is_link else found
        self._descriptor = _descriptor_of(path) if is_link or path[-1:].isdecimal() else None
        self.is_stream = self._descriptor is not None or not may_be_file(self._old)
        self._new: str | None = None  # the temporary name of what it is to hold
        self._kept: str | None = None  # and of what it held
        self._may_be_undone = False

    def pour(self, data: bytes) -> None:
        with open(self.path if self._descriptor is None else os.dup(self._descriptor), "wb") as file:
            file.write(data)

    def stage(self, data: bytes, make_folders: bool) -> None:
        self._new = _temporary_name(self._real)
        try:
            _write_like(self._real, self._old, self._new, data)
        except FileNotFoundError:
            if not make_folders:
                raise
            os.makedirs(os.path.dirname(self.path) or ".", exist_ok=True)
            _write_like(self._real, self._old, self._new, data)

    def replace(self, keeps_old: bool) -> None:
        if keeps_old and self._old is not None:
            self._kept = _temporary_name(self._real)
            try:
                os.link(self._real, self._kept)
            except OSError:  # not every file system has links
                os.rename(self._real, self._kept)
        self._may_be_undone = keeps_old
        assert self._new is not None
        os.replace(self._new, self._real)
        self._new = None

    def take_back(self) -> None:
        if self._may_be_undone and self._kept is not None:
            with suppress(OSError):
                os.replace(self._kept, self._real)
        elif self._may_be_undone:
            _remove(self._real)

    def clean_up(self) -> None:
        for name in (self._new, self._kept):
            if name is not None:
                _remove(name)


def status_of(path: str, follows_links: bool = True) -> os.stat_result | None:
    """None if nothing can be found there."""
    try:
        return os.stat(path, follow_symlinks=follows_links)
    except OSError:
        return None


def may_be_file(status: os.stat_result | None) -> bool:
    return status is None or stat.S_ISREG(status.st_mode)


def cannot_write(error: OSError) -> Error:
    return Error(f"{error.filename}: cannot write: {error.strerror}")


def is_stream(path: str) -> bool:
    """Such as a pipe, /dev/null or /dev/stdout. These are written to, and never replaced."""
    return _Output(path).is_stream


def holds(path: str, data: bytes) -> bool:
    return first_bytes(path, len(data) + 1) == data


def first_bytes(path: str, count: int) -> bytes:
    """Nothing, of a file that cannot be read."""
    with suppress(OSError):
        return start_of(path, count)
    return b""


def start_of(path: str, count: int) -> bytes:
    """At most so many bytes. A file object would cost more than reading a small shader does."""
    descriptor = os.open(path, os.O_RDONLY | _BINARY)
    try:
        chunks = []
        while count > 0 and (chunk := os.read(descriptor, min(count, _CHUNK))):
            chunks.append(chunk)
            count -= len(chunk)
        return b"".join(chunks)
    finally:
        os.close(descriptor)


class UnwindingOnSignals:
    """A signal that would end the process at once does so only after the block has cleaned up."""

    def __enter__(self) -> None:
        self._caught: list[int] = []
        self._taken = [each for each in _ENDING_SIGNALS if _signal.getsignal(each) == _signal.SIG_DFL]
        try:
            for number in self._taken:
                _signal.signal(number, self._unwind)
        except ValueError:  # only the main thread may set handlers
            self._taken = []

    def __exit__(self, *error: object) -> None:
        for number in self._taken:
            _signal.signal(number, _signal.SIG_DFL)
        if self._caught:
            _signal.raise_signal(self._caught[0])

    def _unwind(self, number: int, _: object) -> None:
        self._caught.append(number)
        if len(self._caught) == 1:
            raise SystemExit(128 + number)


def _descriptor_of(path: str) -> int | None:
    """1 for /dev/stdout. Opening that anew would empty the file that the shell has redirected it to."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _temporary_name(beside: str) -> str:
    folder = beside.removesuffix(os.path.basename(beside))
    return f"{folder}.spirvkit-{os.urandom(8).hex()}.tmp"


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _write_like(old: str, status: os.stat_result | None, new: str, data: bytes) -> None:
    """Nobody who could not read the old file can ever open the new one."""
    descriptor = os.open(new, _NEW_FILE, 0o666 if status is None else 0o600)
    try:
        written = os.write(descriptor, data)
        while written < len(data):
            written += os.write(descriptor, memoryview(data)[written:])
    finally:
        os.close(descriptor)
    if status is None:
        return
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    if os.stat(new).st_gid != status.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # the new group gets no more than everybody
    elif hasattr(os, "setxattr"):
        with suppress(OSError):
            os.removexattr(new, _ACCESS_LIST)  # the folder's default
        with suppress(OSError):
            os.setxattr(new, _ACCESS_LIST, os.getxattr(old, _ACCESS_LIST))
    os.chmod(new, mode)
