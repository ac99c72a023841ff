"""Fit a workgroup into the device's limits, by letting each invocation do the work of several in turn.

The number of workgroups to dispatch stays, and so does every id that the shader sees. Without barriers the
turns are a loop. With them they are interleaved, if that can be done.

    layout(local_size_x = 512) in;     =>     layout(local_size_x = 256) in;
    void main() { f(index); }                 void main() { for (t = 0; t < 2; t++) f(index + 256 * t); }
"""

from __future__ import annotations

import math
from typing import Final, NamedTuple

from spirvkit._internal.analysis.calls import globals_used, reachable_functions
from spirvkit._internal.analysis.workgroup_size import largest_sides
from spirvkit._internal.config.target import Target
from spirvkit._internal.config.webgpu import LARGEST_SUBGROUP
from spirvkit._internal.context import Context
from spirvkit._internal.edit.workgroup_size import set_size, size_mode
from spirvkit._internal.emit import Code, Value, built_in, compute_inputs, counted_loop
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.front_ends.flat_workgroups import IDS, id_at
from spirvkit._internal.passes.webgpu.workgroups.interleave import interleave, is_meeting, prepare
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spirvkit._internal.spec.families import SUBGROUP_OPCODES

_PLACES: Final = (*IDS, BuiltIn.LocalInvocationIndex, BuiltIn.SubgroupId, BuiltIn.NumSubgroups)
_OF_ANY_SUBGROUP: Final = (
    *(*IDS, BuiltIn.LocalInvocationIndex),
    *(BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups, BuiltIn.SubgroupSize),
)
_MOST_COPIES: Final = 8


class _Turns(NamedTuple):
    width: int  # of the new workgroup
    number: int
    current: Instruction  # stands for the number of the turn
    are_interleaved: bool


def shrink_workgroups(module: Module, context: Context) -> bool:
    kernels = [each.function for each in module.entry_points if each.model == ExecutionModel.GLCompute]
    large = [each for each in dict.fromkeys(kernels) if _is_too_large(module, each, context.target)]
    plans = {each: turns for each in large if (turns := _plan(module, each, context.target))}

    def value_of(code: Code, entry_point: EntryPoint, which: int) -> Value:
        turns = plans.get(entry_point.function)
        return (
            built_in(code, entry_point, which) if turns is None else _place(code, entry_point, which, turns)
        )

    if plans:
        compute_inputs(module, _PLACES, value_of)
    for kernel, turns in plans.items():
        set_size(kernel, size_mode((module.uint(turns.width), module.uint(1), module.uint(1))))
        if turns.are_interleaved:
            interleave(module, kernel, turns.current, turns.number)
        else:
            _repeat(module, kernel, turns)
    return len(large) > 0


def _is_too_large(module: Module, kernel: Function, target: Target) -> bool:
    """A size that the host can still override is the host's affair."""
    sides = largest_sides(module, kernel)
    limits = [target.limit(f"maxComputeWorkgroupSize{axis}") for axis in "XYZ"]
    is_too_long = any(side > limit for side, limit in zip(sides, limits, strict=True))
    return all(sides) and (
        is_too_long or math.prod(sides) > target.limit("maxComputeInvocationsPerWorkgroup")
    )


def _plan(module: Module, kernel: Function, target: Target) -> _Turns | None:
    code = [each for function in reachable_functions([kernel]) for each in function.instructions()]
    total = math.prod(largest_sides(module, kernel))
    most = min(total, *map(target.limit, ("maxComputeInvocationsPerWorkgroup", "maxComputeWorkgroupSizeX")))
    step = (
        (target.subgroup_size or LARGEST_SUBGROUP) if _sees_subgroups(kernel, code) else 1
    )  # keep them whole
    width = next((each for each in range(most // step * step, 0, -step) if total % each == 0), None)
    if width is None:
        return None
    count = total // width
    are_interleaved = count > 1 and any(map(is_meeting, code))
    if are_interleaved and (count > _MOST_COPIES or not prepare(module, kernel)):
        return None
    return _Turns(width, count, Instruction(op.FunctionParameter, module.uint_type(), []), are_interleaved)


def _sees_subgroups(kernel: Function, code: list[Instruction]) -> bool:
    built_ins = [each.decoration_value(Decoration.BuiltIn) for each in globals_used(kernel)]
    return any(each not in (None, *_OF_ANY_SUBGROUP) for each in built_ins) or any(
        each.op in SUBGROUP_OPCODES or (each.op == op.ControlBarrier and not is_meeting(each))
        for each in code
    )


def _place(code: Code, entry_point: EntryPoint, which: int, turns: _Turns) -> Value:
    turn = code.value(turns.current)
    if which in (BuiltIn.SubgroupId, BuiltIn.NumSubgroups):
        subgroups = built_in(code, entry_point, BuiltIn.NumSubgroups)
        if which == BuiltIn.NumSubgroups:
            return subgroups * turns.number
        return built_in(code, entry_point, which) + turn * subgroups
    index = built_in(code, entry_point, BuiltIn.LocalInvocationIndex) + turn * turns.width
    return id_at(code, entry_point, which, index) if which in IDS else index


def _repeat(module: Module, kernel: Function, turns: _Turns) -> None:
    own = [each for each in globals_used(kernel) if each.storage_class == StorageClass.Private]
    body = Function(kernel.type)
    body.name, turns.current.name = "invocation", "turn"
    body.parameters, body.variables, body.blocks = [turns.current], kernel.variables, kernel.blocks
    kernel.variables, kernel.blocks = [], []
    module.functions.append(body)
    code = Code(Builder(module, kernel))
    code.builder.enter(Block())
    with counted_loop(code.value(0), turns.number) as turn:
        for each in own:
            if each.initializer is not None:
                code.place(each).store(each.initializer)
        code.call(body, turn)
    code.ret()
