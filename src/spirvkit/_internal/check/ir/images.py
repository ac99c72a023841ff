"""The types of image instructions."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.spec import enums, families, op


def is_image_instruction(opcode: int) -> bool:
    return opcode in families.IMAGE_OPERATIONS or opcode == op.ImageTexelPointer


def check_image_instruction(instruction: Instruction) -> None:
    if not _fits(instruction):
        raise InvalidModuleError(f"the types of {instruction!r} and its image do not fit together")


def _fits(instruction: Instruction) -> bool:
    opcode = instruction.op
    result = instruction.type
    image = instruction.operands[0].type
    rest = [operand.type for operand in instruction.operands[1:]]
    if opcode == op.SampledImage:
        return result.op == op.TypeSampledImage and image.op == op.TypeImage and rest[0].op == op.TypeSampler
    if opcode == op.ImageTexelPointer or _samples(opcode):
        if image.op != (op.TypePointer if opcode == op.ImageTexelPointer else op.TypeSampledImage):
            return False
        image = image.operand
    if image.op != op.TypeImage or not all(_is_numeric(types.without_arrays(each)) for each in rest):
        return False
    if opcode == op.Image:
        return result is image
    if opcode != op.ImageWrite and opcode != op.ImageTexelPointer and not _is_numeric(result):
        return False
    if opcode in families.IMAGE_QUERIES:
        return True
    shape = ImageType(image)
    is_cube_texel = shape.dim == enums.Dim.Cube and not _samples(opcode)  # face and layer are one number
    return types.lanes(rest[0]) >= shape.coordinate_count() - (is_cube_texel and shape.is_arrayed)


def _samples(opcode: int) -> bool:
    return opcode in families.SAMPLES or opcode in (
        op.ImageGather,
        op.ImageDrefGather,
        op.ImageQueryLod,
        op.Image,
    )


def _is_numeric(value_type: Instruction) -> bool:
    return types.scalar_of(value_type).op in (op.TypeInt, op.TypeFloat)
