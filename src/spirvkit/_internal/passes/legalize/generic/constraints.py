"""Which slots must have the same storage class. Each function is solved once, whatever its callers pass.

What is left open in a function's signature is a parameter of the function, which each call chooses anew.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import is_pointer_chain, steps
from spirvkit._internal.base.errors import InvalidModuleError, UnsupportedError
from spirvkit._internal.ir.core import Function, Instruction, diagnose
from spirvkit._internal.passes.legalize.generic.slots import Slots
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import StorageClass

CASTS: Final = (op.PtrCastToGeneric, op.GenericCastToPtr)


class Unknown:
    """A storage class, as a node of a union-find forest. `origin` is what fixed it."""

    def __init__(self, storage_class: int, origin: Instruction, is_global: bool = False) -> None:
        self.storage_class = storage_class
        self.origin = origin
        self.is_global = is_global
        self.parent: Unknown | None = None

    def root(self) -> Unknown:
        root = self
        while root.parent is not None:
            root = root.parent
        node = self
        while node.parent is not None:
            node.parent, node = root, node.parent
        return root


class Solution:
    """Of one function, or of the globals."""

    def __init__(self) -> None:
        self.values: dict[Instruction, list[Unknown]] = {}  # a function stands for its result
        self.open: list[Unknown] = []  # in the signature
        self.chosen: dict[Instruction, list[Unknown]] = {}  # by each call, for what is open in its callee
        # Each use of an undefined or null value has slots of its own. By user and position.
        self.placeholders: dict[tuple[Instruction, int], list[Unknown]] = {}


def is_placeholder(value: Instruction) -> bool:
    return value.op == op.Undef or value.op == op.ConstantNull


class Solver:
    def __init__(self, slots: Slots, declarations: list[Instruction]) -> None:
        self._slots = slots
        self.functions: dict[Function, Solution] = {}
        self.globals = self._current = Solution()
        self._solve(declarations, [])

    def solve(self, function: Function) -> None:
        """After its callees."""
        solution = self.functions[function] = self._current = Solution()
        signature = [function, *function.parameters]
        self._solve(function.instructions(), signature)
        for block in function.blocks:
            if block.terminator.op == op.ReturnValue:
                self._equate(self._of(function), self._operand(block.terminator, 0), block.terminator)
            for target in block.successors():
                for phi in target.phis:
                    if not is_placeholder(block.phi_inputs[phi]):
                        self._equate(self._of(phi), self._of(block.phi_inputs[phi]), phi)
        roots = dict.fromkeys([each.root() for value in signature for each in self._of(value)])
        solution.open = [r for r in roots if r.storage_class == StorageClass.Generic and not r.is_global]

    def _solve(self, instructions: list[Instruction], signature: list[Instruction]) -> None:
        for value in signature + instructions:
            if self._slots.declared(value.type):
                self._current.values[value] = self._fresh(value)
        for instruction in instructions:
            self._constrain(instruction)

    def _fresh(self, value: Instruction) -> list[Unknown]:
        is_global = self._current is self.globals
        return [Unknown(each, value, is_global) for each in self._slots.declared(value.type)]

    def _of(self, value: Instruction) -> list[Unknown]:
        return self._current.values.get(value) or self.globals.values.get(value) or []

    def _operand(self, user: Instruction, position: int) -> list[Unknown]:
        value = user.operands[position]
        if is_placeholder(value) and self._slots.declared(value.type):
            return self._current.placeholders.setdefault((user, position), self._fresh(value))
        return self._of(value)

    def _constrain(self, each: Instruction) -> None:
        opcode, own = each.op, self._of(each)
        given = [self._operand(each, position) for position in range(len(each.operands))]
        if opcode == op.FunctionCall:
            self._call(each, [own, *given[1:]])
        elif opcode == op.Variable and own:
            self._equate([Unknown(each.storage_class, each)], own[:1], each)
            for initializer in given:
                self._equate(own[1:], initializer, each)
        elif own or any(given):
            for first, second in self._equal_pairs(each, own, given):
                self._equate(first, second, each)

    def _equal_pairs(
        self, each: Instruction, own: list[Unknown], given: list[list[Unknown]]
    ) -> list[tuple[list[Unknown], list[Unknown]]]:
        opcode, part = each.op, self._slots.of_part
        if opcode == op.Load or opcode == op.Store:
            return [(given[0][1:], own if opcode == op.Load else given[1])]
        if opcode == op.CopyMemory:
            return [(given[0][1:], given[1][1:])]
        if opcode in (op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain, op.InBoundsPtrAccessChain):
            base = each.pointer.type.pointee
            path = steps(base, each.indices[int(is_pointer_chain(opcode)) :])
            numbers = [index.bits if held.op == op.TypeStruct else 0 for held, index in path]
            return [(own, given[0][:1] + given[0][1:][part(base, numbers)])]
        if opcode in (op.CopyObject, op.CopyLogical, op.Select, *CASTS):
            return [(own, operand) for operand in given[int(opcode == op.Select) :]]
        if opcode in families.POINTER_COMPARISONS:
            return [(given[0], given[1])]
        if opcode == op.Bitcast and own and given[0]:
            return [(own[:1], given[0][:1])]
        if opcode == op.ImageTexelPointer:
            return [(own, [Unknown(StorageClass.Image, each)])]
        if opcode in families.CONSTRUCTORS:
            return [(own[part(each.type, [index])], operand) for index, operand in enumerate(given)]
        if opcode == op.CompositeExtract:
            return [(own, given[0][part(each.operand.type, each.literals)])]
        if opcode == op.CompositeInsert:
            return [(own, given[1]), (own[part(each.type, each.literals)], given[0])]
        return []

    def _call(self, call: Instruction, given: list[list[Unknown]]) -> None:
        callee = self.functions[call.callee]
        chosen = {each: Unknown(StorageClass.Generic, call) for each in callee.open}
        self._current.chosen[call] = list(chosen.values())
        for value, passed in zip([call.callee, *call.callee.parameters], given, strict=True):
            roots = [each.root() for each in callee.values.get(value, [])]
            self._equate([chosen.get(each, each) for each in roots], passed, call)

    def _equate(self, first: list[Unknown], second: list[Unknown], where: Instruction) -> None:
        if len(first) != len(second):
            raise InvalidModuleError(diagnose("invalid-module", where, "its pointers and types do not fit"))
        for left, right in zip(first, second, strict=True):
            kept, joined = left.root(), right.root()
            # A root that is fixed or global stays one, so that the solutions of callees hold.
            if kept.storage_class == StorageClass.Generic and (
                joined.is_global or joined.storage_class != StorageClass.Generic
            ):
                kept, joined = joined, kept
            if joined.storage_class not in (StorageClass.Generic, kept.storage_class):
                message = f"one pointer would lead both to {_described(kept)} and to {_described(joined)}"
                advice = "choose between the values, not between pointers to them"
                raise UnsupportedError(diagnose("storage-class-conflict", where, message, advice))
            if kept is not joined:
                joined.parent = kept


def _described(fixed: Unknown) -> str:
    location = fixed.origin.location
    span = None if location is None else location.source
    place = "" if span is None else f" at {span.filename}:{span.line}"
    return f"{grammar.label('StorageClass', fixed.storage_class)} memory ({fixed.origin!r}{place})"
