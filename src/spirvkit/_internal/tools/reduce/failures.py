"""The ways in which spirvkit itself may fail on a module."""

import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from spirvkit._internal.base.errors import Error, InternalError, VerifyError
from spirvkit._internal.check.ir import validate
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.driver.validating import gist
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.tools.reduce.reducer import Shortcut
from spirvkit._internal.verify.verifier import SEARCH_TIME, Glancer, Verifier

_LEAST_TIMEOUT, _LEAST_SEARCH_TIME = 1.0, 0.2
_PATIENCE = 2  # One run of a candidate may take this many times as long as all runs of the last that failed.


@dataclass(frozen=True)
class Failure:
    """Two are equal if they are of one kind, so that a reduction does not slip from one fault to another."""

    kind: str
    description: str = field(compare=False)
    shows_when_run: bool = False
    repeat: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)  # as in Verification


class _Impatient:
    """Holds a verifier whose time shrinks with the module: candidates that pass or hang cost the most."""

    def __init__(self, kind: type[Verifier], device: str | None, timeout: float) -> None:
        self._open = partial(kind, device=device)
        self._timeout = timeout
        self.verifier = self._open(timeout=timeout)
        self.search_time = SEARCH_TIME

    def found_failure(self, started: float) -> None:
        allowed = _PATIENCE * (time.monotonic() - started)
        self.search_time = min(max(allowed, _LEAST_SEARCH_TIME), SEARCH_TIME)
        timeout = max(_LEAST_TIMEOUT, allowed)
        if timeout * 2 <= self._timeout:  # A new one must start its driver again.
            self.verifier.close()
            self._timeout, self.verifier = timeout, self._open(timeout=timeout)


class OwnTest:
    """Whether a module fails as `original` does, when it is transformed with these options. Close it."""

    def __init__(self, original: bytes, options: Options, timeout: float = 10.0) -> None:
        self._original = original
        self._options = options if options.emit == "wgsl" else options.replace(emit="spirv")  # not a listing
        self._thorough = _Impatient(Verifier, options.device, timeout)
        self._quick = _Impatient(Glancer, options.device, timeout)
        started = time.monotonic()
        with self._thorough.verifier:
            outcome = self._failure_of(original, may_run=True)
        if not isinstance(outcome, Failure):
            raise VerifyError(f"there is nothing to reduce: {outcome}")
        self.failure = outcome  # of the last module that had it
        self._thorough.found_failure(started)

    def __call__(self, data: bytes) -> bool:
        started = time.monotonic()
        try:
            outcome = self._failure_of(data, self.failure.shows_when_run)
        except Error:  # such as a refusal
            return False
        if not isinstance(outcome, Failure) or outcome != self.failure:
            return False
        self.failure = outcome
        self._thorough.found_failure(started)
        return True

    def close(self) -> None:
        self._thorough.verifier.close()
        self._quick.verifier.close()

    def shortcut(self) -> Shortcut | None:
        """Only a wrong value has one: the data and the specialization constants that showed it."""
        if self.failure.repeat is None:
            return None
        starts = [self._original]
        if values := self.failure.repeat["spec_constants"]:
            # If freezing hides the fault, the values become the defaults, which a later step may freeze.
            for freezes in (False, True):
                options = Options(level="O0", spec_constants=values, freeze_spec_constants=freezes)
                with suppress(Error):
                    starts.insert(0, runs.optimize(self._original, options).data)
        start = next(filter(self._seems_to_fail, starts), None)
        return None if start is None else Shortcut(start, self._seems_to_fail)

    def _seems_to_fail(self, data: bytes) -> bool:
        started, repeat = time.monotonic(), self.failure.repeat or {}
        try:
            result = runs.optimize(data, self._options)
            before = self._runnable(data)
            glance = self._quick.verifier.verify(before, result.data, report=result.report, **repeat)
        except Error:
            return False
        if glance.verdict != "different":
            return False
        self._quick.found_failure(started)
        return True

    def _failure_of(self, data: bytes, may_run: bool) -> Failure | str:
        """Or why there is none."""
        try:
            result = runs.optimize(data, self._options)
        except InternalError as fault:
            complaints = [gist(each) for each in fault.diagnostics if each.code == "spirv-val"]
            return Failure(complaints[0] if complaints else _origin(fault), str(fault))
        try:
            if self._options.emit != "wgsl":  # which wgpu judges, when it is run
                validate(read(result.data))
        except Error as error:
            return Failure("invalid", f"the output is invalid: {error}")
        return self._difference(data, result) if may_run else "no pass faults"

    def _difference(self, data: bytes, result: runs.Result) -> Failure | str:
        verification = self._thorough.verifier.verify(
            self._runnable(data),
            result.data,
            spec_constants=self._options.spec_constants,
            freeze_spec_constants=self._options.freeze_spec_constants,
            report=result.report,
            search_time=self._thorough.search_time,
        )
        if verification.verdict != "different":
            return f"no pass faults, and the output is {'the same' if verification else verification}"
        description = f"the output differs: {verification.reason}"
        if verification.difference:
            return Failure("a value", description, shows_when_run=True, repeat=verification.repeat)
        return Failure("the interface, or a crash", description, shows_when_run=True)

    def _runnable(self, data: bytes) -> bytes:
        aborts = {name: getattr(self._options, name) for name in ("abort_strategy", "abort_binding")}
        prepared = runs.optimize(data, Options(level="O0", **aborts))
        return prepared.data if any(each["changed"] for each in prepared.report.passes) else data


def _origin(fault: BaseException) -> str:
    """The line that raised it. Its text may hold ids, which change."""
    fault = fault.__cause__ or fault
    *_, last = traceback.extract_tb(fault.__traceback__)
    return f"{type(fault).__name__} at {last.filename}:{last.lineno}"
