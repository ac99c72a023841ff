"""`--verify`: checking the bytes that are to be written, and naming the pass that broke them."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Sequence

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import Error, VerifyError
from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context
from spirvkit._internal.driver import plan
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.runner import Progress
from spirvkit._internal.driver.snapshots import completed
from spirvkit._internal.driver.steps import Mark
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.values.specialize import specialize
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec.enums import ExecutionModel
from spirvkit._internal.verify.result import WARNS, Verification
from spirvkit._internal.verify.verifier import Verifier

_turn = threading.Lock()


@functools.cache
def _shared_verifier(device: str | None, _process: int) -> Verifier:
    """Opening a device takes longer than most comparisons. A forked process must open its own."""
    return Verifier(device=device)


class Verifying(Observer):
    """No driver runs a module that needs preparing, so the comparison starts from the prepared one."""

    def __init__(self, original: bytes | None) -> None:
        self.original = original or b""
        self._steps: list[tuple[str, bytes]] = []
        self._is_prepared = self._is_recording = False

    def after_pass(self, name: str, changed: bool, module: Module, context: Context) -> None:
        if changed and not self._is_prepared:
            self.original = b""
        elif changed and self._is_recording:
            self._steps.append((name, write(module)))

    def at_mark(self, mark: Mark, module: Module, context: Context) -> None:
        """Half lowered for WebGPU, or with its bindings half moved, a module has no report to run by."""
        if mark is plan.PREPARED:
            self.original = self.original or completed(write(module), context.options)
            self._is_prepared = self._is_recording = True
        elif mark is plan.LEGAL or context.target.is_webgpu:
            self._is_recording = False

    def conclude(self, result: bytes, context: Context) -> None:
        verification = self._compare(result, context.options, context.report)
        if verification.verdict == "different":
            culprit, verification = self._blame(verification, context)
            raise _failure(f"{culprit} changed behaviour", verification)
        _record(verification, context.report)

    def _blame(self, final: Verification, context: Context) -> tuple[str, Verification]:
        interim = Report.from_dict(context.report.to_dict())
        interim.target_env, interim.wgsl, interim.moved_bindings, interim.bindings = None, None, [], []
        for name, step in self._steps:
            verification = self._compare(completed(step, context.options), context.options, interim)
            if verification.verdict == "different":
                return f"the pass {name}", verification
        if context.target.is_webgpu:
            return "lowering for WebGPU", final
        return (
            "fitting the module into its pipeline" if context.report.vulkan else "writing the module",
            final,
        )

    def _compare(self, after: bytes, options: Options, report: Report) -> Verification:
        values, freezes = options.spec_constants, options.freeze_spec_constants
        return _asking(
            options,
            lambda verifier: verifier.verify(
                self.original, after, spec_constants=values, freeze_spec_constants=freezes, report=report
            ),
        )


def verify_results(stages: list[Progress], results: list[bytes]) -> list[Error | None]:
    """Put each verdict in its report, unless it is "different", which is an error."""
    errors: list[Error | None] = [None] * len(stages)
    linked: dict[object, list[tuple[Progress, bytes, bytes]]] = {}  # by pipeline
    for index, (stage, result) in enumerate(zip(stages, results, strict=True)):
        is_joined = stage.context.options.link_stages or stage.context.stages is not None
        for observer in stage.observers:
            if isinstance(observer, Verifying) and is_joined:
                linked.setdefault(stage.context.pipeline, []).append((stage, observer.original, result))
            elif isinstance(observer, Verifying):
                try:
                    observer.conclude(result, stage.context)
                except Error as error:
                    errors[index] = error
    for pipeline in linked.values():
        _verify_picture(*zip(*pipeline, strict=True))
    return errors


def _verify_picture(stages: Sequence[Progress], originals: Sequence[bytes], results: Sequence[bytes]) -> None:
    """Linked stages, and those that became kernels, can be compared only as a whole."""
    options, models = stages[0].context.options, [each.module.entry_points[0].model for each in stages]
    verification = Verification("not comparable", "only a vertex and a fragment shader can be drawn together")
    if stages[0].context.stages or sorted(models) == [ExecutionModel.Vertex, ExecutionModel.Fragment]:
        order = sorted(range(len(stages)), key=models.__getitem__)
        before, after = [_specialized(originals[at], options) for at in order], [results[at] for at in order]
        reports = [stages[at].context.report for at in order]
        verification = _asking(
            options,
            lambda verifier: verifier.verify_picture(
                before, after, spec_constants=options.spec_constants, reports=reports
            ),
        )
    if verification.verdict == "different":
        raise _failure("the stages draw another picture", verification)
    for stage in stages:
        _record(verification, stage.context.report)


def _specialized(original: bytes, options: Options) -> bytes:
    """A picture's vertex shader runs at its defaults, so those become the values that the options set."""
    if not options.spec_constants:
        return original
    module = read(original)
    specialize(module, Context(Options(level="O0", spec_constants=options.spec_constants), Report()))
    return write(module)


def _asking(options: Options, ask: Callable[[Verifier], Verification]) -> Verification:
    with _turn:
        try:
            return ask(_shared_verifier(options.device, os.getpid()))
        except VerifyError as error:  # There is no driver.
            return Verification("not comparable", str(error))


def _failure(what: str, verification: Verification) -> VerifyError:
    warnings = [each for each in verification.notes if each.startswith(WARNS)]
    shares = [f"until then, {verification.coverage}"] if verification.coverage else []
    return VerifyError("; ".join([f"{what}: {verification.reason}", *shares, *warnings]))


def _record(verification: Verification, report: Report) -> None:
    shares = verification.coverage
    report.verification = {
        "verdict": verification.verdict,
        "reason": verification.reason,
        "accepted": list(verification.accepted),
    }
    if shares or not verification:  # The picture of a plan has none.
        report.verification["percent_ran"] = shares.percent if shares else 0.0
        report.verification["percent_compared"] = shares.compared_percent if shares else 0.0
    for note in verification.notes:
        report.warn(f"verify: {note}")
    if not verification:
        advice = "pass --allow not-verified to accept that"
        report.warn(Diagnostic("not-verified", f"not verified: {verification.reason}", advice))
