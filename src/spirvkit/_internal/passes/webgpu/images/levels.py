"""Do in code what only a sampler could: find the level of detail, and sample a texture of integers.

    texture(ids, uv)     =>     level == 0 ? textureLod(ids, uv, 0)
                                           : texelFetch(ids, clamp(ivec2(uv * size), 0, size - 1), level)

The sampler's state is out of reach, so its bias, clamps and anisotropy are ignored, and only level 0 wraps
as it says. Both are therefore differences. A sample that is known to be at level 0 is left to `integers`,
and one whose sampler has a border or is dynamic to `samplers`, which knows all that it needs.
"""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import locate, locate_sampler
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.hints import Final
from spirvkit._internal.context import Context
from spirvkit._internal.emit import F32, I32, Code, Value, glsl, replace, select
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.images import ImageAccess
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.images.integers import is_at_first_level
from spirvkit._internal.passes.webgpu.images.operations import undo_projection
from spirvkit._internal.passes.webgpu.images.texture import Sample, Texture, nearest_level
from spirvkit._internal.passes.webgpu.resources import stated
from spirvkit._internal.passes.webgpu.resources.slots import Slots, origin_of, spelled
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Decoration, Dim, ImageOperands

_OFFSETS: Final = (ImageOperands.ConstOffset, ImageOperands.Offset)
_FLAT: Final = "follows its sampler only at level 0, and is clamped to its edge at any other"
_DIFFERENCES: Final = {
    Dim.Dim3D: "is read without its sampler, and clamped to its edge",
    Dim.Cube: "is read at level 0, whatever level is asked for",
}


def compute_levels(module: Module, context: Context) -> bool:
    chosen = [
        each
        for each in find(module, images.SAMPLES | {op.ImageQueryLod})
        if _is_lacking(module, each, context)
    ]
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


def _is_lacking(module: Module, use: Instruction, context: Context) -> bool:
    if use.op == op.ImageQueryLod:
        return True
    image = images.image_type_of(use.operand.type)
    if image.scalar.op != op.TypeInt:
        return False
    sampler = locate_sampler(module, use.operand) or locate(module, use.operand)
    said = stated.of_sampler(sampler.variable, context) if sampler.variable.has(Decoration.Binding) else None
    if said and (said.border or said.is_dynamic) and image.dim != Dim.Cube:
        return False
    return image.dim == Dim.Dim3D or not is_at_first_level(ImageAccess(use))


def _replace(code: Code, use: Instruction) -> Value | Instruction:
    if use.op == op.ImageQueryLod:
        texture = Texture(code, use.operand)
        level = texture.level_of_detail(code.value(use.operands[1])[: texture.axes], {})
        return code.construct(use.type, texture.existing(level), level)
    access = ImageAccess(use)
    undo_projection(code, access)
    access.apply()
    sample = Sample(code, access)
    if sample.image.dim == Dim.Cube:
        return _at_first_level(code, use)  # WGSL cannot load from a cube
    level = nearest_level(sample.existing(sample.asked_level())).to(I32)
    fetched = sample.fetch_clamped(glsl.floor(sample.in_texels(sample.size(level))), level)
    if sample.image.dim == Dim.Dim3D:  # which has no gather
        return fetched
    return select(level == 0, _at_first_level(code, use), fetched)


def _at_first_level(code: Code, sample: Instruction) -> Value:
    access = ImageAccess(sample.clone())
    access.options = {bit: given for bit, given in access.options.items() if bit in _OFFSETS}
    access.options[ImageOperands.Lod] = [code.value(0, F32).instruction]
    access.apply()
    access.instruction.op = op.ImageSampleExplicitLod
    return code.keep(access.instruction)
