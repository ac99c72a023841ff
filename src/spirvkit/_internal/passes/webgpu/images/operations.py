"""Spell image instructions the way that WGSL's texture functions take them.

Projection becomes a division, coordinates lose their surplus lanes, texels have four
lanes, a fetch has a level, offsets that WGSL lacks move the coordinates, and a gather with four offsets
becomes four gathers, as does a sample of integers.

    OpImageFetch %v4 %image %at ConstOffset %step     =>     %moved = OpIAdd %at %step
                                                             OpImageFetch %v4 %image %moved Lod %zero
"""

from __future__ import annotations

from spirvkit._internal.base.hints import Final
from spirvkit._internal.check.webgpu.refusal import Obstacles, refusal
from spirvkit._internal.context import Context
from spirvkit._internal.emit import F32, I32, Code, Value, replace_opcodes, vector
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess, ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.vulkan_rules import read_whole_texel
from spirvkit._internal.passes.webgpu.images.integers import first_size, gather_nearest, is_at_most_zero
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import ImageOperands

_UNPROJECTED: Final = {
    op.ImageSampleProjImplicitLod: op.ImageSampleImplicitLod,
    op.ImageSampleProjExplicitLod: op.ImageSampleExplicitLod,
    op.ImageSampleProjDrefImplicitLod: op.ImageSampleDrefImplicitLod,
    op.ImageSampleProjDrefExplicitLod: op.ImageSampleDrefExplicitLod,
}
_OFFSETS: Final = range(-8, 8)
_TEXEL_LANES: Final = 4
_MOVE_COORDINATES: Final = "add the offset, divided by the texture's size, to the coordinates"


def respell_image_operations(module: Module, context: Context) -> bool:
    with Obstacles() as obstacles:

        def respell(code: Code, instruction: Instruction) -> Value | Instruction | None:
            with obstacles.noted():
                return _respell(code, instruction)
            return None

        return replace_opcodes(module, images.ACCESSES, respell)


def _respell(code: Code, instruction: Instruction) -> Value | Instruction | None:
    access = ImageAccess(instruction)
    image = images.image_type_of(access.image.type)
    undo_projection(code, access)
    access.coordinate = code.value(access.coordinate).resized(image.coordinate_count()).instruction
    if instruction.op in images.SAMPLES and image.scalar.op == op.TypeInt:
        return gather_nearest(code, access)
    _drop_idle_levels(access)
    if instruction.op in images.WITH_SAMPLER:
        _settle_sampling(code, access)
    else:
        _settle_texel_access(code, access, image)
    if ImageOperands.ConstOffsets in access.options:
        return _gather_each(code, access)
    changed = access.apply()
    if instruction.op == op.ImageRead and types.lanes(instruction.type) != _TEXEL_LANES:
        return read_whole_texel(code.builder, instruction)
    return instruction if changed else None


def undo_projection(code: Code, access: ImageAccess) -> None:
    if access.instruction.op not in _UNPROJECTED:
        return
    image = images.image_type_of(access.image.type)
    *lanes, divisor = list(code.value(access.coordinate))[: image.coordinate_count() - image.is_arrayed + 1]
    access.coordinate = vector(*[each / divisor for each in lanes]).instruction
    access.argument = [(code.value(each) / divisor).instruction for each in access.argument]
    access.instruction.op = _UNPROJECTED[access.instruction.op]


def _drop_idle_levels(access: ImageAccess) -> None:
    """WGSL has no level in these places, and level 0 is what it reads without one."""
    has_level = access.instruction.op in images.SAMPLES or access.instruction.op == op.ImageFetch
    for bit in [ImageOperands.MinLod] if has_level else [ImageOperands.MinLod, ImageOperands.Lod]:
        if bit in access.options and is_at_most_zero(access.options[bit][0]):
            del access.options[bit]


def _settle_sampling(code: Code, access: ImageAccess) -> None:
    instruction, options = access.instruction, access.options
    if ImageOperands.MinLod in options:
        raise refusal("level-clamp", instruction, "level clamp in shaders", "set the sampler's lodMinClamp")
    if ImageOperands.Offsets in options:
        raise refusal(
            "texel-offset", instruction, "gather with four computed offsets", "gather once for each"
        )
    for offset in options.pop(ImageOperands.ConstOffset, []) + options.pop(ImageOperands.Offset, []):
        _settle_offset(code, access, offset)
    if instruction.op in images.COMPARISONS and instruction.op not in images.GATHERS:
        levels = [
            each
            for bit in (ImageOperands.Bias, ImageOperands.Lod, ImageOperands.Grad)
            for each in options.pop(bit, [])
        ]
        if any(constants.lane_bits(each) != [0] * types.lanes(each.type) for each in levels):
            raise refusal(
                "comparison-level",
                instruction,
                "depth comparison at a chosen level",
                "compare at level 0 of a view",
            )
        if instruction.op == op.ImageSampleDrefExplicitLod:
            options[ImageOperands.Lod] = [code.value(0, F32).instruction]


def _settle_offset(code: Code, access: ImageAccess, offset: Instruction) -> None:
    """WGSL takes only small constants. A gather reads level 0, so it can move its coordinates instead."""
    lanes = constants.lane_bits(offset)
    if lanes is not None and all(constants.to_signed(each, 32) in _OFFSETS for each in lanes):
        access.options[ImageOperands.ConstOffset] = [code.value(lanes, I32).instruction]
        return
    if access.instruction.op not in images.GATHERS:
        raise refusal(
            "texel-offset",
            access.instruction,
            "texel offset other than a constant from -8 to 7",
            _MOVE_COORDINATES,
        )
    at, texels = code.values([access.coordinate, offset])
    floats = code.type(types.scalar_of(at.type), texels.lanes)
    size = first_size(code, access.image, at.lanes)[: texels.lanes].to(floats)
    access.coordinate = (at + (texels.signed.to(floats) / size).resized(at.lanes)).instruction


def _settle_texel_access(code: Code, access: ImageAccess, image: ImageType) -> None:
    at, options = code.value(access.coordinate), access.options
    for offset in options.pop(ImageOperands.ConstOffset, []) + options.pop(ImageOperands.Offset, []):
        at += code.value(offset).resized(at.lanes).bitcast(at.type)
    if access.instruction.op == op.ImageFetch and not image.is_multisampled:
        options.setdefault(ImageOperands.Lod, [code.value(0, I32).instruction])
    access.coordinate = at.instruction
    access.argument = [code.value(texel).resized(_TEXEL_LANES).instruction for texel in access.argument]


def _gather_each(code: Code, access: ImageAccess) -> Value:
    """Each offset picks the texel at the lower corner of its own footprint, which is a gather's last lane."""
    (offsets,) = access.options.pop(ImageOperands.ConstOffsets)
    original, coordinate = access.instruction, access.coordinate
    texels: list[Value] = []
    for lane in range(_TEXEL_LANES):
        offset = offsets.operands[lane] if offsets.operands else code.module.null(offsets.type.element)
        access.instruction, access.coordinate = original.clone(), coordinate
        access.options.pop(ImageOperands.ConstOffset, None)
        _settle_offset(code, access, offset)
        access.apply()
        texels.append(code.keep(access.instruction)[-1])
    return vector(*texels)
