"""The bounds of the level, the coordinates and the sample of a texel."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.lanes import lanes_of, resized, vector_of
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess, ImageType
from spirvkit._internal.passes.legalize.bounds.policies import Policy
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Decoration, Dim, ImageOperands

TEXEL_ACCESSES: Final = frozenset(
    [
        op.ImageFetch,
        op.ImageRead,
        op.ImageWrite,
        op.ImageSparseFetch,
        op.ImageSparseRead,
        op.ImageTexelPointer,
    ]
)
_FACES: Final = 6


def guard_texel(builder: Builder, policy: Policy, user: Instruction) -> None:
    if user.op == op.ImageTexelPointer:
        pointer, coordinate, sample = user.operands
        image = _Image(builder, policy, builder.load(pointer), pointer.has(Decoration.NonUniform))
        user.operands = [pointer, image.coordinate(coordinate, None), image.sample(sample)]
        return
    access = ImageAccess(user)
    if ImageType(access.image.type).dim in (Dim.SubpassData, Dim.TileImageDataEXT):
        return  # these are read at the fragment's own position
    image = _Image(builder, policy, access.image, False)
    options = access.options
    for bit in (ImageOperands.ConstOffset, ImageOperands.Offset):
        for offset in options.pop(bit, []):
            filled = resized(builder, offset, types.lanes(access.coordinate.type))
            access.coordinate = builder.binary(op.IAdd, access.coordinate, filled)
    if ImageOperands.Lod in options:
        options[ImageOperands.Lod] = [image.level(each) for each in options[ImageOperands.Lod]]
    if ImageOperands.Sample in options:
        options[ImageOperands.Sample] = [image.sample(each) for each in options[ImageOperands.Sample]]
    access.coordinate = image.coordinate(access.coordinate, options.get(ImageOperands.Lod, [None])[0])
    access.apply()


class _Image:
    def __init__(self, builder: Builder, policy: Policy, handle: Instruction, is_divergent: bool) -> None:
        self._builder = builder
        self._policy = policy
        self._handle = handle
        self._shape = ImageType(handle.type)
        builder.module.require(Capability.ImageQuery)
        if is_divergent:
            handle.decorate(Decoration.NonUniform)

    def level(self, level: Instruction) -> Instruction:
        if not self._shape.is_sampled or self._shape.dim == Dim.Buffer:
            return level
        return self._below(level, op.ImageQueryLevels, ("level", "count"))

    def sample(self, sample: Instruction) -> Instruction:
        return (
            self._below(sample, op.ImageQuerySamples, ("sample", "count"))
            if self._shape.is_multisampled
            else sample
        )

    def _below(self, value: Instruction, query: int, words: tuple[str, str]) -> Instruction:
        if constants.splat_bits(value) == 0:
            return value
        count = self._builder.emit(query, self._builder.module.uint_type(), [self._handle])
        return self._confined(value, count, words)

    def coordinate(self, coordinate: Instruction, level: Instruction | None) -> Instruction:
        builder, module, shape = self._builder, self._builder.module, self._shape
        is_cube = shape.dim == Dim.Cube
        size_type = module.vector_type(module.uint_type(), shape.coordinate_count() - is_cube)
        if shape.is_sampled and not shape.is_multisampled and shape.dim not in (Dim.Buffer, Dim.Rect):
            size = builder.emit(op.ImageQuerySizeLod, size_type, [self._handle, level or module.uint(0)])
        else:
            size = builder.emit(op.ImageQuerySize, size_type, [self._handle])
        if is_cube:  # its third coordinate counts faces
            width, height, *cubes = lanes_of(builder, size)
            faces = module.uint(_FACES)
            size = vector_of(
                builder, [width, height, builder.binary(op.IMul, cubes[0], faces) if cubes else faces]
            )
        return self._confined(resized(builder, coordinate, types.lanes(size.type)), size, ("texel", "size"))

    def _confined(self, value: Instruction, count: Instruction, words: tuple[str, str]) -> Instruction:
        builder, scalar = self._builder, types.scalar_of(value.type)
        if scalar.width != 32:
            wide = builder.module.vector_type(
                builder.module.int_type(32, scalar.signed), types.lanes(value.type)
            )
            value = builder.emit(op.SConvert if scalar.signed else op.UConvert, wide, [value])
        return self._policy(builder, value, count, words)
