"""The user's own test: a command that succeeds for as long as a module is of interest."""

import os
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from spirvkit._internal.base.errors import Error, UsageError

PLACEHOLDER = "{}"

_PATIENCE = 10  # A candidate may take this many times as long as the original.


class CommandTest:
    """Each module is written to `path`. A command that outlasts `timeout` seconds has not succeeded."""

    def __init__(self, original: bytes, command: str, path: Path, timeout: float) -> None:
        try:
            words = shlex.split(command, posix=os.name == "posix")
        except ValueError as error:
            raise UsageError(f"--test cannot be split into words: {error}") from None
        if not words:
            raise UsageError("--test needs a command")
        words += [] if PLACEHOLDER in words else [PLACEHOLDER]
        self._words = [str(path) if word == PLACEHOLDER else word for word in words]
        self._path = path
        started = time.monotonic()
        status = self._status(original, None)
        if status != 0:
            raise Error(
                f"there is nothing to reduce: the test must succeed on it, but ends with status {status}"
            )
        self._timeout = max(timeout, _PATIENCE * (time.monotonic() - started))

    def __call__(self, data: bytes) -> bool:
        try:
            return self._status(data, self._timeout) == 0
        except subprocess.TimeoutExpired:
            return False

    def _status(self, data: bytes, timeout: float | None) -> int:
        self._path.write_bytes(data)
        nothing = subprocess.DEVNULL
        try:
            process = subprocess.Popen(
                self._words, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True
            )
        except OSError as error:
            raise UsageError(f"cannot run the test {self._words[0]}: {error.strerror}") from None
        with process:
            try:
                return process.wait(timeout)
            except BaseException:
                _kill_with_children(process)
                raise


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()  # which leaving `with` does not do after an interrupt
