"""Division of 64-bit integers. It takes a loop, so a module gets one function that all divisions call."""

from __future__ import annotations

from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers import pairs
from spirvkit._internal.passes.legalize.numbers.pairs import Pair, Word
from spirvkit._internal.spec import op


class Divider:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._function: Function | None = None

    def divide(self, opcode: int, a: Pair, b: Pair) -> Pair:
        """Any of the five quotients and remainders."""
        if opcode == op.UDiv or opcode == op.UMod:
            quotient, remainder = self._unsigned(a, b)
            return quotient if opcode == op.UDiv else remainder
        quotient, remainder = self._unsigned(pairs.magnitude(a), pairs.magnitude(b))
        signs_differ = (a.high ^ b.high).signs()
        if opcode == op.SDiv:
            return pairs.with_sign(quotient, signs_differ)
        remainder = pairs.with_sign(remainder, a.high.signs())
        if opcode == op.SRem:
            return remainder
        return pairs.pick(
            signs_differ.equals(0) | pairs.is_zero(remainder), remainder, pairs.add(remainder, b)
        )

    def _unsigned(self, a: Pair, b: Pair) -> tuple[Pair, Pair]:
        if self._function is None:
            self._function = _long_division(self._module)
        builder = a.low.builder
        both = builder.call(self._function, [pairs.joined(*a), pairs.joined(*b)])
        return pairs.split(builder, both), pairs.split(builder, both, 2)


def _long_division(module: Module) -> Function:
    """Gives the words of the quotient, then those of the remainder. A divisor of zero ends the loop too."""
    function = Function(module.vector_type(module.uint_type(), 4))
    function.name = "divide64"
    module.functions.append(function)
    for name in ("dividend", "divisor"):
        function.parameters.append(
            Instruction(op.FunctionParameter, module.vector_type(module.uint_type(), 2), [])
        )
        function.parameters[-1].name = name
    builder = Builder(module, function)
    small, large, header, step, done = Block(), Block(), Block(), Block(), Block()

    builder.enter(Block())
    a, b = [pairs.split(builder, each) for each in function.parameters]
    builder.branch_if((a.high | b.high).equals(0).value, small, large, large)
    builder.enter(small)
    zero = a.low.like(0)
    builder.ret(pairs.joined(a.low.apply(op.UDiv, b.low), zero, a.low.apply(op.UMod, b.low), zero))

    builder.enter(large)
    first_bit = pairs.highest_bit(a) - pairs.highest_bit(b)
    start = pairs.joined(zero, zero, *a)
    builder.branch(header)

    builder.enter(header)
    header.merge, header.continue_target = done, step
    bit = Word(builder, builder.phi(module.uint_type(), {large: first_bit.value}))
    state = builder.phi(start.type, {large: start})
    builder.branch_if(bit.test(op.SGreaterThanEqual, 0).value, step, done)

    builder.enter(step)
    quotient, remainder = pairs.split(builder, state), pairs.split(builder, state, 2)
    multiple = pairs.shift_left(b, bit)
    is_too_large = pairs.less(remainder, multiple, False)
    remainder = pairs.pick(is_too_large, remainder, pairs.subtract(remainder, multiple))
    quotient = Pair(quotient.low << 1 | is_too_large.pick(0, 1), quotient.high << 1 | quotient.low >> 31)
    step.phi_inputs = {bit.value: (bit - 1).value, state: pairs.joined(*quotient, *remainder)}
    builder.branch(header)

    builder.enter(done)
    builder.ret(state)
    return function
