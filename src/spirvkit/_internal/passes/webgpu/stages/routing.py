"""Turn the loads and stores of inputs and outputs into those of the words of records.

x = gl_in[i].gl_Position.y;     =>     x = uintBitsToFloat(scratch[first + i * 7 + 1]);
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from spirvkit._internal.analysis.pointers import locate, steps, trace
from spirvkit._internal.analysis.stage_variables import StagePart
from spirvkit._internal.edit.removal import remove_instructions, remove_variables
from spirvkit._internal.emit import U32, Code, Place, Value, replace, vector
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import NO_TYPE, WHOLE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.stages import records
from spirvkit._internal.passes.webgpu.stages.records import Record, Spacing
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass

Words = Callable[[Code], Place]


class Register:
    """A word that a kernel sets for the shader's code, which may be in any function."""

    def __init__(self, module: Module, name: str) -> None:
        self._variable = module.variable(StorageClass.Private, module.uint_type(), name)

    def get(self, code: Code) -> Value:
        return code.place(self._variable).load()

    def set(self, value: Value) -> None:
        value.code.place(self._variable).store(value)


class Span(NamedTuple):
    """Words that hold one value, from `offset` words after `start`."""

    words: Place
    start: Value
    offset: int
    spacing: Spacing

    def word(self, offset: int) -> Place:
        total = self.offset + offset
        return self.words[self.start + total if total else self.start]

    def inside(self, held: Instruction, indices: list[Instruction]) -> Span:
        start, offset = self.start, self.offset
        for whole, index in steps(held, indices):
            if constants.is_scalar(index):
                offset += records.offset_in(whole, index.bits, self.spacing)
            else:
                start += start.code.value(index).to(U32) * records.stride_of(whole, self.spacing)
        return self._replace(start=start, offset=offset)

    def load(self, held: Instruction) -> Value:
        code = self.start.code
        whole = constants.zero(code.module, held)
        for path, offset, leaf in records.leaves(held, self.spacing):
            words = vector(*[self.word(offset + lane).load() for lane in range(types.lanes(leaf))])
            whole = code.builder.insert(records.from_words(words, leaf).instruction, whole, *path)
        return code.value(whole)

    def store(self, value: Value) -> None:
        code = self.start.code
        for path, offset, _ in records.leaves(value.type, self.spacing):
            leaf = code.value(code.builder.extract(value.instruction, *path))
            for lane, word in enumerate(records.to_words(leaf)):
                self.word(offset + lane).store(word)


class Home(NamedTuple):
    """Where some parts live. `start` gives the address of the record for a vertex, or else for 0."""

    record: Record
    words: Words
    start: Callable[[Value], Value]

    def span(self, part: StagePart, vertex: Value) -> Span:
        offset, spacing = self.record.offset_of(part), records.spacing_of(part)
        return Span(self.words(vertex.code), self.start(vertex), offset, spacing)


def in_a_row(record: Record, words: Words, first: Register, offset: int = 0) -> Home:
    return Home(record, words, lambda vertex: first.get(vertex.code) + offset + vertex * record.size)


def in_private_words(module: Module, record: Record, name: str) -> Home:
    held = module.array_type(module.uint_type(), max(record.size, 1))
    variable = module.variable(StorageClass.Private, held, name)
    return Home(record, lambda code: code.place(variable), lambda vertex: vertex)


def route(module: Module, parts: list[StagePart], home_of: Callable[[StagePart], Home]) -> None:
    """`parts` are all those of their variables, which go."""
    members: dict[Instruction, list[StagePart]] = {}
    for part in parts:
        members.setdefault(part.variable, []).append(part)

    def access(code: Code, variable: Instruction, indices: list[Instruction], stored: Value | None) -> Value:
        """Goes into the array of vertices and into the block, if the access does not."""
        own, held = members[variable], types.indexed_type(variable.type.pointee, indices)
        depth = own[0].is_arrayed + (own[0].member != WHOLE)
        if len(indices) < depth:
            inner = [
                access(code, variable, [*indices, module.uint(at)], None if stored is None else stored[at])
                for at in range(types.part_count(held))
            ]
            return code.construct(held, *inner) if stored is None else code.nothing()
        part = own[0] if own[0].member == WHOLE else own[indices[depth - 1].bits]
        vertex = code.value(indices[0]).to(U32) if part.is_arrayed else code.value(0)
        return transfer(home_of(part).span(part, vertex), part.single_type, indices[depth:], stored)

    redirect(module, list(members), access)
    for variable in members:  # the type may live on as that of a value
        block = types.without_arrays(variable.type.pointee)
        if block.op == op.TypeStruct:
            block.decorations = tuple([each for each in block.decorations if each.kind != Decoration.BuiltIn])


def transfer(span: Span, held: Instruction, indices: list[Instruction], stored: Value | None) -> Value:
    """Load or store a piece of the value in a span."""
    piece = span.inside(held, indices)
    if stored is None:
        return piece.load(types.indexed_type(held, indices))
    piece.store(stored)
    return stored.code.nothing()


def redirect(
    module: Module,
    variables: list[Instruction],
    access: Callable[[Code, Instruction, list[Instruction], Value | None], Value],
) -> None:
    """Remove variables. `access` is given each load and store: its variable, its path and what it stores."""

    def rule(code: Code, use: Instruction) -> Value:
        reference = locate(module, use.pointer)
        stored = None if use.type is not NO_TYPE else code.value(use.stored)
        return access(code, reference.variable, reference.indices, stored)

    traces = trace(module, variables)
    uses = [each for one in traces for each in one.accesses if each.op in (op.Load, op.Store)]
    replace(module, uses, rule)
    pointers = {each for one in traces for each in one.pointers}
    for function in module.functions:
        remove_instructions(function, pointers)
    remove_variables(module, variables)
