"""Which recipes each pointer and handle may follow.

Recipes flow through choices, composites and variables until nothing is new. Members of a struct are
told apart, and elements of an array are not. An undefined reference has no candidate.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict, deque
from typing import Final

from spirvkit._internal.analysis.calls import is_global_variable
from spirvkit._internal.analysis.legality import References, is_own_memory
from spirvkit._internal.analysis.pointers import is_handle, is_pointer_chain
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.pointers.recipes import (
    NULL,
    Recipe,
    as_it_is,
    bases,
    derive,
    obstacle,
    stray_step,
)
from spirvkit._internal.spec import effects, families, op
from spirvkit._internal.spec.enums import Decoration

MAX_CANDIDATES: Final = 1024  # of one use, each of which becomes a case of a switch
_ANY_ELEMENT: Final = -1
_CARRIERS: Final = (
    *(op.Phi, op.Select, op.CopyLogical, op.CompositeExtract, op.CompositeInsert, op.ConstantNull, op.Undef),
    *families.CONSTRUCTORS,
)

Path = tuple[int, ...]
Holding = tuple[Path, Recipe]  # where in a value a reference is, and what it may be


class Candidates:
    """Raises `UnsupportedError` if the module cannot be rewritten, so that a rewrite never stops half way.

    `chosen` are the references that have to go. `numbers` has a number for each recipe that is carried
    through a choice, a composite or a variable. `stepped` are the buffers in which a pointer is stepped by
    bytes. That needs `may_step`, by which the caller promises to flatten them.
    """

    def __init__(self, module: Module, may_step: bool) -> None:
        self._may_step = may_step
        self.stepped: set[Instruction] = set()
        self.references = References(module)
        self.chosen: set[Instruction] = set()
        self.numbers: dict[Recipe, int] = {NULL: 0}
        self.non_uniform_roots: set[Instruction] = set()
        self._values: dict[Instruction, dict[Holding, None]] = defaultdict(dict)
        self._memory: dict[Instruction, dict[Holding, None]] = defaultdict(dict)
        self._readers: dict[Instruction, dict[Instruction, None]] = defaultdict(dict)
        self._phi_inputs: dict[Instruction, list[Instruction]] = defaultdict(list)
        code = {function: [*function.parameters, *function.instructions()] for function in module.functions}
        for block in [each for function in module.functions for each in function.blocks]:
            for target in block.successors():
                for phi in target.phis:
                    self._phi_inputs[phi].append(block.phi_inputs[phi])
        self._solve([*module.globals, *itertools.chain(*code.values())])
        for each in module.globals:
            self._review(each, set())
        for function, instructions in code.items():
            self._review_function(function, instructions)

    def of(self, reference: Instruction) -> list[Recipe]:
        return [recipe for _, recipe in self._values[reference]]

    def is_holder(self, pointer: Instruction) -> bool:
        """Whether this leads to memory with references in it."""
        return is_own_memory(pointer.type) and self.references.holds_fixed(pointer.type.pointee)

    def carries(self, value: Instruction) -> bool:
        """Whether the references in this value are data that it was given, and not made by it."""
        if value.op == op.Load:
            return self.is_holder(value.pointer)
        if value.op == op.CopyObject:
            return not self.references.is_fixed(value.type) and self.references.holds_fixed(value.type)
        return value.op in _CARRIERS and self.references.holds_fixed(value.type)

    # The flow.

    def _solve(self, instructions: list[Instruction]) -> None:
        holds = self.references.holds_fixed
        pending = deque(
            [each for each in instructions if holds((each.stored if each.op == op.Store else each).type)]
        )
        waiting = set(pending)
        while pending:
            instruction = pending.popleft()
            waiting.remove(instruction)
            for changed in self._update(instruction):
                news = [each for each in self._readers[changed] if each not in waiting]
                waiting.update(news)
                pending.extend(news)

    def _update(self, instruction: Instruction) -> list[Instruction]:
        """Gives the values, and the variables, that hold more than before."""
        if instruction.op == op.Store:
            stored = self._read(instruction, instruction.stored)
            places = self._places(instruction)
            return [root for root, path in places if _add(self._memory[root], _below(path, stored))]
        changed = _add(self._values[instruction], self._evaluate(instruction))
        if instruction.op == op.Variable and instruction.initializer is not None:
            changed = (
                _add(self._memory[instruction], self._read(instruction, instruction.initializer)) or changed
            )
        if self.references.is_fixed(instruction.type):
            _check_count(instruction, len(self._values[instruction]))
        return [instruction] if changed else []

    def _read(self, reader: Instruction, value: Instruction) -> list[Holding]:
        self._readers[value][reader] = None
        return list(self._values[value])

    def _places(self, access: Instruction) -> list[tuple[Instruction, Path]]:
        recipes = [each for _, each in self._read(access, access.pointer) if each is not NULL]
        return [(each.root, _path_of(each)) for each in recipes]

    def _evaluate(self, value: Instruction) -> list[Holding]:
        opcode = value.op
        operands = value.operands
        if not self.carries(value):
            return [((), each) for each in self._made_by(value)]
        if opcode == op.Load:
            found: list[Holding] = []
            for root, path in self._places(value):
                self._readers[root][value] = None
                found += _at(path, list(self._memory[root]))
            return found
        if opcode == op.ConstantNull:
            return [(path, NULL) for path in self._paths_to_references(value.type)]
        if opcode == op.CompositeExtract:
            return _at(_collapsed(value.operand.type, value.literals), self._read(value, value.operand))
        if opcode == op.CompositeInsert:
            part, whole = [self._read(value, each) for each in operands]
            return whole + _below(_collapsed(value.type, value.literals), part)
        if opcode in families.CONSTRUCTORS:
            parts = [
                _below(_collapsed(value.type, (at,)), self._read(value, each))
                for at, each in enumerate(operands)
            ]
            return list(itertools.chain(*parts))
        return [
            holding for each in self._phi_inputs.get(value, operands) for holding in self._read(value, each)
        ]

    def _made_by(self, reference: Instruction) -> list[Recipe]:
        sources = self.sources(reference)
        if not sources:
            return [as_it_is(reference)]
        choices = [[recipe for _, recipe in self._read(reference, each)] for each in sources]
        _check_count(reference, math.prod(map(len, choices)))
        return [derive(reference, list(each))[0] for each in itertools.product(*choices)]

    def sources(self, reference: Instruction) -> list[Instruction]:
        """The references that one which `carries` nothing is made from."""
        found = [reference.pointer] if reference.op == op.Load else bases(reference)
        is_typed = all(each.type.op != op.TypeUntypedPointerKHR for each in found)
        return found if is_typed and all(self.references.is_fixed(each.type) for each in found) else []

    def _paths_to_references(self, whole: Instruction) -> list[Path]:
        found: list[Path] = []
        pending: list[tuple[Path, Instruction]] = [((), whole)]
        while pending:
            path, part = pending.pop()
            if self.references.is_fixed(part):
                found.append(path)
            elif self.references.holds_fixed(part):
                indices = range(len(part.operands)) if part.op == op.TypeStruct else [_ANY_ELEMENT]
                pending += [((*path, index), types.part_type(part, index)) for index in indices]
        return found

    # What follows from it.

    def _review_function(self, function: Function, instructions: list[Instruction]) -> None:
        if self.references.holds_fixed(function.type):
            raise obstacle(function, "the function that returns it cannot be inlined")
        at_hand = {*function.parameters, *function.variables}
        for each in instructions:
            if each.op == op.FunctionParameter and self.is_holder(each):
                raise obstacle(each, "the function that takes it cannot be inlined")
            if not effects.is_debug(each.op):
                self._review(each, at_hand)

    def _review(self, instruction: Instruction, at_hand: set[Instruction]) -> None:
        is_reference = self.references.is_fixed(instruction.type)
        recipes = self.of(instruction) if instruction in self._values else []
        sources = self.sources(instruction) if is_reference else []
        if any(each.has(Decoration.NonUniform) for each in [instruction, *instruction.operands]):
            self.non_uniform_roots.update([root for each in recipes for root in each.roots()])
        if is_pointer_chain(instruction.op):
            for each in recipes:
                if each.is_stepped:
                    if not (self._may_step and is_global_variable(each.root)):
                        raise stray_step(instruction)
                    self.stepped.add(each.root)
        if self.carries(instruction):
            self._number(instruction, recipes, at_hand)
            self.chosen.update([instruction] if is_reference else [])
        elif instruction.op == op.Variable and self.is_holder(instruction):
            self._number(
                instruction, [recipe for _, recipe in self._memory[instruction]], None
            )  # loads are checked
            self.chosen.add(instruction)
        elif sources:
            names_copy = instruction.op == op.ImageTexelPointer and is_handle(instruction.pointer.type)
            if is_pointer_chain(instruction.op) or names_copy or not self.chosen.isdisjoint(sources):
                self.chosen.add(instruction)
        elif self.references.holds_fixed(instruction.type) and not is_reference:
            raise obstacle(instruction, "it is part of a composite that comes from outside the function")
        elif instruction.op != op.Variable and not effects.is_debug(instruction.op):
            self._review_use(instruction, is_reference)

    def _number(self, carrier: Instruction, recipes: list[Recipe], at_hand: set[Instruction] | None) -> None:
        """Every root has to be `at_hand` wherever the carrier is used."""
        for recipe in recipes:
            if recipe.op == op.ImageTexelPointer:
                raise obstacle(carrier, "it points to a texel")
            if at_hand is not None:
                for root in recipe.roots():
                    if not is_global_variable(root) and root not in (at_hand or ()):
                        raise obstacle(
                            carrier, f"it may come from {root!r}, which is no variable of its function"
                        )
            self.numbers.setdefault(recipe, len(self.numbers))

    def _review_use(self, use: Instruction, gives_reference: bool) -> None:
        if (
            use.op == op.Store
            and self.references.holds_fixed(use.stored.type)
            and not self.is_holder(use.pointer)
        ):
            raise obstacle(use, "it is stored in memory that others can see")
        chosen = [each for each in use.operands if each in self.chosen]
        is_comparison = use.op in families.POINTER_COMPARISONS
        if is_comparison and any(recipe.is_stepped for each in chosen for recipe in self.of(each)):
            raise obstacle(use, "it is compared after a step outside its array")
        if not chosen or is_comparison:
            return
        if gives_reference or effects.is_terminator(use.op) or use.op == op.FunctionCall:
            raise obstacle(use, "its user cannot be repeated for each candidate")
        if use.op != op.Store and any(self.is_holder(each) for each in chosen):
            raise obstacle(use, "the variable that holds it is not just loaded and stored")
        first = self.of(chosen[0])
        if use.op == op.ImageQueryLod and len(first) > 1 and any(each.slot_count() for each in first):
            raise obstacle(use, "the level is asked of one of several textures with computed indices")
        _check_count(
            use, math.prod([len(self._values[each]) for each in chosen[: 1 if use.op == op.Store else None]])
        )


def _check_count(place: Instruction, count: int) -> None:
    if count > MAX_CANDIDATES:
        raise obstacle(place, f"it has more than {MAX_CANDIDATES} candidates")


def _add(known: dict[Holding, None], holdings: list[Holding]) -> bool:
    before = len(known)
    known.update(dict.fromkeys(holdings))
    return len(known) > before


def _at(path: Path, holdings: list[Holding]) -> list[Holding]:
    """What the part at `path` holds, given what the whole does."""
    return [(where[len(path) :], recipe) for where, recipe in holdings if where[: len(path)] == path]


def _below(path: Path, holdings: list[Holding]) -> list[Holding]:
    """The reverse of `_at`."""
    return [(path + where, recipe) for where, recipe in holdings]


def _collapsed(whole: Instruction, indices: tuple[int, ...]) -> Path:
    path: list[int] = []
    for index in indices:
        path.append(index if whole.op == op.TypeStruct else _ANY_ELEMENT)
        whole = types.part_type(whole, index)
    return tuple(path)


def _path_of(pointer: Recipe) -> Path:
    steps = [each.bits if isinstance(each, Instruction) else 0 for each in pointer.parts[1:]]
    return _collapsed(pointer.root.type.pointee, tuple(steps))
