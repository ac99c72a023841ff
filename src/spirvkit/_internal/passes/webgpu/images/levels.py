"""Do in code what only a sampler could: find the level of detail, and sample a texture of integers.

    texture(ids, uv)     =>     level == 0 ? textureLod(ids, uv, 0)
                                           : texelFetch(ids, clamp(ivec2(uv * size), 0, size - 1), level)

The sampler's state is out of reach, so its bias, clamps and anisotropy are ignored, and only level 0 wraps
as it says. Both are therefore differences. A sample that is known to be at level 0 is left to `integers`.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import locate, locate_sampler
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.edit.lanes import lanes_of, resized, vector_of
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.images import ImageAccess
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.images.integers import is_at_first_level
from spirvkit._internal.passes.webgpu.resources.slots import Slots, origin_of, spelled
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Dim, ImageOperands

_PROJECTIVE: Final = (op.ImageSampleProjImplicitLod, op.ImageSampleProjExplicitLod)
_OFFSETS: Final = (ImageOperands.ConstOffset, ImageOperands.Offset)
_FLAT: Final = "follows its sampler only at level 0, and is clamped to its edge at any other"
_DIFFERENCES: Final = {
    Dim.Dim3D: "is read without its sampler, and clamped to its edge",
    Dim.Cube: "is read at level 0, whatever level is asked for",
}


def compute_levels(module: Module, context: Context) -> bool:
    chosen = [each for each in find(module, images.SAMPLES | {op.ImageQueryLod}) if _is_lacking(each)]
    if not chosen:
        return False
    module.require(Capability.ImageQuery)
    bypassed: dict[Instruction, dict[tuple[int, int], None]] = {}  # the samplers of each texture
    named: set[Instruction] = set()
    for each in chosen:
        if each.op == op.ImageQueryLod:
            message = "the level of detail is computed without the sampler's bias, clamps and anisotropy"
            context.differs(diagnose("level-query", each, message, "compute it from derivatives"))
            continue
        image, dim = locate(module, each.operand), images.image_type_of(each.operand.type).dim
        if image.variable not in named:
            named.add(image.variable)
            message = f"the integer texture {spelled(image.variable, context)} {_DIFFERENCES.get(dim, _FLAT)}"
            advice = "fetch its texels" if dim == Dim.Dim3D else "sample level 0, as textureLod does"
            context.differs(diagnose("integer-sampling", each, message, advice))
        if dim == Dim.Dim3D:
            origin = origin_of((locate_sampler(module, each.operand) or image).variable, context)
            bypassed.setdefault(image.variable, {})[origin.set, origin.binding] = None
    slots = Slots(module, context)
    for variable, own in bypassed.items():
        slots.note(variable, {"kind": "integer-sampling", "samplers": [list(each) for each in own]}, None)
    return rewrite(module, set(chosen), _replace)


def _is_lacking(use: Instruction) -> bool:
    if use.op == op.ImageQueryLod:
        return True
    image = images.image_type_of(use.operand.type)
    return image.scalar.op == op.TypeInt and (
        image.dim == Dim.Dim3D or not is_at_first_level(ImageAccess(use))
    )


def _replace(builder: Builder, use: Instruction) -> Instruction:
    if use.op != op.ImageQueryLod and images.image_type_of(use.operand.type).dim == Dim.Cube:
        return _at_first_level(builder, use)  # WGSL cannot load from a cube
    texture = _Texture(builder, use.operand)
    if use.op != op.ImageQueryLod:
        return texture.nearest_texel(ImageAccess(use))
    level = texture.level_of_detail(resized(builder, use.operands[1], texture.axes), [])
    return builder.construct(use.type, [texture.existing(level), level])


def _at_first_level(builder: Builder, sample: Instruction) -> Instruction:
    access = ImageAccess(sample.clone())
    access.options = {bit: given for bit, given in access.options.items() if bit in _OFFSETS}
    access.options[ImageOperands.Lod] = [builder.module.constant(builder.module.float_type(), 0)]
    access.apply()
    is_projective = sample.op in _PROJECTIVE
    access.instruction.op = op.ImageSampleProjExplicitLod if is_projective else op.ImageSampleExplicitLod
    return builder.keep(access.instruction)


class _Texture:
    def __init__(self, builder: Builder, sampled: Instruction) -> None:
        self._builder, self._module = builder, builder.module
        self._image = images.image_type_of(sampled.type)
        self._handle = builder.emit(op.Image, sampled.type.element, [sampled])
        self._int, self._float = self._module.int_type(), self._module.float_type()
        self.axes = self._image.coordinate_count() - self._image.is_arrayed

    def level_of_detail(self, position: Instruction, gradients: list[Instruction]) -> Instruction:
        builder = self._builder
        size = self._as_floats(self._size(self._module.constant(self._int, 0)))
        if self._image.dim == Dim.Cube:  # a face spans -1 to 1 where the major axis is 1
            x, y, z = lanes_of(builder, builder.emit(op.GlslFAbs, position.type, [position]))
            major = builder.binary(op.GlslFMax, builder.binary(op.GlslFMax, x, y), z)
            half = builder.binary(op.FDiv, self._number(self._float, 0.5), major)
            position = builder.binary(op.VectorTimesScalar, position, half)
            size = vector_of(builder, [builder.extract(size, 0)] * self.axes)
        size = resized(builder, size, self.axes)
        gradients = gradients or [
            builder.emit(each, position.type, [position]) for each in (op.DPdx, op.DPdy)
        ]
        steps = [builder.binary(op.FMul, each, size) for each in gradients]
        lengths = [builder.emit(op.GlslLength, self._float, [each]) for each in steps]
        return builder.emit(op.GlslLog2, self._float, [builder.binary(op.GlslFMax, *lengths)])

    def existing(self, level: Instruction) -> Instruction:
        builder = self._builder
        count = self._as_floats(builder.emit(op.ImageQueryLevels, self._int, [self._handle]))
        last = builder.binary(op.FSub, count, self._number(self._float, 1))
        return builder.emit(op.GlslFClamp, self._float, [level, self._number(self._float, 0), last])

    def nearest_texel(self, access: ImageAccess) -> Instruction:
        builder, options = self._builder, access.options
        lanes = lanes_of(builder, access.coordinate)
        if access.instruction.op in _PROJECTIVE:
            lanes = [builder.binary(op.FDiv, each, lanes[self.axes]) for each in lanes[: self.axes]]
        position = vector_of(builder, lanes[: self.axes])
        level = self._nearest_level(position, options)
        size = self._size(level)
        scaled = builder.binary(op.FMul, position, self._as_floats(resized(builder, size, self.axes)))
        places = lanes_of(builder, builder.emit(op.GlslFloor, scaled.type, [scaled]))
        if self._image.is_arrayed:
            places.append(builder.emit(op.GlslRoundEven, self._float, [lanes[self.axes]]))
        texel = builder.emit(op.ConvertFToS, size.type, [vector_of(builder, places)])
        for offset in options.get(ImageOperands.ConstOffset, []) + options.get(ImageOperands.Offset, []):
            texel = builder.binary(op.IAdd, texel, resized(builder, offset, len(places)))
        last = builder.binary(op.ISub, size, self._number(size.type, 1))
        texel = builder.emit(op.GlslSClamp, size.type, [texel, self._number(size.type, 0), last])
        fetched = builder.emit(
            op.ImageFetch, access.instruction.type, [self._handle, texel, level], (ImageOperands.Lod,)
        )
        if self._image.dim == Dim.Dim3D:  # which has no gather
            return fetched
        is_first = builder.compare(op.IEqual, level, self._number(self._int, 0))
        in_each_lane = vector_of(builder, [is_first] * types.lanes(fetched.type))
        return builder.select(in_each_lane, _at_first_level(builder, access.instruction), fetched)

    def _nearest_level(self, position: Instruction, options: dict[int, list[Instruction]]) -> Instruction:
        builder = self._builder
        if ImageOperands.Lod in options:
            (level,) = options[ImageOperands.Lod]
            if constants.splat_bits(level) == 0:
                return self._number(self._int, 0)
        else:
            level = self.level_of_detail(position, options.get(ImageOperands.Grad, []))
        for bit, opcode in ((ImageOperands.Bias, op.FAdd), (ImageOperands.MinLod, op.GlslFMax)):
            for operand in options.get(bit, []):
                level = builder.binary(opcode, level, operand)
        lowered = builder.binary(op.FSub, self.existing(level), self._number(self._float, 0.5))
        return builder.emit(op.ConvertFToS, self._int, [builder.emit(op.GlslCeil, self._float, [lowered])])

    def _size(self, level: Instruction) -> Instruction:
        count = self._image.coordinate_count() - (self._image.dim == Dim.Cube)
        return self._builder.emit(
            op.ImageQuerySizeLod, self._module.vector_type(self._int, count), [self._handle, level]
        )

    def _as_floats(self, value: Instruction) -> Instruction:
        floats = self._module.vector_type(self._float, types.lanes(value.type))
        return self._builder.emit(op.ConvertSToF, floats, [value])

    def _number(self, value_type: Instruction, value: float) -> Instruction:
        return constants.number(self._module, value_type, value)
