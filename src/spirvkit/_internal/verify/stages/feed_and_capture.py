"""The code that we add around a shader: a vertex shader to feed it, or a wrapper to record its outputs."""

from collections.abc import Sequence

from spirvkit._internal.analysis.stage_variables import stage_parts
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, grammar, op
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.run.failures import CannotRunError
from spirvkit._internal.verify.run.formats import LANES, UNWRITTEN
from spirvkit._internal.verify.shaders.additions import new_function, new_storage_buffer
from spirvkit._internal.verify.shaders.program import Entry
from spirvkit._internal.verify.stages.slots import Slot, SlotKey, find_slots
from spirvkit._internal.verify.stages.words import from_row, slot_type, to_words

_INPUT, _OUTPUT = enums.StorageClass.Input, enums.StorageClass.Output


def feeding_vertex_shader(inputs: Sequence[Slot], locations: list[int]) -> bytes:
    """Passes on its attributes, all raw words: the position first, then one for each of `locations`."""
    module = Module(grammar.V1_3)
    module.require(enums.Capability.Shader)
    builder = new_function(module)
    entry_point = EntryPoint(enums.ExecutionModel.Vertex, builder.function, "main", [])
    module.entry_points.append(entry_point)
    words = module.vector_type(module.uint_type(), LANES)
    position, *attributes = (
        builder.load(
            _interface_variable(module, entry_point, _INPUT, words, enums.Decoration.Location, index)
        )
        for index in range(len(locations) + 1)
    )
    floats = module.vector_type(module.float_type(), LANES)
    output = _interface_variable(
        module, entry_point, _OUTPUT, floats, enums.Decoration.BuiltIn, enums.BuiltIn.Position
    )
    builder.store(output, builder.bitcast(position, floats))
    for slot in inputs:
        assert slot.location is not None
        attribute = attributes[locations.index(slot.location)]
        value = from_row(builder, attribute, slot, slot_type(module, slot, slot.bits))
        output = _interface_variable(
            module, entry_point, _OUTPUT, value.type, enums.Decoration.Location, slot.location
        )
        if slot.component:
            output.decorate(enums.Decoration.Component, slot.component)
        if slot.bits == 16:
            module.require(enums.Capability.StorageInputOutput16)
        if enums.Decoration.Sample in slot.interpolation:
            module.require(enums.Capability.SampleRateShading)
        for kind in slot.interpolation:  # WebGPU wants both stages to agree.
            output.decorate(kind)
        builder.store(output, value)
    builder.ret()
    return write(module)


def capture_outputs(
    entry: Entry, rows: list[SlotKey], vertices: int, binding: int, corners: Array | None
) -> bytes:
    """The vertex shader, called from a new entry point that then stores its outputs in a buffer.

    Each vertex of each instance has one row of words for each key in `rows`. Afterwards it takes
    its position from `corners`, if there are any.
    """
    module, entry_point = entry.copy()
    module.entry_points = [entry_point]
    outputs = [slot for slot in find_slots(module, entry_point, _OUTPUT) if slot.key in rows]
    builder = new_function(module)
    original, entry_point.function = entry_point.function, builder.function
    modes = original.execution_modes
    for function in module.functions:
        function.execution_modes = modes if function is builder.function else ()
    pointers = [
        builder.access(slot.variable, [module.uint(index) for index in slot.path]) for slot in outputs
    ]
    for slot, pointer in zip(outputs, pointers, strict=True):
        if slot.variable.initializer is None and slot.bits == 32:
            builder.store(pointer, constants.splat(module, pointer.type.pointee, UNWRITTEN))
    builder.call(original, [])

    blank = module.uint(UNWRITTEN)
    words = {key: [blank] * LANES for key in rows}
    for slot, pointer in zip(outputs, pointers, strict=True):
        words[slot.key][slot.lanes()] = to_words(builder, builder.load(pointer), slot)

    instance = _load_index(builder, entry_point, enums.BuiltIn.InstanceIndex)
    vertex = _load_index(builder, entry_point, enums.BuiltIn.VertexIndex)
    record = builder.binary(op.IAdd, builder.binary(op.IMul, instance, module.uint(vertices)), vertex)
    start = builder.binary(op.IMul, record, module.uint(len(rows)))
    buffer = new_storage_buffer(module, module.vector_type(module.uint_type(), LANES), binding)
    for number, row in enumerate(words.values()):
        pointer = builder.access(
            buffer, [module.uint(0), builder.binary(op.IAdd, start, module.uint(number))]
        )
        builder.store(pointer, builder.construct(pointer.type.pointee, row))
    if corners is not None:
        positions = [
            pointer for slot, pointer in zip(outputs, pointers, strict=True) if slot.builtin == "Position"
        ]
        if not positions:
            raise CannotRunError("the vertex shader has no position")
        _store_corner(builder, positions[0], corners, record)
    builder.ret()
    return write(module)


def _store_corner(builder: Builder, position: Instruction, corners: Array, number: Instruction) -> None:
    module, vector = builder.module, position.type.pointee
    table = builder.local(module.array_type(vector, len(corners)))
    rows = [constants.from_lanes(module, vector, each) for each in corners.view("u4").tolist()]
    table.operands = [module.composite(table.type.pointee, rows)]
    builder.store(position, builder.load(builder.access(table, [number])))


def _interface_variable(
    module: Module,
    entry_point: EntryPoint,
    storage_class: int,
    held: Instruction,
    decoration: int,
    value: int,
) -> Instruction:
    variable = module.variable(storage_class, held)
    variable.decorate(decoration, value)
    entry_point.interface.append(variable)
    return variable


def _load_index(builder: Builder, entry_point: EntryPoint, builtin: int) -> Instruction:
    module, decoration = builder.module, enums.Decoration.BuiltIn
    for part in stage_parts(entry_point, _INPUT):
        if part.value(decoration) == builtin:
            pointer = builder.access(
                part.variable, [] if part.member == WHOLE else [module.uint(part.member)]
            )
            return builder.bitcast(builder.load(pointer), module.uint_type())
    return builder.load(
        _interface_variable(module, entry_point, _INPUT, module.uint_type(), decoration, builtin)
    )
