"""Get rid of the copy that fills a local which is then only read.

A constant becomes the local's initializer, and locals with the same one become one local. If the
value was loaded from memory that cannot change, the local's readers go there instead.

    %a = OpLoad %array %uniform
    OpStore %copy %a                            =>      %p = OpAccessChain %ptr %uniform %i
    %p = OpAccessChain %ptr %copy %i
"""

from __future__ import annotations

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.analysis.pointers import Trace, locate, root_of, trace
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_pointers
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Block, Function, Instruction, decoration_set
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, families, op


def copy_arrays(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    copying = [each for each in functions if module.is_shader and any(map(_is_candidate, each.variables))]
    return [each for each in copying if _Copies(module, each).run()]


def _is_candidate(variable: Instruction) -> bool:
    """A lone float is left by `promote` if it is a copy of an input that is interpolated, as from DXC."""
    return (
        variable.op == op.Variable
        and op.TypeFloat <= variable.type.pointee.op <= op.TypeStruct
        and not variable.has(enums.Decoration.Volatile)
    )


class _Copies:
    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.function = function
        self.qualifiers = memory.Qualifiers(module)
        self.dominators: Dominators | None = None  # few functions get far enough to need these
        self.homes: dict[Instruction, tuple[Block, int]] = {}
        self.gone: set[Instruction] = set()

    def run(self) -> bool:
        tables: dict[object, Instruction] = {}
        candidates = [each for each in self.function.variables if _is_candidate(each)]
        for uses in trace(self.module, candidates, self.function):
            variable = uses.variable
            stores = [each for each in uses.accesses if not _only_reads(each)]
            if len(stores) + len(variable.operands) != 1 or not _is_only_filled(uses, stores):
                continue
            for store in stores:
                if effects.is_constant(store.stored.op):
                    variable.operands = [store.stored]
                    self.gone.add(store)
                else:
                    self._read_from_source(uses, store)
            if variable.operands:
                key = (variable.initializer, variable.type, decoration_set(variable.decorations))
                twin = tables.setdefault(key, variable)
                if twin is not variable:
                    variable.replace_with(twin)
                    self.gone.add(variable)
        if self.gone:
            remove_instructions(self.function, self.gone)
            self.function.resolve()
        return len(self.gone) > 0

    def _read_from_source(self, uses: Trace, store: Instruction) -> None:
        variable = uses.variable
        loads = [each for each in uses.accesses if each is not store]
        load = _original(store.stored)
        if load is None or load.op != op.Load or not memory.is_plain_access(load) or load.decorations:
            return
        source = load.pointer
        root = root_of(source)
        if (
            not (memory.is_read_only(root) and self.qualifiers.is_stable(root))
            or source.type.op != op.TypePointer
        ):
            return
        if source.has(enums.Decoration.NonUniform):  # which the new chains would lack
            return
        if _needs_uniform_index(root, load.type):
            return
        for each in loads:
            if types.indexed_type(load.type, locate(self.module, each.pointer).indices) is not each.type:
                return
        if not all(self._precedes(store, each) for each in uses.pointers + loads):
            return
        variable.type = source.type
        retype_pointers(self.module, uses.pointers)
        variable.replace_with(source)
        self.gone.update([store, variable])

    def _precedes(self, first: Instruction, second: Instruction) -> bool:
        if self.dominators is None:
            self.dominators = graph_of(self.function).dominators()
            for block in self.function.blocks:
                for position, instruction in enumerate(block.body):
                    self.homes[instruction] = (block, position)
        block, position = self.homes[first]
        later_block, later_position = self.homes[second]
        return (
            position < later_position
            if block is later_block
            else self.dominators.dominates(block, later_block)
        )


def _is_only_filled(uses: Trace, stores: list[Instruction]) -> bool:
    return all(effects.is_access_chain(each.op) for each in uses.pointers) and all(
        each.op == op.Store and each.pointer is uses.variable and memory.is_plain_access(each)
        for each in stores
    )


def _only_reads(user: Instruction) -> bool:
    if user.op == op.Load:
        return memory.is_plain_access(user)
    return user.op in families.INTERPOLATIONS


def _needs_uniform_index(root: Instruction, copied: Instruction) -> bool:
    """Only a copy of these arrays may take an index that differs between invocations."""
    if root.storage_class == enums.StorageClass.PushConstant:
        return any(each.op == op.TypeArray for each in types.nested_types(copied))
    return copied.op == op.TypeArray and types.without_arrays(copied).has(enums.Decoration.Block)


def _original(value: Instruction) -> Instruction | None:
    """The composite that this one repeats, perhaps part by part and in a type with another layout."""
    first = value
    depth = 0
    while first.op == op.CompositeConstruct and first.operands:
        first = first.operands[0]
        depth += 1
    if first.op == op.CopyLogical:
        first = first.operand
    if depth == 0:
        return first
    if first.op != op.CompositeExtract:
        return None
    whole = first.operand
    pending: list[tuple[Instruction, tuple[int, ...]]] = [(value, ())]
    while pending:
        part, path = pending.pop()
        if part.op == op.CopyLogical:
            part = part.operand
        if part.op == op.CompositeExtract and part.operand is whole and part.literals == path:
            continue
        count = types.part_count(types.type_at(whole.type, path))
        if part.op != op.CompositeConstruct or not len(part.operands) == types.part_count(part.type) == count:
            return None
        if part.type.op != types.type_at(whole.type, path).op:
            return None
        pending.extend([(each, (*path, index)) for index, each in enumerate(part.operands)])
    return whole
