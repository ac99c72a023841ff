"""Values with Python's operators. A scalar counts as a vector of one lane."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from spirvkit._internal.base.hints import TYPE_CHECKING
from spirvkit._internal.emit.scalars import F32, U32, Scalar, Type, kind_of
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.operators import ARITHMETIC, COMPARISONS, CONVERSIONS

if TYPE_CHECKING:
    from spirvkit._internal.emit.code import Code


def _operator(symbol: str, is_reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def method(value: Value, other: Operand) -> Value:
        if symbol in COMPARISONS:
            return value.test(COMPARISONS[symbol][value.kind], other)
        if is_reflected:
            return value.like(other).apply(ARITHMETIC[symbol][value.kind], value)
        if symbol in ("<<", ">>"):  # WGSL counts with unsigned words, whatever it shifts
            other = value.code.value(other, value.shaped(U32))
        return value.apply(ARITHMETIC[symbol][value.kind], other)

    return method


class Value:
    """The result of an instruction. An operator means what it does for the `kind` of its left operand."""

    def __init__(self, code: Code, instruction: Instruction, kind: str = "") -> None:
        self.code = code
        self.instruction = instruction
        self.type = instruction.type
        self.kind = kind or kind_of(self.type)
        self.lanes = types.lanes(self.type)

    def __bool__(self) -> bool:
        raise TypeError("a value is not known until the shader runs; use `when`, `select`, & or |")

    @property
    def width(self) -> int:
        """Of each lane."""
        return types.scalar_of(self.type).width

    def shaped(self, wanted: Type) -> Instruction:
        """A type of the module as it is, or else as many lanes of a `Scalar` as this has."""
        return self.code.type(wanted, self.lanes) if isinstance(wanted, Scalar) else wanted

    def like(self, other: Operand) -> Value:
        """Numbers as a constant of this type, and a scalar in as many lanes as this has."""
        value = self.code.value(other, self.type)
        return value.splat(self.lanes) if types.is_scalar(value.type) else value

    # Operations.

    def apply(self, opcode: int, *others: Operand) -> Value:
        """Any operation on this and its like, whose result has the same type."""
        operands = self._with(others)
        return self.code.emit(opcode, operands[0].type, *operands)

    def test(self, opcode: int, *others: Operand) -> Value:
        """Any operation on this and its like that gives a boolean for each lane."""
        operands = self._with(others)
        return self.code.emit(opcode, self.code.module.bool_type_like(operands[0].type), *operands)

    def _with(self, others: Sequence[Operand]) -> list[Value]:
        lanes = [types.lanes(each.type) for each in others if isinstance(each, (Value, Instruction))]
        first = self.splat(max(lanes, default=1)) if self.lanes == 1 else self
        return [first, *map(first.like, others)]

    def scaled(self, factor: Operand) -> Value:
        """A vector of floats times a scalar, in one instruction."""
        factor = self.code.value(factor, self.type.element)
        return self.code.emit(op.VectorTimesScalar, self.type, self, factor)

    def __neg__(self) -> Value:
        return self.apply(op.FNegate if self.kind == "f" else op.SNegate)

    def __invert__(self) -> Value:
        return self.apply(ARITHMETIC["~"][self.kind])

    def __abs__(self) -> Value:
        return self if self.kind == "u" else self.apply(op.GlslFAbs if self.kind == "f" else op.GlslSAbs)

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __and__, __rand__ = _operator("&"), _operator("&", True)
    __or__, __ror__ = _operator("|"), _operator("|", True)
    __xor__, __rxor__ = _operator("^"), _operator("^", True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", True)
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return self.test(COMPARISONS["=="][self.kind], other)

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return self.test(COMPARISONS["!="][self.kind], other)

    # Conversions.

    def read_as(self, signed: bool) -> Value:
        """Integers that the next operation takes as signed or unsigned. No cast is emitted."""
        return Value(self.code, self.instruction, "i" if signed else "u") if self.kind in ("i", "u") else self

    @property
    def signed(self) -> Value:
        return self.read_as(True)

    @property
    def unsigned(self) -> Value:
        return self.read_as(False)

    def bitcast(self, wanted: Type) -> Value:
        return Value(self.code, self.code.builder.bitcast(self.instruction, self.shaped(wanted)))

    def to(self, wanted: Type) -> Value:
        """The same numbers in another kind or width. An integer widens as its own kind says."""
        wanted = self.shaped(wanted)
        kinds = self.kind, kind_of(wanted)
        if wanted is self.type:
            return Value(self.code, self.instruction)
        if kinds[0] == "bool":
            return select(self, self.code.value(1, wanted), 0)
        if kinds[1] == "bool":
            return self != 0
        width = types.scalar_of(wanted).width
        if "f" not in kinds and width == self.width:
            return self.bitcast(wanted)
        if kinds == ("u", "i"):
            return (self.signed if width < self.width else self.to(Scalar("u", width))).to(wanted)
        return self.code.emit(CONVERSIONS[kinds], wanted, self)

    # Lanes, and the parts of other composites.

    def __getitem__(self, key: int | slice | Value) -> Value:
        """A part; a vector of some lanes; or the lane that a value picks."""
        if isinstance(key, Value):
            return self.code.emit(op.VectorExtractDynamic, self.type.element, self, key)
        if isinstance(key, slice):
            picked = range(self.lanes)[key]
            return self if picked == range(self.lanes) else vector(*[self[lane] for lane in picked])
        if key == 0 and types.part_count(self.type) == types.UNKNOWN and not types.is_array(self.type):
            return self
        return Value(self.code, self.code.builder.extract(self.instruction, key + self.lanes * (key < 0)))

    def __iter__(self) -> Iterator[Value]:
        return iter([self[part] for part in range(max(types.part_count(self.type), 1))])

    def swizzle(self, *lanes: int) -> Value:
        wanted = self.code.type(self.type.element, len(lanes))
        return self.code.emit(op.VectorShuffle, wanted, self, self, literals=lanes)

    def with_part(self, position: int, part: Operand) -> Value:
        part = self.code.value(part, types.part_type(self.type, position))
        return Value(self.code, self.code.builder.insert(part.instruction, self.instruction, position))

    def splat(self, lanes: int) -> Value:
        return vector(*[self] * lanes)

    def resized(self, lanes: int) -> Value:
        """Cut to so many lanes, or filled up with zeros."""
        return self[:lanes] if lanes <= self.lanes else vector(*self, *[0] * (lanes - self.lanes))

    def map(self, each: Callable[[Value], Value]) -> Value:
        """A composite of the same type, with a function applied to each lane, column, element or member."""
        parts = [each(part) for part in self]
        return parts[0] if types.is_scalar(self.type) else self.code.construct(self.type, *parts)

    def fold(self, opcode: int) -> Value:
        """The lanes, combined from the first to the last."""
        total, *others = self
        for each in others:
            total = total.apply(opcode, each)
        return total


Operand = Value | Instruction | float | Sequence[float]  # a sequence has a number for each lane


def vector(*parts: Operand) -> Value:
    """The lanes of all these, one after the other. At least one must be a `Value`."""
    first = next(each for each in parts if isinstance(each, Value))
    if len(parts) == 1:
        return first
    code, scalar = first.code, types.scalar_of(first.type)
    values = [code.value(each, scalar) for each in parts]
    return code.construct(code.type(scalar, sum([each.lanes for each in values])), *values)


def select(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    """Between two Python numbers, it gives unsigned words or else floats."""
    code, choices = condition.code, (if_true, if_false)
    typed = [each.type for each in choices if isinstance(each, (Value, Instruction))]
    scalar = F32 if any(isinstance(each, float) for each in choices) else U32
    held = max(typed, key=types.lanes) if typed else condition.shaped(scalar)
    lanes = max(types.lanes(held), condition.lanes)
    operands = [code.value(each, held) for each in (condition, *choices)]
    operands = [each.splat(lanes) if each.lanes == 1 else each for each in operands]
    return code.emit(op.Select, operands[1].type, *operands)
