"""Division of 64-bit integers. It takes a loop, so a module gets one function that all divisions call."""

from __future__ import annotations

from spirvkit._internal.emit import Code, Helper, Loop, Value, select, vector, when
from spirvkit._internal.passes.legalize.numbers import pairs
from spirvkit._internal.passes.legalize.numbers.pairs import Pair
from spirvkit._internal.spec import op


class Divider:
    def __init__(self) -> None:
        self._long_division = Helper("divide64", _long_division)

    def divide(self, opcode: int, a: Pair, b: Pair) -> Pair:
        """Any of the five quotients and remainders."""
        if opcode == op.UDiv or opcode == op.UMod:
            quotient, remainder = self._unsigned(a, b)
            return quotient if opcode == op.UDiv else remainder
        quotient, remainder = self._unsigned(pairs.magnitude(a), pairs.magnitude(b))
        signs_differ = pairs.signs_of(a.high ^ b.high)
        if opcode == op.SDiv:
            return pairs.with_sign(quotient, signs_differ)
        remainder = pairs.with_sign(remainder, pairs.signs_of(a.high))
        if opcode == op.SRem:
            return remainder
        return pairs.pick((signs_differ == 0) | pairs.is_zero(remainder), remainder, pairs.add(remainder, b))

    def _unsigned(self, a: Pair, b: Pair) -> tuple[Pair, Pair]:
        both = self._long_division(a.low.code, dividend=vector(*a), divisor=vector(*b))
        return pairs.split(both), pairs.split(both, 2)


def _long_division(code: Code, dividend: Value, divisor: Value) -> Value:
    """Gives the words of the quotient, then those of the remainder. A divisor of zero ends the loop too."""
    a, b = pairs.split(dividend), pairs.split(divisor)
    with when(a.high | b.high == 0):
        code.ret(vector(a.low / b.low, 0, a.low % b.low, 0))
    with Loop(code, pairs.highest_bit(a) - pairs.highest_bit(b), vector(0, 0, *a)) as loop:
        bit, state = loop.carried
        loop.only_while(bit.signed >= 0)
        loop.continuing()
        (low, high), remainder = pairs.split(state), pairs.split(state, 2)
        multiple = pairs.shift_left(b, bit)
        is_too_large = pairs.less(remainder, multiple, False)
        remainder = pairs.pick(is_too_large, remainder, pairs.subtract(remainder, multiple))
        quotient = Pair(low << 1 | select(is_too_large, 0, 1), high << 1 | low >> 31)
        loop.carry(bit - 1, vector(*quotient, *remainder))
    return state
