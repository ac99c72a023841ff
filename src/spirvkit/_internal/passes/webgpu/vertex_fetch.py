"""Read indices and attributes from storage buffers, for points that are quads and for emulated stages.

Their layout is known only when a pipeline is made, so the host gives a table with a row for each.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.context import Context
from spirvkit._internal.emit import (
    F32,
    I32,
    U32,
    Code,
    Helper,
    Scalar,
    Value,
    block_type,
    choose,
    glsl,
    select,
    switch,
)
from spirvkit._internal.emit.scalars import kind_of
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.resources.slots import Slots
from spirvkit._internal.report import vertex_formats as formats
from spirvkit._internal.report.bindings import VERTEX_BUFFER, VERTEX_LAYOUT, Origin
from spirvkit._internal.spec import grammar
from spirvkit._internal.spec.enums import Decoration, StorageClass

LEAST_BUFFERS: Final = 2  # for the indices and the vertices
_FORMAT: Final = 2  # of the words of a row, which are the offset, the stride, the format and the buffer
_ROW_BYTES: Final = 16
_LANES: Final = (0, 1, 2, 3)
_DEFAULTS: Final = (0, 0, 0, 1)  # of the lanes that a format lacks


class Fetcher:
    """Declares the table and the buffers. Attributes mostly share them, so few may well do."""

    def __init__(self, module: Module, attributes: int, room: int, context: Context) -> None:
        if room < 1 or context.options.fit_limits:  # the limit is passed anyway, or the heap makes room
            room = max(room, LEAST_BUFFERS)
        self.buffers = min(1 + attributes, room)
        self._table, buffers = _declare(module, 1 + attributes, self.buffers, context)
        self._fetch = Helper("fetch_attribute", partial(_fetch, buffers))

    def index(self, element: Value) -> Value:
        """A draw without indices has no format for them."""
        code, row = element.code, self._row(element.code, 0)
        return choose(
            row[_FORMAT] == 0, lambda: element, lambda: self._fetch(code, row=row, element=element)[0]
        )

    def is_restart(self, index: Value) -> Value:
        bits = self._row(index.code, 0)[_FORMAT] & 0xFF
        return (bits != 0) & (index == select(bits == 16, 0xFFFF, 0xFFFFFFFF))

    def attribute(self, number: int, vertex: Value, instance: Value, held: Instruction) -> Value:
        code, lanes, row = vertex.code, types.lanes(held), self._row(vertex.code, 1 + number)
        element = select(_has(row[_FORMAT], formats.PER_INSTANCE), instance, vertex)
        numbers = self._fetch(code, row=row, element=element)[:lanes].bitcast(Scalar(kind_of(held))).to(held)
        if lanes == 1:
            return numbers
        return select(code.value(_LANES[:lanes]) < _lanes(row[_FORMAT]), numbers, _DEFAULTS[:lanes])

    def _row(self, code: Code, number: int) -> Value:
        return code.place(self._table)[0][number].load()


def room_in(vertex_shaders: list[EntryPoint], context: Context) -> int:
    """How many buffers can be added."""
    own = {
        each
        for entry_point in vertex_shaders
        for each in globals_used(entry_point.function)
        if each.storage_class == StorageClass.StorageBuffer or each.type.pointee.has(Decoration.BufferBlock)
    }
    return context.target.limit("maxStorageBuffersPerShaderStage") - len(own)


def _declare(
    module: Module, rows: int, count: int, context: Context
) -> tuple[Instruction, list[Instruction]]:
    module.version = max(module.version, grammar.V1_3)  # the first with the class of storage buffers
    slots, word = Slots(module, context), module.uint_type()
    layout = {"rows": module.array_type(module.vector_type(word, 4), rows, _ROW_BYTES)}
    table = module.variable(StorageClass.Uniform, block_type(module, "VertexLayout", layout), "vertex_layout")
    slots.place(table, Origin(VERTEX_LAYOUT))
    block = block_type(module, "VertexBuffer", {"words": module.array_type(word, None, 4)})
    buffers = [module.variable(StorageClass.StorageBuffer, block, f"vertex_buffer_{n}") for n in range(count)]
    for number, each in enumerate(buffers):
        each.decorate(Decoration.NonWritable)
        slots.place(each, Origin(VERTEX_BUFFER, element=number))
    return table, buffers


def _fetch(buffers: list[Instruction], code: Code, row: Value, element: Value) -> Value:
    """Four lanes, as the bits of what the shader sees. By WebGPU's alignments, none lies in two words."""
    offset, stride, form, buffer = row
    start = offset + element * stride
    bits = form & 0xFF
    first_bits = glsl.min(code.value(_LANES), _lanes(form) - 1) * bits + (start & 3) * 8
    words = _load(buffers, buffer, (first_bits >> 5) + (start >> 2))
    rest = 32 - (first_bits & 31)
    widths = glsl.min(rest, bits)  # which leaves 2 for the last of 10, 10, 10 and 2
    numbers = _decoded(words << (rest - widths), 32 - widths, (form >> formats.KIND_SHIFT) & 0xFF)
    return select(_has(form, formats.IS_BGRA), numbers.swizzle(2, 1, 0, 3), numbers)


def _load(buffers: list[Instruction], buffer: Value, places: Value) -> Value:
    def words_of(variable: Instruction) -> Value:
        return places.map(lambda at: buffer.code.place(variable)[0][at].load())

    first, *others = [partial(words_of, each) for each in buffers]
    return switch(buffer, dict(enumerate(others, 1)), first) if others else first()


def _decoded(raised: Value, spare: Value, kind: Value) -> Value:
    """Each number is at the top of its word, above so many `spare` bits."""
    unsigned, signed = raised >> spare, raised.bitcast(I32) >> spare
    largest = raised.like(0xFFFFFFFF) >> spare
    arms = {
        "sint": lambda: signed.bitcast(U32),
        "unorm": lambda: (unsigned.to(F32) / largest.to(F32)).bitcast(U32),
        "snorm": lambda: glsl.max(signed.to(F32) / (largest >> 1).to(F32), -1).bitcast(U32),
        "half": lambda: unsigned.map(lambda lane: glsl.unpack_halves(lane)[0].bitcast(U32)),
    }
    return switch(kind, {formats.NUMBER_KINDS.index(name): arms[name] for name in arms}, lambda: unsigned)


def _lanes(form: Value) -> Value:
    return (form >> formats.LANES_SHIFT) & 0xFF


def _has(form: Value, flag: int) -> Value:
    return (form & flag) != 0
