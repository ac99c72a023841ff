"""Values, with Python's operators, and the places that hold them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from spirvkit._internal.building.declarations import NO_LAYOUT, Declarations, Literal
from spirvkit._internal.building.types import Type, boolean, u32, with_scalar
from spirvkit._internal.errors import UsageError
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.spec import op

# By symbol, the opcode for each kind of scalar. `/` and `%` round towards zero, as in C and Rust.
_ARITHMETIC = {
    "+": {"u": op.IAdd, "i": op.IAdd, "f": op.FAdd},
    "-": {"u": op.ISub, "i": op.ISub, "f": op.FSub},
    "*": {"u": op.IMul, "i": op.IMul, "f": op.FMul},
    "/": {"u": op.UDiv, "i": op.SDiv, "f": op.FDiv},
    "%": {"u": op.UMod, "i": op.SRem, "f": op.FRem},
    "&": {"u": op.BitwiseAnd, "i": op.BitwiseAnd, "bool": op.LogicalAnd},
    "|": {"u": op.BitwiseOr, "i": op.BitwiseOr, "bool": op.LogicalOr},
    "^": {"u": op.BitwiseXor, "i": op.BitwiseXor, "bool": op.LogicalNotEqual},
    "<<": {"u": op.ShiftLeftLogical, "i": op.ShiftLeftLogical},
    ">>": {"u": op.ShiftRightLogical, "i": op.ShiftRightArithmetic},
    "negation": {"i": op.SNegate, "f": op.FNegate},
    "~": {"u": op.Not, "i": op.Not, "bool": op.LogicalNot},
}
_COMPARISONS = {
    "==": {"u": op.IEqual, "i": op.IEqual, "f": op.FOrdEqual, "bool": op.LogicalEqual},
    "!=": {"u": op.INotEqual, "i": op.INotEqual, "f": op.FUnordNotEqual, "bool": op.LogicalNotEqual},
    "<": {"u": op.ULessThan, "i": op.SLessThan, "f": op.FOrdLessThan},
    "<=": {"u": op.ULessThanEqual, "i": op.SLessThanEqual, "f": op.FOrdLessThanEqual},
    ">": {"u": op.UGreaterThan, "i": op.SGreaterThan, "f": op.FOrdGreaterThan},
    ">=": {"u": op.UGreaterThanEqual, "i": op.SGreaterThanEqual, "f": op.FOrdGreaterThanEqual},
}


class Emitter:
    """Where the instructions of one function go."""

    def __init__(self, builder: Builder, declarations: Declarations) -> None:
        self.builder = builder
        self.declarations = declarations

    def open(self) -> Builder:
        if self.builder.is_terminated():
            raise UsageError("this block has ended; `enter` another one first")
        return self.builder

    def emit(self, opcode: int, result: Type, operands: list[Instruction], *literals: int) -> Value:
        return Value(
            self, self.open().emit(opcode, self.declarations.type(result), operands, literals), result
        )

    def effect(self, opcode: int, operands: list[Instruction], *literals: int) -> None:
        self.open().emit(opcode, NO_TYPE, operands, literals)

    def value(self, given: Operand, wanted: Type) -> Value:
        """A value as it is, or a literal as a constant."""
        if isinstance(given, Place):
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

    def alike(self, first: Operand, second: Operand) -> tuple[Value, Value]:
        """Two operands as values of one type."""
        found = [each.type for each in (first, second) if isinstance(each, Value)]
        if not found:
            raise UsageError(f"neither {first!r} nor {second!r} says its type; use `constant` on one")
        wanted = max(found, key=lambda each: each.lanes)
        return self.spread(first, wanted), self.spread(second, wanted)

    def own(self, given: Value) -> Instruction:
        """An operand of any type."""
        if not isinstance(given, Value):
            raise UsageError(f"{given!r} is not a value; use `load` on a place, or `constant` on a literal")
        return self.operand(given, given.type)


def _operator(symbol: str, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def method(value: Value, other: Operand) -> Value:
        left, right = value.emitter.alike(value, other)
        operands = [left.instruction, right.instruction]
        return _apply(symbol, left, operands[::-1] if reflected else operands)

    return method


def _apply(symbol: str, value: Value, operands: list[Instruction]) -> Value:
    opcode = (_ARITHMETIC.get(symbol) or _COMPARISONS[symbol]).get(value.type.scalar.kind)
    if opcode is None:
        raise UsageError(f"{value.type} has no {symbol}")
    result = value.type if symbol in _ARITHMETIC else with_scalar(value.type, boolean)
    return value.emitter.emit(opcode, result, operands)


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

    def __getitem__(self, key: int | str) -> Value:
        """A lane, element or member. To choose one by a value, index a place."""
        if isinstance(key, Value):
            raise UsageError("only a place can be indexed by a value; store this in a `local` first")
        position, part = self.type.part(key)
        return self.emitter.emit(op.CompositeExtract, part, [self.instruction], position)

    def __iter__(self) -> Iterator[Value]:
        return iter([self[position] for position in range(len(self.type.members()))])

    def __neg__(self) -> Value:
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


Operand = Value | Literal


class Place:
    """A variable, or a part of one. Indexing emits nothing; a function's `load` and `store` do."""

    def __init__(
        self,
        variable: Instruction,
        value_type: Type,
        owner: Declarations | Emitter,
        layout: int = NO_LAYOUT,
        writable: bool = True,
        path: tuple[int | Value, ...] = (),
    ) -> None:
        self.variable = variable
        self.type = value_type
        self.owner = owner  # a module's declarations, or a function's emitter
        self.layout = layout
        self.writable = writable
        self.path = path

    def __repr__(self) -> str:
        return f"<a place of type {self.type}>"

    def __getitem__(self, key: int | str | Value) -> Place:
        step: int | Value
        if not isinstance(key, Value):
            step, part = self.type.part(key)
        elif key.type.is_integer and self.type.kind in ("array", "vector"):
            step, part = key, self.type.parts[0]
        else:
            raise UsageError(f"{self.type} cannot be indexed by a value of type {key.type}")
        return Place(self.variable, part, self.owner, self.layout, self.writable, (*self.path, step))

    __iter__ = None  # or Python would count up through a runtime array

    def pointer(self, emitter: Emitter) -> Instruction:
        if self.owner is not emitter and self.owner is not emitter.declarations:
            raise UsageError("this place belongs to another function or module")
        steps = [
            emitter.own(each) if isinstance(each, Value) else emitter.operand(each, u32) for each in self.path
        ]
        return emitter.open().access(self.variable, steps)
