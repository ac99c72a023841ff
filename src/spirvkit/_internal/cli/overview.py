"""How far a folder of shaders is from WebGPU, as one table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import Error
from spirvkit._internal.report.report import Report

_FLAG = re.compile(r"--(?:feature|allow) [\w-]+|--[a-z][a-z-]+")
_Row = tuple[str, str]  # a cause, and the flags that remove it
_BY_ANOTHER = ("another stage of its pipeline", "")


def overview(reports: list[Report], errors: list[Error], given_up: set[Error]) -> list[str]:
    """A shader that ports counts once for each warning, and a blocked one for one cause."""
    needy = [each.diagnostics for each in reports if each.diagnostics]
    warned = [
        row for found in needy for row in {each.code: (each.code, _flag(each)) for each in found}.values()
    ]
    rows = [
        (len(reports) - len(needy), "port as they are", ""),
        (len(needy), "port with the host's help, or a warning", ""),
        *_counted(warned),
        (len(errors), "are blocked", ""),
        *_counted([_BY_ANOTHER if each in given_up else _blocker(each.diagnostics) for each in errors]),
    ]
    width = max(len(cause) for _, cause, _ in rows)
    return [f"{count:6,}  {cause:{width}}  {flags}".rstrip() for count, cause, flags in rows]


def _counted(rows: list[_Row]) -> list[tuple[int, str, str]]:
    return [(count, f"  {cause}", flags) for (cause, flags), count in Counter(rows).most_common()]


def _blocker(obstacles: Sequence[Diagnostic]) -> _Row:
    """The first obstacle that no flag removes. If there is none, the first, and the flags for all."""
    for each in obstacles:
        if not _flag(each):
            return _cause(each), ""
    return _cause(obstacles[0]), " ".join(dict.fromkeys(map(_flag, obstacles)))


def _cause(obstacle: Diagnostic) -> str:
    _, is_lack, construct = obstacle.message.partition("WebGPU has no ")
    return construct.partition(", ")[0] if is_lack else obstacle.code


def _flag(diagnostic: Diagnostic) -> str:
    found = _FLAG.search(diagnostic.advice or "")
    return found[0] if found else ""
