"""Replacing a file as a whole, or not at all."""

import os
import stat
from contextlib import suppress


def write_atomically(path: str, data: bytes, only_if_changed: bool = False) -> None:
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    if mode is not None and not stat.S_ISREG(mode):  # a pipe or /dev/null must not be replaced
        with open(path, "wb") as file:
            file.write(data)
        return
    if only_if_changed and mode is not None and _holds(path, data):
        return
    if os.path.islink(path):
        path = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(path), f".spirvkit-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.remove(temporary)
        raise


def _holds(path: str, data: bytes) -> bool:
    with open(path, "rb") as file:
        return file.read(len(data) + 1) == data
