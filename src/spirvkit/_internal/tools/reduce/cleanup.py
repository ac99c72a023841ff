"""The optimizer as a reduction. Any pass may be the one at fault, so nothing here is taken on trust."""

from collections.abc import Sequence

from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.control.detect import unstructured_functions
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.report.report import Report
from spirvkit._internal.tools.reduce.reduction import Reduction

_OPTIONS = Options(level="Os", freeze_spec_constants=True, prune_all_resources=True)


def _passes(name: str, names: str) -> Reduction:
    return Reduction(name, lambda module: [] if unstructured_functions(module) else names.split(), _run)


def _run(module: Module, names: Sequence[str]) -> None:
    run_passes(" ".join(names), module, Context(_OPTIONS, Report()))


STRIP = Reduction("names go", lambda _: ["strip-debug", "strip-nonsemantic"], _run)
SWEEP = _passes("dead code goes", "dead-code simplify-cfg dead-globals")
OPTIMIZE = _passes(
    "passes run",
    "specialize dedupe inline private-to-local split-aggregates promote simplify forward-memory "
    "dead-lanes simplify dead-members dedupe trim-capabilities",
)
