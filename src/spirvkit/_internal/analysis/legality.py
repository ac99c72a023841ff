"""What HLSL front ends emit that is only legal in a shader once calls are inlined and locals promoted."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op

_OWN_MEMORY: Final = (enums.StorageClass.Function, enums.StorageClass.Private)
_FREELY_PASSED: Final = (
    enums.StorageClass.UniformConstant,
    enums.StorageClass.Function,
    enums.StorageClass.Private,
    enums.StorageClass.Workgroup,
    enums.StorageClass.AtomicCounter,
)


def needs_its_caller(module: Module, function: Function) -> bool:
    """Whether the code takes a handle, an input or a texel offset from where only a caller can tell."""
    for instruction in function.instructions():
        opcode = instruction.op
        if opcode == op.Load or opcode == op.Store:
            pointer_type = instruction.pointer.type
            if (
                pointer_type.op == op.TypePointer
                and pointer_type.storage_class in _OWN_MEMORY
                and _is_no_value(module, pointer_type.pointee)
            ):
                return True
        elif opcode == op.Select or opcode == op.Phi:
            if _is_no_value(module, instruction.type):
                return True
        elif op.GlslInterpolateAtCentroid <= opcode <= op.GlslInterpolateAtOffset:
            interpolant = instruction.pointer.type
            if not types.is_pointer(interpolant) or interpolant.storage_class != enums.StorageClass.Input:
                return True
        elif _needs_constant_offset(opcode) and instruction.mask & enums.ImageOperands.Offset:
            return True
    return False


def _needs_constant_offset(opcode: int) -> bool:
    return (
        op.ImageSampleImplicitLod <= opcode <= op.ImageFetch
        or op.ImageSparseSampleImplicitLod <= opcode <= op.ImageSparseFetch
    )


def is_illegal_call(module: Module, call: Instruction) -> bool:
    if _is_no_value(module, call.type):
        return True
    for parameter, argument in zip(call.callee.parameters, call.arguments, strict=True):
        kind = argument.type
        if kind is not parameter.type:
            return True
        if kind.op == op.TypeStruct or kind.op == op.TypeArray:
            if _holds_handle(kind):
                return True
        elif kind.op == op.TypePointer and not _is_variable_pointer(module, kind):
            is_declaration = argument.op == op.Variable or argument.op == op.FunctionParameter
            if kind.storage_class not in _FREELY_PASSED:
                return True
            if kind.storage_class != enums.StorageClass.UniformConstant and (
                not is_declaration or _holds_handle(kind.pointee)
            ):
                return True
    return False


def _is_no_value(module: Module, value_type: Instruction) -> bool:
    """Whether this may not be returned, chosen or kept in a variable."""
    return _holds_handle(value_type) and not (
        types.is_pointer(value_type) and _is_variable_pointer(module, value_type)
    )


def _holds_handle(value_type: Instruction) -> bool:
    """Whether it is or holds an image, a sampler, an acceleration structure or a logical pointer."""
    if value_type.op <= op.TypeMatrix:
        return False
    for part in types.nested_types(value_type):
        if op.TypeImage <= part.op <= op.TypeSampledImage or part.op == op.TypeAccelerationStructureKHR:
            return True
        if types.is_pointer(part) and not types.is_plain_data(part):
            return True
    return False


def _is_variable_pointer(module: Module, pointer_type: Instruction) -> bool:
    storage = pointer_type.storage_class
    if enums.Capability.VariablePointers in module.capabilities and storage == enums.StorageClass.Workgroup:
        return True
    if storage == enums.StorageClass.StorageBuffer:
        return (
            enums.Capability.VariablePointers in module.capabilities
            or enums.Capability.VariablePointersStorageBuffer in module.capabilities
        )
    return storage == enums.StorageClass.PhysicalStorageBuffer
