"""The point in a function at which code is being emitted."""

from __future__ import annotations

from collections.abc import Iterable

from spirvkit._internal.emit.places import Place
from spirvkit._internal.emit.scalars import U32, Scalar, Type
from spirvkit._internal.emit.values import Operand, Value
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import MemorySemantics, Scope


class Code:
    """Has no state but its builder's, so one can be made of a builder at any time."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.module = builder.module

    def type(self, held: Type, lanes: int = 1) -> Instruction:
        return self.module.vector_type(held.declare(self.module) if isinstance(held, Scalar) else held, lanes)

    def value(self, given: Operand, held: Type = U32) -> Value:
        """A value or an instruction as it is, and Python's numbers as a constant of the type `held`."""
        if isinstance(given, Value):
            return given
        if isinstance(given, Instruction):
            return Value(self, given)
        if isinstance(given, (int, float)):
            return Value(self, constants.number(self.module, self.type(held), given))
        if not given:  # Python takes `lanes += value` for a sum
            raise TypeError(
                "a constant has at least one lane; to add a value's lanes to a list, use `extend`"
            )
        scalar = types.scalar_of(self.type(held))
        lanes = [constants.number(self.module, scalar, each) for each in given]
        whole = self.type(scalar, len(lanes))
        return Value(self, lanes[0] if len(lanes) == 1 else self.module.composite(whole, lanes))

    def values(self, given: Iterable[Operand]) -> list[Value]:
        return [self.value(each) for each in given]

    def nothing(self) -> Value:
        """What stands for an instruction without a result."""
        return Value(self, Instruction(op.Nop, NO_TYPE, []))

    def place(self, pointer: Instruction, *indices: Instruction) -> Place:
        return Place(self, pointer, indices)

    def local(self, held: Type, name: str | None = None, first: Operand | None = None) -> Place:
        """A new variable of the function. It is given its `first` value here, each time control passes."""
        place = self.place(self.builder.local(self.type(held), name))
        if first is not None:
            place.store(first)
        return place

    def emit(self, opcode: int, result: Type, *operands: Operand, literals: tuple[int, ...] = ()) -> Value:
        """Any instruction. Python's numbers are unsigned words."""
        held = self.type(result)
        return Value(self, self.builder.emit(opcode, held, self._instructions(operands), literals))

    def keep(self, instruction: Instruction) -> Value:
        """Emit an instruction that was made elsewhere."""
        return Value(self, self.builder.keep(instruction))

    def construct(self, whole: Instruction, *parts: Operand) -> Value:
        return self.emit(op.CompositeConstruct, whole, *parts)

    def call(self, callee: Function, *arguments: Operand) -> Value:
        given = [self.value(each, to.type) for each, to in zip(arguments, callee.parameters, strict=True)]
        return self.emit(op.FunctionCall, callee.type, callee, *given)

    def barrier(self, memories: int = MemorySemantics.WorkgroupMemory) -> None:
        """Wait for the whole workgroup, and for its writes to these memories."""
        semantics = MemorySemantics.AcquireRelease | memories
        self.emit(op.ControlBarrier, NO_TYPE, Scope.Workgroup, Scope.Workgroup, semantics)

    def ret(self, result: Value | None = None) -> None:
        self.builder.ret(None if result is None else result.instruction)

    def end(self, opcode: int, *operands: Operand) -> None:
        """Any other way to leave the function, such as `op.Kill`."""
        self.builder.terminate(opcode, self._instructions(operands), [])

    def go_on_in(self, block: Block) -> None:
        """Enter a block, to which the current one falls through unless it has ended."""
        if not self.builder.is_terminated():
            self.builder.branch(block)
        self.builder.enter(block)

    def _instructions(self, operands: Iterable[Operand]) -> list[Instruction]:
        return [self.value(each).instruction for each in operands]
