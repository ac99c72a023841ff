"""Watching a run. Verifying, validating, explaining and the tests' checks all do it this way."""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.driver.steps import Mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.contract import Pass


class Observer:
    """An observer sees one module, and may raise an `Error` about it."""

    def at_start(self, module: Module, context: Context) -> None:
        pass

    def at_mark(self, mark: Mark, module: Module, context: Context) -> None:
        pass

    def at_skip(self, what: Pass, module: Module, context: Context) -> None:
        """The module lacks what the pass is for."""

    def after_pass(self, name: str, changed: bool, module: Module, context: Context) -> None:
        pass

    def at_end(self, module: Module, context: Context) -> None:
        pass
