"""Get rid of the copy that fills a local which is then only read.

A constant becomes the local's initializer, and locals with the same one become one local. If the
value was loaded from memory that cannot change, the local's readers go there instead.

    %a = OpLoad %array %uniform
    OpStore %copy %a                            =>      %p = OpAccessChain %ptr %uniform %i
    %p = OpAccessChain %ptr %copy %i
"""

from __future__ import annotations

from spirvkit._internal.analysis import memory, uses
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Block, Function, Instruction, decoration_set
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


def copy_arrays(module: Module, context: Context) -> bool:
    changed = False
    for function in module.functions if module.is_shader else []:
        if any(_is_candidate(variable) for variable in function.variables):
            changed = _Copies(module, function).run() or changed
    return changed


def _is_candidate(variable: Instruction) -> bool:
    """A lone float is left by `promote` if it is a copy of an input that is interpolated, as from DXC."""
    return (
        variable.op == op.Variable
        and op.TypeFloat <= variable.type.pointee.op <= op.TypeStruct
        and not variable.has(enums.Decoration.Volatile)
    )


class _Accesses:
    def __init__(self) -> None:
        self.stores: list[Instruction] = []
        self.chains: list[Instruction] = []  # each after its base
        self.loads: list[Instruction] = []


class _Copies:
    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.function = function
        self.users = uses.users(function)
        self.qualifiers = memory.Qualifiers(module)
        self.dominators = Dominators(function)
        self.homes: dict[Instruction, tuple[Block, int]] = {}
        for block in function.blocks:
            for position, instruction in enumerate(block.body):
                self.homes[instruction] = (block, position)
        self.gone: set[Instruction] = set()

    def run(self) -> bool:
        tables: dict[object, Instruction] = {}
        for variable in self.function.variables:
            accesses = self._accesses(variable) if _is_candidate(variable) else None
            if accesses is None or len(accesses.stores) + len(variable.operands) != 1:
                continue
            for store in accesses.stores:
                if effects.is_constant(store.stored.op):
                    variable.operands = [store.stored]
                    self.gone.add(store)
                else:
                    self._read_from_source(variable, store, accesses)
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

    def _accesses(self, variable: Instruction) -> _Accesses | None:
        """None unless the variable is only stored whole, and loaded."""
        found = _Accesses()
        pointers = [variable]
        for pointer in pointers:
            for user in self.users.get(pointer, []):
                if effects.is_access_chain(user.op):
                    found.chains.append(user)
                    pointers.append(user)
                elif _only_reads(user):
                    found.loads.append(user)
                elif user.op == op.Store and user.pointer is variable and memory.is_plain_access(user):
                    found.stores.append(user)
                else:
                    return None
        return found

    def _read_from_source(self, variable: Instruction, store: Instruction, accesses: _Accesses) -> None:
        load = _original(store.stored)
        if load is None or load.op != op.Load or not memory.is_plain_access(load) or load.decorations:
            return
        source = load.pointer
        root = memory.root_of(source)
        if (
            not (memory.is_read_only(root) and self.qualifiers.is_stable(root))
            or source.type.op != op.TypePointer
        ):
            return
        if source.has(enums.Decoration.NonUniform):  # which the new chains would lack
            return
        if _needs_uniform_index(root, load.type):
            return
        pointees = {variable: load.type}
        for chain in accesses.chains:
            pointees[chain] = types.indexed_type(pointees[chain.pointer], chain.indices)
        if any(pointees[each.pointer] is not each.type for each in accesses.loads):
            return
        if not all(self._precedes(store, each) for each in accesses.chains + accesses.loads):
            return
        for chain in accesses.chains:
            chain.type = self.module.pointer_type(root.storage_class, pointees[chain])
        variable.replace_with(source)
        self.gone.update([store, variable])

    def _precedes(self, first: Instruction, second: Instruction) -> bool:
        block, position = self.homes[first]
        later_block, later_position = self.homes[second]
        return (
            position < later_position
            if block is later_block
            else self.dominators.dominates(block, later_block)
        )


def _only_reads(user: Instruction) -> bool:
    if user.op == op.Load:
        return memory.is_plain_access(user)
    return op.GlslInterpolateAtCentroid <= user.op <= op.GlslInterpolateAtOffset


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
