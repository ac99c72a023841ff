"""What the writer of WGSL must say, so that a module passes the analysis of uniformity.

Derivatives and subgroup operations may stand under varying control once their diagnostic is off.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.fenced_loads import fenced_loads
from spirvkit._internal.analysis.uniformity import Graph, analyze
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, families, op

DERIVATIVES: Final = "derivative_uniformity"
SUBGROUPS: Final = "subgroup_uniformity"
_RELATIVE_SHUFFLES: Final = (
    op.GroupNonUniformShuffleXor,
    op.GroupNonUniformShuffleUp,
    op.GroupNonUniformShuffleDown,
)


class Waivers:
    def __init__(self) -> None:
        self.waived: dict[Function, list[str]] = {}  # the diagnostics that must be off in each function
        self.uniform_loads: set[Instruction] = set()  # to be written as workgroupUniformLoad
        self.implied_barriers: set[Instruction] = set()  # which those loads stand for too


def waivers(module: Module, soft_kills: set[Block]) -> Waivers:
    """Blocks must be in structural order. After `soft_kills`, the text discards but does not return."""
    found = Waivers()
    if not any(_needs_uniformity(function) for function in module.functions):
        return found
    # Elsewhere a load might be uniform at one call and not at another.
    fenced = {each.function: fenced_loads(each.function) for each in module.entry_points}
    graphs = analyze(module, {load for loads in fenced.values() for load in loads}, soft_kills)
    for function, graph in graphs.items():
        for barrier in graph.stranded_barriers():
            raise stranded(barrier)
        rules = _broken_rules(graph)
        if rules:
            found.waived[function] = rules
        for load, barriers in fenced.get(function, {}).items():
            if not graph.value_varies(load):
                found.uniform_loads.add(load)
                found.implied_barriers.update(barriers)
    return found


def stranded(barrier: Instruction) -> UnsupportedError:
    construct = "barrier that only some invocations may reach"
    return refusal(
        "barrier", barrier, construct, "call its function outside any condition and any loop's step"
    )


def _needs_uniformity(function: Function) -> bool:
    for block in function.blocks:
        for each in block.body:
            if each.op == op.ControlBarrier or effects.is_convergent(each.op):
                return True
    return False


def _broken_rules(graph: Graph) -> list[str]:
    rules: set[str] = set()
    for block in graph.function.blocks:
        varies = graph.varies_in(block)
        for each in block.body:
            if each.op in families.GROUP_OPERATIONS:
                if varies or (each.op in _RELATIVE_SHUFFLES and graph.value_varies(each.operands[2])):
                    rules.add(SUBGROUPS)
            elif (
                varies
                and effects.is_convergent(each.op)
                and each.op not in (op.ImageGather, op.ImageDrefGather)
            ):
                rules.add(DERIVATIVES)
    return sorted(rules)
