"""What must hold of a type, constant or variable before anything may be computed from it."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.binary import limits
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


def check_type(module: Module, declared: Instruction) -> None:
    opcode = declared.op
    if opcode == op.TypeInt or opcode == op.TypeFloat:
        limits.enforce(declared.width, limits.NUMBER_BITS, "bits in a number")
        if declared.width == 0:
            raise InvalidModuleError(f"{declared!r} has no bits")
    elif opcode == op.TypeVector or opcode == op.TypeMatrix:
        limits.enforce(types.part_count(declared), limits.LANES, "lanes or columns")
        part = declared.element
        if opcode == op.TypeMatrix:
            _expect(declared, part, part.op == op.TypeVector, "a vector type")
        else:
            _expect(declared, part, types.is_scalar(part) or types.is_pointer(part), "a scalar type")
        may_be_single = opcode == op.TypeVector and enums.Capability.LongVectorEXT in module.capabilities
        if types.part_count(declared) < (1 if may_be_single else 2):
            raise InvalidModuleError(f"{declared!r} has too few parts")
    elif opcode == op.TypeSampledImage:
        _expect(declared, declared.operand, declared.operand.op == op.TypeImage, "an image type")
    elif opcode == op.TypeArray:
        _expect(declared, declared.element, effects.is_type(declared.element.op), "a type")
        length = declared.length
        is_constant = length.op == op.Constant or effects.is_spec_constant(length.op)
        _expect(declared, length, is_constant and length.type.op == op.TypeInt, "an integer constant")
    elif op.TypeImage <= opcode <= op.TypeFunction:
        for part in declared.operands:
            _expect(declared, part, effects.is_type(part.op), "a type")


def check_value(declared: Instruction) -> None:
    opcode = declared.op
    own = declared.type
    if opcode == op.Constant or opcode == op.SpecConstant:
        _expect(declared, own, own.op == op.TypeInt or own.op == op.TypeFloat, "an integer or float type")
        if len(declared.literals) != (own.width + 31) >> 5:
            raise InvalidModuleError(f"{declared!r} has the wrong number of words for its type")
    elif opcode in (op.ConstantTrue, op.ConstantFalse, op.SpecConstantTrue, op.SpecConstantFalse):
        _expect(declared, own, own.op == op.TypeBool, "a boolean type")
    elif opcode == op.ConstantComposite or opcode == op.SpecConstantComposite:
        for part in declared.operands:
            _expect(declared, part, not effects.is_type(part.op), "a constant")
    elif opcode == op.Variable:
        _expect(declared, own, own.op == op.TypePointer, "a pointer type")


def _expect(user: Instruction, operand: Instruction, holds: bool, wanted: str) -> None:
    if not holds:
        raise InvalidModuleError(f"{user!r} needs {wanted}, not {operand!r}")
