"""What is known of the bits above a narrow integer, once a word holds it.

A sum or a product may leave anything there, and that does no harm until a comparison, a division or a
conversion looks. What is known of an aggregate holds for each narrow integer in it, and what is known of
a pointer holds for all that is ever stored in its variable.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.missing import WORD_BITS, width_of
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

# A set of these.
ANYTHING: Final = 0
ZEROS: Final = 1
SIGNS: Final = 2
BOTH: Final = ZEROS | SIGNS  # the number is not negative

# The results that follow from what `narrow.py` gives these operations.
_RESULTS: Final = {
    **dict.fromkeys([op.UDiv, op.UMod, op.GlslUMin, op.GlslUMax, op.GlslUClamp, op.GlslSAbs], ZEROS),
    **dict.fromkeys([op.SRem, op.SMod, op.GlslSMin, op.GlslSMax, op.GlslSClamp, op.GlslSSign], SIGNS),
    **dict.fromkeys([op.BitFieldUExtract, op.GroupNonUniformUMin, op.GroupNonUniformUMax], ZEROS),
    **dict.fromkeys([op.BitFieldSExtract, op.GroupNonUniformSMin, op.GroupNonUniformSMax], SIGNS),
    op.ShiftRightArithmetic: SIGNS,
    op.BitCount: BOTH,
}
# These hand on the bits of their operands.
MOVES: Final = frozenset(
    [
        *(op.Undef, op.Load, op.Store, op.CopyMemory, op.CopyObject, op.CopyLogical, op.Select),
        *(op.CompositeConstruct, op.CompositeExtract, op.CompositeInsert, op.VectorShuffle),
        *(op.CompositeConstructReplicateEXT, op.ExpectKHR, op.FunctionCall),
    ]
)
_PASSING: Final = MOVES.union(
    [
        *(op.Phi, op.FunctionParameter, op.Function, op.BitwiseAnd, op.BitwiseOr, op.BitwiseXor),
        *(op.VectorExtractDynamic, op.VectorInsertDynamic, op.ConstantComposite, op.ConstantNull),
        *(op.ConstantCompositeReplicateEXT, op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain),
    ]
)
_OWN_MEMORY: Final = (StorageClass.Function, StorageClass.Private, StorageClass.Workgroup)


class HighBits:
    """Starts from the best for every value, and takes back what some way to it disproves."""

    def __init__(self, module: Module, holding: set[Instruction]) -> None:
        self._holding = holding
        self._known: dict[Instruction, int] = {}
        self._onwards: dict[Instruction, list[Instruction]] = {}
        for each in module.globals:
            self._add(each)
        for function in module.functions:
            self._add_function(function)
        self._settle()

    def of(self, value: Instruction) -> int:
        return self._known.get(value, ANYTHING)

    def _add_function(self, function: Function) -> None:
        for each in [function, *function.parameters]:
            self._add(each)
            if function.has(Decoration.LinkageAttributes):
                self._known[each] = ANYTHING
        for each in function.instructions():
            self._add(each)
            if each.op == op.FunctionCall:
                for argument, parameter in zip(each.arguments, each.callee.parameters, strict=True):
                    self._link(argument, parameter)
            elif each.op == op.Store or each.op == op.CopyMemory:
                self._link(each.stored, each.pointer)
            elif each.op == op.ReturnValue:
                self._link(each.operand, function)
            elif each.op not in _PASSING and not effects.is_debug(each.op):  # it may write through a pointer
                self._known.update({x: ANYTHING for x in each.operands if x.type.op == op.TypePointer})
        for block in function.blocks:
            for phi, value in block.phi_inputs.items():
                self._link(value, phi)

    def _add(self, value: Instruction) -> None:
        if value.type not in self._holding:
            return
        self._known[value] = self._at_best(value)
        if value.op == op.FunctionCall:
            self._link(value.callee, value)
        elif effects.is_access_chain(value.op):
            self._link(value.pointer, value)
        elif value.op in _PASSING or value.op in (op.Variable, op.Not, op.Bitcast):
            for operand in value.operands:
                self._link(operand, value)

    def _link(self, source: Instruction, target: Instruction) -> None:
        if source.type in self._holding and target.type in self._holding:
            self._onwards.setdefault(source, []).append(target)
            if source.type.op == op.TypePointer and target.type.op == op.TypePointer:
                self._onwards.setdefault(target, []).append(source)

    def _at_best(self, value: Instruction) -> int:
        opcode = value.op
        if opcode == op.Constant:
            is_negative = value.bits >> (value.type.width - 1)
            return BOTH if not is_negative else SIGNS if value.type.signed else ZEROS
        if opcode == op.Variable:
            is_own = value.storage_class in _OWN_MEMORY and not value.has(Decoration.LinkageAttributes)
            return BOTH if is_own else ANYTHING
        if opcode == op.UConvert or opcode == op.SConvert:
            return _of_conversion(value)
        if opcode == op.ShiftRightLogical:
            return BOTH if min(constants.lane_bits(value.operands[1]) or [0]) > 0 else ZEROS
        if opcode == op.Bitcast:
            return BOTH if value.operand.type in self._holding else ANYTHING
        if opcode == op.Not:
            return SIGNS
        return BOTH if opcode in _PASSING else _RESULTS.get(opcode, ANYTHING)

    def _settle(self) -> None:
        known = self._known
        pending = [value for value, bits in known.items() if bits != BOTH]
        while pending:
            source = pending.pop()
            for target in self._onwards.get(source, []):
                bits = self._of_conjunction(target) if target.op == op.BitwiseAnd else known[source]
                if known[target] & ~bits:
                    known[target] &= bits
                    pending.append(target)

    def _of_conjunction(self, conjunction: Instruction) -> int:
        left, right = [self._known[each] for each in conjunction.operands]
        return BOTH if BOTH in (left, right) else (left | right) & ZEROS | left & right


def _of_conversion(conversion: Instruction) -> int:
    source, width = conversion.operand, width_of(conversion)
    if width_of(source) < width:
        return BOTH if conversion.op == op.UConvert else SIGNS
    length = _bit_length(source)
    return BOTH if length < width else ZEROS if length == width else ANYTHING


def _bit_length(value: Instruction) -> int:
    """The most bits that a word can need, judged by the operation that gives it."""
    while value.op == op.Bitcast and types.lanes(value.operand.type) == types.lanes(value.type):
        value = value.operand
    amounts = constants.lane_bits(value.operands[-1]) if value.operands else None
    if amounts is None or width_of(value) != WORD_BITS:
        return WORD_BITS
    if value.op == op.BitwiseAnd:
        return max(amounts).bit_length()
    if value.op == op.ShiftRightLogical:
        return WORD_BITS - min(amounts)
    return amounts[0] if value.op == op.BitFieldUExtract else WORD_BITS
