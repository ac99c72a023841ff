"""Bring a module down to the SPIR-V version that the target takes.

What an extension offers there gets the extension, what can be spelled another way is, and hints are
dropped. Anything else is refused. A module that is old enough keeps its version.

    %b = OpCopyLogical %Plain %a     =>     %x = OpCompositeExtract %float %a 0
                                            %b = OpCompositeConstruct %Plain %x
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.requirements import (
    Requirement,
    capability_requirement,
    extension_requirement,
    requirements,
)
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.interfaces import complete_interfaces
from spirvkit._internal.edit.memory_operands import expand_copy
from spirvkit._internal.edit.rewriting import find, rewrite_opcodes
from spirvkit._internal.edit.workgroup_size import lower_size_ids
from spirvkit._internal.errors import UnsupportedError
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.facts import TARGET_VERSION
from spirvkit._internal.spec import effects, enums, grammar, op
from spirvkit._internal.spec.enums import (
    Capability,
    ImageOperands,
    LoopControl,
    MemoryModel,
    StorageClass,
)
from spirvkit._internal.target import TARGETS, Target, target_named

_LARGEST_COPY: Final = 1 << 16  # scalars, vectors and matrices in a value that is copied part by part
_DEEPEST_COPY: Final = 255  # levels of such a value
_QUAD: Final = 4
_RESPELLED: Final = frozenset([op.CopyLogical, op.Select, op.CopyMemory])
_IMAGE_OPCODES: Final = images.ACCESSES | images.SPARSE_ACCESSES
_EXTENSIONS: Final = ImageOperands.SignExtend | ImageOperands.ZeroExtend
_MEMORY_MODEL: Final = (Capability.VulkanMemoryModel, Capability.VulkanMemoryModelDeviceScope)
_WRAP_HINTS: Final = (enums.Decoration.NoSignedWrap, enums.Decoration.NoUnsignedWrap)


@define("lower-version", "Bring the module down to the target's SPIR-V version", provides=[TARGET_VERSION])
def lower_version(module: Module, context: Context) -> bool:
    if context.options.target_env is None:
        return False
    target = target_named(context.options.target_env)
    version = target.spirv_version
    # Ids as the size of a workgroup need Vulkan 1.3, or WGSL.
    changed = version < grammar.V1_6 and lower_size_ids(module, only_fixed=context.options.emit == "wgsl")
    if module.version <= version:
        return changed
    _drop_image_hints(module, version)
    if version < grammar.V1_5:
        _lower_to_1_4(module)
    if version < grammar.V1_4:
        rewrite_opcodes(module, _RESPELLED, _respell)
        _drop_hints(module)
    if version < grammar.V1_3:
        _leave_vulkan_memory_model(module)
    if version < grammar.V1_1:
        module.preamble = [each for each in module.preamble if each.op != op.ModuleProcessed]
    module.version = version
    complete_interfaces(module, context)
    _check_constants(module, target)
    if not target.is_webgpu:  # which has no extensions, and checks of its own
        for each in [*map(capability_requirement, module.capabilities), *requirements(module)]:
            _meet(module, target, each)
        for name in module.extensions:
            _meet(module, target, extension_requirement(name))
    return True


def _meet(module: Module, target: Target, need: Requirement) -> None:
    """Add the extension that offers what the version lacks, or refuse."""
    if need.version <= module.version or any(each in module.extensions for each in need.extensions):
        return
    if not need.extensions:
        oldest = next(each for each in TARGETS.values() if each.spirv_version >= need.version)
        fact = f"{target.name} has no {need.name}, which needs SPIR-V 1.{need.version >> 8 & 0xFF}"
        raise UnsupportedError(
            diagnose("version-too-old", need.place, fact, f"use --target-env {oldest.name}")
        )
    module.require_extension(min(need.extensions, key=lambda name: "_KHR_" not in name))


def _drop_image_hints(module: Module, version: int) -> None:
    """None of these bits has an operand. The texel's type says how to extend it where the bits do not."""
    unknown = ImageOperands.Nontemporal | (_EXTENSIONS if version < grammar.V1_4 else 0)
    for each in find(module, _IMAGE_OPCODES):
        mask = each.mask
        if mask & unknown & _EXTENSIONS:
            scalar = images.image_type_of(images.handle_of(each).type).scalar
            if scalar.op == op.TypeInt and scalar.signed != (mask & ImageOperands.SignExtend != 0):
                raise UnsupportedError(
                    diagnose(
                        "version-too-old",
                        each,
                        "before SPIR-V 1.4 a texel must have the signedness of its image",
                    )
                )
        if mask & unknown:
            each.literals = (mask & ~unknown,) if mask & ~unknown else ()


def _lower_to_1_4(module: Module) -> None:
    joined = {Capability.ShaderLayer: Capability.ShaderViewportIndexLayerEXT}
    joined[Capability.ShaderViewportIndex] = Capability.ShaderViewportIndexLayerEXT
    if any(each in joined for each in module.capabilities):
        module.require_extension("SPV_EXT_shader_viewport_index_layer")
    module.capabilities = list(dict.fromkeys([joined.get(each, each) for each in module.capabilities]))
    for each in find(module, frozenset([op.GroupNonUniformBroadcast])):
        *_, lane = each.operands
        if not _is_constant(lane):
            each.op = op.GroupNonUniformShuffle
            module.require(Capability.GroupNonUniformShuffle)
    rewrite_opcodes(module, frozenset([op.GroupNonUniformQuadBroadcast]), _broadcast_each)


def _broadcast_each(builder: Builder, broadcast: Instruction) -> Instruction | None:
    """In place of a computed index into a quad, take from all four invocations and choose."""
    scope, value, index = broadcast.operands
    if _is_constant(index):
        return None
    lanes = [builder.module.constant(index.type, lane) for lane in range(_QUAD)]
    chosen, *others = [builder.emit(broadcast.op, value.type, [scope, value, lane]) for lane in lanes]
    for lane, other in zip(lanes[1:], others, strict=True):
        chosen = _select(builder, builder.compare(op.IEqual, index, lane), other, chosen)
    return chosen


def _is_constant(value: Instruction) -> bool:
    return effects.is_constant(value.op) or effects.is_spec_constant(value.op)


def _leave_vulkan_memory_model(module: Module) -> None:
    """rust-gpu declares it in every module. Without communication between invocations it says nothing."""
    has_matrices = any("Cooperative" in grammar.label("Capability", each) for each in module.capabilities)
    if module.memory_model != MemoryModel.Vulkan or has_matrices:
        return
    for function in module.functions:
        for each in function.instructions():
            if _depends_on_memory_model(each):
                return
    module.memory_model = MemoryModel.GLSL450
    module.capabilities = [each for each in module.capabilities if each not in _MEMORY_MODEL]
    module.extensions = [each for each in module.extensions if each != "SPV_KHR_vulkan_memory_model"]


def _depends_on_memory_model(instruction: Instruction) -> bool:
    if instruction.op in (op.Load, op.Store, op.CopyMemory):
        return not memory.is_plain_access(instruction)
    if instruction.op in _IMAGE_OPCODES:
        return instruction.mask & (ImageOperands.NonPrivateTexel | ImageOperands.VolatileTexel) != 0
    name = grammar.form(instruction.op).name
    return "Atomic" in name or "Barrier" in name


def _drop_hints(module: Module) -> None:
    """Those of SPIR-V 1.1 to 1.4."""
    for function in module.functions:
        for block in function.blocks:
            if block.continue_target is not None:
                block.control = (block.control[0] & (LoopControl.Unroll | LoopControl.DontUnroll),)
        for each in function.instructions():
            if each.decorations:
                each.decorations = tuple([kept for kept in each.decorations if kept.kind not in _WRAP_HINTS])
        for variable in function.variables:
            variable.undecorate(enums.Decoration.NonWritable)
    for variable in module.variables():
        if variable.storage_class == StorageClass.Private:
            variable.undecorate(enums.Decoration.NonWritable)


def _check_constants(module: Module, target: Target) -> None:
    for each in module.globals if module.version < grammar.V1_4 else []:
        if each.op == op.SpecConstantOp and each.wrapped_op == op.UConvert:
            raise UnsupportedError(
                diagnose(
                    "version-too-old",
                    each,
                    f"{target.name} cannot convert an unsigned specialization constant",
                    "use --freeze-spec-const",
                )
            )


def _respell(builder: Builder, instruction: Instruction) -> Instruction | None:
    if instruction.op == op.CopyMemory:
        return expand_copy(builder, instruction) if instruction.literals else None
    if instruction.op == op.CopyLogical:
        _check_size(instruction)
        return _copy(builder, instruction.operand, instruction.type)
    condition, if_true, if_false = instruction.operands
    if instruction.type.op == op.TypeVector and condition.type.op == op.TypeVector:
        return None
    if instruction.type.op not in (op.TypeVector, op.TypeMatrix, op.TypeArray, op.TypeStruct):
        return None
    _check_size(instruction)
    return _select(builder, condition, if_true, if_false)


def _check_size(instruction: Instruction) -> None:
    pending = [(instruction.type, 1, 0)]
    total = 0
    while pending:
        part, count, depth = pending.pop()
        total += count
        if (
            total > _LARGEST_COPY
            or depth > _DEEPEST_COPY
            or (part.op == op.TypeArray and types.part_count(part) == types.UNKNOWN)
        ):
            raise UnsupportedError(
                diagnose(
                    "version-too-old",
                    instruction,
                    "before SPIR-V 1.4 this goes part by part, and it is too large or sized by a "
                    "specialization constant",
                    "use a loop or --freeze-spec-const",
                )
            )
        if part.op == op.TypeArray:
            pending.append((part.element, count * types.part_count(part), depth + 1))
        elif part.op == op.TypeStruct:
            pending += [(member, count, depth + 1) for member in part.operands]


def _copy(builder: Builder, value: Instruction, wanted: Instruction) -> Instruction:
    if value.type is wanted:
        return value
    parts = [
        _copy(builder, builder.extract(value, index), types.part_type(wanted, index))
        for index in range(types.part_count(wanted))
    ]
    return builder.construct(wanted, parts)


def _select(
    builder: Builder, condition: Instruction, if_true: Instruction, if_false: Instruction
) -> Instruction:
    count = types.part_count(if_true.type)
    if if_true.type.op == op.TypeVector:
        condition = builder.construct(builder.module.vector_type(condition.type, count), [condition] * count)
    elif count != types.UNKNOWN:
        parts = [
            _select(builder, condition, builder.extract(if_true, index), builder.extract(if_false, index))
            for index in range(count)
        ]
        return builder.construct(if_true.type, parts)
    return builder.select(condition, if_true, if_false)
