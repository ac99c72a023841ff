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
from spirvkit._internal.emit import F32, I32, Code, Value, glsl, replace, select, vector
from spirvkit._internal.ir import constants, images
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
    return replace(module, chosen, _replace)


def _is_lacking(use: Instruction) -> bool:
    if use.op == op.ImageQueryLod:
        return True
    image = images.image_type_of(use.operand.type)
    return image.scalar.op == op.TypeInt and (
        image.dim == Dim.Dim3D or not is_at_first_level(ImageAccess(use))
    )


def _replace(code: Code, use: Instruction) -> Value:
    if use.op != op.ImageQueryLod and images.image_type_of(use.operand.type).dim == Dim.Cube:
        return _at_first_level(code, use)  # WGSL cannot load from a cube
    texture = _Texture(code, use.operand)
    if use.op != op.ImageQueryLod:
        return texture.nearest_texel(ImageAccess(use))
    level = texture.level_of_detail(code.value(use.operands[1]).resized(texture.axes), [])
    return code.construct(use.type, texture.existing(level), level)


def _at_first_level(code: Code, sample: Instruction) -> Value:
    access = ImageAccess(sample.clone())
    access.options = {bit: given for bit, given in access.options.items() if bit in _OFFSETS}
    access.options[ImageOperands.Lod] = [code.value(0, F32).instruction]
    access.apply()
    is_projective = sample.op in _PROJECTIVE
    access.instruction.op = op.ImageSampleProjExplicitLod if is_projective else op.ImageSampleExplicitLod
    return code.keep(access.instruction)


class _Texture:
    def __init__(self, code: Code, sampled: Instruction) -> None:
        self._code = code
        self._image = images.image_type_of(sampled.type)
        self._handle = code.emit(op.Image, sampled.type.element, sampled)
        self.axes = self._image.coordinate_count() - self._image.is_arrayed

    def level_of_detail(self, position: Value, gradients: list[Value]) -> Value:
        size = self._size(self._code.value(0, I32)).to(F32)
        if self._image.dim == Dim.Cube:  # a face spans -1 to 1 where the major axis is 1
            position = position.scaled(0.5 / abs(position).fold(op.GlslFMax))
            size = size[0].splat(self.axes)
        size = size.resized(self.axes)
        steps = [each * size for each in gradients or [position.apply(op.DPdx), position.apply(op.DPdy)]]
        return glsl.log2(glsl.max(*map(glsl.length, steps)))

    def existing(self, level: Value) -> Value:
        return glsl.clamp(level, 0, self._code.emit(op.ImageQueryLevels, I32, self._handle).to(F32) - 1)

    def nearest_texel(self, access: ImageAccess) -> Value:
        code, options, axes = self._code, access.options, self.axes
        lanes = list(code.value(access.coordinate))
        if access.instruction.op in _PROJECTIVE:
            lanes = [each / lanes[axes] for each in lanes[:axes]]
        position = vector(*lanes[:axes])
        level = self._nearest_level(position, options)
        size = self._size(level)
        places = list(glsl.floor(position * size[:axes].to(F32)))
        if self._image.is_arrayed:
            places.append(glsl.round_even(lanes[axes]))
        texel = vector(*places).to(I32)
        for offset in options.get(ImageOperands.ConstOffset, []) + options.get(ImageOperands.Offset, []):
            texel += code.value(offset).resized(texel.lanes)
        operands = self._handle, glsl.clamp(texel, 0, size - 1), level
        fetched = code.emit(op.ImageFetch, access.instruction.type, *operands, literals=(ImageOperands.Lod,))
        if self._image.dim == Dim.Dim3D:  # which has no gather
            return fetched
        return select((level == 0).splat(fetched.lanes), _at_first_level(code, access.instruction), fetched)

    def _nearest_level(self, position: Value, options: dict[int, list[Instruction]]) -> Value:
        if ImageOperands.Lod in options:
            (level,) = self._code.values(options[ImageOperands.Lod])
            if constants.splat_bits(level.instruction) == 0:
                return self._code.value(0, I32)
        else:
            level = self.level_of_detail(position, self._code.values(options.get(ImageOperands.Grad, [])))
        for bias in options.get(ImageOperands.Bias, []):
            level += bias
        for least in options.get(ImageOperands.MinLod, []):
            level = glsl.max(level, least)
        return glsl.ceil(self.existing(level) - 0.5).to(I32)

    def _size(self, level: Value) -> Value:
        count = self._image.coordinate_count() - (self._image.dim == Dim.Cube)
        return self._code.emit(op.ImageQuerySizeLod, self._code.type(I32, count), self._handle, level)
