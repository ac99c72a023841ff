"""What one pass may rely on another to have done. The catalog says which passes need and give each fact.

A fact is a rule that yields the instructions which contradict it. It holds from the pass that gives it to the
end of the run, and the tests assert that after every pass. No run of a user's imports this file.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.constructs import Constructs
from spirvkit._internal.analysis.descriptors import resources, slot_of
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.pointers import locate
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.analysis.workgroup_size import sizes_in
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, families, op
from spirvkit._internal.spec.enums import (
    BuiltIn,
    Capability,
    Decoration,
    Dim,
    ExecutionModel,
    ImageFormat,
    StorageClass,
)

Fact = Callable[[Module, Target], Iterable[Instruction]]
_Test = Callable[[Instruction], object]
_SIDES: Final = (StorageClass.Input, StorageClass.Output)


def applies(name: str, target: Target) -> bool:
    """A pass that serves several targets needs less on those that lack less."""
    return target.is_webgpu or (name in _OF_NUMBERS and len(target.missing) > 0)


def contradictions(name: str, module: Module, target: Target) -> list[Diagnostic]:
    return [diagnose("internal", each, f"this contradicts {name}") for each in FACTS[name](module, target)]


def _no(test: _Test) -> Fact:
    def culprits(module: Module, target: Target) -> Iterable[Instruction]:
        code = [each for function in module.functions for each in function.instructions()]
        return filter(test, module.globals + code)

    return culprits


def _no_opcode(*opcodes: int) -> Fact:
    return _no(lambda each: each.op in opcodes)


def _no_resource(test: _Test) -> Fact:
    """The test is of the type that it holds."""
    return lambda module, target: [each for each in resources(module) if test(each.type.pointee)]


def _no_image(test: Callable[[ImageType], object]) -> Fact:
    def is_such(held: Instruction) -> bool:
        handle = types.without_arrays(held)
        return handle.op in (op.TypeImage, op.TypeSampledImage) and bool(test(images.image_type_of(handle)))

    return _no_resource(is_such)


def _no_stage_variable(test: _Test) -> Fact:
    return lambda module, target: [
        each for each in module.variables() if each.storage_class in _SIDES and test(each)
    ]


def _no_missing_number(test: _Test) -> Fact:
    """In the globals that pass the test."""

    def culprits(module: Module, target: Target) -> Iterable[Instruction]:
        for each in filter(test, module.globals):
            held = each.type.pointee if each.op == op.Variable else each
            scalars = [part for part in types.nested_types(held) if part.op == op.TypeInt]
            if any(f"int{scalar.width}" in target.missing for scalar in scalars):
                yield each

    return culprits


def _unused_and_lacking(module: Module, target: Target) -> Iterable[Instruction]:
    """The rewrites may leave resources unused, but only of the kinds that WebGPU has."""
    used = {each for entry_point in module.entry_points for each in globals_used(entry_point.function)}
    kinds = ("single-resources", "no-attachments", "no-texel-buffers")
    return [each for kind in kinds for each in FACTS[kind](module, target) if each not in used]


def _sharing_a_slot(among: _Test) -> Fact:
    def culprits(module: Module, target: Target) -> Iterable[Instruction]:
        for entry_point in module.entry_points:
            owners: dict[tuple[int, int], Instruction] = {}
            for each in globals_used(entry_point.function):
                if (
                    each.has(Decoration.Binding)
                    and among(each)
                    and owners.setdefault(slot_of(each), each) is not each
                ):
                    yield each

    return culprits


def _specialized_sizes(module: Module, target: Target) -> Iterable[Instruction]:
    """In WGSL an override may size the workgroup and its arrays."""
    if not target.is_text:
        return [each for each in sizes_in(module) if effects.is_spec_constant(each.op)]
    held = [each.type.pointee for each in module.variables() if each.storage_class != StorageClass.Workgroup]
    return [each for each in held if each.op == op.TypeArray and effects.is_spec_constant(each.length.op)]


def _push_constants(module: Module, target: Target) -> Iterable[Instruction]:
    if "immediate_address_space" in target.features:
        return []
    return [each for each in module.variables() if each.storage_class == StorageClass.PushConstant]


def _without_position(module: Module, target: Target) -> Iterable[Instruction]:
    for entry_point in module.entry_points:
        built_ins = [each.decoration_value(Decoration.BuiltIn) for each in entry_point.interface]
        if entry_point.model == ExecutionModel.Vertex and BuiltIn.Position not in built_ins:
            yield entry_point.function


def _loop_exits_from_switches(module: Module, target: Target) -> Iterable[Instruction]:
    for function in module.functions:
        constructs = Constructs(function)
        for block in function.blocks:
            inside = constructs.innermost(block)
            if (
                inside
                and inside.loop
                and inside.breakable is not inside.loop
                and inside.loop.merge in block.targets
            ):
                yield block.terminator


def _compared_without_depth(module: Module, target: Target) -> Iterable[Instruction]:
    for each in find(module, images.COMPARISONS):
        texture = locate(module, images.handle_of(each)).variable
        if images.image_type_of(types.without_arrays(texture.type.pointee)).depth != 1:
            yield each


def _passes_resource(each: Instruction) -> bool:
    return each.op == op.FunctionCall and not all(
        types.is_plain_data(given.type)
        or (types.is_pointer(given.type) and given.type.storage_class == StorageClass.Function)
        for given in each.arguments
    )


def _is_non_finite(each: Instruction) -> bool:
    is_float = each.op == op.Constant and constants.is_ieee(each.type)
    return is_float and not math.isfinite(constants.to_float(each.bits, each.type.width))


def _whole(is_wrong: Callable[[Module, Target], bool]) -> Fact:
    """For what is wrong with the module, rather than at one place."""
    return lambda module, target: module.functions[:1] if is_wrong(module, target) else []


_OF_NUMBERS: Final[dict[str, Fact]] = {
    "numbers-as-values": _no_missing_number(
        lambda each: each.op == op.Variable and each.storage_class in _SIDES
    ),
    "native-buffers": _no_missing_number(
        lambda each: each.has(Decoration.Binding) and each.storage_class != StorageClass.UniformConstant
    ),
    "native-numbers": _no_missing_number(lambda each: each.op == op.TypeInt),
}
_OF_WEBGPU: Final[dict[str, Fact]] = {
    # The module.
    "target-version": _whole(lambda module, target: module.version > target.spirv_version),
    "only-semantics": _no(lambda each: effects.is_debug(each.op) or each.op == op.DebugPrintf),
    "nothing-unused": _unused_and_lacking,
    "fixed-sizes": _specialized_sizes,
    "plain-annotations": _no(
        lambda each: (
            each.decorations
            and not effects.is_type(each.op)
            and each.op != op.Variable
            and not each.has(Decoration.SpecId)
        )
    ),
    "native-capabilities": _whole(
        lambda module, target: Capability.Int64 in module.capabilities or len(module.extensions) > 1
    ),
    # Code.
    "no-copies": _no_opcode(op.CopyMemory),
    "native-arithmetic": _no_opcode(op.SMod, op.IAddCarry, op.ISubBorrow, op.UMulExtended, op.SMulExtended),
    "native-dot-products": _no_opcode(op.SUDot, op.SDotAccSat, op.UDotAccSat, op.SUDotAccSat),
    "native-matrices": _no_opcode(op.OuterProduct, op.GlslMatrixInverse),
    "native-subgroups": _no_opcode(
        op.GroupNonUniformAllEqual, op.GroupNonUniformBallotBitCount, op.GroupNonUniformRotateKHR
    ),
    "no-rounding-modes": _no(lambda each: each.op == op.FConvert and each.has(Decoration.FPRoundingMode)),
    "no-float-tests": _no_opcode(op.IsNan, op.IsInf),
    "finite-literals": _no(
        lambda each: not effects.is_constant(each.op) and any(map(_is_non_finite, each.operands))
    ),
    "nothing-undefined": _no_opcode(op.Undef),
    "only-kill": _no_opcode(op.TerminateInvocation, op.DemoteToHelperInvocation),
    "no-loop-exit-from-switch": _loop_exits_from_switches,
    # Resources.
    "direct-resources": _no(_passes_resource),
    "single-resources": _no_resource(types.is_array),
    "separate-samplers": _no_resource(lambda held: held.op == op.TypeSampledImage),
    "no-attachments": _no_image(lambda image: image.dim == Dim.SubpassData),
    "no-texel-buffers": _no_image(lambda image: image.dim == Dim.Buffer),
    "typed-storage-images": _no_image(lambda image: image.is_storage and image.format == ImageFormat.Unknown),
    "native-shapes": _no_image(
        lambda image: (
            image.is_storage if image.dim == Dim.Cube else image.dim == Dim.Dim1D and image.is_arrayed
        )
    ),
    "depth-types": _compared_without_depth,
    "no-level-queries": _no_opcode(op.ImageQueryLod),
    "no-projections": _no_opcode(*families.PROJECTIVE_SAMPLES),
    "no-push-constants": _push_constants,
    "binding-map": _sharing_a_slot(lambda each: True),
    # Memory.
    "buffer-access": _no(
        lambda each: (
            each.op == op.TypeStruct
            and any(
                said.kind in (Decoration.BufferBlock, Decoration.NonWritable, Decoration.NonReadable)
                for said in each.decorations
            )
        )
    ),
    "plain-memory": _no(
        lambda each: each.op in (op.Load, op.Store) and each.mask and not is_address(each.pointer.type)
    ),
    "no-addresses": _no(is_address),
    "integer-atomics": _no(
        lambda each: effects.is_atomic(each.op) and each.pointer.type.pointee.op != op.TypeInt
    ),
    "single-views": _sharing_a_slot(
        lambda each: each.storage_class == StorageClass.StorageBuffer and not each.has(Decoration.NonWritable)
    ),
    "zeroed-in-code": _no(
        lambda each: each.op == op.Variable and each.storage_class == StorageClass.Workgroup and each.operands
    ),
    # Inputs and outputs.
    "no-stage-blocks": _no_stage_variable(lambda each: each.type.pointee.has(Decoration.Block)),
    "native-built-ins": _no_stage_variable(
        lambda each: (
            each.decoration_value(Decoration.BuiltIn)
            in (
                BuiltIn.PointSize,
                BuiltIn.PointCoord,
                BuiltIn.BaseVertex,
                BuiltIn.BaseInstance,
                BuiltIn.DrawIndex,
            )
        )
    ),
    "has-position": _without_position,
    "single-locations": _no_stage_variable(
        lambda each: each.has(Decoration.Location) and not types.is_scalar(types.scalar_of(each.type.pointee))
    ),
}
FACTS: Final = _OF_NUMBERS | _OF_WEBGPU
