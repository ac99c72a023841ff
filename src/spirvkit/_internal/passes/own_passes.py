"""Checking what a user's pass has left, and finishing it: blocks get their order and their merges."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.analysis import cfg
from spirvkit._internal.base.errors import InvalidModuleError, UsageError
from spirvkit._internal.check.ir import invariants, validate
from spirvkit._internal.check.ir.instructions import check_instruction
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import effects, grammar, op


def settle_own_pass(name: str, module: Module, context: Context) -> None:
    try:
        for function in module.functions:
            _check_operands(function)
            _check_edges(function)
            _put_in_order(function)
        module.resolve()
        invariants.check(module)
        for function in module.functions:
            for instruction in function.instructions():
                _check_types(function, instruction)
        run_passes("structurize localize-handles", module, context)
        validate(module)
        for function in module.functions:
            edges.tidy(module, function)
    except InvalidModuleError as error:
        raise UsageError(f"the pass {name} left a broken module: {error}") from None


def _check_operands(function: Function) -> None:
    instructions: Sequence[object] = function.instructions()
    for each in instructions:
        if not isinstance(each, Instruction):
            raise InvalidModuleError(f"{function!r} holds {each!r} in place of an instruction")
        operands: Sequence[object] = each.operands
        for operand in operands:
            if not isinstance(operand, Instruction):
                raise InvalidModuleError(
                    f"{each!r} has the operand {operand!r}; make a constant with `number`"
                )


def _check_edges(function: Function) -> None:
    blocks = set(function.blocks)
    for block in function.blocks:
        for other in [*block.targets, block.merge, block.continue_target]:
            if other is not None and other not in blocks:
                raise InvalidModuleError(f"{block!r} leads to a block that {function!r} has not entered")
        for phi in [phi for target in block.successors() for phi in target.phis]:
            if phi.replacement is None and phi not in block.phi_inputs:
                raise InvalidModuleError(f"{block!r} of {function!r} passes no value to {phi!r}")


def _put_in_order(function: Function) -> None:
    if function.blocks:
        function.blocks = list(
            dict.fromkeys(cfg.reverse_postorder(function, structural=True) + function.blocks)
        )


def _check_types(function: Function, instruction: Instruction) -> None:
    form = grammar.form(instruction.op)
    count = len(instruction.operands) + len(instruction.literals)
    try:
        is_plain = effects.is_pure(instruction.op) and instruction.op != op.Phi and form.most_plain >= 0
        if is_plain and (
            count < form.fewest or (count > len(form.slots) and form.most_plain == len(form.slots))
        ):
            raise InvalidModuleError(f"{instruction!r} cannot take {count} operands")
        check_instruction(instruction)
    except InvalidModuleError as error:
        given = ", ".join([_spelled(each.type) for each in instruction.operands])
        message = f"in {function!r}, {error}: it makes {_spelled(instruction.type)} from ({given})"
        raise InvalidModuleError(diagnose("invalid-module", instruction, message)) from None


def _spelled(of: Instruction) -> str:
    scalar = types.scalar_of(of)
    if scalar.op not in (op.TypeInt, op.TypeFloat):
        return repr(of)
    letter = "f" if scalar.op == op.TypeFloat else "i" if scalar.signed else "u"
    return f"{letter}{scalar.width}" + (f"x{types.lanes(of)}" if of is not scalar else "")
