"""Turn the shapes of image that WebGPU lacks into ones that it has.

A storage cube becomes a 2D array with the same coordinates, which are (x, y, face) and no direction.
A 1D image becomes a 2D one of height 1 if it has layers or is sampled in a way that only 2D textures
can be. The binding map gives the new view dimension.

    OpTypeImage %float Cube 0 0 0 2 Rgba8     =>     OpTypeImage %float 2D 0 1 0 2 Rgba8
"""

from __future__ import annotations

from spirvkit._internal.analysis.textures import texture_uses
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.hints import Final
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.emit import Code, Value, replace, vector
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess, ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.resources import handles
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Dim, ImageOperands

_FACES: Final = 6
_USED_LANES: Final = 2  # of 1D coordinates: x, then the layer or the divisor of a projection


def reshape_images(module: Module, context: Context) -> bool:
    uses = texture_uses(module)
    reshaped: dict[Instruction, ImageType] = {}
    for use in uses:
        held = use.image.variable.type.pointee
        if held.op == op.TypeImage and _needs_2d(ImageType(held), use.instruction):
            reshaped[use.image.variable] = ImageType(held)
    if not reshaped:
        return False
    for variable, before in reshaped.items():
        after = ImageType(variable.type.pointee)
        after.dim = Dim.Dim2D
        after.is_arrayed = before.is_arrayed or before.dim == Dim.Cube
        retype_variable(module, variable, after.declare(module))
        if before.dim == Dim.Dim1D:
            context.report.warn(
                Diagnostic(
                    "image-now-2d", f"{variable!r} is 1D, and must be bound as a 2D texture of height 1"
                )
            )
    handles.reload(module, uses)
    shapes = {use.instruction: reshaped[use.image.variable] for use in uses if use.image.variable in reshaped}

    def adapt(code: Code, instruction: Instruction) -> Value | None:
        if instruction.op in images.SIZE_QUERIES:
            return _former_size(code, instruction, shapes[instruction])
        if instruction.op in images.ACCESSES and shapes[instruction].dim == Dim.Dim1D:
            _add_row(code, ImageAccess(instruction))
        return None

    replace(module, shapes, adapt)
    return True


def _needs_2d(image: ImageType, use: Instruction) -> bool:
    if image.dim == Dim.Cube:
        return image.is_storage
    if image.dim != Dim.Dim1D:
        return False
    if image.is_arrayed or use.op == op.ImageQueryLevels:
        return True
    if use.op == op.ImageFetch or use.op == op.ImageQuerySizeLod:  # a 1D texture has only one level
        _, *levels = use.operands
        if use.op == op.ImageFetch:
            levels = ImageAccess(use).options.get(ImageOperands.Lod, [])
        return any(constants.lane_bits(level) != [0] for level in levels)
    return use.op in images.SAMPLES and (use.op != op.ImageSampleImplicitLod or use.mask != 0)


def _former_size(code: Code, query: Instruction, before: ImageType) -> Value:
    count = 3 if before.is_arrayed or before.dim == Dim.Cube else 2
    size = code.emit(query.op, code.type(types.scalar_of(query.type), count), *query.operands)
    if not before.is_arrayed:
        return size.resized(types.lanes(query.type))
    return size.swizzle(0, 2) if before.dim == Dim.Dim1D else size / [1, 1, _FACES]


def _add_row(code: Code, access: ImageAccess) -> None:
    x, *rest = list(code.value(access.coordinate))[:_USED_LANES]
    access.coordinate = vector(x, 0.5 if x.kind == "f" else 0, *rest).instruction
    for bit in (ImageOperands.Grad, ImageOperands.Offset):
        if bit in access.options:
            access.options[bit] = [code.value(each).resized(2).instruction for each in access.options[bit]]
    for offset in access.options.get(ImageOperands.ConstOffset, []):
        access.options[ImageOperands.ConstOffset] = [code.value([offset.bits, 0], offset.type).instruction]
    access.apply()
