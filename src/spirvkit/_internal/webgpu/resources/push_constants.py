"""Turn push constants into a uniform buffer with the same bytes at the same offsets.

The block may then break the rules for uniforms, so `legalize-uniforms` must follow. Where WGSL has
immediate data that can hold them, they stay.

    %push = OpVariable %pointer PushConstant     =>     %push = OpVariable %pointer Uniform
"""

from __future__ import annotations

from spirvkit._internal.analysis.layout import Layouter
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.convert import move_variables
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.facts import LEGAL_LAYOUT
from spirvkit._internal.legalize.layout.buffers import Buffer
from spirvkit._internal.legalize.layout.rules import Rules
from spirvkit._internal.options import Options, limit_of
from spirvkit._internal.report.bindings import PUSH_CONSTANTS, Origin
from spirvkit._internal.spec.enums import StorageClass
from spirvkit._internal.webgpu.facts import DIRECT_RESOURCES, NO_PUSH_CONSTANTS
from spirvkit._internal.webgpu.resources.slots import Slots


@define(
    "webgpu-push-constants",
    "Turn push constants into a uniform buffer",
    requires=[DIRECT_RESOURCES],
    provides=[NO_PUSH_CONSTANTS],
    spoils=[LEGAL_LAYOUT],
)
def push_constants_to_uniform(module: Module, context: Context) -> bool:
    pushed = [each for each in module.variables() if each.storage_class == StorageClass.PushConstant]
    if all(_may_be_immediate(module, each, context.options) for each in pushed):
        return False
    move_variables(module, pushed, StorageClass.Uniform)
    slots = Slots(module, context)
    for variable in pushed:
        slots.place(variable, Origin(PUSH_CONSTANTS))
    return len(pushed) > 0


def _may_be_immediate(module: Module, variable: Instruction, options: Options) -> bool:
    block = variable.type.pointee
    return (
        "immediate_address_space" in options.features
        and options.emit == "wgsl"
        and not any(types.is_array(each) for each in types.nested_types(block))
        and Rules(module, options).violation(Buffer(variable)) is None
        and Layouter().padded_size(block) <= limit_of(options, "maxImmediateSize")
    )
