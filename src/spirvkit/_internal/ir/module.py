"""A module, and the table that makes equal types and constants the same object."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.core import (
    NO_TYPE,
    Decoration,
    Function,
    Instruction,
    resolved_decorations,
)
from spirvkit._internal.ir.twins import Twins
from spirvkit._internal.spec import effects, enums, grammar, op, strings

DEFAULT_DEBUG_SET: Final = grammar.DEBUG_SET + "100"
_USUAL_GLOBALS: Final = 64


class EntryPoint:
    """Its execution modes are on the function."""

    def __init__(self, model: int, function: Function, name: str, interface: list[Instruction]) -> None:
        self.model = model
        self.function = function
        self.name = name
        self.interface = interface


class Module:
    """A SPIR-V module. The writer derives order, ids, function types and most imports.

    Types other than structs, plain constants, `OpUndef`, strings and imports are interned, so `is`
    compares them. Make them with the methods here, and never edit one.
    """

    def __init__(self, version: int = grammar.V1_3) -> None:
        self.version = version
        self.generator = 0
        self.capabilities: list[int] = []
        self.extensions: list[str] = []
        self.addressing_model: int = enums.AddressingModel.Logical
        self.memory_model: int = enums.MemoryModel.GLSL450
        self.entry_points: list[EntryPoint] = []
        self.globals: list[Instruction] = []  # in any order
        self.functions: list[Function] = []
        # What else stands before the globals (OpSource, OpModuleProcessed) and what must follow
        # the functions (graphs, non-semantic instructions about functions), each in order.
        self.preamble: list[Instruction] = []
        self.epilogue: list[Instruction] = []
        self.debug_set = DEFAULT_DEBUG_SET
        self.rust_set: str | None = None  # the import name, while aborts or frames may be present
        self._interned: Twins | None = None  # made anew on demand, once globals have gone

    @property
    def is_shader(self) -> bool:
        """Whether control flow must be structured. Most capabilities imply Shader without naming it."""
        return enums.Capability.Kernel not in self.capabilities

    def require(self, capability: int) -> None:
        if capability not in self.capabilities:
            self.capabilities.append(capability)

    def require_extension(self, name: str) -> None:
        if name not in self.extensions:
            self.extensions.append(name)

    def declare(self, instruction: Instruction) -> Instruction:
        """Add a global, or return the interned one that equals it."""
        if is_interned(instruction.op):
            interned = self._table()
            existing = interned.find(instruction)
            if existing is not None:
                return existing
            interned.keep(instruction)
        self.globals.append(instruction)
        return instruction

    def _table(self) -> Twins:
        if self._interned is None:
            self._interned = Twins(max(len(self.globals), _USUAL_GLOBALS))
            for each in self.globals:
                if is_interned(each.op) and self._interned.find(each) is None:
                    self._interned.keep(each)
        return self._interned

    def intern(
        self,
        opcode: int,
        result_type: Instruction,
        operands: list[Instruction],
        literals: tuple[int, ...] = (),
        decorations: tuple[Decoration, ...] = (),
    ) -> Instruction:
        """`declare` a global given by its parts."""
        instruction = Instruction(opcode, result_type, operands, literals)
        instruction.decorations = decorations
        return self.declare(instruction)

    def remove_globals(self, unwanted: list[Instruction]) -> None:
        """Drop globals that nothing refers to any more."""
        if not unwanted:
            return
        self._interned = None
        gone = set(unwanted)
        self.globals = [instruction for instruction in self.globals if instruction not in gone]

    def variables(self) -> list[Instruction]:
        """The global variables."""
        return [instruction for instruction in self.globals if effects.is_variable(instruction.op)]

    def dismantle(self) -> None:
        """Leave it useless, but without the cycles of its loops, so that freeing it needs no collection."""
        for function in self.functions:
            function.graph = None
            for block in function.blocks:
                block.targets.clear()
                block.continue_target = None

    def resolve(self) -> None:
        """Follow every forwarding link in the module, merging globals that this makes equal."""
        self.resolve_globals()
        for function in self.functions:
            function.resolve()

    def resolve_globals(self) -> None:
        """`resolve`, short of the code inside functions."""
        while self._reintern():
            pass
        self.functions = [function for function in self.functions if function.replacement is None]
        for function in self.functions:
            function.execution_modes = resolved_decorations(function.execution_modes)
        for entry_point in self.entry_points:
            entry_point.interface = list(dict.fromkeys([each.resolved() for each in entry_point.interface]))
        for instruction in self.preamble + self.epilogue:
            instruction.resolve_operands()

    def _reintern(self) -> bool:
        """Rebuild the table. A merge may concern a user that came earlier, so say if there was one."""
        previous = self.globals
        self.globals = []
        self._interned = Twins(len(previous))
        merged = False
        for instruction in previous:
            if instruction.replacement is None:
                instruction.resolve_operands()
                canonical = self.declare(instruction)
                if canonical is not instruction:
                    instruction.replace_with(canonical)
                    merged = True
        return merged

    # Types.

    def void_type(self) -> Instruction:
        return self.intern(op.TypeVoid, NO_TYPE, [])

    def bool_type(self) -> Instruction:
        return self.intern(op.TypeBool, NO_TYPE, [])

    def int_type(self, width: int = 32, signed: bool = True) -> Instruction:
        return self.intern(op.TypeInt, NO_TYPE, [], (width, int(signed)))

    def uint_type(self, width: int = 32) -> Instruction:
        return self.int_type(width, False)

    def float_type(self, width: int = 32) -> Instruction:
        return self.intern(op.TypeFloat, NO_TYPE, [], (width,))

    def bool_type_like(self, compared: Instruction) -> Instruction:
        """The type of a comparison. A vector of one lane is not a scalar."""
        if compared.op != op.TypeVector:
            return self.bool_type()
        return self.intern(op.TypeVector, NO_TYPE, [self.bool_type()], compared.literals)

    def vector_type(self, scalar: Instruction, lanes: int) -> Instruction:
        """A vector or, for one lane, the scalar itself."""
        return scalar if lanes == 1 else self.intern(op.TypeVector, NO_TYPE, [scalar], (lanes,))

    def matrix_type(self, column: Instruction, columns: int) -> Instruction:
        return self.intern(op.TypeMatrix, NO_TYPE, [column], (columns,))

    def array_type(self, element: Instruction, length: int | None, stride: int | None = None) -> Instruction:
        """An array; without a length, a runtime array."""
        layout = () if stride is None else (Decoration(enums.Decoration.ArrayStride, (stride,)),)
        if length is None:
            return self.intern(op.TypeRuntimeArray, NO_TYPE, [element], (), layout)
        return self.intern(op.TypeArray, NO_TYPE, [element, self.uint(length)], (), layout)

    def struct_type(self, members: list[Instruction], name: str | None = None) -> Instruction:
        """A new struct, distinct from every other, and so free to be decorated."""
        struct = self.intern(op.TypeStruct, NO_TYPE, members)
        struct.name = name
        return struct

    def pointer_type(self, storage_class: int, pointee: Instruction) -> Instruction:
        return self.intern(op.TypePointer, NO_TYPE, [pointee], (storage_class,))

    # Values.

    def constant(self, scalar_type: Instruction, bits: int) -> Instruction:
        """The scalar with these bits. Negative and oversized numbers wrap."""
        if scalar_type.op == op.TypeBool:
            return self.intern(op.ConstantTrue if bits else op.ConstantFalse, scalar_type, [])
        return self.intern(op.Constant, scalar_type, [], number_words(scalar_type, bits))

    def uint(self, value: int) -> Instruction:
        return self.constant(self.uint_type(), value)

    def boolean(self, value: bool) -> Instruction:
        return self.constant(self.bool_type(), int(value))

    def composite(self, composite_type: Instruction, parts: list[Instruction]) -> Instruction:
        return self.intern(op.ConstantComposite, composite_type, parts)

    def null(self, value_type: Instruction) -> Instruction:
        return self.intern(op.ConstantNull, value_type, [])

    def undef(self, value_type: Instruction) -> Instruction:
        return self.intern(op.Undef, value_type, [])

    def string(self, text: str) -> Instruction:
        return self.intern(op.String, NO_TYPE, [], strings.encode(text))

    def imports_any(self, prefix: str) -> bool:
        """Whether the name of an imported set starts with this."""
        for each in self.globals:
            if each.op == op.ExtInstImport and each.text.startswith(prefix):
                return True
        return False

    def import_set(self, name: str) -> Instruction:
        return self.intern(op.ExtInstImport, NO_TYPE, [], strings.encode(name))

    def variable(self, storage_class: int, pointee: Instruction, name: str | None = None) -> Instruction:
        """A new global variable."""
        variable = self.intern(op.Variable, self.pointer_type(storage_class, pointee), [], (storage_class,))
        variable.name = name
        return variable


def is_interned(opcode: int) -> bool:
    if effects.is_type(opcode):
        return opcode != op.TypeStruct
    return (
        effects.is_constant(opcode) or opcode == op.Undef or opcode == op.String or opcode == op.ExtInstImport
    )


def number_words(scalar_type: Instruction, bits: int) -> tuple[int, ...]:
    """The literal words of a number. Narrow signed integers are sign-extended to fill theirs."""
    if scalar_type.op != op.TypeInt and scalar_type.op != op.TypeFloat:
        raise TypeError(f"{scalar_type!r} is no number")  # whose first literal could pass for a huge width
    width = scalar_type.width
    bits &= (1 << width) - 1
    if width > 32:
        return tuple([bits >> shift & 0xFFFFFFFF for shift in range(0, width, 32)])
    if width < 32 and scalar_type.op == op.TypeInt and scalar_type.signed and bits >> (width - 1):
        bits |= 0x100000000 - (1 << width)
    return (bits,)
