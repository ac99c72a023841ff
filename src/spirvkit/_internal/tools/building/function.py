"""Writing the body of a function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Frame, Function, Instruction, Location, Span
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass
from spirvkit._internal.spec.operators import CONVERSIONS
from spirvkit._internal.tools.building.arguments import expect, optional_name, takes_numpy, text, word
from spirvkit._internal.tools.building.declarations import Declarations, Literal
from spirvkit._internal.tools.building.formats import check_format
from spirvkit._internal.tools.building.operations import Operations
from spirvkit._internal.tools.building.places import Place
from spirvkit._internal.tools.building.raw import RawOperand, emit_raw
from spirvkit._internal.tools.building.types import Type, boolean, sized, u32, void, with_scalar
from spirvkit._internal.tools.building.values import Emitter, Operand, Value


class Label:
    """Names a block, which may be branched to before it is entered."""

    def __init__(self, emitter: Emitter) -> None:
        self.emitter = emitter
        self.block = Block()
        self.is_entered = False


class Callee:
    """A function that can be called: one of this module's, or an import."""

    def __init__(
        self, declarations: Declarations, name: str, parameters: Sequence[Type], result: Type
    ) -> None:
        if not isinstance(parameters, (list, tuple)):
            raise UsageError(f"parameters are a list of types, not {parameters!r}")
        self.name = text("a name", name)
        self.parameter_types = [each if _is_pointer(each) else sized(each) for each in parameters]
        self.result_type = result if result == void else sized(result)
        self.declarations = declarations
        self.function = Function(declarations.type(result))
        self.function.name = name
        self.function.parameters = [
            Instruction(op.FunctionParameter, declarations.type(each), []) for each in parameters
        ]
        declarations.module.functions.append(self.function)


def _is_pointer(given: Type) -> bool:
    return isinstance(given, Type) and given.kind == "pointer"


@takes_numpy
class FunctionBuilder(Callee, Operations):
    """Appends to the current block. Branches are plain: any graph will do, and is structurized later."""

    def __init__(
        self,
        declarations: Declarations,
        name: str,
        parameters: Sequence[Type],
        result: Type,
        stage: str | None,
    ) -> None:
        super().__init__(declarations, name, parameters, result)
        self._module = declarations.module
        self._builder = Builder(self._module, self.function)
        self._builder.enter(Block())
        self._emitter = Emitter(self._builder, declarations, stage)
        self.limits = self._emitter.limits
        self.parameters: list[Any] = [  # a Place for each pointer, and else a Value
            Place(each, of.parts[0], self._emitter, writable=of.writable)
            if of.kind == "pointer"
            else Value(self._emitter, each, of)
            for each, of in zip(self.function.parameters, parameters, strict=True)
        ]

    # Values.

    def constant(self, value_type: Type, literal: Operand) -> Value:
        return self._emitter.value(literal, sized(value_type))

    def construct(self, value_type: Type, *parts: Operand) -> Value:
        """A vector, matrix, array or struct. A vector among the parts of a vector gives all its lanes."""
        members = sized(value_type).members()
        if value_type.kind == "vector":
            parts = tuple([lane for each in parts for lane in _lanes(each)])
        if not members:
            raise UsageError(f"{value_type} cannot be constructed from parts")
        return self._emitter.emit(
            op.CompositeConstruct, value_type, self._operands(value_type, parts, members)
        )

    def spec_constant(self, value_type: Type, default: Literal, *, id: int) -> Value:
        """A scalar that the host may set when it makes the pipeline."""
        return Value(self._emitter, self.declarations.spec_constant(value_type, default, id), value_type)

    def select(self, condition: Operand, if_true: Operand, if_false: Operand) -> Value:
        """Of two scalars, or lane by lane of two vectors."""
        emitter = self._emitter
        chosen, other = emitter.alike(if_true, if_false)
        if not chosen.type.is_numeric:
            raise UsageError(f"select takes scalars and vectors, not {chosen.type}")
        test = emitter.spread(condition, with_scalar(chosen.type, boolean))
        return emitter.emit(op.Select, chosen.type, [test.instruction, chosen.instruction, other.instruction])

    def convert(self, value: Value, to: Type) -> Value:
        """The same number in another type. Integers wrap, floats round towards zero, and true is 1."""
        operands = [self._emitter.own(value)]
        source, target = value.type.scalar, sized(to).scalar
        if value.type == to:
            return value
        if value.type.lanes != to.lanes or not source.is_numeric or not target.is_numeric:
            raise UsageError(f"{value.type} cannot be converted to {to}")
        if source == boolean:
            return self.select(value, self.constant(to, 1), 0)
        if target == boolean:
            return value != 0
        if source.is_integer and target.is_integer and source.size == target.size:
            return self._emitter.emit(op.Bitcast, to, operands)
        if (source.kind, target.kind) == ("u", "i"):  # OpUConvert gives only unsigned results
            return self.convert(self.convert(value, with_scalar(to, Type("u", target.size))), to)
        return self._emitter.emit(CONVERSIONS[source.kind, target.kind], to, operands)

    def bitcast(self, value: Value, to: Type) -> Value:
        """The same bits in another type."""
        return self.instruction("Bitcast", sized(to), expect(Value, value))

    def instruction(self, name: str, result: Type | None, *operands: RawOperand) -> Value:
        """Any other instruction: "OuterProduct" of the core, "GlslSqrt" of GLSL.std.450."""
        return emit_raw(self._emitter, name, void if result is None else result, operands)

    def call(self, callee: Callee, *arguments: Operand | Place) -> Value:
        if expect(Callee, callee).declarations is not self.declarations:
            raise UsageError(f"{callee.name} belongs to another module; use `import_function` and link")
        if any(each.function is callee.function for each in self._module.entry_points):
            raise UsageError(f"{callee.name} is an entry point, which nothing may call")
        operands = self._operands(callee.name, arguments, callee.parameter_types)
        return self._emitter.emit(op.FunctionCall, callee.result_type, [callee.function, *operands])

    def _operands(
        self, taker: object, given: Sequence[Operand | Place], wanted: Sequence[Type]
    ) -> list[Instruction]:
        if len(given) != len(wanted):
            raise UsageError(f"{taker} takes {len(wanted)} values, not {len(given)}")
        return [self._operand(*each) for each in zip(given, wanted, strict=True)]

    def _operand(self, given: Operand | Place, wanted: Type) -> Instruction:
        if wanted.kind != "pointer":
            return self._emitter.operand(cast(Operand, given), wanted)  # which refuses a place
        place = _memory(given)
        if place.type != wanted.parts[0]:
            raise UsageError(f"a place of type {wanted.parts[0]} is needed here, not {place.type}")
        if place.is_in_parts:
            raise UsageError(
                "a swizzle, or an array or struct in a buffer, cannot be passed; copy it to a `local`"
            )
        if wanted.writable:
            place.check_writable()
        return place.pointer(self._emitter)

    # Memory.

    def local(self, value_type: Type, value: Operand | None = None, name: str | None = None) -> Place:
        """A variable of this function. `value` is stored here and now."""
        variable = self._builder.local(self.declarations.type(sized(value_type)), optional_name(name))
        place = Place(variable, value_type, self._emitter)
        if value is not None:
            self.store(place, value)
        return place

    def load(self, place: Place) -> Value:
        sized(_memory(place).type)
        if place.is_in_parts:
            return self.construct(
                place.type, *[self.load(place[n]) for n in range(len(place.type.members()))]
            )
        return self._emitter.emit(op.Load, place.type, [place.pointer(self._emitter)])

    def store(self, place: Place, value: Operand) -> None:
        _memory(place).check_writable()
        stored = self._emitter.value(value, sized(place.type))
        if place.is_in_parts:
            for position in range(len(place.type.members())):
                self.store(place[position], stored[position])
        else:
            self._emitter.effect(op.Store, [place.pointer(self._emitter), stored.instruction])

    def length(self, place: Place) -> Value:
        """The number of elements of an array, as a u32."""
        if expect(Place, place).type.kind != "array":
            raise UsageError(f"{place.type} has no length")
        if place.type.size:
            return Value(self._emitter, self.declarations.length(place.type), u32)
        block = place.root(self._emitter)
        return self._emitter.emit(op.ArrayLength, u32, [block], len(block.type.pointee.operands) - 1)

    # Control flow.

    @property
    def has_ended(self) -> bool:
        """Whether the current block has its branch, return or abort, so that nothing may be added."""
        return self._builder.is_terminated()

    def label(self) -> Label:
        return Label(self._emitter)

    def enter(self, label: Label) -> None:
        """Start a block. If the current one has not ended, it falls through to this one."""
        block = self._block(label)
        if label.is_entered:
            raise UsageError("this label has been entered before")
        label.is_entered = True
        if not self.has_ended:
            self.branch(label)
        self._builder.enter(block)

    def branch(self, target: Label) -> None:
        self._emitter.open().branch(self._block(target))

    def branch_if(self, condition: Operand, if_true: Label, if_false: Label) -> None:
        test = self._emitter.operand(condition, boolean)
        if if_true is if_false:
            self.branch(if_true)
        else:
            self._emitter.open().branch_if(test, self._block(if_true), self._block(if_false))

    def switch(self, selector: Value, cases: Mapping[int, Label], default: Label) -> None:
        test = self._emitter.own(selector)
        if not selector.type.is_integer:
            raise UsageError(f"a switch needs an integer, not {selector.type}")
        if not isinstance(cases, Mapping) or not all(isinstance(each, int) for each in cases):
            raise UsageError(f"cases map whole numbers to labels, unlike {cases!r}")
        blocks = {
            self._emitter.operand(n, selector.type).bits: self._block(each) for n, each in cases.items()
        }
        self._emitter.open().switch(test, self._block(default), blocks)

    def ret(self, value: Operand | None = None) -> None:
        """A function without a result also returns where its last block runs out."""
        if (value is None) != (self.result_type == void):
            raise UsageError(f"{self.name} returns {self.result_type}")
        self._emitter.open().ret(None if value is None else self._emitter.operand(value, self.result_type))

    def discard(self) -> None:
        """End a fragment shader's invocation, and drop its outputs."""
        self._emitter.only_in(("fragment",), "a discard")
        self._emitter.open().terminate(op.Kill, [], [])

    def unreachable(self) -> None:
        """End a block whose end no invocation gets to, as after a call that always aborts."""
        self._emitter.open().terminate(op.Unreachable, [], [])

    @contextmanager
    def when(self, condition: Operand) -> Iterator[None]:
        """What the `with` statement emits runs only if the condition holds."""
        then, after = self.label(), self.label()
        self.branch_if(condition, then, after)
        self.enter(then)
        yield
        self.enter(after)

    def _block(self, label: Label) -> Block:
        if expect(Label, label).emitter is not self._emitter:
            raise UsageError("this label belongs to another function")
        return label.block

    # Messages and locations.

    def abort(self, message: str, *arguments: Value, kind: str = "panic") -> None:
        """End the whole invocation. `message` is a printf format for scalars and vectors."""
        operands = [self._module.string(text("a kind", kind)), *self._message(message, arguments)]
        self._emitter.open().terminate(op.Abort, operands, [])

    def printf(self, message: str, *arguments: Value) -> None:
        """Print through the Vulkan validation layer."""
        self._emitter.emit(op.DebugPrintf, void, self._message(message, arguments))

    def _message(self, message: str, arguments: Sequence[Value]) -> list[Instruction]:
        """Formats have no letters for narrow numbers, so those are widened."""
        for each in arguments:
            self._emitter.own(each)
        check_format(expect(str, message), [each.type for each in arguments])
        values = [self._module.string(message)]
        for each in arguments:
            scalar = each.type.scalar
            wide = Type(scalar.kind, 32) if 0 < scalar.size < 32 else scalar
            values.append(self.convert(each, with_scalar(each.type, wide)).instruction)
        return values

    def at(self, file: str, line: int, column: int = 0) -> None:
        """Where what follows comes from. Lines count from 1 and columns from 0, as in Python's `ast`."""
        span = Span(self._module.string(text("a file", file)), word("a line", line), word("a column", column))
        self._builder.location = Location(span, (self._builder.location or Location()).frame)

    @contextmanager
    def inlined(self, name: str) -> Iterator[None]:
        """Backtraces show what the `with` statement emits as a call to `name` from the current location."""
        outer = self._builder.location or Location()
        self._builder.location = Location(
            None, Frame(self._module.string(text("a name", name)), outer.span, outer.frame)
        )
        yield
        self._builder.location = outer


def _lanes(part: Operand) -> list[Operand]:
    return list(part) if isinstance(part, Value) and part.type.kind == "vector" else [part]


def _memory(given: object) -> Place:
    place = expect(Place, given)
    if place.storage_class == StorageClass.Image:
        raise UsageError("a texel's place is only for `atomic`; use `fetch` and `write`")
    return place
