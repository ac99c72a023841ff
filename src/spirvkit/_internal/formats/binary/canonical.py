"""Writing a module with ids and an order that follow from its contents.

Compact ids hide what two modules share, since one more constant renumbers all that follows. Here an id is a
hash of what it stands for, so equal code has equal bytes.

    %7 = OpConstant %6 1                =>      %5290 = OpConstant %1843 1
    %8 = OpFAdd %6 %5 %7                        %40112 = OpFAdd %1843 %23871 %5290
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.formats.binary.writer import write_with_ids
from spirvkit._internal.ir.core import Decoration, Instruction
from spirvkit._internal.ir.module import Module, is_interned
from spirvkit._internal.spec import effects, op, strings

_LAST_ID: Final = 65_534  # drivers keep a table as long as the bound
_LAST_LEGAL_ID: Final = 4_194_302
_DECLARATION_IDS: Final = 4095  # kept apart, so that they seldom displace the ids of code
# The first few instructions of a shape are only counted, so that unrelated shaders agree on them. Later ones
# also depend on the two before them, so that an edit renumbers only its neighbours.
_MOST_COUNTED: Final = 8


def write_canonical(module: Module) -> bytes:
    """Also puts the module itself in that order."""
    hashes = _Hashes()
    _sort(module, hashes)
    _, results = write_with_ids(module)
    return write_with_ids(module, _ids_of(results, hashes))[0]


def _is_declaration(instruction: Instruction) -> bool:
    """Whether it is a global whose place means nothing. That of debug information does."""
    opcode = instruction.op
    return (
        is_interned(opcode)
        or opcode == op.TypeStruct
        or effects.is_spec_constant(opcode)
        or calls.is_global_variable(instruction)
    )


def _mixed(state: int, word: int) -> int:
    """Python's `hash` differs between its versions and machines."""
    return (state + word + 1) * 742_938_285 % 0x7FFFFFFF


def _mixed_with_all(state: int, words: tuple[int, ...]) -> int:
    for word in words:
        state = _mixed(state, word)
    return state


class _Hashes:
    def __init__(self) -> None:
        self._known: dict[Instruction, int] = {}

    def of_declaration(self, root: Instruction) -> int:
        known = self._known
        pending = [] if root in known else [root]
        while pending:
            current = pending[-1]
            parts = _identifying_parts(current)
            if current not in known:
                known[current] = -1  # which is what a cycle sees
                pending += [each for each in parts if each not in known]
            elif known[pending.pop()] < 0:
                state = _own_hash(current)
                for part in parts:
                    state = _mixed(state, known[part])
                known[current] = state
        return known[root]

    def of_shape(self, instruction: Instruction) -> int:
        """Of anything else. Which values of its function it uses does not count."""
        state = _mixed(_own_hash(instruction), self._of_operand(instruction.type))
        for operand in instruction.operands:
            state = _mixed(state, self._of_operand(operand))
        return state

    def _of_operand(self, operand: Instruction) -> int:
        return self.of_declaration(operand) if _is_declaration(operand) else 0


def _identifying_parts(declaration: Instruction) -> list[Instruction]:
    """A struct, or what the host knows by a number, stays itself when its members or its type change."""
    if declaration.op == op.TypeStruct or (declaration.decorations and not is_interned(declaration.op)):
        return []
    return [each for each in [declaration.type, *declaration.operands] if _is_declaration(each)]


def _own_hash(instruction: Instruction) -> int:
    opcode = instruction.op
    state = _mixed(0, op.SpecConstantTrue if opcode == op.SpecConstantFalse else opcode)
    if opcode != op.SpecConstant:  # variants differ in their defaults
        state = _mixed_with_all(state, instruction.literals)
    if instruction.name is not None:
        state = _mixed_with_all(state, strings.encode(instruction.name))
    if opcode != op.TypeStruct:
        for decoration in _in_order(instruction.decorations):
            state = _mixed_with_all(_mixed(state, decoration.kind), decoration.literals)
    return state


# The order.


def _sort(module: Module, hashes: _Hashes) -> None:
    entry_functions = [each.function for each in module.entry_points]
    module.functions = calls.reachable_functions(entry_functions + module.functions)
    module.capabilities.sort()
    module.extensions.sort()
    ranks = {each: _rank(each, hashes) for each in module.globals if _is_declaration(each)}
    declarations = _by_first_use(module, sorted(ranks, key=lambda each: ranks[each]))
    declarations.sort(key=lambda each: ranks[each])
    module.globals = declarations + [each for each in module.globals if not _is_declaration(each)]
    places = {each: place for place, each in enumerate(module.globals)}
    for entry_point in module.entry_points:
        entry_point.interface.sort(key=lambda each: places[each])
    for each in module.globals:
        each.decorations = _in_order(each.decorations)
        if each.member_names is not None:
            each.member_names = dict(sorted(each.member_names.items()))
    for function in module.functions:
        function.execution_modes = _in_order(function.execution_modes)
        for each in [function, *function.parameters, *function.instructions()]:
            each.decorations = _in_order(each.decorations)


def _by_first_use(module: Module, declarations: list[Instruction]) -> list[Instruction]:
    """This decides between those that look alike, such as two private variables of one type."""
    mentions: list[Instruction] = []
    for function in module.functions:
        for instruction in [function, *function.parameters, *function.instructions()]:
            mentions.append(instruction.type)
            mentions += instruction.operands
    pending = (mentions + declarations)[::-1]
    found: dict[Instruction, None] = {}
    while pending:
        current = pending.pop()
        if _is_declaration(current) and current not in found:
            found[current] = None
            pending += current.operands[::-1]
            pending.append(current.type)
    return list(found)


def _rank(declaration: Instruction, hashes: _Hashes) -> tuple[int, ...]:
    """Variables lead, and the writer puts before each the types that it needs."""
    own = hashes.of_declaration(declaration)
    if effects.is_variable(declaration.op):
        numbers = [
            word for each in _in_order(declaration.decorations) for word in [each.kind, *each.literals]
        ]
        return (0, declaration.storage_class, *numbers, -1, own)
    parts = _identifying_parts(declaration)
    kin = hashes.of_declaration(parts[0]) if parts else 0
    return (declaration.op, kin, *(() if declaration.op == op.SpecConstant else declaration.literals), own)


def _in_order(decorations: tuple[Decoration, ...]) -> tuple[Decoration, ...]:
    if len(decorations) < 2:
        return decorations
    return tuple(sorted(decorations, key=lambda each: (each.member, each.kind, each.literals)))


# The ids.


def _ids_of(results: list[Instruction], hashes: _Hashes) -> list[int]:
    count = len(results)
    last = _LAST_ID if count <= _LAST_ID else max(count, min(2 * count, _LAST_LEGAL_ID))
    free = _FreeIds(last)
    ids = [0] * count
    declared = [place for place in range(count) if _is_declaration(results[place])]
    # Types choose first, since code mentions them most.
    for place in sorted(declared, key=lambda place: results[place].op):
        ids[place] = free.take(1 + hashes.of_declaration(results[place]) % _DECLARATION_IDS)
    seen: dict[int, int] = {}
    previous = before_previous = 0
    for place in range(count):
        if ids[place] == 0:
            shape = hashes.of_shape(results[place])
            seen[shape] = seen.get(shape, 0) + 1
            key = shape if seen[shape] <= _MOST_COUNTED else _mixed(_mixed(shape, previous), before_previous)
            ids[place] = free.take(1 + _DECLARATION_IDS + key % (last - _DECLARATION_IDS))
            previous, before_previous = shape, previous
    return ids


class _FreeIds:
    """Each id that is taken points to a later one, so that no run of them is walked twice."""

    def __init__(self, last: int) -> None:
        self._last = last
        self._onward: dict[int, int] = {}

    def take(self, wanted: int) -> int:
        """The first free one from there on."""
        onward = self._onward
        found = wanted
        while found in onward:
            found = onward[found]
        while wanted != found:
            following = onward[wanted]
            onward[wanted] = found
            wanted = following
        onward[found] = found % self._last + 1
        return found
