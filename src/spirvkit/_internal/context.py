"""What a pass is given."""

from __future__ import annotations

from spirvkit._internal.options import Options
from spirvkit._internal.report.bindings import Origin
from spirvkit._internal.report.report import Report


class Context:
    """What a pass is asked to do, and where it says what it did."""

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report
        self.origins: dict[tuple[int, int], Origin] = {}  # what feeds each binding that a pass has added
