"""Set the layer apart in the coordinates of a texture array.

Vulkan samples the nearest layer, and naga truncates. naga also aborts on a texel access unless the module has
a type for the coordinates without the layer.

    texture(layers, at)     =>     texture(layers, vec3(at.xy, roundEven(at.z)))
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.edit.lanes import lanes_of, vector_of
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def separate_layers(module: Module, context: Context) -> bool:
    return rewrite_opcodes(module, images.ACCESSES, _separate)


def _separate(builder: Builder, instruction: Instruction) -> Instruction | None:
    access = images.ImageAccess(instruction)
    if not images.image_type_of(access.image.type).is_arrayed:
        return None
    if instruction.op in images.WITH_SAMPLER:
        last = types.lanes(access.coordinate.type) - 1
        layer = builder.extract(access.coordinate, last)
        nearest = builder.emit(op.GlslRoundEven, layer.type, [layer])
        access.coordinate = builder.insert(nearest, access.coordinate, last)
    else:
        *place, layer = lanes_of(builder, access.coordinate)
        access.coordinate = builder.construct(access.coordinate.type, [vector_of(builder, place), layer])
    access.apply()
    return instruction
