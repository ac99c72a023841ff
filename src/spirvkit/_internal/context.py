"""What a pass is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.ir.module import Module
from spirvkit._internal.options import Options
from spirvkit._internal.report.bindings import Origin
from spirvkit._internal.report.report import Report


class Context:
    """What a pass is asked to do, and where it says what it did."""

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report
        self.origins: dict[tuple[int, int], Origin] = {}  # what feeds each binding that a pass has added


# A pass takes a valid module, leaves a valid and resolved one, and says whether it changed anything.
Pass = Callable[[Module, Context], bool]
