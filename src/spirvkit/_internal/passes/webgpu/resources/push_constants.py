"""Turn push constants into a uniform buffer with the same bytes at the same offsets.

The block may then break the rules for uniforms, so `legalize-uniforms` must follow. Where WGSL has
immediate data that can hold them, they stay.

    %push = OpVariable %pointer PushConstant     =>     %push = OpVariable %pointer Uniform
"""

from __future__ import annotations

from spirvkit._internal.analysis.layout import Layouter
from spirvkit._internal.config.target import Target
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import move_variables
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer
from spirvkit._internal.passes.legalize.layout.rules import Rules
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.report.bindings import PUSH_CONSTANTS, Origin
from spirvkit._internal.spec.enums import StorageClass


def push_constants_to_uniform(module: Module, context: Context) -> bool:
    pushed = [each for each in module.variables() if each.storage_class == StorageClass.PushConstant]
    if all(_may_be_immediate(module, each, context.target) for each in pushed):
        return False
    move_variables(module, pushed, StorageClass.Uniform)
    slots = Slots(module, context)
    for variable in pushed:
        slots.place(variable, Origin(PUSH_CONSTANTS))
    return len(pushed) > 0


def _may_be_immediate(module: Module, variable: Instruction, target: Target) -> bool:
    block = variable.type.pointee
    return (
        "immediate_address_space" in target.features
        and target.is_text
        and not any(types.is_array(each) for each in types.nested_types(block))
        and Rules(module, target).violation(Buffer(variable)) is None
        and Layouter().padded_size(block) <= target.limit("maxImmediateSize")
    )
