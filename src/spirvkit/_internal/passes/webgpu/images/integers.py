"""Sample level 0 of an integer texture with its own sampler, which WGSL allows only in a gather.

Vulkan cannot filter integers either, so a sample is one texel. A gather from just past that texel's middle
has it in the last lane, and wraps as the sampler says.

    textureLod(ids, uv, 0).x     =>     textureGather(ids, (floor(uv * size) + 1) / size, 0).w
"""

from __future__ import annotations

from spirvkit._internal.base.hints import Final
from spirvkit._internal.emit import F32, I32, Code, Value, glsl, select, vector
from spirvkit._internal.ir import constants, images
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


def gather_nearest(code: Code, sample: ImageAccess) -> Value:
    """For a sample without projection, of a 2D texture or a cube, which may have layers."""
    image, at = images.image_type_of(sample.image.type), code.value(sample.coordinate)
    axes = image.coordinate_count() - image.is_arrayed
    size = first_size(code, sample.image, 2 + image.is_arrayed)[:2].to(F32)
    if image.dim == Dim.Cube:
        position = _past_middle_on_cube(at[:axes], size[0])
    else:
        position = _past_middle(at[:axes], size, sample.options)
    if image.is_arrayed:
        position = vector(*position, at[axes])
    texel = sample.instruction.type
    gathers = [code.emit(op.ImageGather, texel, sample.image, position, each) for each in range(_CHANNELS)]
    return vector(*[each[_LOWER_CORNER] for each in gathers])


def first_size(code: Code, sampled: Instruction, lanes: int) -> Value:
    """Of level 0 of a texture with its sampler."""
    texture = code.emit(op.Image, sampled.type.element, sampled)
    return code.emit(op.ImageQuerySizeLod, code.type(I32, lanes), texture, 0)


def _past_middle(position: Value, size: Value, options: dict[int, list[Instruction]]) -> Value:
    texel = glsl.floor(position * size)
    for offset in options.get(ImageOperands.ConstOffset, []) + options.get(ImageOperands.Offset, []):
        texel += size.code.value(offset).signed.to(F32)
    return (texel + 1) / size


def _past_middle_on_cube(direction: Value, side: Value) -> Value:
    """Three quarters into the texel, since its far corner may lie on the next face."""
    x, y, z = direction
    along_x, along_y, along_z = abs(direction)
    major = glsl.max(glsl.max(along_x, along_y), along_z)
    is_z = along_z == major  # in a tie z wins, and then y
    is_y = (along_y == major) & ~is_z
    is_x = ~(is_y | is_z)
    # Whether the texels of the face count up or down along each axis.
    senses = select(is_z, glsl.sign(z), 1), side.like(-1), select(is_y, glsl.sign(y), -glsl.sign(x))
    half, last = side * 0.5, side - 1
    moved: list[Value] = []
    for lane, sense, is_major in zip((x, y, z), senses, (is_x, is_y, is_z), strict=True):
        on_face = lane / major
        texel = glsl.clamp(glsl.floor((on_face * sense + 1) * half), 0, last)
        moved.append(select(is_major, on_face, ((texel + 0.75) / half - 1) * sense))
    return vector(*moved)
