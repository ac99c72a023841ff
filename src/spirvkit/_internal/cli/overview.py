"""How far a folder of shaders is from WebGPU, as one table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from spirvkit._internal.diagnostics import Diagnostic
from spirvkit._internal.errors import Error
from spirvkit._internal.report.report import Report

_FLAG = re.compile(r"--feature [\w-]+|--[a-z][a-z-]+")


def overview(reports: list[Report], errors: list[Error]) -> list[str]:
    """A shader counts once for each cause that it has."""
    needy = [each.diagnostics for each in reports if each.diagnostics]
    rows = [(len(reports) - len(needy), "port as they are", "")]
    rows += [(len(needy), "port with the host's help, or a warning", ""), *_causes(needy, by_code=True)]
    rows += [(len(errors), "are blocked", ""), *_causes([each.diagnostics for each in errors], by_code=False)]
    width = max(len(cause) for _, cause, _ in rows)
    return [f"{count:6,}  {cause:{width}}  {flag}".rstrip() for count, cause, flag in rows]


def _causes(shaders: Iterable[Iterable[Diagnostic]], by_code: bool) -> list[tuple[int, str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for diagnostics in shaders:
        counts.update(dict.fromkeys([_cause(each, by_code) for each in diagnostics], 1))
    return [(count, f"  {cause}", flag) for (cause, flag), count in counts.most_common()]


def _cause(diagnostic: Diagnostic, by_code: bool) -> tuple[str, str]:
    flag = _FLAG.search(diagnostic.advice or "")
    _, is_lack, construct = diagnostic.message.partition("WebGPU has no ")
    return construct if is_lack and not by_code else diagnostic.code, flag[0] if flag else ""
