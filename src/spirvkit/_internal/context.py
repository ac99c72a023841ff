"""What a pass is given."""

from __future__ import annotations

from spirvkit._internal.diagnostics import Diagnostic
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
        self._refused: dict[tuple[str, str], Diagnostic] = {}
        # While a level runs: for each function, the local passes that have seen it as it is now.
        self.settled: dict[Function, set[str]] | None = None

    def differs(self, difference: Diagnostic) -> None:
        """The result will not be the input's. The last check refuses that, unless the user allows it."""
        self.report.warn(difference)
        if difference.code not in self.options.allow:
            way_out = f"pass --allow {difference.code} to accept the difference"
            advice = way_out if difference.advice is None else f"{difference.advice}, or {way_out}"
            self._refused.setdefault(
                (difference.code, difference.message), difference._replace(advice=advice)
            )

    def differences(self) -> list[Diagnostic]:
        """Those that the user has not allowed, each at the first place where it was found."""
        return list(self._refused.values())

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
