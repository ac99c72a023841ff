"""Put every barrier where WGSL can see that all invocations reach it. Unlike others, this rule has no waiver.

Three remedies are tried in turn, each only if a barrier is still left:

1. Inline its function and turn variables into values, which are judged one by one.
2. Read the workgroup memory that its conditions depend on with `workgroupUniformLoad`.
3. Let all invocations reach it, and guard the code around it instead: see `lockstep`.

    if (flag) { a; barrier(); }     =>     if workgroupUniformLoad(&flag) { a; workgroupBarrier(); }
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.fenced_loads import fenced_loads, is_shared_load
from spirvkit._internal.analysis.uniformity import Graph, analyze, relied_on
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.inlining import inline_calls
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.passes.webgpu.memory.atomics import make_atomic_words
from spirvkit._internal.passes.webgpu.resources.calls import check_growth
from spirvkit._internal.passes.webgpu.uniformity import lockstep
from spirvkit._internal.passes.webgpu.uniformity.ballot import BorrowedBallot, OwnBallot, lender_for
from spirvkit._internal.passes.webgpu.uniformity.loads import fence_loads
from spirvkit._internal.passes.webgpu.uniformity.plan import Plan
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass


def expose_barrier_conditions(module: Module, context: Context) -> bool:
    """The first remedy alone, for a time when the optimizer can still fold what it brings together."""
    tidied = _tidy(module)
    if not _has_stranded_barrier(module):
        return tidied
    _expose_values(module, context)
    return True


def make_barriers_uniform(module: Module, context: Context) -> bool:
    tidied = _tidy(module)
    if not _has_stranded_barrier(module):
        return tidied
    _expose_values(module, context)
    plans = _plans(module)
    lenders = {each: lender_for(module, each, context) for each in plans if plans[each].has_ballots()}
    lent = list(dict.fromkeys([each for each in lenders.values() if each is not None]))
    if lent:
        make_atomic_words(module, context, lent)
        plans = _plans(module)
    for function, plan in plans.items():
        lender = lenders.get(function)
        lockstep.walk_together(module, plan, OwnBallot() if lender is None else BorrowedBallot(lender))
    return True


def _tidy(module: Module) -> bool:
    return any([edges.tidy(module, function) for function in module.functions])  # noqa: C419


def _has_stranded_barrier(module: Module) -> bool:
    return any(graph.stranded_barriers() for graph in _analyze(module).values())


def _plans(module: Module) -> dict[Function, Plan]:
    """For the entry points that the second remedy leaves with a stranded barrier."""
    for function in _entry_functions(module):
        _fence_conditions(module, function)
        lockstep.give_loops_entries(module, function)
    graphs = _analyze(module)
    stranding = [each for each in _entry_functions(module) if graphs[each].stranded_barriers()]
    return {each: Plan(module, graphs[each]) for each in stranding}


def _entry_functions(module: Module) -> list[Function]:
    return list(dict.fromkeys([each.function for each in module.entry_points]))


def _analyze(module: Module) -> dict[Function, Graph]:
    return analyze(module, {load for each in _entry_functions(module) for load in fenced_loads(each)}, set())


def _expose_values(module: Module, context: Context) -> None:
    hiding: set[Function] = set()
    for function in calls.callees_first(module):
        if any(_hides(each, hiding) for block in function.blocks for each in block.body):
            hiding.add(function)

    def is_hiding(call: Instruction) -> bool:
        return call.callee in hiding

    check_growth(module, is_hiding, "lead to a barrier", "put the barriers under uniform conditions")
    for function in _entry_functions(module):
        inline_calls(module, function, is_hiding)
    used = set(calls.reachable_functions(_entry_functions(module)))
    module.functions = [each for each in module.functions if each in used]
    run_passes("private-to-local split-aggregates", module, context)
    run_passes("promote", module, context, _entry_functions(module))
    run_passes("webgpu-switch-exits", module, context)
    _tidy(module)


def _hides(instruction: Instruction, hiding: set[Function]) -> bool:
    """Whether the remedies need to see this in the entry point."""
    if instruction.op == op.FunctionCall:
        return instruction.callee in hiding
    if instruction.op == op.Load or instruction.op == op.Store:
        return instruction.pointer.type.storage_class == StorageClass.Private
    return instruction.op == op.ControlBarrier


def _fence_conditions(module: Module, function: Function) -> None:
    """Suppose that all shared loads were uniform, and fence those on which a barrier then relies."""
    loads = {each for block in function.blocks for each in block.body if is_shared_load(each)}
    if not loads:
        return
    graph = analyze(module, loads, set(), keeps_edges=True)[function]
    controls = [
        graph.entering[block.index]
        for block in function.blocks
        if _waits(block) and not graph.varies_in(block)
    ]
    sources = relied_on(graph, controls)
    needed = {each for each in loads if graph.values[each] in sources}
    fence_loads(module, function, needed.difference(fenced_loads(function)))


def _waits(block: Block) -> bool:
    return any(each.op == op.ControlBarrier for each in block.body)
