"""Following a plan. The runner leaves out what cannot apply, and keeps track of what has changed."""

from __future__ import annotations

import time

from spirvkit._internal.analysis.census import Census
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import Error, UnsupportedError, UsageError
from spirvkit._internal.config.options import Options, OwnPass
from spirvkit._internal.context import WHOLE_LEVEL, Context, Program
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.plan import LEVEL
from spirvkit._internal.driver.steps import (
    Chosen,
    Do,
    Group,
    HearAll,
    If,
    IfChanged,
    IfWorks,
    Level,
    Mark,
    Own,
    Repeat,
    Step,
)
from spirvkit._internal.ir.core import Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.contract import Pass, record_pass
from spirvkit._internal.passes.registry import pass_named


class Progress:
    """One module on its way. Time is counted in changes to it."""

    def __init__(self, module: Module, context: Context, observers: list[Observer]) -> None:
        self.module = module
        self.context = context
        self.observers = observers
        self.error: Error | None = None  # which has ended its way
        self.is_refused = False  # and goes on only for its other obstacles to be heard
        self.lacking: set[str] = set()  # the facts that this has left it without
        self.disabled = set(context.options.disable_passes)
        self.census = Census(module)
        self.now = 0
        self.changers: set[Pass] = set()
        self.last_visit: dict[Pass, int] = {}
        self._all_changed = 0
        self._function_changed: dict[Function, int] = {}
        self._last_look: dict[Pass, int] = {}

    def changed_since_last_look(self, local_pass: Pass) -> list[Function]:
        looked = self._last_look.get(local_pass, -1)
        self._last_look[local_pass] = self.now
        if looked < self._all_changed:
            return self.module.functions
        return [each for each in self.module.functions if self._function_changed.get(each, 0) > looked]

    def note_change(self, functions: list[Function] | None) -> None:
        """Of the insides of some functions, or of anything."""
        self.now += 1
        self.census = Census(self.module)
        if functions is None:
            self._all_changed = self.now
        else:
            for each in functions:
                self._function_changed[each] = self.now

    def tell(self, name: str, changed: bool) -> None:
        for observer in self.observers:
            observer.after_pass(name, changed, self.module, self.context)


class Runner:
    """What a pass raises about one module is kept in its `error`. A fault of the whole program is raised."""

    def __init__(self, program: Program, stages: list[Progress]) -> None:
        self._program = program
        self._stages = stages
        self._is_in_level = False
        self._hears_all = False

    def take(self, step: Step, stages: list[Progress]) -> None:
        if isinstance(step, Do):
            if step.what.is_joint:
                self._do_jointly(step.what, stages)
            else:
                for stage in stages:
                    self._do(step.what, step.is_named, stage)
        elif isinstance(step, Group):
            self._take_group(step, stages)
        else:
            for stage in stages:
                if stage.error is None:
                    self._take_other(step, stage)

    def _take_group(self, group: Group, stages: list[Progress]) -> None:
        if isinstance(group, If):
            self._take_all(group, [each for each in stages if group.holds(each.context)])
        elif isinstance(group, IfChanged):
            self._take_all(group, [each for each in stages if _has_changed(each, group)])
        elif isinstance(group, IfWorks):
            times = [each.now for each in stages]
            self._take_all(group.first, stages)
            self._take_all(group.others, [each for at, each in enumerate(stages) if each.now != times[at]])
        elif isinstance(group, Repeat):
            for _ in range(group.most_rounds):
                before = sum([each.now for each in stages])
                self._take_all(group, stages)
                if sum([each.now for each in stages]) == before:
                    break
        elif isinstance(group, Level):
            self._is_in_level = True
            self._take_all(group, stages)
            self._is_in_level = False
        elif isinstance(group, HearAll):
            self._hears_all = True
            self._take_all(group, stages)
            self._hears_all = False
            for stage in stages:
                if stage.is_refused:
                    stage.error = UnsupportedError(*stage.context.obstacles())
        else:
            self._take_all(group, stages)

    def _take_all(self, group: Group, stages: list[Progress]) -> None:
        if stages:
            for step in group.steps:
                self.take(step, stages)

    def _take_other(self, step: Step, stage: Progress) -> None:
        if isinstance(step, Chosen):
            for each in chosen_steps(stage.context.options):
                self.take(each, [stage])
            return
        try:
            if isinstance(step, Own):
                _do_own(step.action, stage)
            elif isinstance(step, Mark):
                for observer in stage.observers:
                    observer.at_mark(step, stage.module, stage.context)
        except Error as error:
            stage.error = error

    def _do(self, what: Pass, is_named: bool, stage: Progress) -> None:
        if stage.error is not None or (self._is_in_level and _is_needless(what, stage)):
            return
        if stage.is_refused and not stage.lacking.isdisjoint(what.needs):
            stage.lacking.update(what.gives)
            return
        try:
            if what.applies_to(stage.census):
                _apply(what, stage)
            else:
                for observer in stage.observers:
                    observer.at_skip(what, stage.module, stage.context)
                if is_named:
                    record_pass(stage.context, what.name, 0.0, False)
        except UnsupportedError as refusal:
            if self._hears_all:
                _note_refusal(what, refusal.diagnostics, stage)
            else:
                stage.error = refusal
        except Error as error:  # after a refusal, it has met what was refused
            stage.error = UnsupportedError(*stage.context.obstacles()) if stage.is_refused else error
        stage.last_visit[what] = stage.now

    def _do_jointly(self, what: Pass, stages: list[Progress]) -> None:
        if any(each.error is not None or each.is_refused for each in self._stages):
            return
        if not any(what.applies_to(each.census) for each in stages):
            return
        started = time.perf_counter()
        try:
            changed = what.run_on_program(self._program)
        except Error as error:
            if len(self._stages) > 1:
                raise
            stages[0].error = error
            return
        for stage in stages:
            record_pass(stage.context, what.name, time.perf_counter() - started, changed)
            if changed:
                stage.note_change(None)
            stage.tell(what.name, changed)


def chosen_steps(options: Options) -> list[Step]:
    """Raises a UsageError for a name that is unknown."""
    for name in options.disable_passes:
        if all(each.name != name for each in LEVEL.passes()):
            raise UsageError(f"no level runs a pass {name!r}; docs/passes.md lists those that do")
    if options.passes is None:
        return [] if options.level == "O0" else [LEVEL]
    steps: list[Step] = []
    for each in options.passes:
        if not isinstance(each, str):
            steps.append(Own(each))
        else:
            steps.append(LEVEL if each == WHOLE_LEVEL else Do(pass_named(each), is_named=True))
    return steps


def _is_needless(what: Pass, stage: Progress) -> bool:
    return stage.last_visit.get(what) == stage.now or what.name in stage.disabled


def _has_changed(stage: Progress, step: IfChanged) -> bool:
    return not stage.changers.isdisjoint(step.causes) if step.causes else stage.now > 0


def _apply(what: Pass, stage: Progress) -> None:
    due = stage.changed_since_last_look(what) if what.is_local else None
    changed = what.run(stage.module, stage.context, due)
    if changed:
        stage.note_change(changed if isinstance(changed, list) else None)
        stage.changers.add(what)
    if not stage.is_refused:
        stage.tell(what.name, bool(changed))


def _note_refusal(what: Pass, obstacles: tuple[Diagnostic, ...], stage: Progress) -> None:
    for each in obstacles:
        stage.context.refuse(each)
    stage.is_refused = True
    stage.lacking.update(what.gives)
    stage.note_change(None)


def _do_own(action: OwnPass, stage: Progress) -> None:
    """What it raises is the user's to see, and what it leaves is checked."""
    from spirvkit._internal.passes.own_passes import settle_own_pass

    name = str(getattr(action, "__name__", type(action).__name__)).replace("_", "-")
    started = time.perf_counter()
    changed = action(stage.module, stage.context) is not False
    record_pass(stage.context, name, time.perf_counter() - started, changed)
    settle_own_pass(name, stage.module, stage.context)
    if changed:
        stage.note_change(None)
    stage.tell(name, changed)
