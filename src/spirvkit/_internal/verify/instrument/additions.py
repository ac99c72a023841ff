"""What the edited copies of a shader add to it. Each such module has one entry point."""

from collections.abc import Iterable

from spirvkit._internal.analysis.descriptors import bind
from spirvkit._internal.analysis.stage_variables import stage_parts
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.places import Place
from spirvkit._internal.emit.scalars import U32
from spirvkit._internal.emit.values import Value
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import WHOLE, Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, grammar


def new_function(module: Module) -> Builder:
    builder = Builder(module, Function(module.void_type()))
    module.functions.append(builder.function)
    builder.enter(Block())
    return builder


def wrap_entry_point(module: Module) -> tuple[Builder, Function]:
    """Start a new entry function, which is to call the old one."""
    (entry_point,) = module.entry_points
    builder = new_function(module)
    original, entry_point.function = entry_point.function, builder.function
    builder.function.execution_modes, original.execution_modes = original.execution_modes, ()
    return builder, original


def new_variable(module: Module, storage_class: int, held: Instruction) -> Instruction:
    return listed(module, module.variable(storage_class, held))


def listed(module: Module, variable: Instruction) -> Instruction:
    """Add a global variable to the entry point's interface, if it belongs there."""
    interface = module.entry_points[0].interface
    is_of_stage = variable.storage_class in (enums.StorageClass.Input, enums.StorageClass.Output)
    if (is_of_stage or module.version >= grammar.V1_4) and variable not in interface:
        interface.append(variable)
    return variable


def new_stage_variable(
    module: Module, storage_class: int, held: Instruction, *decoration: int
) -> Instruction:
    variable = new_variable(module, storage_class, held)
    variable.decorate(*decoration)
    return variable


def new_word(module: Module, start: int = 0) -> Instruction:
    """An unsigned variable of each invocation."""
    variable = new_variable(module, enums.StorageClass.Private, module.uint_type())
    variable.operands = [module.uint(start)]
    return variable


def add_to(counter: Place, step: int) -> Value:
    """Gives the new count."""
    counter.store(count := counter.load() + step)
    return count


class Flags:
    """Single bits of each invocation, 32 to each of the `words`."""

    def __init__(self, module: Module) -> None:
        self._module, self._count = module, 0
        self.words: list[Instruction] = []

    def add(self) -> tuple[Instruction, Instruction]:
        """The word and the mask of one more."""
        position, self._count = self._count % 32, self._count + 1
        if not position:
            self.words.append(new_word(self._module))
        return self.words[-1], self._module.uint(1 << position)


def new_storage_buffer(module: Module, element: Instruction, binding: int) -> Instruction:
    """A block in set 0 that holds a runtime array of 32-bit scalars or vectors."""
    block = module.struct_type([module.array_type(element, None, stride=types.lanes(element) * 4)])
    block.decorate(enums.Decoration.Offset, 0, member=0)
    is_modern = module.version >= grammar.V1_3
    block.decorate(enums.Decoration.Block if is_modern else enums.Decoration.BufferBlock)
    storage_class = enums.StorageClass.StorageBuffer if is_modern else enums.StorageClass.Uniform
    buffer = new_variable(module, storage_class, block)
    bind(buffer, (0, binding))
    return buffer


def read_words(builder: Builder, buffer: Instruction, words: Iterable[tuple[int, Instruction]]) -> None:
    """Start each of these variables with the word at its place in a buffer."""
    for place, variable in words:
        builder.store(variable, Code(builder).place(buffer)[0][place].load().instruction)


def load_builtin(code: Code, builtin: int, lanes: int = 1) -> Value:
    """An input of unsigned integers, which may be a member of a block. It is declared if need be."""
    module, inputs, kind = code.module, enums.StorageClass.Input, enums.Decoration.BuiltIn
    for part in stage_parts(module.entry_points[0], inputs):
        if part.value(kind) == builtin:
            whole = code.place(part.variable)
            return (whole if part.member == WHOLE else whole[part.member]).load().bitcast(U32)
    return code.place(new_stage_variable(module, inputs, code.type(U32, lanes), kind, builtin)).load()


def flat_index(position: Value, counts: Value) -> Value:
    """The number of a position in a grid of three dimensions."""
    (x, y, z), (width, height, _) = position, counts
    return (z * height + y) * width + x
