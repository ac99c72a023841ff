"""`--verify`, as an observer of the run."""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.driver import plan
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.runner import Progress
from spirvkit._internal.driver.steps import Mark
from spirvkit._internal.driver.writing import written
from spirvkit._internal.ir.module import Module
from spirvkit._internal.verify.pass_checker import PassChecker, check_picture


class Verifying(Observer):
    """No driver runs a module that needs preparing, so the comparison starts from the prepared one."""

    def __init__(self, original: bytes | None) -> None:
        self._original = original
        self.checker: PassChecker | None = None

    def after_pass(self, name: str, changed: bool, module: Module, context: Context) -> None:
        if changed and self.checker is None:
            self._original = None
        elif changed and self.checker is not None:
            self.checker.record(name, module)

    def at_mark(self, mark: Mark, module: Module, context: Context) -> None:
        if self.checker is None:
            self.checker = PassChecker(self._original, module, context.options)
        elif mark is plan.OPTIMIZED:
            self.checker.enter_target()
        elif mark is plan.LEGAL and not context.options.link_stages:
            self.checker.conclude(written(module, context), context.report)


def verify_picture(stages: list[Progress]) -> None:
    """Linked stages can be compared only as a whole."""
    check_picture(
        [
            (observer.checker, stage.module, stage.context.report)
            for stage in stages
            for observer in stage.observers
            if isinstance(observer, Verifying)
        ]
    )
