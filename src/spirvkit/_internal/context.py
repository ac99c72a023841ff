"""What a pass is given."""

from __future__ import annotations

from spirvkit._internal.ir.core import Function
from spirvkit._internal.options import Options
from spirvkit._internal.report.bindings import Origin
from spirvkit._internal.report.report import Report


class Context:
    """What a pass is asked to do, and where it says what it did."""

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report
        self.name = "the module"  # in messages about several
        self.origins: dict[tuple[int, int], Origin] = {}  # what feeds each binding that a pass has added
        # While a level runs: for each function, the local passes that have seen it as it is now.
        self.settled: dict[Function, set[str]] | None = None

    def due(self, name: str, functions: list[Function]) -> list[Function]:
        """Those that a local pass has yet to see. It must `note` what it does to each."""
        settled = self.settled
        if settled is None:
            return functions
        due: list[Function] = []
        for function in functions:
            seen_by = settled.setdefault(function, set())
            if name not in seen_by:
                seen_by.add(name)
                due.append(function)
        return due

    def note(self, function: Function, has_changed: bool) -> bool:
        if has_changed and self.settled is not None:
            self.settled[function] = set()
        return has_changed
