"""Set the layer apart in the coordinates of a texture array.

Vulkan samples the nearest layer, and naga truncates. naga also aborts on a texel access unless the module has
a type for the coordinates without the layer.

    texture(layers, at)     =>     texture(layers, vec3(at.xy, roundEven(at.z)))
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, glsl, replace_opcodes, vector
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module


def separate_layers(module: Module, context: Context) -> bool:
    return replace_opcodes(module, images.ACCESSES, _separate)


def _separate(code: Code, instruction: Instruction) -> Instruction | None:
    access = images.ImageAccess(instruction)
    if not images.image_type_of(access.image.type).is_arrayed:
        return None
    at = code.value(access.coordinate)
    if instruction.op in images.WITH_SAMPLER:
        access.coordinate = at.with_part(at.lanes - 1, glsl.round_even(at[-1])).instruction
    else:
        *place, layer = at
        access.coordinate = vector(vector(*place), layer).instruction
    access.apply()
    return instruction
