"""Give a workgroup one dimension if its shader reads subgroup built-ins, since naga takes them in no other.

The number of workgroups to dispatch stays, and so does every id.

    layout(local_size_x = 8, local_size_y = 2) in;     =>     layout(local_size_x = 16) in;
                                                              local_id = uvec3(index % 8, index / 8, 0);
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.workgroup_size import kernels, largest_sides
from spirvkit._internal.context import Context
from spirvkit._internal.edit.workgroup_size import set_size, side_values, size_mode
from spirvkit._internal.emit import Code, Value, built_in, compute_inputs, vector
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.override_sizes import invocations
from spirvkit._internal.spec import enums
from spirvkit._internal.spec.enums import BuiltIn

_OF_SUBGROUPS: Final = (
    *(BuiltIn.SubgroupSize, BuiltIn.SubgroupLocalInvocationId),
    *(BuiltIn.SubgroupId, BuiltIn.NumSubgroups),
)
IDS: Final = (BuiltIn.LocalInvocationId, BuiltIn.GlobalInvocationId)


def flatten_workgroups(module: Module, context: Context) -> bool:
    if "subgroups" not in context.target.features or not context.target.may_meet_naga:
        return False
    if not any(_has_subgroups_in_rows(module, each) for each in kernels(module)):
        return False
    compute_inputs(module, IDS, _id_from_index)
    for function in dict.fromkeys(kernels(module)):
        set_size(function, size_mode((invocations(module, function), module.uint(1), module.uint(1))))
    return True


def _built_in(variable: Instruction) -> int | None:
    return variable.decoration_value(enums.Decoration.BuiltIn)


def _has_subgroups_in_rows(module: Module, kernel: Function) -> bool:
    return largest_sides(module, kernel)[1:] != [1, 1] and any(
        _built_in(each) in _OF_SUBGROUPS for each in globals_used(kernel)
    )


def _id_from_index(code: Code, entry_point: EntryPoint, which: int) -> Value:
    return id_at(code, entry_point, which, built_in(code, entry_point, BuiltIn.LocalInvocationIndex))


def id_at(code: Code, entry_point: EntryPoint, which: int, index: Value) -> Value:
    """One of the `IDS`, for the invocation with this index in the workgroup."""
    width, height, depth = code.values(side_values(code.builder, entry_point.function))
    size, strides = vector(width, height, depth), vector(code.value(1), width, width * height)
    local = index / strides % size
    if which == BuiltIn.LocalInvocationId:
        return local
    return built_in(code, entry_point, BuiltIn.WorkgroupId) * size + local
