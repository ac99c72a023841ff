"""Split each combined image-sampler into a texture and a sampler.

The texture keeps the binding. There is no sampler if the code only fetches or asks for sizes.
Arrays of them must have been split, and calls that take them inlined. The elements of one share a sampler if
the user says that they can.

    %s = OpLoad %sampled_image %albedo     =>     %t = OpLoad %image %albedo
                                                  %u = OpLoad %sampler %albedo_sampler
                                                  %s = OpSampledImage %sampled_image %t %u
"""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.pointers import Reference
from spirvkit._internal.analysis.textures import texture_uses
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.resources import handles, stated
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.report.bindings import SHARED_SAMPLER
from spirvkit._internal.spec import op


def split_combined_samplers(module: Module, context: Context) -> bool:
    combined = [each for each in resources(module) if each.type.pointee.op == op.TypeSampledImage]
    if not combined:
        return False
    uses = texture_uses(module)
    sampled = {use.sampler.variable for use in uses if use.sampler is not None}
    samplers = _samplers_for(module, [each for each in combined if each in sampled], context)
    for variable in combined:
        retype_variable(module, variable, variable.type.pointee.element)
    for use in uses:
        if use.sampler is not None and use.sampler.variable in samplers:
            use.sampler = Reference(samplers[use.sampler.variable], [])
    handles.reload(module, uses)
    return True


def _samplers_for(
    module: Module, pairs: list[Instruction], context: Context
) -> dict[Instruction, Instruction]:
    slots = Slots(module, context)
    sampler_type = module.intern(op.TypeSampler, NO_TYPE, [])
    shared: dict[tuple[int, int], Instruction] = {}
    samplers: dict[Instruction, Instruction] = {}
    for pair in pairs:
        number, binding, element = stated.element_of(pair, context)
        if not (stated.of_sampler(pair, context).is_shared or stated.of_texture(pair, context).is_layered):
            samplers[pair] = slots.derive(pair, sampler_type, "_sampler")
            continue
        if (number, binding) not in shared:  # the first element feeds it, whichever this module uses
            shared[number, binding] = slots.derive(pair, sampler_type, "_sampler", -element)
            slots.note(shared[number, binding], {"kind": SHARED_SAMPLER}, None)
        samplers[pair] = shared[number, binding]
    return samplers
