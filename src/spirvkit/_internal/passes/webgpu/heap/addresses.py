"""Buffer addresses as values: pairs of words with the low one first, in which all 64 bits are kept.

Node next = node + 1;     =>     uvec2 next = unpack32(pack64(node) + 16);
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.layout import Layouter, is_address
from spirvkit._internal.analysis.pointers import derives, is_pointer_chain
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.emit import U32, Code, Scalar, Value, replace, select, vector
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.places import Position
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import AddressingModel, Capability

_U64: Final = Scalar("u", 64)
_RESPELLED: Final = frozenset(
    [
        *(op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain, op.InBoundsPtrAccessChain),
        *(op.ConvertUToPtr, op.ConvertPtrToU, op.Select),
    ]
)


def address_roots(module: Module) -> list[Instruction]:
    """The addresses that no access chain gives."""
    values = [each for f in module.functions for each in [*f.parameters, *f.instructions()]]
    return [each for each in module.globals + values if is_address(each.type) and not _is_step(each)]


def _is_step(value: Instruction) -> bool:
    return derives(value.op) or is_pointer_chain(value.op)


def addresses_to_words(module: Module, places: dict[Instruction, Position]) -> bool:
    """Nothing is loaded or stored through them any more. `places` says where each points."""
    addresses = [each for each in module.globals if is_address(each)]
    if not addresses:
        return False
    pair = module.vector_type(module.uint_type(), 2)

    def respell(code: Code, instruction: Instruction) -> Value:
        operand = code.value(instruction.operands[0])
        if instruction.op == op.ConvertPtrToU:
            words = operand.bitcast(pair)
            number = words.bitcast(code.type(_U64)) if instruction.type.width > 32 else words[0]
            return number.to(instruction.type)
        if instruction.op == op.ConvertUToPtr:
            words = operand.bitcast(pair) if operand.width > 32 else vector(operand.unsigned.to(U32), 0)
        elif instruction.op == op.Select:
            words = select(operand, *[each.bitcast(pair) for each in code.values(instruction.operands[1:])])
        else:
            words = _address_of(code, instruction, places[instruction]).bitcast(pair)
        return words.bitcast(instruction.type)

    replace(module, [each for each in find(module, _RESPELLED) if _concerns_address(each)], respell)
    TypeConverter(module, dict.fromkeys(addresses, pair).get).convert_everywhere()
    for cast in find(module, frozenset([op.Bitcast])):
        if cast.type is cast.operand.type:
            cast.replace_with(cast.operand)
    module.resolve()
    module.addressing_model = AddressingModel.Logical
    module.require(Capability.Int64)
    return True


def _concerns_address(instruction: Instruction) -> bool:
    return is_address(instruction.type) or instruction.op == op.ConvertPtrToU


def _address_of(code: Code, chain: Instruction, place: Position) -> Value:
    """With all 64 bits, so that a step to before the heap can be taken back."""
    assert place.address is not None
    if not _has_plain_layout(place):
        construct = "address of a matrix or a column with this layout, other than to load or store it"
        raise refusal("buffer-address", chain, construct, "take the address of the struct around it")
    total = code.value(place.address.resolved()).bitcast(code.type(U32, 2)).bitcast(code.type(_U64))
    for index, stride in place.terms:
        count = code.value(index.resolved())
        total += (count if count.width < 32 else count.signed).to(_U64) * stride
    return total + place.offset if place.offset else total


def _has_plain_layout(place: Position) -> bool:
    """Whether the type alone says it, as it must once the address has passed through a phi or a call."""
    held = types.without_arrays(place.type)
    if held.op != op.TypeMatrix:
        return held.op != op.TypeVector or not place.lane_stride
    return not place.matrix.row_major and place.matrix.stride in (None, Layouter().natural_stride(held))
