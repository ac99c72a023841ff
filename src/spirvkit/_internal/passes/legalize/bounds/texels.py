"""The bounds of the level, the coordinates and the sample of a texel."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.emit import U32, Code, Scalar, Value, vector
from spirvkit._internal.ir import constants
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
    code = Code(builder)
    if user.op == op.ImageTexelPointer:
        pointer, coordinate, sample = user.operands
        image = _Image(code, policy, builder.load(pointer), pointer.has(Decoration.NonUniform))
        user.operands = [pointer, image.coordinate(coordinate, None), image.sample(sample)]
        return
    access = ImageAccess(user)
    if ImageType(access.image.type).dim in (Dim.SubpassData, Dim.TileImageDataEXT):
        return  # these are read at the fragment's own position
    image = _Image(code, policy, access.image, False)
    options = access.options
    for bit in (ImageOperands.ConstOffset, ImageOperands.Offset):
        for offset in options.pop(bit, []):
            at = code.value(access.coordinate)
            access.coordinate = (at + code.value(offset).resized(at.lanes)).instruction
    if ImageOperands.Lod in options:
        options[ImageOperands.Lod] = [image.level(each) for each in options[ImageOperands.Lod]]
    if ImageOperands.Sample in options:
        options[ImageOperands.Sample] = [image.sample(each) for each in options[ImageOperands.Sample]]
    access.coordinate = image.coordinate(access.coordinate, options.get(ImageOperands.Lod, [None])[0])
    access.apply()


class _Image:
    def __init__(self, code: Code, policy: Policy, handle: Instruction, is_divergent: bool) -> None:
        self._code = code
        self._policy = policy
        self._handle = handle
        self._shape = ImageType(handle.type)
        code.module.require(Capability.ImageQuery)
        if is_divergent:
            handle.decorate(Decoration.NonUniform)

    def level(self, level: Instruction) -> Instruction:
        if not self._shape.is_sampled or self._shape.dim == Dim.Buffer:
            return level
        return self._below(level, op.ImageQueryLevels, ("level", "count"))

    def sample(self, sample: Instruction) -> Instruction:
        if not self._shape.is_multisampled:
            return sample
        return self._below(sample, op.ImageQuerySamples, ("sample", "count"))

    def _below(self, value: Instruction, query: int, words: tuple[str, str]) -> Instruction:
        if constants.splat_bits(value) == 0:
            return value
        return self._confined(self._code.value(value), self._code.emit(query, U32, self._handle), words)

    def coordinate(self, coordinate: Instruction, level: Instruction | None) -> Instruction:
        code, shape = self._code, self._shape
        is_cube = shape.dim == Dim.Cube
        size_type = code.type(U32, shape.coordinate_count() - is_cube)
        if shape.is_sampled and not shape.is_multisampled and shape.dim not in (Dim.Buffer, Dim.Rect):
            size = code.emit(op.ImageQuerySizeLod, size_type, self._handle, level or 0)
        else:
            size = code.emit(op.ImageQuerySize, size_type, self._handle)
        if is_cube:  # its third coordinate counts faces
            width, height, *cubes = size
            size = vector(width, height, cubes[0] * _FACES if cubes else _FACES)
        return self._confined(code.value(coordinate).resized(size.lanes), size, ("texel", "size"))

    def _confined(self, value: Value, count: Value, words: tuple[str, str]) -> Instruction:
        return self._policy(value.to(Scalar(value.kind, 32)), count, words).instruction
