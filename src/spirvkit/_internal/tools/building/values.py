"""Values, with Python's operators, and the places that hold them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.check.stages import LIMITED_OPCODES
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.operators import ARITHMETIC, COMPARISONS
from spirvkit._internal.tools.building.arguments import takes_numpy
from spirvkit._internal.tools.building.declarations import Declarations, Literal
from spirvkit._internal.tools.building.types import (
    Key,
    Type,
    array,
    boolean,
    matrix,
    of_lanes,
    sized,
    with_scalar,
)

Stages = tuple[str, ...]
EVERY_STAGE: Stages = ("compute", "vertex", "fragment")


class Emitter:
    """Where the instructions of one function go. `stage` is None unless it is an entry point."""

    def __init__(self, builder: Builder, declarations: Declarations, stage: str | None) -> None:
        self.builder = builder
        self.declarations = declarations
        self.stage = stage
        self.limits: dict[str, Stages] = {}  # what it uses that only some stages have

    def only_in(self, stages: Stages, what: str) -> None:
        if self.stage is not None:
            check_stage(self.stage, stages, what)
        self.limits[what] = stages

    def open(self) -> Builder:
        if self.builder.is_terminated():
            raise UsageError("this block has ended; `enter` another one first")
        return self.builder

    def emit(self, opcode: int, result: Type, operands: list[Instruction], *literals: int) -> Value:
        if opcode in LIMITED_OPCODES:
            self.only_in(("fragment",), grammar.form(opcode).name)
        return Value(
            self, self.open().emit(opcode, self.declarations.type(result), operands, literals), result
        )

    def effect(self, opcode: int, operands: list[Instruction], *literals: int) -> None:
        self.open().emit(opcode, NO_TYPE, operands, literals)

    def value(self, given: Operand, wanted: Type) -> Value:
        """A value as it is, or a literal as a constant."""
        if not isinstance(given, (Value, int, float, list, tuple)):
            raise UsageError(f"{given!r} is not a value; use `load` on a place")
        if not isinstance(given, Value):
            return Value(self, self.declarations.constant(wanted, given), wanted)
        if given.emitter is not self:
            raise UsageError("this value belongs to another function; pass it as an argument")
        if given.type != wanted:
            raise UsageError(f"a value of type {wanted} is needed here, not {given.type}")
        return given

    def operand(self, given: Operand, wanted: Type) -> Instruction:
        return self.value(given, wanted).instruction

    def spread(self, given: Operand, wanted: Type) -> Value:
        """Like `value`, but a scalar also stands for each lane of a vector."""
        if isinstance(given, Value) and wanted.lanes > 1 and given.type == wanted.scalar:
            return self.emit(op.CompositeConstruct, wanted, [self.own(given)] * wanted.lanes)
        return self.value(given, wanted)

    def alike(self, *given: Operand) -> list[Value]:
        """Operands as values of one type."""
        found = [each.type for each in given if isinstance(each, Value)]
        if not found:
            raise UsageError(f"none of {given!r} says its type; use `constant` on one, or `load` on a place")
        wanted = sized(max(found, key=lambda each: each.lanes))
        return [self.spread(each, wanted) for each in given]

    def typed(self, given: Operand, otherwise: Type) -> Value:
        """A value of any type, or a literal as a constant of `otherwise`."""
        return self.value(given, given.type if isinstance(given, Value) else otherwise)

    def constants(self, *numbers: int) -> list[Instruction]:
        return [self.declarations.module.uint(each) for each in numbers]

    def compose(self, whole: Type, parts: Iterable[Value]) -> Value:
        return self.emit(op.CompositeConstruct, whole, [each.instruction for each in parts])

    def own(self, given: Value) -> Instruction:
        """An operand of any type."""
        if not isinstance(given, Value):
            raise UsageError(f"{given!r} is not a value; use `load` on a place, or `constant` on a literal")
        return self.operand(given, sized(given.type))


def check_stage(stage: str, stages: Stages, what: str) -> None:
    if stage not in stages:
        raise UsageError(f"{what} is only for {' and '.join(stages)} shaders, not for a {stage} shader")


def _operator(symbol: str, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def method(value: Value, other: Operand) -> Value:
        if value.type.kind == "matrix" or (isinstance(other, Value) and other.type.kind == "matrix"):
            return _by_column(symbol, other, value) if reflected else _by_column(symbol, value, other)
        left, right = value.emitter.alike(value, other)
        operands = [left.instruction, right.instruction]
        return _apply(symbol, left, operands[::-1] if reflected else operands)

    return method


def _apply(symbol: str, value: Value, operands: list[Instruction]) -> Value:
    opcode = (ARITHMETIC.get(symbol) or COMPARISONS[symbol]).get(value.type.scalar.kind)
    if opcode is None:
        raise UsageError(f"{value.type} has no {symbol}")
    result = value.type if symbol in ARITHMETIC else with_scalar(value.type, boolean)
    return value.emitter.emit(opcode, result, operands)


def _by_column(symbol: str, left: Operand, right: Operand) -> Value:
    """A sum or difference of two matrices, or a matrix times a scalar."""
    has_matrix_first = isinstance(left, Value) and left.type.kind == "matrix"
    whole, other = (left, right) if has_matrix_first else (right, left)
    assert isinstance(whole, Value)
    emitter, scalar = whole.emitter, whole.type.parts[0].scalar
    if symbol == "*" and emitter.typed(other, scalar).type == scalar:
        return emitter.emit(
            op.MatrixTimesScalar, whole.type, [whole.instruction, emitter.operand(other, scalar)]
        )
    if symbol not in ("+", "-"):
        raise UsageError(f"{whole.type} has +, -, * with a scalar, and @ for products; not this {symbol}")
    pairs = zip(emitter.value(left, whole.type), emitter.value(right, whole.type), strict=True)
    return emitter.compose(whole.type, [a + b if symbol == "+" else a - b for a, b in pairs])


def _product(left: Value, right: Value) -> Value:
    """As in mathematics: a vector is a row on the left and a column on the right."""
    a, b = left.type, right.type
    operands = [left.instruction, left.emitter.own(right)]
    if a.kind == "matrix":
        column = a.parts[0]
        row = of_lanes(column.scalar, a.size)
        if b == row:
            return left.emitter.emit(op.MatrixTimesVector, column, operands)
        if b.kind == "matrix" and b.parts[0] == row:
            return left.emitter.emit(op.MatrixTimesMatrix, matrix(row.scalar, b.size, column.size), operands)
    elif b.kind == "matrix" and b.parts[0] == a:
        return left.emitter.emit(op.VectorTimesMatrix, of_lanes(a.scalar, b.size), operands)
    elif a == b and a.kind == "vector" and a.scalar.kind == "f":
        return left.emitter.emit(op.Dot, a.scalar, operands)
    raise UsageError(f"{a} @ {b} is no product: the columns on the left must match the rows on the right")


@takes_numpy
class Value:
    """Something that the shader computes. An operator emits its instruction into the current block."""

    def __init__(self, emitter: Emitter, instruction: Instruction, value_type: Type) -> None:
        self.emitter = emitter
        self.instruction = instruction
        self.type = value_type

    def __repr__(self) -> str:
        return f"<a value of type {self.type}>"

    def __bool__(self) -> bool:
        raise UsageError("a value is not known until the shader runs; use `when`, `branch_if`, & or |")

    def __getitem__(self, key: Key) -> Value:
        """A lane, column, element or member; a swizzle or a slice. To choose by a value, index a place."""
        if isinstance(key, Value):
            raise UsageError("only a place can be indexed by a value; store this in a `local` first")
        picked = self.type.picked(key)
        if picked and self.type.kind == "array":
            return self.emitter.compose(array(self.type.parts[0], len(picked)), [self[n] for n in picked])
        if len(picked) > 1:
            result = of_lanes(self.type.scalar, len(picked))
            return self.emitter.emit(op.VectorShuffle, result, [self.instruction] * 2, *picked)
        position, part = self.type.part(picked[0] if picked else key)
        return self.emitter.emit(op.CompositeExtract, part, [self.instruction], position)

    def __iter__(self) -> Iterator[Value]:
        return iter([self[position] for position in range(len(self.type.members()))])

    def __matmul__(self, other: Value) -> Value:
        self.emitter.own(other)
        return _product(self, other)

    def __neg__(self) -> Value:
        if self.type.kind == "matrix":
            return self.emitter.compose(self.type, [-column for column in self])
        return _apply("negation", self, [self.instruction])

    def __invert__(self) -> Value:
        return _apply("~", self, [self.instruction])

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", reflected=True)
    __and__, __rand__ = _operator("&"), _operator("&", reflected=True)
    __or__, __ror__ = _operator("|"), _operator("|", reflected=True)
    __xor__, __rxor__ = _operator("^"), _operator("^", reflected=True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", reflected=True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__
    __array_ufunc__ = None  # so that NumPy leaves `number * value` to `__rmul__`


Operand = Value | Literal
