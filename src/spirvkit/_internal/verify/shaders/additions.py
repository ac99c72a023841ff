"""What the edited copies of a shader add to it. Each such module has one entry point."""

from spirvkit._internal.analysis.descriptors import bind
from spirvkit._internal.analysis.workgroup_size import kernels
from spirvkit._internal.edit.workgroup_size import side_values
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, grammar, op
from spirvkit._internal.verify.shaders.flow import counted_loop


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
    variable = module.variable(storage_class, held)
    if module.version >= grammar.V1_4 or storage_class == enums.StorageClass.Input:
        module.entry_points[0].interface.append(variable)
    return variable


def new_word(module: Module) -> Instruction:
    """An unsigned variable of each invocation, which starts at 0."""
    variable = new_variable(module, enums.StorageClass.Private, module.uint_type())
    variable.operands = [module.uint(0)]
    return variable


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


def load_builtin(builder: Builder, builtin: int, unsigned: Instruction) -> Instruction:
    """An integer input, as the type `unsigned`. It is declared if need be."""
    module = builder.module
    for variable in module.entry_points[0].interface:
        if variable.decoration_value(enums.Decoration.BuiltIn) == builtin:
            break
    else:
        variable = new_variable(module, enums.StorageClass.Input, unsigned)
        variable.decorate(enums.Decoration.BuiltIn, builtin)
    return builder.bitcast(builder.load(variable), unsigned)


def fresh_workgroup_memory(module: Module) -> list[Instruction]:
    """The variables without an initial value, in a stage that has workgroups."""
    if not kernels(module):
        return []
    return [
        each
        for each in module.variables()
        if each.op == op.Variable and each.storage_class == enums.StorageClass.Workgroup and not each.operands
    ]


def fill_workgroup_memory(builder: Builder, integer: int, real: float) -> None:
    """Give these values to all of it that is fresh, and wait until that is done."""
    module = builder.module
    variables = fresh_workgroup_memory(module)
    if not variables:
        return
    if module.version >= grammar.V1_4:
        interface = module.entry_points[0].interface
        interface += [each for each in variables if each not in interface]
    index = load_builtin(builder, enums.BuiltIn.LocalInvocationIndex, module.uint_type())
    width, height, depth = side_values(builder, module.entry_points[0].function)
    invocations = builder.binary(op.IMul, builder.binary(op.IMul, width, height), depth)
    for variable in variables:
        fill(builder, variable, integer, real, (index, invocations))
    scope = module.uint(enums.Scope.Workgroup)
    semantics = enums.MemorySemantics.AcquireRelease | enums.MemorySemantics.WorkgroupMemory
    builder.emit(op.ControlBarrier, NO_TYPE, [scope, scope, module.uint(semantics)])


def fill(
    builder: Builder,
    pointer: Instruction,
    integer: int,
    real: float,
    share: tuple[Instruction, Instruction] | None = None,
) -> None:
    """Store these all over some memory. A `share` of its arrays is a first element and a step."""
    module, held = builder.module, pointer.type.pointee
    scalar = types.scalar_of(held)
    if held.op == op.TypeArray:
        first, step = share or (module.uint(0), module.uint(1))
        with counted_loop(builder, first, builder.unsigned(held.length), step) as counter:
            fill(builder, builder.access(pointer, [counter]), integer, real)
    elif held.op in (op.TypeStruct, op.TypeMatrix):
        for part in range(types.part_count(held)):
            fill(builder, builder.access(pointer, [module.uint(part)]), integer, real, share)
    elif scalar.op == op.TypeInt or constants.is_ieee(scalar):
        builder.store(pointer, constants.number(module, held, integer if scalar.op == op.TypeInt else real))
    elif scalar.op == op.TypeBool:
        builder.store(pointer, constants.splat(module, held, integer & 1))
