"""The code that we add around a shader: a vertex shader to feed it, or a wrapper to record its outputs."""

from collections.abc import Sequence
from functools import partial

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import LANES, UNWRITTEN
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.scalars import F32, U32
from spirvkit._internal.emit.values import Value, vector
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, grammar
from spirvkit._internal.spec.enums import BuiltIn, Decoration
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.slots import Slot, SlotKey, find_slots
from spirvkit._internal.verify.instrument.wrapping.words import from_row, to_words

_INPUT, _OUTPUT = enums.StorageClass.Input, enums.StorageClass.Output

Rows = list[list[int]]  # of words


def feeding_vertex_shader(inputs: Sequence[Slot], locations: list[int]) -> bytes:
    """Passes on its attributes, all raw words: the position first, then one for each of `locations`."""
    module = Module(grammar.V1_3)
    module.require(enums.Capability.Shader)
    code, variable = Code(additions.new_function(module)), partial(additions.new_stage_variable, module)
    module.entry_points.append(EntryPoint(enums.ExecutionModel.Vertex, code.builder.function, "main", []))

    def put_out(value: Value, *decoration: int) -> Instruction:
        code.place(output := variable(_OUTPUT, value.type, *decoration)).store(value)
        return output

    position, *attributes = (
        code.place(variable(_INPUT, code.type(U32, LANES), Decoration.Location, index)).load()
        for index in range(len(locations) + 1)
    )
    put_out(position.bitcast(F32), Decoration.BuiltIn, BuiltIn.Position)
    put_out(code.value(1, F32), Decoration.BuiltIn, BuiltIn.PointSize)
    for slot in inputs:
        assert slot.location is not None
        value = from_row(attributes[locations.index(slot.location)], slot)
        output = put_out(value, Decoration.Location, slot.location)
        if slot.component:
            output.decorate(Decoration.Component, slot.component)
        if slot.bits == 16:
            module.require(enums.Capability.StorageInputOutput16)
        if Decoration.Sample in slot.interpolation:
            module.require(enums.Capability.SampleRateShading)
        for kind in slot.interpolation:  # WebGPU wants both stages to agree.
            output.decorate(kind)
    code.ret()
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
    code = Code(builder)
    places = [(slot, code.place(slot.variable, *map(module.uint, slot.path))) for slot in outputs]
    for slot, place in places:
        if slot.variable.initializer is None and slot.bits == 32:
            place.store(constants.splat(module, place.type, UNWRITTEN))
    code.call(original)

    words = {key: code.values([UNWRITTEN] * LANES) for key in rows}
    for slot, place in places:
        words[slot.key][slot.lanes()] = to_words(place.load())
    instance, vertex = (additions.load_builtin(code, x) for x in (BuiltIn.InstanceIndex, BuiltIn.VertexIndex))
    record = instance * vertices + vertex
    buffer = code.place(additions.new_storage_buffer(module, code.type(U32, LANES), binding))[0]
    for number, row in enumerate(words.values()):
        buffer[record * len(rows) + number].store(vector(*row))
    if corners is not None:
        position = next((place for slot, place in places if slot.builtin == "Position"), None)
        if position is None:
            raise CannotRunError("the vertex shader has no position")
        table = builder.local(module.array_type(position.type, len(corners)))
        entries = [constants.from_lanes(module, position.type, each) for each in corners]
        table.operands = [module.composite(table.type.pointee, entries)]
        position.store(code.place(table)[record].load())
    code.ret()
    return write(module)
