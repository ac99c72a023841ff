"""From a module's bytes to the result's: read, prepare, optimize, legalize, write."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, NamedTuple

from spirvkit._internal.binary.reader import read
from spirvkit._internal.binary.writer import write
from spirvkit._internal.collector import CollectorPaused
from spirvkit._internal.context import Context, Pass
from spirvkit._internal.edit.interfaces import complete_interfaces
from spirvkit._internal.errors import Error, InternalError, InvalidModuleError, UsageError
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.prepare import preparation_passes
from spirvkit._internal.optimize import levels
from spirvkit._internal.optimize.passes import PASSES
from spirvkit._internal.options import Options, OwnPass
from spirvkit._internal.report.report import Report
from spirvkit._internal.text.loading import in_source_terms, to_binary

if TYPE_CHECKING:
    from spirvkit._internal.verify.pass_checker import Witness

WHOLE_LEVEL: Final = "O"  # in a list of passes, all that the level runs

# Called first with the name "input", then after each pass, which the report's last record is about.
Observer = Callable[[str, Module, Report], None]


class Result(NamedTuple):
    """A finished module, and what was done to it."""

    data: bytes
    report: Report


def optimize(source: bytes | str, options: Options, observer: Observer | None = None) -> Result:
    """Transform one module, given as a binary or as assembly."""
    data = to_binary(source, options.target_env)
    report = Report()
    report.input_bytes = len(data)
    try:
        with CollectorPaused():
            return run(read(data), options, observer, report, data)
    except (UsageError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, Error) and not isinstance(error, InternalError):
            raise type(error)(in_source_terms(str(error), source)) from None
        blame_input(source, data)
        raise


def agree(results: list[Result], options: Options) -> list[Result]:
    """Give the stages of a pipeline, each lowered for WebGPU with `options`, one binding assignment."""
    from spirvkit._internal.webgpu.agreement import agree_stages

    outputs = agree_stages([(each.data, each.report) for each in results], options)
    return [Result(data, each.report) for data, each in zip(outputs, results, strict=True)]


def run(
    module: Module,
    options: Options,
    observer: Observer | None = None,
    report: Report | None = None,
    original: bytes | None = None,
) -> Result:
    """Transform a module in place, and write it. `original` is what it was read from, for verifying."""
    context = Context(options, Report() if report is None else report)
    context.report.target_env = options.target_env
    runner = _Runner(module, context, observer)
    steps = [_step(each) for each in _wanted_passes(options)]

    if observer is not None:
        observer("input", module, context.report)
    runner.run_all(preparation_passes(module, options))
    if options.verify:
        runner.witness = _witness(None if runner.changes else original, module, options)
    if options.spec_constants or options.freeze_spec_constants:
        runner.run_named("specialize")
    if options.strip_debug:
        runner.run_named("strip-debug")
    if options.strip_nonsemantic:
        runner.run_named("strip-nonsemantic")
    for step in steps:
        step(runner)
    if options.target_env is not None:
        from spirvkit._internal.legalize.targets import target_passes

        if runner.witness is not None:
            runner.witness.enter_target()
        runner.run_all(target_passes(options))
    elif options.buffer_to_uniform:
        from spirvkit._internal.legalize.layout.legalize import buffer_to_uniform

        runner.run("buffer-to-uniform", buffer_to_uniform)
    if runner.changes:
        runner.run("complete-interfaces", complete_interfaces)

    try:
        data = write(module)
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise our_fault("writing", error) from error
    context.report.output_bytes = len(data)
    if runner.witness is not None:
        runner.witness.conclude(data, context.report)
    return Result(data, context.report)


def all_passes() -> dict[str, tuple[Pass, str]]:
    """Every pass that can be named, with its summary."""
    from spirvkit._internal.legalize import passes as legalizing

    return {**PASSES, **legalizing.PASSES}


def check_pass_name(name: str) -> None:
    _step(name)


def _find_pass(name: str) -> Pass:
    found = PASSES.get(name) or all_passes().get(name)
    if found is None:
        raise UsageError(f"unknown pass {name!r}; `spirvkit passes` lists them")
    return found[0]


def _wanted_passes(options: Options) -> tuple[str | OwnPass, ...]:
    if options.passes is not None:
        return options.passes
    return () if options.level == "O0" else (WHOLE_LEVEL,)


def _step(wanted: str | OwnPass) -> Callable[[_Runner], None]:
    if not isinstance(wanted, str):
        return lambda runner: runner.run_own(wanted)
    if wanted == WHOLE_LEVEL:
        return _Runner.optimize
    action = _find_pass(wanted)
    return lambda runner: runner.run(wanted, action)


class _Runner:
    def __init__(self, module: Module, context: Context, observer: Observer | None) -> None:
        self.module = module
        self.context = context
        self.observer = observer
        self.witness: Witness | None = None
        self.changes = 0
        self._changes_at_last_run: dict[str, int] = {}

    def optimize(self) -> None:
        for name in levels.OPENING:
            self.run_named(name)
        for _ in range(levels.MAX_ROUNDS):
            for name in levels.REPEATED:
                self.run_named(name)
        for name in levels.FOR_SIZE if self.context.options.level == "Os" else ():
            self.run_named(name)
        for name in levels.CLOSING:
            self.run_named(name)

    def run_named(self, name: str) -> None:
        """Run one of our optimizing passes, unless the module is as that pass left it."""
        if self._changes_at_last_run.get(name) != self.changes:
            self.run(name, PASSES[name][0])
            self._changes_at_last_run[name] = self.changes

    def run_all(self, passes: list[tuple[str, Pass]]) -> None:
        for name, action in passes:
            self.run(name, action)

    def run(self, name: str, action: Pass) -> None:
        start = time.perf_counter()
        try:
            changed = action(self.module, self.context)
        except (Error, MemoryError):
            raise
        except Exception as error:
            raise our_fault(f"the pass {name}", error) from error
        self._record(name, start, changed)

    def run_own(self, action: OwnPass) -> None:
        """A user's pass. What it raises is theirs to see, and what it leaves is checked."""
        from spirvkit._internal.analysis.validation.invariants import check

        name = str(getattr(action, "__name__", type(action).__name__)).replace("_", "-")
        start = time.perf_counter()
        changed = action(self.module, self.context) is not False
        self.module.resolve()
        try:
            check(self.module)
        except InvalidModuleError as error:
            raise UsageError(f"the pass {name} left a broken module: {error}") from None
        self._record(name, start, changed)

    def _record(self, name: str, start: float, changed: bool) -> None:
        self.context.report.record_pass(name, time.perf_counter() - start, changed)
        self.changes += changed
        if changed and self.witness is not None:
            self.witness.record(name, self.module)
        if self.observer is not None:
            self.observer(name, self.module, self.context.report)


def _witness(original: bytes | None, module: Module, options: Options) -> Witness:
    """No driver runs a module that needs preparing, so the comparison starts from the prepared one."""
    from spirvkit._internal.verify.pass_checker import Witness

    return Witness(original, module, options)


def our_fault(activity: str, error: Exception) -> InternalError:
    return InternalError(f"a fault in spirvkit, during {activity}: {type(error).__name__}: {error}")


def blame_input(source: bytes | str, data: bytes) -> None:
    """Passes trust their input, which keeps valid modules fast. After a fault, see if they were wrong to."""
    from spirvkit._internal.analysis.validation import validate

    try:
        validate(read(data))
    except Error as error:
        raise type(error)(in_source_terms(str(error), source)) from None
