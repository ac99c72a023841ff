"""Note what each module does with its storage images and buffers, before any is lowered.

WebGPU makes the access part of a binding, and some images become buffers. The passes that decide these go by
what all modules of the program do, so a resource has one form in all of them.
"""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import resources, slot_of
from spirvkit._internal.context import Context
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.images.as_buffers import image_uses, needs_buffer
from spirvkit._internal.passes.webgpu.resources.storage_buffers import first_writes
from spirvkit._internal.spec import op


def survey_resources(module: Module, context: Context) -> bool:
    host = context.host
    buffers = [
        each for each in resources(module) if types.without_arrays(each.type.pointee).op == op.TypeStruct
    ]
    written = [slot_of(each) for each in first_writes(module, buffers)]
    host.written.update([each for each in written if each not in context.origins])
    for variable, uses in image_uses(module).items():
        opcodes = {each.op for each, _ in uses}
        if op.ImageRead in opcodes:
            host.read_images.add(slot_of(variable))
        if op.ImageWrite in opcodes or not images.USES.issuperset(opcodes):
            host.written.add(slot_of(variable))
        if needs_buffer(module, variable, [each for each, _ in uses], context):
            host.images_in_buffers.add(slot_of(variable))
    return False
