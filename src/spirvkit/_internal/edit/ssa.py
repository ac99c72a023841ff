"""Turn local variables into SSA values.

A local qualifies if it is only loaded and stored, whole or through constant indices. Handles and
logical pointers qualify only if they need no phi. Each `DebugDeclare` becomes `DebugValue`s.

    OpStore %x %a  ...  OpStore %x %b           =>      %v = OpPhi %int %a %then %b %else
    %v = OpLoad %int %x
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.code_size import block_size
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.analysis.graphs import Graph, graph_of
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.edit.non_uniform import forward
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Block, Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op

_MAX_PARTS_FOR_INSERTS: Final = 64  # each insert copies the whole array, for all that a driver knows
_MAX_LIVE_BLOCKS: Final = 64  # a longer search for where a local is live costs more than spare phis
# Many locals times many edges would make the output quadratic. Past this, the costly ones stay in memory.
_SPARE_PHI_INPUTS: Final = 400
_PHI_INPUTS_PER_ACCESS: Final = 4
_MAX_DECLARATIONS: Final = 4  # inlining declares a local again for each call that took its address


def promote_locals(module: Module, function: Function, with_references: bool = False) -> bool:
    """`with_references` lets pointers and handles meet in phis, which the caller must then remove."""
    if not function.variables:
        return False
    tidied = edges.tidy(module, function)
    return _Promotion(module, function, with_references).run() or tidied


class _Local:
    def __init__(self, variable: Instruction) -> None:
        self.variable = variable
        self.qualifies = not variable.has(enums.Decoration.Volatile)
        self.writers: list[Block] = []
        self.readers: list[Block] = []  # that may read it before they write all of it
        self.last_seen_in: Block | None = None
        self.declarations: list[Instruction] = []
        self.value = variable.initializer  # at the point that renaming has reached

    def note(self, block: Block, reads: bool, writes: bool) -> None:
        if reads and self.last_seen_in is not block:
            self.readers.append(block)
        if writes and not (self.writers and self.writers[-1] is block):
            self.writers.append(block)
        self.last_seen_in = block


class _Promotion:
    def __init__(self, module: Module, function: Function, with_references: bool) -> None:
        self.module = module
        self.with_references = with_references
        self.function = function
        self.locals = [_Local(variable) for variable in function.variables]
        self.first_mark = fresh_mark()  # a pointer's mark is this plus the number of its local
        self.size = 0  # in instructions
        self.paths: dict[Instruction, tuple[int, ...]] = {}
        self.new_phis: dict[Instruction, _Local] = {}
        self.undo: list[tuple[_Local, Instruction | None]] = []

    def run(self) -> bool:
        self._find_accesses()
        if not any(local.qualifies for local in self.locals):
            return False
        function = self.function
        graph = graph_of(function)
        sites = _PhiSites(graph)
        needs = [
            (each, sites.of(each)) for each in self.locals if each.qualifies and each.readers and each.writers
        ]
        costs = [sum([len(sites.predecessors[block.index]) for block in blocks]) for _, blocks in needs]
        is_affordable = self.with_references or sum(costs) <= _SPARE_PHI_INPUTS + self.size
        for (local, blocks), cost in zip(needs, costs, strict=True):
            if is_affordable or cost <= _PHI_INPUTS_PER_ACCESS * (len(local.readers) + len(local.writers)):
                self._add_phis(local, blocks)
            else:
                local.qualifies = False
        kept = [local.variable for local in self.locals if not local.qualifies]
        if len(kept) == len(self.locals):
            return False
        function.variables = kept
        self._rename(graph.dominators())
        function.resolve()
        keep_handles_local(function)
        return True

    def _local_of(self, pointer: Instruction) -> _Local | None:
        number = pointer.mark - self.first_mark
        return self.locals[number] if 0 <= number < len(self.locals) else None

    def _find_accesses(self) -> None:
        for number, local in enumerate(self.locals):
            local.variable.mark = self.first_mark + number
            local.qualifies = local.qualifies and local.variable.op == op.Variable
        for local in self.locals:
            self._disqualify(local.variable.operands, 0)
        for block in self.function.blocks:
            self.size += block_size(block)
            for instruction in block.body:
                self._note_access(block, instruction)
            self._disqualify(block.terminator.operands, 0)
            if block.phi_inputs:
                self._disqualify(list(block.phi_inputs.values()), 0)

    def _note_access(self, block: Block, instruction: Instruction) -> None:
        opcode = instruction.op
        if effects.is_debug(opcode):
            declared = self._local_of(instruction.described) if opcode == op.DebugDeclare else None
            if declared is not None and len(declared.declarations) < _MAX_DECLARATIONS:
                declared.declarations.append(instruction)
            return
        local = self._local_of(instruction.pointer) if instruction.operands else None
        is_understood = local is not None and self._note_use(local, block, instruction)
        self._disqualify(instruction.operands, int(is_understood))

    def _note_use(self, local: _Local, block: Block, instruction: Instruction) -> bool:
        opcode = instruction.op
        pointer = instruction.pointer
        if opcode == op.Load:
            local.note(block, True, False)
            return memory.is_plain_access(instruction)
        if opcode == op.Store:
            is_partial = pointer is not local.variable
            local.note(block, is_partial, True)
            is_large = is_partial and types.part_count(local.variable.type.pointee) > _MAX_PARTS_FOR_INSERTS
            return memory.is_plain_access(instruction) and not is_large
        path = constants.path_of(instruction) if effects.is_access_chain(opcode) else None
        if path is None:
            return False
        instruction.mark = pointer.mark
        self.paths[instruction] = self.paths.get(pointer, ()) + path
        return True

    def _disqualify(self, operands: list[Instruction], start: int) -> None:
        for position in range(start, len(operands)):
            local = self._local_of(operands[position])
            if local is not None:
                local.qualifies = False

    def _add_phis(self, local: _Local, sites: list[Block]) -> None:
        value_type = local.variable.type.pointee
        if sites and not self.with_references and not types.is_plain_data(value_type):
            local.qualifies = False
            return
        for block in sites:
            phi = Instruction(op.Phi, value_type, [])
            if local.variable.has(enums.Decoration.RelaxedPrecision):
                phi.decorate(enums.Decoration.RelaxedPrecision)
            block.phis.append(phi)
            self.new_phis[phi] = local

    def _rename(self, dominators: Dominators) -> None:
        path: list[Block] = []
        undo_lengths: list[int] = []
        for block in dominators.preorder:
            while path and path[-1] is not dominators.parent(block):
                path.pop()
                length = undo_lengths.pop()
                while len(self.undo) > length:
                    local, value = self.undo.pop()
                    local.value = value
            path.append(block)
            undo_lengths.append(len(self.undo))
            self._rename_in(block)
            self._feed_phis(block, True)
        for block in self.function.blocks:
            if not dominators.is_reachable(block):
                self._feed_phis(block, False)

    def _feed_phis(self, block: Block, is_reachable: bool) -> None:
        for target in block.successors():
            for phi in target.phis:
                local = self.new_phis.get(phi)
                if local is not None:
                    block.phi_inputs[phi] = (
                        self._value(local) if is_reachable else self.module.undef(phi.type)
                    )

    def _rename_in(self, block: Block) -> None:
        body: list[Instruction] = []
        for phi in block.phis:
            if phi in self.new_phis:
                self._assign(self.new_phis[phi], phi, phi, body)
        for instruction in block.body:
            opcode = instruction.op
            if effects.is_debug(opcode):
                self._rename_debug(instruction, body)
                continue
            local = self._local_of(instruction.pointer) if instruction.operands else None
            if local is None or not local.qualifies:
                body.append(instruction)
            elif opcode == op.Load:
                self._rename_load(local, instruction, body)
            elif opcode == op.Store:
                self._rename_store(local, instruction, body)
        block.body = body

    def _rename_load(self, local: _Local, load: Instruction, body: list[Instruction]) -> None:
        path = self.paths.get(load.pointer)
        if path:
            load.become(op.CompositeExtract, [self._value(local)], path)
            body.append(load)
        elif not forward(load, self._value(local)):
            body.append(load)

    def _rename_store(self, local: _Local, store: Instruction, body: list[Instruction]) -> None:
        value = store.stored
        path = self.paths.get(store.pointer)
        if path:
            whole = self._value(local)
            value = Instruction(op.CompositeInsert, whole.type, [value, whole], path, store.location)
            body.append(value)
        self._assign(local, value, store, body)

    def _rename_debug(self, instruction: Instruction, body: list[Instruction]) -> None:
        for operand in instruction.operands:
            local = self._local_of(operand)
            if local is not None and local.qualifies:
                if instruction.op == op.DebugDeclare and local.value is not None:
                    body.append(_debug_value(instruction, local.value, instruction))
                return
        body.append(instruction)

    def _value(self, local: _Local) -> Instruction:
        return self.module.undef(local.variable.type.pointee) if local.value is None else local.value

    def _assign(self, local: _Local, value: Instruction, cause: Instruction, body: list[Instruction]) -> None:
        self.undo.append((local, local.value))
        local.value = value
        for declaration in local.declarations:
            body.append(_debug_value(declaration, value, cause))


def _debug_value(declaration: Instruction, value: Instruction, cause: Instruction) -> Instruction:
    described, _, *expression_and_indices = declaration.operands
    location = declaration.location
    here = cause.location
    # The scope tells inlined copies of a variable apart, so it has to be the declaration's.
    if location is None or (here and here.scope is location.scope and here.inlined_at is location.inlined_at):
        location = here
    return Instruction(
        op.DebugValue, declaration.type, [described, value, *expression_and_indices], (), location
    )


class _PhiSites:
    """The iterated dominance frontier of a local's writers, cut short where it is plainly dead."""

    def __init__(self, graph: Graph) -> None:
        self.dominators = graph.dominators()
        self.predecessors = graph.predecessors()
        self.frontiers = self.dominators.frontiers(self.predecessors)

    def of(self, local: _Local) -> list[Block]:
        scope = self._scope(local)
        if scope is not None and len(local.writers) == 1:
            return []
        live = self._live_blocks(local)
        sites: dict[Block, None] = {}
        pending = local.writers.copy()
        while pending:
            for join in self.frontiers[pending.pop().index]:
                if join in sites or (live is not None and join not in live):
                    continue
                if scope is None or (join is not scope and self.dominators.dominates(scope, join)):
                    sites[join] = None
                    pending.append(join)
        return list(sites)

    def _scope(self, local: _Local) -> Block | None:
        """The first writer, if it comes before every read."""
        first = local.writers[0]
        for reader in local.readers:
            if reader is first or not self.dominators.dominates(first, reader):
                return None
        return first

    def _live_blocks(self, local: _Local) -> set[Block] | None:
        live = set(local.readers)
        writers = set(local.writers)
        limit = len(live) + _MAX_LIVE_BLOCKS
        pending = local.readers.copy()
        while pending:
            sources = self.predecessors[pending.pop().index]
            if len(sources) > limit:
                return None
            for source in sources:
                if source not in live and source not in writers:
                    live.add(source)
                    pending.append(source)
                if len(live) > limit:
                    return None
        return live
