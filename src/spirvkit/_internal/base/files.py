"""Replacing files as a whole and together, or not at all."""

import _signal  # type: ignore[import-not-found]  # `signal` only adds enums, which are slow to make
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Final

from spirvkit._internal.base.errors import Error

_ENDING_SIGNALS: Final = [getattr(_signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(_signal, name)]
_MOST_LINKS: Final = 40
_ACCESS_LIST: Final = "system.posix_acl_access"


def write_together(files: Mapping[str, bytes], make_folders: bool, only_if_changed: bool) -> None:
    """An `OSError` names the path at fault, and leaves every file as it was."""
    with unwinding_on_signals(), ExitStack() as cleanup:
        streams = [path for path in files if is_stream(path)]
        staged: dict[str, str] = {}
        for path, data in files.items():
            if path not in streams and not (only_if_changed and holds(path, data)):
                with _naming(path):
                    if make_folders and not os.path.exists(folder := os.path.dirname(path) or "."):
                        os.makedirs(folder, exist_ok=True)
                    staged[path] = _temporary_name(path, cleanup)
                    _write_like(_followed(path), staged[path], data)
        for path in streams:  # which cannot be taken back, so they come when little else can fail
            with _naming(path), open(_descriptor_or(path), "wb") as file:
                file.write(files[path])
        with ExitStack() as undo:
            for path, temporary in staged.items():
                with _naming(path):
                    if len(staged) > 1:
                        _keep_old(_followed(path), cleanup, undo)
                    os.replace(temporary, _followed(path))
            undo.pop_all()


def cannot_write(error: OSError) -> Error:
    return Error(f"{error.filename}: cannot write: {error.strerror}")


def is_stream(path: str) -> bool:
    """Such as a pipe, /dev/null or /dev/stdout. These are written to, and never replaced."""
    return _descriptor_of(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def holds(path: str, data: bytes) -> bool:
    return first_bytes(path, len(data) + 1) == data


def first_bytes(path: str, count: int) -> bytes:
    """Nothing, of a file that cannot be read."""
    with suppress(OSError), open(path, "rb") as file:
        return file.read(count)
    return b""


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A signal that would end the process at once does so only after the block has cleaned up."""
    caught: list[int] = []

    def unwind(number: int, _: object) -> None:
        caught.append(number)
        if len(caught) == 1:
            raise SystemExit(128 + number)

    taken = []
    try:
        with suppress(ValueError):  # only the main thread may set handlers
            for number in _ENDING_SIGNALS:
                if _signal.getsignal(number) == _signal.SIG_DFL:
                    _signal.signal(number, unwind)
                    taken.append(number)
        yield
    finally:
        for number in taken:
            _signal.signal(number, _signal.SIG_DFL)
        if caught:
            _signal.raise_signal(caught[0])


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _followed(path: str) -> str:
    return os.path.realpath(path) if os.path.islink(path) else path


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


def _descriptor_or(path: str) -> int | str:
    number = _descriptor_of(path)
    return path if number is None else os.dup(number)


def _temporary_name(beside: str, cleanup: ExitStack) -> str:
    name = os.path.join(os.path.dirname(_followed(beside)), f".spirvkit-{os.urandom(8).hex()}.tmp")
    cleanup.callback(_remove, name)
    return name


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _write_like(old: str, new: str, data: bytes) -> None:
    """Nobody who could not read the old file can ever open the new one."""
    status = os.stat(old) if os.path.exists(old) else None
    with open(new, "xb", opener=partial(os.open, mode=0o666 if status is None else 0o600)) as file:
        file.write(data)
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


def _keep_old(path: str, cleanup: ExitStack, undo: ExitStack) -> None:
    if not os.path.exists(path):
        undo.callback(_remove, path)
        return
    kept = _temporary_name(path, cleanup)
    try:
        os.link(path, kept)
    except OSError:  # not every file system has links
        os.rename(path, kept)
    undo.callback(os.replace, kept, path)
