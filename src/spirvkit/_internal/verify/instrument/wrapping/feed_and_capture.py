"""The code that we add around a shader: a vertex shader to feed it, or a wrapper to record its outputs."""

from collections.abc import Sequence
from functools import partial

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import LANES, UNWRITTEN
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, grammar, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.slots import Slot, SlotKey, find_slots
from spirvkit._internal.verify.instrument.wrapping.words import from_row, slot_type, to_words

_INPUT, _OUTPUT = enums.StorageClass.Input, enums.StorageClass.Output

Rows = list[list[int]]  # of words


def feeding_vertex_shader(inputs: Sequence[Slot], locations: list[int]) -> bytes:
    """Passes on its attributes, all raw words: the position first, then one for each of `locations`."""
    module = Module(grammar.V1_3)
    module.require(enums.Capability.Shader)
    builder, variable = additions.new_function(module), partial(additions.new_stage_variable, module)
    module.entry_points.append(EntryPoint(enums.ExecutionModel.Vertex, builder.function, "main", []))
    words, floats = (module.vector_type(each, LANES) for each in (module.uint_type(), module.float_type()))
    position, *attributes = (
        builder.load(variable(_INPUT, words, Decoration.Location, index))
        for index in range(len(locations) + 1)
    )
    for builtin, value in (
        (BuiltIn.Position, builder.bitcast(position, floats)),
        (BuiltIn.PointSize, constants.number(module, module.float_type(), 1)),
    ):
        builder.store(variable(_OUTPUT, value.type, Decoration.BuiltIn, builtin), value)
    for slot in inputs:
        assert slot.location is not None
        attribute = attributes[locations.index(slot.location)]
        value = from_row(builder, attribute, slot, slot_type(module, slot, slot.bits))
        output = variable(_OUTPUT, value.type, Decoration.Location, slot.location)
        if slot.component:
            output.decorate(Decoration.Component, slot.component)
        if slot.bits == 16:
            module.require(enums.Capability.StorageInputOutput16)
        if Decoration.Sample in slot.interpolation:
            module.require(enums.Capability.SampleRateShading)
        for kind in slot.interpolation:  # WebGPU wants both stages to agree.
            output.decorate(kind)
        builder.store(output, value)
    builder.ret()
    return write(module)


def capture_outputs(
    entry: Entry, rows: list[SlotKey], vertices: int, binding: int, corners: Rows | None
) -> bytes:
    """The vertex shader, called from a new entry point that then stores its outputs in a buffer.

    Each vertex of each instance has one row of words for each key in `rows`. Afterwards it takes
    its position from `corners`, if there are any.
    """
    module = entry.copy()
    outputs = [slot for slot in find_slots(module, module.entry_points[0], _OUTPUT) if slot.key in rows]
    builder, original = additions.wrap_entry_point(module)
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

    instance = additions.load_builtin(builder, BuiltIn.InstanceIndex, module.uint_type())
    vertex = additions.load_builtin(builder, BuiltIn.VertexIndex, module.uint_type())
    record = builder.binary(op.IAdd, builder.binary(op.IMul, instance, module.uint(vertices)), vertex)
    start = builder.binary(op.IMul, record, module.uint(len(rows)))
    buffer = additions.new_storage_buffer(module, module.vector_type(module.uint_type(), LANES), binding)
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


def _store_corner(builder: Builder, position: Instruction, corners: Rows, number: Instruction) -> None:
    module, vector = builder.module, position.type.pointee
    table = builder.local(module.array_type(vector, len(corners)))
    rows = [constants.from_lanes(module, vector, each) for each in corners]
    table.operands = [module.composite(table.type.pointee, rows)]
    builder.store(position, builder.load(builder.access(table, [number])))
