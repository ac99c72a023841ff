"""The instructions that WebGPU has, and the operands that its texture functions take."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu.refusal import LEAVE_OUT, lack, needs_feature
from spirvkit._internal.config.webgpu import PACKED_FEATURE
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import ImageOperands
from spirvkit._internal.spec.families import ATOMICS, FLOAT_ATOMICS, SUBGROUP_OPCODES

_OPCODES: Final = frozenset(
    [
        *(op.Nop, op.Undef, op.FunctionCall, op.Variable, op.Load, op.Store, op.CopyMemory, op.CopyLogical),
        *(op.AssumeTrueKHR, op.ExpectKHR),
        *(op.AccessChain, op.InBoundsAccessChain, op.ArrayLength, op.SampledImage, op.Image, *images.USES),
        *range(op.VectorExtractDynamic, op.Transpose + 1),
        *(*range(op.ConvertFToU, op.QuantizeToF16 + 1), op.Bitcast),
        *range(op.SNegate, op.IsInf + 1),
        *range(op.LogicalEqual, op.FwidthCoarse + 1),
        *(op.ControlBarrier, op.MemoryBarrier, *ATOMICS, *FLOAT_ATOMICS),
        *(op.Phi, *range(op.Branch, op.Unreachable + 1), op.TerminateInvocation, op.DemoteToHelperInvocation),
        *range(op.GlslRound, op.GlslFindUMsb + 1),
        *range(op.GlslNMin, op.GlslNClamp + 1),
    ]
)
_CONSTRUCTS: Final = {
    op.IsHelperInvocationEXT: ("test for helper invocations", "keep a flag of your own"),
    op.GlslInterpolateAtCentroid: ("interpolation functions", "declare the input as centroid"),
    op.GlslInterpolateAtSample: ("interpolation functions", "declare the input as per-sample"),
    op.GlslInterpolateAtOffset: ("interpolation functions", "step along the input's derivatives"),
}
_IMAGE_OPERANDS: Final = {
    op.ImageSampleImplicitLod: ImageOperands.ConstOffset | ImageOperands.Bias,
    op.ImageSampleExplicitLod: ImageOperands.ConstOffset | ImageOperands.Lod | ImageOperands.Grad,
    op.ImageSampleDrefImplicitLod: ImageOperands.ConstOffset,
    op.ImageSampleDrefExplicitLod: ImageOperands.ConstOffset | ImageOperands.Lod,
    op.ImageGather: ImageOperands.ConstOffset,
    op.ImageDrefGather: ImageOperands.ConstOffset,
    op.ImageFetch: ImageOperands.Lod | ImageOperands.Sample,
}


def lacking_instructions(module: Module, features: frozenset[str], is_lowered: bool) -> Iterator[Diagnostic]:
    for function in module.functions:
        if not function.blocks:
            yield lack("imported-function", function, "imported functions", "link the module that defines it")
        for each in function.instructions():
            if each.op in _OPCODES or _is_optional(each, features):
                if each.type.op == op.TypeFloat and each.type.width > 32:
                    yield lack("number-width", each, "64-bit floats", "compute in 32 bits")
            elif (
                each.op == op.ImageTexelPointer
                and images.ImageType(each.pointer.type.pointee).is_multisampled
            ):
                remedy = "keep the counters in a storage buffer"
                yield lack("instruction", each, "atomics on multisampled images", remedy)
            elif is_lowered or each.op not in (op.ImageTexelPointer, op.ImageQueryLod):
                yield _lack_of(each)


def lacking_image_operands(module: Module) -> Iterator[Diagnostic]:
    """Of a lowered module."""
    for each in find(module, images.ACCESSES):
        surplus = each.mask & ~_IMAGE_OPERANDS.get(each.op, 0)
        if surplus:
            yield lacking_operand(each, surplus)
        scalars = [types.scalar_of(operand.type) for operand in each.operands]
        if any(scalar.op == op.TypeFloat and scalar.width != 32 for scalar in scalars):
            yield lack("number-width", each, "16-bit operands of texture functions", "convert them to float")


def lacking_operand(access: Instruction, mask: int) -> Diagnostic:
    """About the lowest bit of the mask."""
    bit = mask & -mask
    what = "gather" if access.op in images.GATHERS else grammar.form(access.op).name
    if bit == ImageOperands.Lod or bit == ImageOperands.Bias:
        return lack("image-operand", access, f"{what} at a chosen level", "bind a view of that level")
    return lack("image-operand", access, f"{what} with {grammar.label('ImageOperands', bit)}", LEAVE_OUT)


def _is_optional(instruction: Instruction, features: frozenset[str]) -> bool:
    if instruction.op in (op.SDot, op.UDot):
        return PACKED_FEATURE in features
    return instruction.op in SUBGROUP_OPCODES and "subgroups" in features


def _lack_of(instruction: Instruction) -> Diagnostic:
    if instruction.op in SUBGROUP_OPCODES:
        return lack("subgroups", instruction, "subgroup operations by default", needs_feature("subgroups"))
    name = instruction.set_name or grammar.form(instruction.op).name
    if "CooperativeMatrix" in name:
        return lack("instruction", instruction, "cooperative matrices", LEAVE_OUT)
    return lack("instruction", instruction, *_CONSTRUCTS.get(instruction.op, (name, LEAVE_OUT)))
