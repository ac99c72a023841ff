"""From a module's bytes to the result's: read, prepare, optimize, legalize, write."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from spirvkit._internal import routes
from spirvkit._internal.analysis.legality import has_generic_pointers
from spirvkit._internal.binary.reader import read
from spirvkit._internal.binary.writer import write
from spirvkit._internal.collector import CollectorPaused
from spirvkit._internal.context import Context
from spirvkit._internal.contract import Pass, Stage
from spirvkit._internal.edit.clspv import update_reflection
from spirvkit._internal.edit.interfaces import complete_interfaces
from spirvkit._internal.edit.local_handles import localize_handles
from spirvkit._internal.errors import (
    Error,
    InternalError,
    UnsupportedError,
    UsageError,
    about,
)
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.last_check import last_check
from spirvkit._internal.legalize.prepare import preparation_passes, remedial_passes
from spirvkit._internal.optimize import levels
from spirvkit._internal.optimize.cleanup.dce import dce
from spirvkit._internal.options import Options, OwnPass, moves_bindings, promises_legality
from spirvkit._internal.report.report import Report
from spirvkit._internal.text.loading import in_source_terms, to_binary

if TYPE_CHECKING:
    from spirvkit._internal.oracle import Validation
    from spirvkit._internal.verify.pass_checker import PassChecker


# Called first with the name "input", then after each pass, which the report's last record is about.
Observer = Callable[[str, Module, Report], None]


class Result(NamedTuple):
    """A finished module, and what was done to it. Text, such as WGSL, is in UTF-8."""

    data: bytes
    report: Report


def optimize(source: bytes | str, options: Options, observer: Observer | None = None) -> Result:
    """Transform one module, given as a binary or as assembly."""
    with CollectorPaused():
        return start(source, options, observer).finish()


def start(source: bytes | str, options: Options, observer: Observer | None = None) -> Run:
    """`optimize`, as far as a module can go without the other stages of its pipeline."""
    data = to_binary(source, options.target_env)
    report = Report()
    report.input_bytes = len(data)
    blame = partial(_blaming, source, data)
    with blame():
        return Run(read(data), Context(options, report), observer, blame).begin(data)


def finish_together(runs: list[Run]) -> list[Result]:
    """Make the stages of one pipeline fit each other, and write them."""
    if not runs:
        return []
    options = runs[0].context.options
    try:
        if options.link_stages:
            _link_stages(runs)
        for each in routes.joint_route(options):
            _apply(each, runs)
        for run in runs:
            with about(run.context.name):
                _apply(last_check, [run])
    except InternalError:
        for run in runs:
            run.suspect_input()
        raise
    results = [run.write() for run in runs]
    _forget_absences([run.context.report for run in runs])
    if options.link_stages and options.verify:
        from spirvkit._internal.verify.pass_checker import check_picture

        check_picture([(run.checker, run.module, run.context.report) for run in runs])
    return results


def _link_stages(runs: list[Run]) -> None:
    from spirvkit._internal.stages.packing import pack_varyings
    from spirvkit._internal.stages.varyings import link_stages

    while _apply(link_stages, runs):
        for run in runs:
            run.optimize_again()
    if runs[0].context.options.pack_varyings:
        _apply(pack_varyings, runs)
    for run in runs:
        with about(run.context.name):
            run.legalize()


def _forget_absences(reports: list[Report]) -> None:
    """An option may name something that only one of the stages has."""
    everywhere = set(reports[0].diagnostics).intersection(*[each.diagnostics for each in reports])
    for report in reports:
        report.diagnostics = [
            each for each in report.diagnostics if each in everywhere or not each.code.startswith("no-such-")
        ]


class Run:
    """One module on its way. It stays in memory until `finish`, so that passes can see it beside others."""

    def __init__(
        self,
        module: Module,
        context: Context,
        observer: Observer | None = None,
        blame: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self.module = module
        self.context = context
        self.stage: Stage = (module, context)
        self._observer = observer
        self._blame = blame
        self.checker: PassChecker | None = None
        self._validation: Validation | None = None
        self._changes = 0
        self._changes_at_last_run: dict[Pass, int] = {}

    def begin(self, original: bytes | None = None) -> Run:
        """Prepare, optimize and legalize. `original` is what the module was read from, for verifying."""
        module, options, report = self.module, self.context.options, self.context.report
        report.target_env = options.target_env
        report.allowed = list(options.allow)
        steps = routes.wanted_steps(options)
        if self._observer is not None:
            self._observer("input", module, report)
        was_generic = has_generic_pointers(module)
        self._run_all(preparation_passes(module, options))
        if was_generic and not has_generic_pointers(module) and not promises_legality(options):
            self._run_all(remedial_passes(module))  # such pointers are passed in ways that need it
        if options.verify:
            from spirvkit._internal.verify.pass_checker import PassChecker

            # No driver runs a module that needs preparing, so the comparison starts from the prepared one.
            self.checker = PassChecker(None if self._changes else original, module, options)
        if options.validate:
            from spirvkit._internal.oracle import Validation

            self._validation = Validation(original or write(module), module, options, self._changes > 0)
        self._run_all(routes.opening_route(options))
        self._run_unless_idle(levels.asked_for(options))
        for step in steps:
            self._take(step)
        if promises_legality(options):
            changes = self._changes
            self._run_all(remedial_passes(module))
            if self._changes > changes and None in steps:
                self._take(None)
        if not options.link_stages:  # or else that comes first
            self.legalize()
        return self

    def suspect_input(self) -> None:
        """While a fault is handled: raise the input's own error instead, if it has one."""
        with suppress(InternalError), about(self.context.name), self._blame():
            raise

    def optimize_again(self) -> None:
        with about(self.context.name), self._blame():
            if None in routes.wanted_steps(self.context.options):
                self._take(None)
            else:
                self._run_all([dce])

    def legalize(self) -> None:
        with self._blame():
            if self.checker is not None:
                self.checker.enter_target()
            self._follow(routes.target_route(self.context.options))
            self._run_all([localize_handles, complete_interfaces, update_reflection] if self._changes else [])
            self._run_all([last_check])
            if self.checker is not None and not self.context.options.link_stages:
                self.checker.conclude(self._written(self.context.options.emit == "wgsl"), self.context.report)
                self.checker = None

    def finish(self) -> Result:
        """For a module that is on its own."""
        options = self.context.options
        return finish_together([self])[0] if options.link_stages or moves_bindings(options) else self.write()

    def write(self) -> Result:
        options = self.context.options
        with self._blame():
            data = self._written(options.emit == "wgsl")
            if self._validation is not None:
                self._validation.conclude(self.module)
            if options.emit == "c" or options.emit == "assembly":
                from spirvkit._internal.text.embedding import as_text

                data = as_text(data, options)
        self.context.report.output_bytes = len(data)
        return Result(data, self.context.report)

    def record(self, name: str, seconds: float, changed: bool) -> None:
        self.context.report.record_pass(name, seconds, changed)
        self._changes += changed
        if changed and self.checker is not None:
            self.checker.record(name, self.module)
        if changed and self._validation is not None:
            self._validation.record(name, self.module)
        if self._observer is not None:
            self._observer(name, self.module, self.context.report)

    def _written(self, as_wgsl: bool) -> bytes:
        try:
            if as_wgsl:
                from spirvkit._internal.wgsl.emit import emit_wgsl

                return emit_wgsl(self.module, self.context)
            return write(self.module)
        except (Error, MemoryError):
            raise
        except Exception as error:
            raise our_fault("writing", error) from error

    def _take(self, step: routes.Step) -> None:
        if step is None:
            self.context.settled = {}
            for passes, rounds in levels.phases_of(self.context.options):
                enabled = [each for each in passes if each.name not in self.context.options.disable_passes]
                for _ in range(rounds):
                    if not self._run_unless_idle(enabled):
                        break
            self.context.settled = None
        elif isinstance(step, Pass):
            _apply(step, [self])
        else:
            self._run_own(step)

    def _run_all(self, passes: Sequence[Pass]) -> None:
        for each in passes:
            _apply(each, [self])

    def _follow(self, route: Sequence[Pass]) -> None:
        for position, each in enumerate(route):
            try:
                _apply(each, [self])
            except UnsupportedError as error:
                if self.context.options.target_env != "webgpu":
                    raise
                from spirvkit._internal.webgpu.route import with_further_obstacles

                raise with_further_obstacles(error, route[position:], self.module, self.context) from None

    def _run_unless_idle(self, passes: Sequence[Pass]) -> bool:
        """Leave out each pass that would find the module as it left it. True if any changed it."""
        before = self._changes
        for each in passes:
            if self._changes_at_last_run.get(each) != self._changes:
                _apply(each, [self])
                self._changes_at_last_run[each] = self._changes
        return self._changes != before

    def _run_own(self, action: OwnPass) -> None:
        """A user's pass. What it raises is theirs to see, and what it leaves is checked."""
        from spirvkit._internal.legalize.own_passes import settle_own_pass

        name = str(getattr(action, "__name__", type(action).__name__)).replace("_", "-")
        started = time.perf_counter()
        changed = action(self.module, self.context) is not False
        settle_own_pass(name, self.module, self.context)
        self.record(name, time.perf_counter() - started, changed)


def _apply(record: Pass, runs: list[Run]) -> bool:
    started = time.perf_counter()
    try:
        changed = record.on_all([run.stage for run in runs])
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise our_fault(f"the pass {record.name}", error) from error
    seconds = time.perf_counter() - started
    for run in runs:
        run.record(record.name, seconds, changed)
    return changed


@contextmanager
def _blaming(source: bytes | str, data: bytes) -> Iterator[None]:
    try:
        yield
    except (UsageError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, Error) and not isinstance(error, InternalError):
            raise in_source_terms(error, source) from None
        blame_input(source, data)
        raise


def our_fault(activity: str, error: Exception) -> InternalError:
    return InternalError(f"a fault in spirvkit, during {activity}: {type(error).__name__}: {error}")


def blame_input(source: bytes | str, data: bytes) -> None:
    """Passes trust their input, which keeps valid modules fast. After a fault, see if they were wrong to."""
    from spirvkit._internal.validation import validate

    try:
        validate(read(data))
    except Error as error:
        raise in_source_terms(error, source) from None
