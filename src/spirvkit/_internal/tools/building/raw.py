"""Any instruction, by its name in the grammar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from spirvkit._internal.base.errors import InvalidModuleError, UsageError
from spirvkit._internal.check.ir.instructions import check_instruction
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.tools.building.arguments import word
from spirvkit._internal.tools.building.places import Place
from spirvkit._internal.tools.building.types import Type, sized, u32, void
from spirvkit._internal.tools.building.values import Emitter, Value

RawOperand = Value | Place | int | float
_WORDS = ("IdScope", "IdMemorySemantics")
_NOT_IN_A_BODY = (op.Phi, op.Variable, op.Label, op.LoopMerge, op.SelectionMerge, op.FunctionCall)


def emit_raw(emitter: Emitter, name: str, result: Type, given: Sequence[RawOperand]) -> Value:
    opcode = getattr(op, name, None) if isinstance(name, str) and not name.isupper() else None
    if not isinstance(opcode, int) or not _stands_in_a_body(opcode):
        raise UsageError(f"{name!r} is not an instruction that can stand inside a block")
    form = grammar.form(opcode)
    if len(given) < form.fewest:
        raise UsageError(f"{name} takes at least {form.fewest} operands, not {len(given)}")
    if len(given) > len(form.slots) and not any(
        each.repeats or each.kind.has_parameters for each in form.slots
    ):
        raise UsageError(f"{name} takes at most {len(form.slots)} operands, not {len(given)}")
    if result != void and sized(result) and not form.has_type:
        raise UsageError(f"{name} has no result; give None as its type")
    ids, literals = _split(emitter, form, result, given)
    try:
        check_instruction(Instruction(opcode, emitter.declarations.type(result), ids, tuple(literals)))
    except InvalidModuleError as error:
        raise UsageError(f"{name} cannot make {result} from {list(given)}: {error}") from None
    return emitter.emit(opcode, result, ids, *literals)


def _stands_in_a_body(opcode: int) -> bool:
    is_declaration = effects.is_type(opcode) or op.Undef < opcode <= op.FunctionEnd
    return not (is_declaration or effects.is_terminator(opcode) or opcode in _NOT_IN_A_BODY)


def _split(
    emitter: Emitter, form: grammar.Form, result: Type, given: Sequence[RawOperand]
) -> tuple[list[Instruction], list[int]]:
    """A number is a literal operand, unless it stands where the instruction lacks an id."""
    typed = [each.type for each in given if isinstance(each, (Value, Place))]
    wanted = sum(not slot.optional and slot.kind.encoding == grammar.ID for slot in form.slots)
    ids: list[Instruction] = []
    literals: list[int] = []
    for position, each in enumerate(given):
        kind = form.slots[min(position, len(form.slots) - 1)].kind
        if isinstance(each, Place) and kind.name not in _WORDS:
            ids.append(each.pointer(emitter))
        elif isinstance(each, Value):
            if kind.name in _WORDS and not (
                each.type.is_integer and each.type.size == 32 and each.instruction.op == op.Constant
            ):
                raise UsageError(f"{form.name} takes constants of 32 bits as its scopes and semantics")
            ids.append(emitter.own(each))
        elif isinstance(each, int) and (len(typed) >= wanted or kind.encoding != grammar.ID):
            literals.append(word("a literal operand", each))
        else:
            ids.append(
                emitter.operand(
                    cast(float, each), u32 if kind.name in _WORDS else typed[0] if typed else result
                )
            )
    if len(ids) < wanted or len(literals) < form.fewest - wanted:
        raise UsageError(f"{form.name} takes {wanted} values and {form.fewest - wanted} literal numbers")
    return ids, literals
