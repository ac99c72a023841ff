"""What a pass is. Its function takes a valid module, and leaves a valid and resolved one.

    def widen_colors(module: Module, context: Context) -> bool:  # says whether it changed anything
    def promote(module: Module, context: Context, functions: list[Function]) -> list[Function]:  # local
    def link_stages(program: Program) -> bool:  # joint

A *local* pass changes only the insides of functions. It is given those that have changed since it last saw
them, and gives back those that it has changed. A *joint* pass sees all modules of a program together.
"""

from __future__ import annotations

import time
from importlib import import_module
from typing import Any, Final

from spirvkit._internal.analysis.census import Census, Trigger
from spirvkit._internal.base.errors import Error, our_fault
from spirvkit._internal.context import Context, Program
from spirvkit._internal.ir.core import Function
from spirvkit._internal.ir.module import Module

_PACKAGE: Final = "spirvkit._internal.passes."


class Pass:
    """All that is known of a pass before it is imported, which happens when it first runs.

    `place` is its function, as "module:function" in this package. Users can name a pass that has a
    `summary`. It is left out unless `when` holds, so that must miss no work. `needs` and `gives` are names of
    the facts in `check/facts.py`: those that it relies on, and those that hold from then on.
    """

    def __init__(
        self,
        name: str,
        place: str,
        summary: str = "",
        *,
        when: Trigger | None = None,
        needs: str = "",
        gives: str = "",
        is_local: bool = False,
        is_joint: bool = False,
    ) -> None:
        self.name = name
        self.summary = summary
        self.needs = needs.split()
        self.gives = gives.split()
        self.is_local = is_local
        self.is_joint = is_joint
        self.place = place
        self.action: Any = None
        self._trigger = when

    def applies_to(self, census: Census) -> bool:
        return self._trigger is None or census.has(self._trigger)

    def run(
        self, module: Module, context: Context, functions: list[Function] | None = None
    ) -> bool | list[Function]:
        """Also records that in the report, without the time of the passes that it has run itself."""
        records = context.report.passes
        earlier, started = len(records), time.perf_counter()
        own = [module.functions if functions is None else functions] if self.is_local else []
        changed: bool | list[Function] = self._call(module, context, *own)
        seconds = time.perf_counter() - started
        for position in range(earlier, len(records)):
            seconds -= records[position]["seconds"]
        record_pass(context, self.name, seconds, bool(changed))
        return changed

    def run_on_program(self, program: Program) -> bool:
        return bool(self._call(program))

    def _call(self, *arguments: object) -> Any:
        try:
            return (self.action or self.load())(*arguments)
        except (Error, MemoryError):
            raise
        except Exception as fault:
            raise our_fault(f"the pass {self.name}", fault) from fault

    def load(self) -> Any:
        module_name, _, function_name = self.place.partition(":")
        self.action = getattr(import_module(_PACKAGE + module_name), function_name)
        return self.action


def record_pass(context: Context, name: str, seconds: float, changed: bool) -> None:
    context.report.passes.append({"name": name, "seconds": int(seconds * 1e6) / 1e6, "changed": changed})
