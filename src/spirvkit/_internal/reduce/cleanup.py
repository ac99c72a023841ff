"""The optimizer as a reduction. Any pass may be the one at fault, so nothing here is taken on trust."""

from collections.abc import Sequence

from spirvkit._internal.context import Context
from spirvkit._internal.contract import Pass
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.control.detect import unstructured_functions
from spirvkit._internal.optimize.levels import PASSES
from spirvkit._internal.options import Options
from spirvkit._internal.reduce.reduction import Reduction
from spirvkit._internal.report.report import Report

_OPTIONS = Options(level="Os", freeze_spec_constants=True, prune_all_resources=True)


def _passes(name: str, names: str) -> Reduction:
    passes = [PASSES[each] for each in names.split()]
    return Reduction(name, lambda module: [] if unstructured_functions(module) else passes, _run)


def _run(module: Module, passes: Sequence[Pass]) -> None:
    context = Context(_OPTIONS, Report())
    for each in passes:
        each(module, context)


STRIP = Reduction("names go", lambda _: [PASSES["strip-debug"], PASSES["strip-nonsemantic"]], _run)
SWEEP = _passes("dead code goes", "dead-code simplify-cfg dead-globals")
OPTIMIZE = _passes(
    "passes run",
    "specialize dedupe inline private-to-local split-aggregates promote simplify forward-memory "
    "dead-lanes simplify dead-members dedupe trim-capabilities",
)
