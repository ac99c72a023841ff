"""A GPU driver behind a process boundary, so that its hangs and crashes become exceptions."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from typing import IO, Self

from spirvkit._internal.base.errors import Error, UsageError, VerifyError
from spirvkit._internal.device.failures import DriverFailedError, TimedOutError
from spirvkit._internal.device.job import Job, Outcome

_START_SECONDS = 60.0


class Driver:
    """Runs jobs through `api` (vulkan or webgpu) in one worker, which is replaced when it dies."""

    def __init__(
        self,
        api: str = "vulkan",
        *,
        device: str | None = None,
        validate: bool = False,
        timeout: float = 10.0,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._settings = (api, device, validate)
        self._timeout = timeout
        self._environment = environment or {}
        self._cleanup = contextlib.ExitStack()
        self._worker: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None
        self._name = ""

    def start(self) -> str:
        """Open the device unless it is open, and return its name."""
        if self._worker is None:
            self._worker = self._spawn()
            try:
                self._name = str(self._ask(self._settings, _START_SECONDS))
            except Error as error:
                self.close()
                if isinstance(error, UsageError):
                    raise
                # The base class: nothing is wrong with any one shader, so a batch should stop.
                raise VerifyError(str(error)) from None
        return self._name

    def run(self, job: Job) -> Outcome:
        self.start()
        outcome = self._ask(job, self._timeout)
        assert isinstance(outcome, Outcome)
        return outcome

    def close(self) -> None:
        self._worker = None
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _spawn(self) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
        environment = {
            # One thread makes lavapipe's racing atomics repeatable.
            "LP_NUM_THREADS": "1",
            # Compiling is most of lavapipe's time, and LLVM's optimizer is half of that.
            "GALLIVM_PERF": "nopt",
            **os.environ,
            **self._environment,
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        log = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        command = [sys.executable, "-P", "-m", "spirvkit._internal.device.worker"]
        pipe = subprocess.PIPE
        self._cleanup.enter_context(contextlib.suppress(BrokenPipeError))
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=environment)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process, log

    def _ask(self, request: object, timeout: float) -> object:
        assert self._worker is not None
        process, log = self._worker
        assert process.stdin is not None and process.stdout is not None
        logged = os.fstat(log.fileno()).st_size
        deadline = time.monotonic() + timeout  # at which the worker ends itself
        try:
            pickle.dump((request, timeout), process.stdin)
            process.stdin.flush()
            reply = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = process.wait()
            log.seek(logged)
            reply = (
                TimedOutError(f"the driver did not finish in {timeout:g} s")
                if time.monotonic() >= deadline
                else DriverFailedError(_describe_crash(status, log.read().decode(errors="replace")))
            )
        except BaseException:
            self.close()  # Interrupted: its late reply must not answer the next request.
            raise
        if isinstance(reply, DriverFailedError):
            self.close()
        if isinstance(reply, Error):
            raise reply
        return reply


def _describe_crash(status: int, log: str) -> str:
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    first_words = " ".join(log.split())[:300]
    return f"the driver crashed ({cause})" + (f": {first_words}" if first_words else "")
