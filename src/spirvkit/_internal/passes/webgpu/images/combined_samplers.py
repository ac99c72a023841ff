"""Split each combined image-sampler into a texture and a sampler.

The texture keeps the binding. There is no sampler if the code only fetches or asks for sizes.
Arrays of them must have been split, and calls that take them inlined.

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
from spirvkit._internal.ir.core import NO_TYPE
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.resources import handles
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.spec import op


def split_combined_samplers(module: Module, context: Context) -> bool:
    combined = [each for each in resources(module) if each.type.pointee.op == op.TypeSampledImage]
    if not combined:
        return False
    uses = texture_uses(module)
    sampled = {use.sampler.variable for use in uses if use.sampler is not None}
    slots = Slots(module, context)
    sampler_type = module.intern(op.TypeSampler, NO_TYPE, [])
    samplers = {each: slots.derive(each, sampler_type, "_sampler") for each in combined if each in sampled}
    for variable in combined:
        retype_variable(module, variable, variable.type.pointee.element)
    for use in uses:
        if use.sampler is not None and use.sampler.variable in samplers:
            use.sampler = Reference(samplers[use.sampler.variable], [])
    handles.reload(module, uses)
    return True
