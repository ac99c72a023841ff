"""Textures, samplers and storage images, and the instructions that use them."""

from __future__ import annotations

from typing import NamedTuple

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.config.webgpu import storage_format_named
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import (
    Capability,
    Decoration,
    Dim,
    ImageFormat,
    ImageOperands,
    StorageClass,
)
from spirvkit._internal.tools.building.arguments import chosen, expect, optional_name
from spirvkit._internal.tools.building.declarations import Declarations
from spirvkit._internal.tools.building.places import Place
from spirvkit._internal.tools.building.types import Type, f32, i32, of_lanes, u32, vector, void
from spirvkit._internal.tools.building.values import Emitter, Operand, Value


class _Shape(NamedTuple):
    dim: int
    axes: int
    is_arrayed: bool = False
    is_multisampled: bool = False


_STORAGE_SHAPES = {
    "1d": _Shape(Dim.Dim1D, 1),
    "2d": _Shape(Dim.Dim2D, 2),
    "2d-array": _Shape(Dim.Dim2D, 2, is_arrayed=True),
    "3d": _Shape(Dim.Dim3D, 3),
}
_SHAPES = {
    **_STORAGE_SHAPES,
    "cube": _Shape(Dim.Cube, 3),
    "cube-array": _Shape(Dim.Cube, 3, is_arrayed=True),
    "2d-multisampled": _Shape(Dim.Dim2D, 2, is_multisampled=True),
}


class Handle:
    def __init__(self, declarations: Declarations, held: Instruction, name: str | None) -> None:
        self.declarations = declarations
        self.variable = declarations.module.variable(StorageClass.UniformConstant, held, optional_name(name))

    def pointer(self, emitter: Emitter) -> Instruction:
        if emitter.declarations is not self.declarations:
            raise UsageError("this image or sampler belongs to another module")
        return self.variable

    def load(self, emitter: Emitter) -> Instruction:
        return emitter.open().load(self.pointer(emitter))


class Sampler(Handle):
    """How a texture is filtered."""

    def __init__(self, declarations: Declarations, name: str | None) -> None:
        super().__init__(declarations, declarations.module.intern(op.TypeSampler, NO_TYPE, []), name)


class Image(Handle):
    """A texture or a storage image."""

    def __init__(
        self,
        declarations: Declarations,
        shape: _Shape,
        scalar: Type,
        name: str | None,
        is_depth: bool = False,
        texel_format: int = ImageFormat.Unknown,
    ) -> None:
        self.shape, self.scalar, self.is_depth, self.format = shape, scalar, is_depth, texel_format
        self.is_storage = texel_format != ImageFormat.Unknown
        flags = (is_depth, shape.is_arrayed, shape.is_multisampled, 1 + self.is_storage)
        literals = (shape.dim, *map(int, flags), texel_format)
        held = declarations.module.intern(op.TypeImage, NO_TYPE, [declarations.type(scalar)], literals)
        super().__init__(declarations, held, name)

    def coordinates(self, scalar: Type) -> Type:
        return of_lanes(scalar, self.shape.axes + self.shape.is_arrayed)

    def refuse(self, is_wrong: bool, complaint: str) -> None:
        if is_wrong:
            raise UsageError(f"this {'storage image' if self.is_storage else 'texture'} {complaint}")


def new_texture(
    declarations: Declarations, view: str, scalar: Type, is_depth: bool, name: str | None
) -> Image:
    shape = chosen("view", view, _SHAPES)
    if scalar not in ((f32,) if is_depth else (f32, i32, u32)):
        raise UsageError(f"a texture holds f32, i32 or u32, and a depth texture f32; not {scalar!r}")
    if is_depth and shape.dim in (Dim.Dim1D, Dim.Dim3D):
        raise UsageError(f"a depth texture cannot be {view}")
    if view == "cube-array":
        declarations.module.require(Capability.SampledCubeArray)
    return Image(declarations, shape, scalar, name, bool(is_depth))


def new_storage_image(
    declarations: Declarations, texel_format: str, view: str, access: str, name: str | None
) -> Image:
    shape = chosen("view", view, _STORAGE_SHAPES)
    lacks = {"read": [Decoration.NonWritable], "write": [Decoration.NonReadable], "read-write": []}
    decorations = chosen("access", access, lacks)
    known = storage_format_named(expect(str, texel_format))
    scalar = u32 if known.endswith("ui") else i32 if known.endswith("i") else f32
    image = Image(declarations, shape, scalar, name, texel_format=getattr(ImageFormat, known))
    if view == "1d":
        declarations.module.require(Capability.Image1D)
    for each in decorations:
        image.variable.decorate(each)
    return image


class Access:
    """One instruction on an image, in the making."""

    def __init__(self, emitter: Emitter, image: Image) -> None:
        self._emitter = emitter
        self._image = expect(Image, image)
        self._options: dict[int, list[Instruction]] = {}  # by their bit in the mask of image operands

    def sample(
        self,
        sampler: Sampler,
        coordinate: Operand,
        level: Operand | None,
        bias: Operand | None,
        gradients: tuple[Operand, Operand] | None,
        offset: Operand | None,
        compare: Operand | None,
    ) -> Value:
        emitter, image = self._emitter, self._image
        if sum(each is not None for each in (level, bias, gradients)) > 1:
            raise UsageError("a sample takes only one of a level, a bias and gradients")
        for bit, given in ((ImageOperands.Lod, level), (ImageOperands.Bias, bias)):
            if given is not None:
                self._options[bit] = [emitter.operand(given, f32)]
        if gradients is not None:
            if not isinstance(gradients, (tuple, list)) or len(gradients) != 2:
                raise UsageError(f"gradients are a pair, for x and for y, not {gradients!r}")
            slope = of_lanes(f32, image.shape.axes)
            self._options[ImageOperands.Grad] = [emitter.operand(each, slope) for each in gradients]
        is_implicit = level is None and gradients is None
        if is_implicit:
            emitter.only_in(("fragment",), "sampling without a level or gradients")
        operands = self._sampling(sampler, coordinate, offset, compare)
        if compare is None:
            opcode = op.ImageSampleImplicitLod if is_implicit else op.ImageSampleExplicitLod
            return self._emit(opcode, vector(image.scalar, 4), operands)
        return self._emit(
            op.ImageSampleDrefImplicitLod if is_implicit else op.ImageSampleDrefExplicitLod, f32, operands
        )

    def gather(
        self,
        sampler: Sampler,
        coordinate: Operand,
        component: int,
        offset: Operand | None,
        compare: Operand | None,
    ) -> Value:
        image = self._image
        image.refuse(
            image.shape.dim not in (Dim.Dim2D, Dim.Cube), "cannot be gathered: it is neither 2d nor a cube"
        )
        if not isinstance(component, int) or not 0 <= component < (4 if compare is None else 1):
            raise UsageError(f"a component is a number from 0 to 3, and 0 in a comparison; not {component!r}")
        operands = self._sampling(sampler, coordinate, offset, compare)
        if compare is None:
            return self._emit(
                op.ImageGather, vector(image.scalar, 4), operands + self._emitter.constants(component)
            )
        return self._emit(op.ImageDrefGather, vector(f32, 4), operands)

    def fetch(self, coordinate: Operand, level: Operand | None, sample: Operand | None) -> Value:
        image = self._image
        image.refuse(image.shape.dim == Dim.Cube, "is a cube, which can only be sampled")
        image.refuse(image.variable.has(Decoration.NonReadable), "is write-only")
        image.refuse(sample is not None and not image.shape.is_multisampled, "is not multisampled")
        if image.shape.is_multisampled:
            self._options[ImageOperands.Sample] = [self._integers(0 if sample is None else sample, i32)]
        if levels := self._level(level):
            self._options[ImageOperands.Lod] = levels
        operands = [self._integers(coordinate, image.coordinates(i32))]
        opcode = op.ImageRead if image.is_storage else op.ImageFetch
        return self._emit(opcode, vector(image.scalar, 4), [image.load(self._emitter), *operands])

    def write(self, coordinate: Operand, texel: Operand) -> None:
        image = self._image
        image.refuse(not image.is_storage or image.variable.has(Decoration.NonWritable), "is read-only")
        operands = [self._integers(coordinate, image.coordinates(i32))]
        operands.append(self._emitter.spread(texel, vector(image.scalar, 4)).instruction)
        self._emit(op.ImageWrite, void, [image.load(self._emitter), *operands])

    def texel(self, coordinate: Operand) -> Place:
        emitter, image = self._emitter, self._image
        is_limited = image.variable.has(Decoration.NonReadable) or image.variable.has(Decoration.NonWritable)
        image.refuse(
            image.format not in (ImageFormat.R32ui, ImageFormat.R32i) or is_limited,
            "has no atomics, which need a read-write storage image of r32ui or r32i",
        )
        declarations = emitter.declarations
        result = declarations.module.pointer_type(StorageClass.Image, declarations.type(image.scalar))
        operands = [
            image.pointer(emitter),
            self._integers(coordinate, image.coordinates(i32)),
            *emitter.constants(0),
        ]
        return Place(emitter.open().emit(op.ImageTexelPointer, result, operands), image.scalar, emitter)

    def size(self, level: Operand | None) -> Value:
        shape = self._image.shape
        result = of_lanes(u32, shape.axes - (shape.dim == Dim.Cube) + shape.is_arrayed)
        levels = self._level(level)
        opcode = op.ImageQuerySizeLod if levels else op.ImageQuerySize
        return self._emit(opcode, result, [self._image.load(self._emitter), *levels])

    def levels(self) -> Value:
        self._level(0)
        return self._emit(op.ImageQueryLevels, u32, [self._image.load(self._emitter)])

    def _level(self, level: Operand | None) -> list[Instruction]:
        """Empty if the image has no levels."""
        is_single = self._image.is_storage or self._image.shape.is_multisampled
        self._image.refuse(is_single and level is not None, "has no levels")
        return [] if is_single else [self._integers(0 if level is None else level, i32)]

    def _integers(self, given: Operand, signed: Type) -> Instruction:
        is_unsigned = isinstance(given, Value) and given.type.scalar == u32
        return self._emitter.operand(given, of_lanes(u32, signed.lanes) if is_unsigned else signed)

    def _sampling(
        self, sampler: Sampler, coordinate: Operand, offset: Operand | None, compare: Operand | None
    ) -> list[Instruction]:
        emitter, image = self._emitter, self._image
        image.refuse(image.is_storage or image.shape.is_multisampled, "cannot be sampled; use `fetch`")
        image.refuse(compare is not None and not image.is_depth, "has no depth to compare with")
        if offset is not None:
            image.refuse(image.shape.dim == Dim.Cube, "is a cube, which takes no offset")
            self._options[ImageOperands.ConstOffset] = [
                emitter.operand(offset, of_lanes(i32, image.shape.axes))
            ]
            if not effects.is_constant(self._options[ImageOperands.ConstOffset][0].op):
                raise UsageError("an offset must be a constant")
        rest = [emitter.operand(coordinate, image.coordinates(f32))]
        rest += [] if compare is None else [emitter.operand(compare, f32)]
        handles = [image.load(emitter), expect(Sampler, sampler).load(emitter)]
        pair = emitter.declarations.module.intern(op.TypeSampledImage, NO_TYPE, [handles[0].type])
        return [emitter.open().emit(op.SampledImage, pair, handles), *rest]

    def _emit(self, opcode: int, result: Type, operands: list[Instruction]) -> Value:
        options = self._options
        operands = operands + [each for bit in sorted(options) for each in options[bit]]
        return self._emitter.emit(opcode, result, operands, *([sum(options)] if options else []))
