"""Spell image instructions the way that WGSL's texture functions take them.

Projection becomes a division, coordinates lose their surplus lanes, layers are rounded, texels have four
lanes, a fetch has a level and adds its offset itself, and a gather with four offsets becomes four gathers.

    OpImageFetch %v4 %image %at ConstOffset %step     =>     %moved = OpIAdd %at %step
                                                             OpImageFetch %v4 %image %moved Lod %zero
"""

from __future__ import annotations

from typing import Final

from spirvkit.context import Context
from spirvkit.ir import constants, types
from spirvkit.ir.builder import Builder
from spirvkit.ir.core import Instruction
from spirvkit.ir.module import Module
from spirvkit.legalize.lanes import lanes_of, resized, vector_of
from spirvkit.legalize.rewriting import rewrite_opcodes
from spirvkit.legalize.webgpu import images
from spirvkit.legalize.webgpu.images import ImageAccess, ImageType
from spirvkit.legalize.webgpu.refusal import refusal
from spirvkit.spec import effects, op
from spirvkit.spec.enums import ImageOperands

_UNPROJECTED: Final = {
    op.ImageSampleProjImplicitLod: op.ImageSampleImplicitLod,
    op.ImageSampleProjExplicitLod: op.ImageSampleExplicitLod,
    op.ImageSampleProjDrefImplicitLod: op.ImageSampleDrefImplicitLod,
    op.ImageSampleProjDrefExplicitLod: op.ImageSampleDrefExplicitLod,
}
_OFFSET_LIMIT: Final = 8  # offsets lie in -8..7
_TEXEL_LANES: Final = 4
_MOVE_COORDINATES: Final = "add the offset, divided by the texture's size, to the coordinates"


def respell_image_operations(module: Module, context: Context) -> bool:
    """Spell image instructions as WGSL's texture functions take them."""
    return rewrite_opcodes(module, images.ACCESSES, _respell)


def _respell(builder: Builder, instruction: Instruction) -> Instruction | None:
    access = ImageAccess(instruction)
    image = images.image_type_of(access.image.type)
    if instruction.op in _UNPROJECTED:
        _project(builder, access, image)
    access.coordinate = resized(builder, access.coordinate, image.coordinate_count())
    if instruction.op in images.WITH_SAMPLER:
        _settle_sampling(builder, access, image)
    else:
        _settle_texel_access(builder, access, image)
    if ImageOperands.ConstOffsets in access.options:
        return _gather_each(builder, access)
    changed = access.apply()
    if instruction.op == op.ImageRead and types.lanes(instruction.type) != _TEXEL_LANES:
        whole = builder.keep(instruction.clone())
        whole.type = builder.module.vector_type(types.scalar_of(instruction.type), _TEXEL_LANES)
        return resized(builder, whole, types.lanes(instruction.type))
    return instruction if changed else None


def _project(builder: Builder, access: ImageAccess, image: ImageType) -> None:
    *lanes, divisor = lanes_of(builder, access.coordinate)[: image.coordinate_count() + 1]
    access.coordinate = vector_of(builder, [builder.binary(op.FDiv, each, divisor) for each in lanes])
    access.argument = [builder.binary(op.FDiv, each, divisor) for each in access.argument]
    access.instruction.op = _UNPROJECTED[access.instruction.op]


def _settle_sampling(builder: Builder, access: ImageAccess, image: ImageType) -> None:
    instruction, options = access.instruction, access.options
    if image.scalar.op == op.TypeInt and instruction.op in images.SAMPLES:
        raise refusal(instruction, "sampling of integer textures", "fetch or gather the texels")
    if image.is_arrayed:  # Vulkan takes the nearest layer, and naga truncates
        last = image.coordinate_count() - 1
        layer = builder.extract(access.coordinate, last)
        nearest = builder.emit(op.GlslRoundEven, layer.type, [layer])
        access.coordinate = builder.insert(nearest, access.coordinate, last)
    if ImageOperands.MinLod in options:
        raise refusal(instruction, "level clamp in shaders", "set the sampler's lodMinClamp")
    if ImageOperands.Offset in options and effects.is_constant(options[ImageOperands.Offset][0].op):
        options[ImageOperands.ConstOffset] = options.pop(ImageOperands.Offset)
    if ImageOperands.Offset in options or ImageOperands.Offsets in options:
        raise refusal(instruction, "computed texel offset", _MOVE_COORDINATES)
    for offset in options.get(ImageOperands.ConstOffset, []):
        options[ImageOperands.ConstOffset] = [_checked_offset(builder.module, instruction, offset)]
    if instruction.op in images.COMPARISONS:
        levels = [
            each
            for bit in (ImageOperands.Bias, ImageOperands.Lod, ImageOperands.Grad)
            for each in options.pop(bit, [])
        ]
        if any(constants.lane_bits(each) != [0] * types.lanes(each.type) for each in levels):
            raise refusal(instruction, "depth comparison at a chosen level", "compare at level 0 of a view")
        if instruction.op == op.ImageSampleDrefExplicitLod:
            options[ImageOperands.Lod] = [builder.module.constant(builder.module.float_type(), 0)]


def _checked_offset(module: Module, place: Instruction, offset: Instruction) -> Instruction:
    lanes = constants.lane_bits(offset)
    if lanes is None or not all(
        -_OFFSET_LIMIT <= constants.to_signed(each, 32) < _OFFSET_LIMIT for each in lanes
    ):
        raise refusal(place, "texel offset outside -8 to 7", _MOVE_COORDINATES)
    return constants.from_lanes(module, module.vector_type(module.int_type(), len(lanes)), lanes)


def _settle_texel_access(builder: Builder, access: ImageAccess, image: ImageType) -> None:
    module, options = builder.module, access.options
    for offset in options.pop(ImageOperands.ConstOffset, []) + options.pop(ImageOperands.Offset, []):
        step = builder.bitcast(resized(builder, offset, image.coordinate_count()), access.coordinate.type)
        access.coordinate = builder.binary(op.IAdd, access.coordinate, step)
    if image.is_arrayed:  # naga aborts unless the module has a type for the coordinates without the layer
        *place, layer = lanes_of(builder, access.coordinate)
        access.coordinate = builder.construct(access.coordinate.type, [vector_of(builder, place), layer])
    if access.instruction.op == op.ImageFetch and not image.is_multisampled:
        options.setdefault(ImageOperands.Lod, [module.constant(module.int_type(), 0)])
    access.argument = [resized(builder, texel, _TEXEL_LANES) for texel in access.argument]


def _gather_each(builder: Builder, access: ImageAccess) -> Instruction:
    """Each offset picks the texel at the lower corner of its own footprint, which is a gather's last lane."""
    (offsets,) = access.options.pop(ImageOperands.ConstOffsets)
    original = access.instruction
    texels: list[Instruction] = []
    for lane in range(_TEXEL_LANES):
        offset = offsets.operands[lane] if offsets.operands else builder.module.null(offsets.type.element)
        access.options[ImageOperands.ConstOffset] = [_checked_offset(builder.module, original, offset)]
        access.instruction = builder.keep(original.clone())
        access.apply()
        texels.append(builder.extract(access.instruction, _TEXEL_LANES - 1))
    return vector_of(builder, texels)
