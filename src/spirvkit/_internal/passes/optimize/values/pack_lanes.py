"""Do with one vector operation what the code does to each lane of a vector by itself.

    %x = OpFMul %float %v_x %s                      %p = OpVectorTimesScalar %v3 %v %s
    %y = OpFMul %float %v_y %s              =>      %x = OpCompositeExtract %float %p 0
    %z = OpFMul %float %v_z %s                      ...

`vectorize` works back from a vector that is built. This works forward from one that is taken apart, so it
also finds what goes on in scalars, as the matrix products of rust-gpu do. It saves bytes, not time.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.uses import users
from spirvkit._internal.context import Context
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_BINARY: Final = (op.FAdd, op.FSub, op.FMul, op.FDiv)
_LEAST_LANES: Final = 3  # of a wider vector, whose last lane is then computed in vain


class _Pack:
    """A vector: a part of a value, or an operation on other packs and scalars."""

    def __init__(self, vector_type: Instruction, operands: list[_Pack | Instruction]) -> None:
        self.type = vector_type
        self.operands = operands
        self.path: tuple[int, ...] | None = None  # into its one operand, if it is a part
        self.lanes: dict[int, Instruction] = {}
        self.value: Instruction | None = None
        self.group = self  # packs that feed each other pay, or do not, together
        self.saving = 0  # in instructions

    def leader(self) -> _Pack:
        leader = self
        while leader.group is not leader:
            leader.group = leader.group.group
            leader = leader.group
        return leader


def pack_lanes(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if _pack_in(module, each)]


def _pack_in(module: Module, function: Function) -> bool:
    packings = [
        each for each in [_Packing(module, function, block) for block in function.blocks] if each.packs
    ]
    users_of = users(function) if packings else {}
    return len([each for each in packings if each.apply(users_of)]) > 0


class _Packing:
    def __init__(self, module: Module, function: Function, block: Block) -> None:
        self._builder = Builder(module, function, block)
        self._places: dict[Instruction, tuple[_Pack, int]] = {}  # the pack and the lane of a scalar
        self._parts: dict[object, _Pack] = {}
        self.packs: list[_Pack] = []
        depths: dict[Instruction, int] = {}
        layers: list[list[Instruction]] = []
        for each in block.body:
            if each.op in _BINARY and each.type.op == op.TypeFloat and not each.decorations:
                depth = depths[each] = max([depths.get(operand, -1) for operand in each.operands]) + 1
                if depth == len(layers):
                    layers.append([])
                layers[depth].append(each)
        for layer in layers:
            self._pack(layer)

    def _place_of(self, value: Instruction) -> tuple[_Pack, int] | None:
        if value not in self._places and value.op == op.CompositeExtract:
            path = value.literals[:-1]
            vector_type = types.type_at(value.operand.type, path)
            if vector_type.op == op.TypeVector:
                part = self._parts.setdefault((value.operand, path), _Pack(vector_type, [value.operand]))
                part.path = path
                part.lanes[value.literals[-1]] = value
                self._places[value] = (part, value.literals[-1])
        return self._places.get(value)

    def _pack(self, layer: list[Instruction]) -> None:
        """An operation may fit several packs. Those with more vectors, then more lanes, choose first."""
        options: dict[object, _Pack] = {}
        for each in layer:
            for lane, vector_type, operands in self._readings(each):
                options.setdefault((each.op, *operands), _Pack(vector_type, operands)).lanes.setdefault(
                    lane, each
                )
        for pack in sorted(options.values(), key=_preference):
            pack.lanes = {lane: each for lane, each in pack.lanes.items() if each not in self._places}
            if len(pack.lanes) >= min(types.lanes(pack.type), _LEAST_LANES):
                self._places.update({each: (pack, lane) for lane, each in pack.lanes.items()})
                self.packs.append(pack)

    def _readings(self, operation: Instruction) -> list[tuple[int, Instruction, list[_Pack | Instruction]]]:
        left, right = operation.operands
        first, second = self._place_of(left), self._place_of(right)
        found: list[tuple[int, Instruction, list[_Pack | Instruction]]] = []
        if (
            first is not None
            and second is not None
            and first[1] == second[1]
            and first[0].type is second[0].type
        ):
            found.append((first[1], first[0].type, [first[0], second[0]]))
        if first is not None:
            found.append((first[1], first[0].type, [first[0], right]))
        if second is not None:
            found.append(
                (
                    second[1],
                    second[0].type,
                    [second[0], left] if operation.op == op.FMul else [left, second[0]],
                )
            )
        return found

    def apply(self, users_of: dict[Instruction, list[Instruction]]) -> bool:
        self._weigh(users_of)
        if all(each.leader().saving <= 0 for each in self.packs):
            return False
        builder = self._builder
        body, builder.block.body = builder.block.body, []
        for each in body:
            place = self._places.get(each)
            if place is not None and place[0].path is None and place[0].leader().saving > 0:
                builder.location = each.location
                each.become(op.CompositeExtract, [self._value_of(place[0], each.op)], (place[1],))
            builder.keep(each)
        return True

    def _weigh(self, users_of: dict[Instruction, list[Instruction]]) -> None:
        fed: set[tuple[_Pack, Instruction]] = set()  # the users that take the whole pack instead
        for pack in self.packs:
            is_product = next(iter(pack.lanes.values())).op == op.FMul
            pack.saving = len(pack.lanes) - 1
            for operand in pack.operands:
                if isinstance(operand, _Pack):
                    operand.leader().group = pack.leader()
                    fed.update([(operand, each) for each in pack.lanes.values()])
                elif not is_product:
                    pack.saving -= 1
        for pack in [*self._parts.values(), *self.packs]:
            kept = [
                each
                for each in pack.lanes.values()
                if any((pack, user) not in fed for user in users_of.get(each, []))
            ]
            pack.saving += (
                -len(kept) if pack.path is None else len(pack.lanes) - len(kept) - len(pack.path[:1])
            )
        for pack in [*self._parts.values(), *self.packs]:
            if pack.leader() is not pack:
                pack.leader().saving += pack.saving

    def _value_of(self, pack: _Pack, opcode: int) -> Instruction:
        """It is made at its first lane, where all that it needs is at hand."""
        if pack.value is not None:
            return pack.value
        builder = self._builder
        operands = [
            self._value_of(each, op.Nop) if isinstance(each, _Pack) else each for each in pack.operands
        ]
        if pack.path is not None:
            pack.value = builder.extract(operands[0], *pack.path)
        elif opcode == op.FMul and operands[1].type is not pack.type:
            pack.value = builder.emit(op.VectorTimesScalar, pack.type, operands)
        else:
            count = types.lanes(pack.type)
            wide = [
                each if each.type is pack.type else builder.construct(pack.type, [each] * count)
                for each in operands
            ]
            pack.value = builder.emit(opcode, pack.type, wide)
        return pack.value


def _preference(pack: _Pack) -> tuple[int, int]:
    return -len([each for each in pack.operands if isinstance(each, _Pack)]), -len(pack.lanes)
