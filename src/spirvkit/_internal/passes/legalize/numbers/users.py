"""Refuse the holders and users of missing numbers that no emulation knows.

Each emulation judges the instructions that take its numbers alone or in vectors. Here are the others: those
that reach them through a pointer, an aggregate or another type, and so depend on their size unless listed.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.high_bits import MOVES
from spirvkit._internal.passes.legalize.numbers.missing import WIDE_BITS, holders, not_emulated, unknown_user
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_PLAIN_TYPES: Final = (*range(op.TypeInt, op.TypeMatrix + 1), *range(op.TypeArray, op.TypePointer + 1))
# Their layout is fixed, and they are no variables that `legalize-uniforms` could rewrite.
_LAID_OUT: Final = (StorageClass.PhysicalStorageBuffer, StorageClass.ShaderRecordBufferKHR)
# Whatever takes these hands them to another stage, which is emulated alike.
_PAYLOADS: Final = (
    *range(StorageClass.CallableDataKHR, StorageClass.IncomingRayPayloadKHR + 1),
    StorageClass.TaskPayloadWorkgroupEXT,
)
_TAKING_HOLDERS: Final = MOVES.union(
    [op.Variable, op.Phi, op.ReturnValue, op.ArrayLength, op.Transpose],
    [op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain, op.InBoundsPtrAccessChain],
    [op.Bitcast, op.ConvertPtrToU, op.ConvertUToPtr, op.PtrEqual, op.PtrNotEqual, op.PtrDiff],
    range(op.MatrixTimesScalar, op.SMulExtended + 1),
    range(op.GlslDeterminant, op.GlslModfStruct + 1),
    [op.GlslFrexp, op.GlslFrexpStruct, *range(op.GlslInterpolateAtCentroid, op.GlslInterpolateAtOffset + 1)],
    images.ACCESSES,
)


def changing_size(module: Module, missing: list[Instruction]) -> list[Instruction]:
    """A pair of words fits exactly where a 64-bit integer was. No other stand-in does."""
    return [
        each
        for each in module.globals
        if types.scalar_of(each) in missing and not (each.op == op.TypeInt and each.width == WIDE_BITS)
    ]


def check_types(module: Module, scalar: Instruction) -> None:
    holding = holders(module, [scalar])
    for each in module.globals:
        if each in holding and each.op not in _PLAIN_TYPES:
            raise not_emulated(each, scalar, f"in {grammar.form(each.op).name}", "use 32 bits there")


def check_users(module: Module, scalar: Instruction) -> None:
    holding = holders(module, [scalar])
    resized = holders(module, changing_size(module, [scalar]))
    for each in module.globals:
        if each in resized and each.op == op.TypePointer and each.storage_class in _LAID_OUT:
            name = grammar.label("StorageClass", each.storage_class)
            raise not_emulated(each.pointee, scalar, f"in the storage class {name}", "declare words there")
        if each.type in resized and each.op == op.Variable and _has_fixed_offsets(each):
            raise not_emulated(each, scalar, "at the offsets of this variable", "declare words there")
        if each.op == op.UntypedVariableKHR and not resized.isdisjoint(each.operands):
            raise unknown_user(each, scalar)
    for function in module.functions:
        for each in function.instructions():
            if not effects.is_debug(each.op) and not _is_known(each, holding, resized):
                raise unknown_user(each, scalar)


def _is_known(user: Instruction, holding: set[Instruction], resized: set[Instruction]) -> bool:
    values = [user, *user.operands]
    if any(each.type.op == op.TypeUntypedPointerKHR for each in values):
        return not any(each in resized or each.type in resized for each in values)
    if user.op in _TAKING_HOLDERS or user.set_name.startswith(grammar.NON_SEMANTIC):
        return True
    return all(
        types.is_scalar(types.scalar_of(held)) or (types.is_pointer(held) and held.storage_class in _PAYLOADS)
        for held in [each.type for each in values]
        if held in holding
    )


def _has_fixed_offsets(variable: Instruction) -> bool:
    """Workgroup blocks overlap each other, and the host reads what transform feedback captures."""
    held = types.without_arrays(variable.type.pointee)
    if variable.storage_class == StorageClass.Workgroup:
        return held.has(Decoration.Block)
    return variable.has(Decoration.XfbBuffer)
