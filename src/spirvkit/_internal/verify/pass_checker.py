"""`opt --verify`: watching the passes, then checking the result and naming the pass that broke it."""

from __future__ import annotations

import functools
import os
import threading

from spirvkit._internal.base.errors import VerifyError
from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.interfaces import complete_interfaces
from spirvkit._internal.passes.optimize.values.specialize import specialize
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec.enums import ExecutionModel
from spirvkit._internal.verify.result import Verification
from spirvkit._internal.verify.verifier import Verifier

_turn = threading.Lock()


@functools.cache
def _shared_verifier(device: str | None, _process: int) -> Verifier:
    """Opening a device takes longer than most comparisons. A forked process must open its own."""
    return Verifier(device=device)


class PassChecker:
    """`original` is the input's own bytes, or None if `module` is no longer what they say."""

    def __init__(self, original: bytes | None, module: Module, options: Options) -> None:
        self._options = options
        self._verifier = _shared_verifier(options.device, os.getpid())
        self._original = original or self._runnable(write(module))
        self._steps: list[tuple[str, bytes]] = []
        self._runs_on_vulkan = True

    def record(self, name: str, module: Module) -> None:
        """After each pass that changed the module."""
        if self._runs_on_vulkan:
            self._steps.append((name, write(module)))

    def enter_target(self) -> None:
        """A module that is half lowered for WebGPU has no binding map yet, so it cannot be run."""
        self._runs_on_vulkan = self._options.target_env != "webgpu"

    def conclude(self, result: bytes, report: Report) -> None:
        """Put the verdict in the report, unless it is "different", which is an error."""
        with _turn:
            verification = self._compare(result, report)
            if verification.verdict == "different":
                raise VerifyError(self._blame(verification))
        report.verification = {"verdict": verification.verdict, "reason": verification.reason}
        for note in verification.notes:
            report.warn(f"verify: {note}")

    def conclude_picture(
        self, fragment: PassChecker, results: list[bytes], reports: list[Report]
    ) -> Verification:
        """This is the vertex shader's checker. Constants that the options set are set on both sides."""
        options = Options(level="O0", spec_constants=self._options.spec_constants)
        originals = []
        for each in (self, fragment):
            module = read(each._original)
            specialize(module, Context(options, Report()))
            originals.append(write(module))
        with _turn:
            return self._verifier.verify_picture(originals, results, reports=reports)

    def _blame(self, final: Verification) -> str:
        for name, step in self._steps:
            verification = self._compare(self._runnable(step))
            if verification.verdict == "different":
                return f"the pass {name} changed behaviour: {verification.reason}"
        culprit = "writing the module" if self._runs_on_vulkan else "lowering for WebGPU"
        return f"{culprit} changed behaviour: {final.reason}"

    def _compare(self, after: bytes, report: Report | None = None) -> Verification:
        return self._verifier.verify(
            self._original,
            after,
            spec_constants=self._options.spec_constants,
            freeze_spec_constants=self._options.freeze_spec_constants,
            report=report,
        )

    def _runnable(self, step: bytes) -> bytes:
        """Passes leave the interface lists for the end of the pipeline."""
        module = read(step)
        return write(module) if complete_interfaces(module, Context(self._options, Report())) else step


def check_picture(stages: list[tuple[PassChecker | None, Module, Report]]) -> None:
    """Linked stages can be compared only as a whole."""
    stages = sorted(stages, key=lambda each: each[1].entry_points[0].model)
    checkers, reports = [each[0] for each in stages if each[0]], [each[2] for each in stages]
    verification = Verification("not comparable", "only a vertex and a fragment shader can be drawn together")
    if [each[1].entry_points[0].model for each in stages] == [ExecutionModel.Vertex, ExecutionModel.Fragment]:
        verification = checkers[0].conclude_picture(checkers[1], [write(each[1]) for each in stages], reports)
    if verification.verdict == "different":
        raise VerifyError(f"the stages draw another picture: {verification.reason}")
    for report in reports:
        report.verification = {"verdict": verification.verdict, "reason": verification.reason}
