"""Running a compute shader's invocations in another order, by giving each the numbers of another.

That changes nothing that is free of races.
"""

from functools import partial

from spirvkit._internal.analysis.pointers import locate, root_of
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.edit.workgroup_size import side_values
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.functions import replace
from spirvkit._internal.emit.scalars import U32
from spirvkit._internal.emit.values import Value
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

    def renumber(code: Code, load: Instruction) -> Value:
        place = locate(module, load.pointer)
        value = _renumbered(code, _builtin(place.variable), order, keeps_places)
        return (value[code.value(place.indices[0])] if place.indices else value).bitcast(load.type)

    loads = find(module, frozenset([op.Load]))
    return replace(module, [each for each in loads if _builtin(root_of(each.pointer)) in _IDS], renumber)


def _builtin(variable: Instruction) -> int | None:
    return variable.decoration_value(enums.Decoration.BuiltIn)


def _renumbered(code: Code, builtin: int | None, order: int, keeps_places: bool) -> Value:
    size = code.construct(code.type(U32, 3), *side_values(code.builder, code.module.entry_points[0].function))
    group, groups, local = (
        load_builtin(code, each, 3)
        for each in (BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups, BuiltIn.LocalInvocationId)
    )
    group, local = _moved(group, groups, order % 2), local if keeps_places else _moved(local, size, order)
    if builtin == BuiltIn.GlobalInvocationId:
        return group * size + local
    if builtin == BuiltIn.LocalInvocationIndex:
        return flat_index(local, size)
    return group if builtin == BuiltIn.WorkgroupId else local


def _moved(ids: Value, counts: Value, order: int) -> Value:
    """Backwards, or starting from the middle, or scattered."""
    if order == 0:
        return counts - 1 - ids
    return (ids + counts / 2 if order == 1 else ids * _SCATTER + 3) % counts


REORDERINGS = [partial(_reorder, order) for order in range(3)]
