"""Sample level 0 of an integer texture with its own sampler, which WGSL allows only in a gather.

Vulkan cannot filter integers either, so a sample is one texel. A gather from just past that texel's middle
has it in the last lane, and wraps as the sampler says.

    textureLod(ids, uv, 0).x     =>     textureGather(ids, (floor(uv * size) + 1) / size, 0).w
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.lanes import lanes_of, resized, vector_of
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Dim, ImageOperands

_CHANNELS: Final = 4
_LOWER_CORNER: Final = 3  # the lane of a gather


def is_at_most_zero(level: Instruction) -> bool:
    if level.op == op.Constant and constants.is_ieee(level.type):
        return constants.to_float(level.bits, level.type.width) <= 0
    return constants.splat_bits(level) == 0


def is_at_first_level(sample: ImageAccess) -> bool:
    options = sample.options
    levels = options.get(ImageOperands.Lod, []) + options.get(ImageOperands.MinLod, [])
    is_explicit = ImageOperands.Lod in options or ImageOperands.Grad in options
    is_flat = all(constants.splat_bits(each) == 0 for each in options.get(ImageOperands.Grad, []))
    return is_explicit and is_flat and all(map(is_at_most_zero, levels))


def gather_nearest(builder: Builder, sample: ImageAccess) -> Instruction:
    """For a sample without projection, of a 2D texture or a cube, which may have layers."""
    module, image = builder.module, images.image_type_of(sample.image.type)
    axes = image.coordinate_count() - image.is_arrayed
    texture = builder.emit(op.Image, sample.image.type.element, [sample.image])
    size_type = module.vector_type(module.int_type(), 2 + image.is_arrayed)
    whole_size = builder.emit(op.ImageQuerySizeLod, size_type, [texture, module.uint(0)])
    size = _as_floats(builder, resized(builder, whole_size, 2))
    position = resized(builder, sample.coordinate, axes)
    if image.dim == Dim.Cube:
        position = _past_middle_on_cube(builder, position, builder.extract(size, 0))
    else:
        position = _past_middle(builder, position, size, sample.options)
    if image.is_arrayed:
        position = vector_of(
            builder, [*lanes_of(builder, position), builder.extract(sample.coordinate, axes)]
        )
    gathers = [
        builder.emit(op.ImageGather, sample.instruction.type, [sample.image, position, module.uint(channel)])
        for channel in range(_CHANNELS)
    ]
    return vector_of(builder, [builder.extract(each, _LOWER_CORNER) for each in gathers])


def _past_middle(
    builder: Builder, position: Instruction, size: Instruction, options: dict[int, list[Instruction]]
) -> Instruction:
    texel = builder.emit(op.GlslFloor, size.type, [builder.binary(op.FMul, position, size)])
    for offset in options.get(ImageOperands.ConstOffset, []) + options.get(ImageOperands.Offset, []):
        texel = builder.binary(op.FAdd, texel, _as_floats(builder, offset))
    corner = builder.binary(op.FAdd, texel, constants.number(builder.module, size.type, 1))
    return builder.binary(op.FDiv, corner, size)


def _past_middle_on_cube(builder: Builder, direction: Instruction, side: Instruction) -> Instruction:
    """Three quarters into the texel, since its far corner may lie on the next face."""

    def number(value: float) -> Instruction:
        return constants.number(builder.module, side.type, value)

    def unary(opcode: int, value: Instruction) -> Instruction:
        return builder.emit(opcode, value.type, [value])

    x, y, z = lanes = lanes_of(builder, direction)
    along_x, along_y, along_z = lanes_of(builder, unary(op.GlslFAbs, direction))
    major = builder.binary(op.GlslFMax, builder.binary(op.GlslFMax, along_x, along_y), along_z)
    is_z = builder.compare(op.FOrdEqual, along_z, major)  # in a tie z wins, and then y
    is_y = builder.binary(
        op.LogicalAnd, builder.compare(op.FOrdEqual, along_y, major), unary(op.LogicalNot, is_z)
    )
    is_x = unary(op.LogicalNot, builder.binary(op.LogicalOr, is_y, is_z))
    # Whether the texels of the face count up or down along each axis.
    senses = [
        builder.select(is_z, unary(op.GlslFSign, z), number(1)),
        number(-1),
        builder.select(is_y, unary(op.GlslFSign, y), unary(op.FNegate, unary(op.GlslFSign, x))),
    ]
    half, last = builder.binary(op.FMul, side, number(0.5)), builder.binary(op.FSub, side, number(1))
    moved: list[Instruction] = []
    for lane, sense, is_major in zip(lanes, senses, (is_x, is_y, is_z), strict=True):
        on_face = builder.binary(op.FDiv, lane, major)
        from_edge = builder.binary(op.FAdd, builder.binary(op.FMul, on_face, sense), number(1))
        texel = unary(op.GlslFloor, builder.binary(op.FMul, from_edge, half))
        texel = builder.emit(op.GlslFClamp, side.type, [texel, number(0), last])
        from_edge = builder.binary(op.FDiv, builder.binary(op.FAdd, texel, number(0.75)), half)
        inside = builder.binary(op.FMul, builder.binary(op.FSub, from_edge, number(1)), sense)
        moved.append(builder.select(is_major, on_face, inside))
    return vector_of(builder, moved)


def _as_floats(builder: Builder, integers: Instruction) -> Instruction:
    floats = builder.module.vector_type(builder.module.float_type(), types.lanes(integers.type))
    return builder.emit(op.ConvertSToF, floats, [integers])
