"""Turn barriers and fences into WGSL's barriers, each for one workgroup and one kind of memory.

A fence joins the barrier beside it. One that stands alone, like a barrier for a subgroup, becomes a barrier
if all invocations reach it. Otherwise it goes, and that is a difference if an invocation could notice.

    memoryBarrierBuffer();     =>     workgroupBarrier();
    barrier();                        storageBarrier();
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.uniformity import analyze
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import NO_TYPE, Block, Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.memory.traffic import MEMORIES, SHARED, Traffic, is_workgroup_wait
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import ExecutionModel, MemorySemantics, Scope

BARRIERS: Final = frozenset([op.ControlBarrier, op.MemoryBarrier])
TWO_DISPATCHES: Final = "split the work into two dispatches"

Run = list[Instruction]  # barriers and fences with no access to memory between them


def lower_barriers(module: Module, context: Context, traffic: Traffic) -> None:
    lowering = _Lowering(module, context, traffic)
    blocks = [block for function in module.functions for block in function.blocks]
    runs = [(block, run) for block in blocks for run in _runs_in(block)]
    waits = [run for block, run in runs if lowering.becomes_barrier(block, run)]
    stand_ins = {run[-1]: lowering.barriers_for(run) for run in waits}
    for block in dict(runs):
        block.body = [
            new for old in block.body for new in (stand_ins.get(old, []) if old.op in BARRIERS else [old])
        ]


def _runs_in(block: Block) -> list[Run]:
    runs: list[Run] = [[]]
    for each in block.body:
        if each.op in BARRIERS:
            runs[-1].append(each)
        elif runs[-1] and not effects.is_pure(each.op):
            runs.append([])
    return [run for run in runs if run]


class _Lowering:
    def __init__(self, module: Module, context: Context, traffic: Traffic) -> None:
        self._reached_by_all: set[Block] | None = None
        self._module = module
        self._context = context
        self._traffic = traffic
        self._inherited = 0  # the memories of the fences that go, which every barrier then orders

    def becomes_barrier(self, block: Block, run: Run) -> bool:
        """Also says what order is lost."""
        traffic, differs, first = self._traffic, self._context.differs, run[0]
        is_wait = any(is_workgroup_wait(each) for each in run)
        memories = self._memories_of(run)
        code = "fence-narrowed" if is_wait else "fence" if memories & traffic.stored else "fence-dropped"
        for *_, scope, semantics in [each.operands for each in run]:
            if traffic.reaches_other_workgroups(scope, traffic.memories(semantics)):
                message = (
                    "WebGPU orders accesses within a workgroup only, so others may not see them in order"
                )
                differs(diagnose(code, first, message, TWO_DISPATCHES))
        if is_wait:
            return True
        if traffic.separates_accesses(first, memories):
            if self._is_reached_by_all(block):
                return True
            if any(each.op == op.ControlBarrier for each in run):
                construct = "barrier for a subgroup, and only some of the workgroup may reach this one"
                raise refusal("barrier", first, construct, "move it out of the condition")
            message = (
                "WebGPU has no memory fence without a barrier, and only some invocations may reach this one"
            )
            differs(diagnose(code, first, message, "put a workgroup barrier next to it"))
        self._inherited |= memories
        return False

    def barriers_for(self, run: Run) -> list[Instruction]:
        module, memories = self._module, self._memories_of(run) | self._inherited
        scope = module.uint(Scope.Workgroup)
        chosen = [each for each in MEMORIES if each & memories] or [SHARED]
        semantics = [module.uint(MemorySemantics.AcquireRelease | each) for each in chosen]
        return [
            Instruction(op.ControlBarrier, NO_TYPE, [scope, scope, each], (), run[0].location)
            for each in semantics
        ]

    def _memories_of(self, run: Run) -> int:
        memories = 0
        for *_, scope, semantics in [each.operands for each in run]:
            memories |= 0 if scope.bits == Scope.Invocation else self._traffic.memories(semantics)
        return memories

    def _is_reached_by_all(self, block: Block) -> bool:
        if self._reached_by_all is None:
            self._reached_by_all = self._uniform_blocks()
        return block in self._reached_by_all

    def _uniform_blocks(self) -> set[Block]:
        """The blocks that WGSL can see a whole workgroup enter together."""
        module = self._module
        drawing = [each.function for each in module.entry_points if each.model != ExecutionModel.GLCompute]
        without_workgroup = set(reachable_functions(drawing))
        return {
            block
            for function, graph in analyze(module, set(), set()).items()
            if function not in without_workgroup
            for block in function.blocks
            if not graph.varies_in(block)
        }
