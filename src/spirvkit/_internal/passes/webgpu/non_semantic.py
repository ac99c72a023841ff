"""Remove the non-semantic sets and the records of how the module was built, which front ends refuse.

Source lines stay, as `OpLine`. A `DebugPrintf` that is still here is dropped, with a warning.

    DebugLine %source 7 7 0 0     =>     OpLine %file 7 0
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Location, Span, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.cleanup.strip import remove_sets
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import grammar, op

_UNRECORDED: Final = "it prints a double, runs as a vertex shader, or follows early fragment tests"


def remove_non_semantic(module: Module, context: Context) -> bool:
    for printf in find(module, frozenset([op.DebugPrintf]))[:1]:
        reason = _UNRECORDED if context.options.for_host else "WebGPU cannot print"
        context.report.warn(diagnose("printf-dropped", printf, f"DebugPrintf is dropped, since {reason}"))
    changed = len(module.preamble) > 0
    module.preamble = []
    plain: dict[Location, Location | None] = {}
    for function in module.functions:
        for each in function.instructions():
            if each.location is not None:
                if each.location not in plain:
                    plain[each.location] = _as_line(module, each.location)
                each.location = plain[each.location]
    headings = [
        each for function in module.functions for each in [function, *function.parameters, *function.blocks]
    ]
    for each in module.globals + headings:
        changed = changed or each.location is not None
        each.location = None
    module.rust_set = None
    changed = remove_sets(module, grammar.DEBUG_SETS) or changed
    return run_passes("strip-nonsemantic", module, context) or changed or len(plain) > 0


def _as_line(module: Module, location: Location) -> Location | None:
    span = location.source
    if span is None:
        return None
    return Location(Span(module.string(span.filename), span.line, span.column))
