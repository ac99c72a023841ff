"""The texture functions. They take the layer apart from the coordinates, and give sizes unsigned.

OpImageSampleImplicitLod %layers %at     =>     textureSample(t, s, at.xy, i32(round(at.z)))
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.formats.wgsl.code.composites import is_splat
from spirvkit._internal.formats.wgsl.code.values import Values
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import CONVERSION, LANES, Expression
from spirvkit._internal.formats.wgsl.syntax.literals import numeric_type
from spirvkit._internal.formats.wgsl.types import scalar_name, texel_scalar
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess, ImageType
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import ImageOperands

_FUNCTIONS: Final = {
    op.ImageSampleImplicitLod: "textureSample",
    op.ImageSampleExplicitLod: "textureSample",
    op.ImageSampleDrefImplicitLod: "textureSampleCompare",
    op.ImageSampleDrefExplicitLod: "textureSampleCompare",
    op.ImageGather: "textureGather",
    op.ImageDrefGather: "textureGatherCompare",
}
_LEVELS: Final = {ImageOperands.Bias: "Bias", ImageOperands.Lod: "Level", ImageOperands.Grad: "Grad"}
_COUNTS: Final = {op.ImageQueryLevels: "textureNumLevels", op.ImageQuerySamples: "textureNumSamples"}


def texture_call(instruction: Instruction, values: Values) -> Expression | None:
    """None for an instruction of another kind."""
    opcode = instruction.op
    if opcode == op.SampledImage:
        pair = values.each(instruction.operands)
        return expressions.made_of(pair, f"{pair[0].text}, {pair[1].text}")
    if opcode == op.Image:
        return values.of(instruction.operand).parts[0]
    if opcode in images.QUERIES:
        return values.result(_query(instruction, values), "u32", instruction.type)
    if opcode not in _FUNCTIONS and opcode not in (op.ImageFetch, op.ImageRead, op.ImageWrite):
        return None
    access = ImageAccess(instruction)
    image = images.image_type_of(access.image.type)
    arguments = [values.of(access.image), *_coordinates(access.coordinate, image, values)]
    if opcode == op.ImageWrite:
        texel = values.taken_as(access.argument[0], texel_scalar(image))
        return expressions.action("textureStore", [*arguments, texel])
    if opcode in _FUNCTIONS:
        texels = _sample(access, arguments, values)
    else:
        level = access.options.get(ImageOperands.Sample) or access.options.get(ImageOperands.Lod, [])
        texels = expressions.call("textureLoad", arguments + [values.index(each) for each in level])
    if image.depth == 1 and types.lanes(instruction.type) > 1 and opcode not in images.GATHERS:
        return expressions.call("vec4f", [texels])
    return values.result(texels, texel_scalar(image), instruction.type)


def mentions_coordinate_twice(access: Instruction) -> bool:
    """Once for the place and once for the layer, unless it is plainly made of the two."""
    handle, coordinate = access.operands[0], access.operands[1]
    return images.image_type_of(handle.type).is_arrayed and not _ends_in_layer(coordinate)


def _ends_in_layer(coordinate: Instruction) -> bool:
    if coordinate.op != op.CompositeConstruct or is_splat(coordinate):
        return False
    return types.is_scalar(coordinate.operands[-1].type)


def _coordinates(coordinate: Instruction, image: ImageType, values: Values) -> list[Expression]:
    whole = values.of(coordinate)
    if not image.is_arrayed:
        return [whole]
    scalar, count = scalar_name(coordinate.type), types.lanes(coordinate.type) - 1
    if _ends_in_layer(coordinate) and whole.parts:
        place = expressions.vector(numeric_type(scalar, count), values.each(coordinate.operands[:-1]))
        layer = values.of(coordinate.operands[-1])
    else:
        place, layer = expressions.swizzle(whole, LANES[:count]), expressions.swizzle(whole, LANES[count])
    if layer.form == CONVERSION and layer.detail in ("i32", "u32"):
        return [place, layer.parts[0]]
    if scalar[0] == "f":  # Vulkan takes the nearest layer
        layer = expressions.call("i32", [expressions.call("round", [layer])])
    return [place, layer]


def _sample(access: ImageAccess, arguments: list[Expression], values: Values) -> Expression:
    opcode = access.instruction.op
    function = _FUNCTIONS[opcode]
    is_depth = images.image_type_of(access.image.type).depth == 1
    if opcode != op.ImageGather:
        arguments += values.each(access.argument)
    elif not is_depth:
        arguments.insert(0, Expression(str(access.argument[0].bits)))
    for option, suffix in _LEVELS.items():
        if option in access.options:
            function += suffix
            if not is_depth:
                arguments += values.each(access.options[option])
            elif opcode not in images.COMPARISONS:  # those are at level 0
                nearest = expressions.call("round", values.each(access.options[option]))
                arguments.append(expressions.call("i32", [nearest]))
    return expressions.action(
        function, arguments + values.each(access.options.get(ImageOperands.ConstOffset, []))
    )


def _query(query: Instruction, values: Values) -> Expression:
    handle, *level = query.operands
    texture = values.of(handle)
    if query.op in _COUNTS:
        return expressions.call(_COUNTS[query.op], [texture])
    size = expressions.call("textureDimensions", [texture] + [values.index(each) for each in level])
    if not images.image_type_of(handle.type).is_arrayed:
        return size
    return expressions.vector("vec3u", [size, expressions.call("textureNumLayers", [texture])])
