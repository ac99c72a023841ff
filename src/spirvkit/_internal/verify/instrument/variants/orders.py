"""Running a compute shader's invocations in another order, by giving each the numbers of another.

That changes nothing that is free of races.
"""

from functools import partial

from spirvkit._internal.analysis.pointers import locate, root_of
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.edit.workgroup_size import side_values
from spirvkit._internal.emit.code import Code
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op
from spirvkit._internal.spec.enums import BuiltIn
from spirvkit._internal.verify.instrument.additions import flat_index, load_builtin

_IDS = (
    BuiltIn.GlobalInvocationId,
    BuiltIn.LocalInvocationId,
    BuiltIn.LocalInvocationIndex,
    BuiltIn.WorkgroupId,
)
_SUBGROUP_IDS = (BuiltIn.SubgroupId, BuiltIn.SubgroupLocalInvocationId)
_SCATTER = 1031  # a prime, and more than any side of a workgroup


def _reorder(order: int, module: Module) -> bool:
    # Which invocations share a subgroup is the driver's choice, and shaders count on the usual one.
    keeps_places = any(_builtin(each) in _SUBGROUP_IDS for each in module.variables()) or any(
        effects.is_convergent(each.op)
        and each.op not in (op.ControlBarrier, op.MemoryBarrier, op.FunctionCall)
        for function in module.functions
        for each in function.instructions()
    )

    def renumber(builder: Builder, load: Instruction) -> Instruction:
        place = locate(module, load.pointer)
        value = _renumbered(builder, _builtin(place.variable), order, keeps_places)
        if place.indices:
            value = builder.emit(op.VectorExtractDynamic, module.uint_type(), [value, *place.indices])
        return builder.bitcast(value, load.type)

    loads = find(module, frozenset([op.Load]))
    return rewrite(module, {each for each in loads if _builtin(root_of(each.pointer)) in _IDS}, renumber)


def _builtin(variable: Instruction) -> int | None:
    return variable.decoration_value(enums.Decoration.BuiltIn)


def _renumbered(builder: Builder, builtin: int | None, order: int, keeps_places: bool) -> Instruction:
    module = builder.module
    triple = module.vector_type(module.uint_type(), 3)
    size = builder.construct(triple, side_values(builder, module.entry_points[0].function))
    groups = load_builtin(builder, BuiltIn.NumWorkgroups, triple)
    group = _moved(builder, load_builtin(builder, BuiltIn.WorkgroupId, triple), groups, order % 2)
    local = load_builtin(builder, BuiltIn.LocalInvocationId, triple)
    if not keeps_places:
        local = _moved(builder, local, size, order)
    if builtin == BuiltIn.GlobalInvocationId:
        return builder.binary(op.IAdd, builder.binary(op.IMul, group, size), local)
    if builtin == BuiltIn.LocalInvocationIndex:
        return flat_index(builder, local, size)
    return group if builtin == BuiltIn.WorkgroupId else local


def _moved(builder: Builder, position: Instruction, size: Instruction, order: int) -> Instruction:
    """Backwards, or starting from the middle, or scattered."""
    ids, counts = Code(builder).values([position, size])
    if order == 0:
        return (counts - 1 - ids).instruction
    return ((ids + counts / 2 if order == 1 else ids * _SCATTER + 3) % counts).instruction


REORDERINGS = [partial(_reorder, order) for order in range(3)]
