"""Make each texture and sampler of one kind: for depth comparison, or not.

In WebGPU that is part of the type, whereas Vulkan goes by the instruction and ignores what the image
type says. A variable that is used both ways becomes two, fed by the same descriptor. Depth that is
read as plain values cannot be filtered, so a sampler that also reads other textures gets a twin for it.

    OpImageSampleDrefImplicitLod %map %sampler     =>     OpImageSampleDrefImplicitLod %map %sampler
    OpImageSampleImplicitLod %map %sampler                OpImageSampleImplicitLod %map_values %sampler_values
"""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import Reference, is_handle
from spirvkit._internal.analysis.textures import TextureUse, texture_uses
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.hints import Final
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.emit import Code, Value, replace
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.images.texels import completed
from spirvkit._internal.passes.webgpu.resources import handles, stated
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Dim, ImageFormat, ImageOperands

# The kinds of use, each with the suffix of a variable that is made for it.
_PLAIN: Final = "_plain"
_COMPARISON: Final = "_comparison"
_DEPTH_VALUES: Final = "_values"
_READS: Final = (images.SAMPLES - images.COMPARISONS) | {op.ImageFetch}


def separate_depth_textures(module: Module, context: Context) -> bool:
    uses = texture_uses(module)
    if not uses:
        return False
    compared = {use.image.variable for use in uses if use.instruction.op in images.COMPARISONS}
    twins = _Twins(module, context)
    hints = {
        each: stated.of_texture(each, context) for each in dict.fromkeys([use.image.variable for use in uses])
    }
    not_as_depth = {use.image.variable for use in uses if not _suits_depth(use, context)}
    as_depth = {each for each, hint in hints.items() if hint.is_depth and each not in not_as_depth}
    depth_reads = {use.instruction for use in uses if use.image.variable in as_depth} & set(
        find(module, _READS)
    )
    for use in uses:
        if use.instruction.op in images.COMPARISONS:
            kind = _COMPARISON
        elif use.instruction.op in images.QUERIES:
            continue  # either kind of texture knows the size
        else:
            is_integer = images.image_type_of(images.handle_of(use.instruction).type).scalar.op == op.TypeInt
            is_unfilterable = (
                use.image.variable in compared or hints[use.image.variable].is_unfilterable or is_integer
            )
            kind = _DEPTH_VALUES if is_unfilterable else _PLAIN
        use.image = twins.serving(use.image, _COMPARISON if use.image.variable in as_depth else kind)
        if use.sampler is not None:
            use.sampler = twins.serving(use.sampler, kind)

    changed = twins.added
    for variable in dict.fromkeys([use.image.variable for use in uses]):
        if variable.type.pointee.op == op.TypeImage:
            image = images.ImageType(variable.type.pointee)
            kind = twins.kinds.get(variable, _COMPARISON if image.depth == 1 else _PLAIN)
            image.depth = int(kind == _COMPARISON)
            if not image.is_storage:
                image.format = ImageFormat.Unknown  # front ends take any other to mean a storage image
            changed = retype_variable(module, variable, image.declare(module)) or changed
    # Even so, a pair may have been given another depth than its image, as glslang does for a shadow sampler.
    changed = changed or any(
        use.sampler is not None
        and use.sampler is not use.image
        and images.handle_of(use.instruction).type.element is not use.image.variable.type.pointee
        for use in uses
    )
    if changed:
        handles.reload(module, uses)
    return replace(module, depth_reads, _only_red) or changed


def _suits_depth(use: TextureUse, context: Context) -> bool:
    """Whether WGSL has this for depth textures. If not, depth is bound as unfilterable floats."""
    image = images.image_type_of(images.handle_of(use.instruction).type)
    if image.is_storage or image.scalar.op != op.TypeFloat or image.dim not in (Dim.Dim2D, Dim.Cube):
        return False
    stays_plain = use.instruction.op == op.ImageSampleImplicitLod and not context.has_samplers
    if not (
        context.target.is_text or stays_plain or use.instruction.op in images.COMPARISONS | images.QUERIES
    ):
        return False  # naga reads no more from SPIR-V
    if use.instruction.op == op.ImageGather:
        return images.ImageAccess(use.instruction).argument[0].bits == 0
    return use.instruction.op not in _READS or not use.instruction.mask & (
        ImageOperands.Bias | ImageOperands.Grad
    )


def _only_red(code: Code, read: Instruction) -> Value:
    """Front ends differ in what the other channels of a depth texture hold."""
    return completed([code.keep(read.clone())[0]])


class _Twins:
    """A variable serves the kind of its first use, and has a twin for each other kind."""

    def __init__(self, module: Module, context: Context) -> None:
        self._slots = Slots(module, context)
        self._twins: dict[tuple[Instruction, str], Instruction] = {}
        self.kinds: dict[Instruction, str] = {}
        self.added = False

    def serving(self, reference: Reference, kind: str) -> Reference:
        variable = reference.variable
        if not is_handle(variable.type.pointee) or variable.type.pointee.op == op.TypeSampledImage:
            return reference
        if self.kinds.setdefault(variable, kind) == kind:
            return reference
        if (variable, kind) not in self._twins:
            twin = self._twins[variable, kind] = self._slots.derive(variable, variable.type.pointee, kind)
            self.kinds[twin] = kind
            self.added = True
        return Reference(self._twins[variable, kind], [])
