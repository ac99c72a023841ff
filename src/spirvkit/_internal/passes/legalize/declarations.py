"""Respell the declarations that front ends emit and Vulkan forbids.

ConstantBuffer<S> cb[2][4];  cb[i][j].x     =>     ConstantBuffer<S> cb[8];  cb[i * 4 + j].x
"""

from __future__ import annotations

import math

from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.legality import is_located_twice, is_nested_array
from spirvkit._internal.analysis.pointers import Trace, locate, trace
from spirvkit._internal.analysis.stage_variables import all_stage_parts
from spirvkit._internal.check.interfaces import colliding_variables
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.edit.removal import remove_instructions, remove_variables
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration


def flatten_descriptor_arrays(module: Module, context: Context) -> bool:
    if not context.target.has_descriptor_arrays:
        return False  # its route splits them, and needs each index to see which elements are used
    nested = [each for each in resources(module) if is_nested_array(each)]
    return sum([_flatten(module, uses) for uses in trace(module, nested)]) > 0


def _flatten(module: Module, uses: Trace) -> bool:
    variable = uses.variable
    outer = held = variable.type.pointee
    lengths: list[int] = []
    while types.is_array(held):
        lengths.append(types.part_count(held))
        held = held.element
    places = {each: locate(module, each).indices for each in [variable, *uses.pointers]}
    partial = {each for each, indices in places.items() if len(indices) < len(lengths)}
    is_fixed = types.UNKNOWN not in lengths[outer.op == op.TypeRuntimeArray :]
    if not is_fixed or any(not partial.isdisjoint(each.operands) for each in uses.accesses):
        return False
    retype_variable(module, variable, module.array_type(held, None if lengths[0] < 0 else math.prod(lengths)))

    def index_once(builder: Builder, chain: Instruction) -> Instruction:
        indices = [each.resolved() for each in places[chain]]
        flat = flat_index(builder, indices, lengths)
        if any(each.has(Decoration.NonUniform) for each in [*indices, chain.pointer]):
            chain.decorate(Decoration.NonUniform)
        chain.become(op.AccessChain, [variable, flat, *indices[len(lengths) :]])
        return chain

    rewrite(module, set(places) - partial, index_once)
    for function in module.functions:
        remove_instructions(function, partial - {variable})
    return True


def flat_index(builder: Builder, indices: list[Instruction], lengths: list[int]) -> Instruction:
    """The position of an element among all those of nested arrays. Further indices are ignored."""
    flat = builder.unsigned(indices[0])
    for index, length in zip(indices[1:], lengths[1:], strict=False):
        position = builder.unsigned(index)
        flat = builder.binary(op.IAdd, builder.binary(op.IMul, flat, builder.module.uint(length)), position)
    return flat


def locate_members(module: Module, context: Context) -> bool:
    parts = [
        part
        for side in all_stage_parts(module)
        for part in side
        if is_located_twice(part.variable) and part.location is not None
    ]
    blocks = {part.variable: types.without_arrays(part.variable.type.pointee) for part in parts}
    for part in parts:
        blocks[part.variable].decorate(Decoration.Location, part.location or 0, member=part.member)
    for variable in blocks:
        variable.undecorate(Decoration.Location)
    return len(parts) > 0


def free_locations(module: Module, context: Context) -> bool:
    suspects = [] if context.options.preserve_interface else list(dict.fromkeys(colliding_variables(module)))
    idle = [
        uses.variable
        for uses in trace(module, suspects)
        if not (uses.accesses or uses.pointers or uses.variable.operands)
    ]
    if idle:
        for function in module.functions:
            remove_instructions(function, set(idle))
    remove_variables(module, idle)
    return len(idle) > 0
