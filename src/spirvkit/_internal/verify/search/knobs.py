"""The inputs that a shader reads, one by one, with what each is used for and values that suit that use."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.pointers import handle_behind, is_local, locate
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.reflection.records import DataType
from spirvkit._internal.spec import effects, enums, op
from spirvkit._internal.verify.inputs.blocks import dtype_of
from spirvkit._internal.verify.inputs.data import GROUPS, HEAP, INPUTS, PUSH_CONSTANTS, Key, Knob, Span
from spirvkit._internal.verify.instrument.dataflow import COMPARISONS, WRITES, Dataflow
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.usage import GROUP_BUILTINS

_USUAL_SHIFTS, _LARGE = 12, 4096
_CHAINS = (op.AccessChain, op.InBoundsAccessChain)
_RIGHT_SHIFTS = (op.ShiftRightLogical, op.ShiftRightArithmetic)
_SHIFTS = (*_RIGHT_SHIFTS, op.ShiftLeftLogical)
# What goes into these is a pattern of bits rather than an amount.
_SCRAMBLES = (
    *(op.BitwiseAnd, op.BitwiseXor, op.BitwiseOr, op.BitFieldSExtract, op.BitFieldUExtract, op.BitCount),
    *(op.UMulExtended, op.SMulExtended, op.ConvertFToS, op.ConvertFToU),
)


class Knobs:
    """`fixed` has the starts of the keys whose values the user gave."""

    def __init__(self, entry: Entry, fixed: Sequence[Key]) -> None:
        functions = reachable_functions([entry.entry_point.function])
        code = [each for function in functions for each in function.instructions()]
        self._entry, self._dataflow = entry, Dataflow(functions)
        self._read_by: dict[Instruction, list[Knob]] = {}
        for each in code:
            knobs = [knob for knob in self._knobs_of(each) if not any(map(knob.is_within, fixed))]
            if knobs:
                self._read_by[each] = knobs
        self.all = list(dict.fromkeys(knob for knobs in self._read_by.values() for knob in knobs))
        self._behind: dict[tuple[Instruction, ...], list[Knob]] = {}
        places = [locate(entry.runnable.module, each.pointer) for each in code if each.op in WRITES]
        self.addresses = tuple(
            index for each in places if not is_local(each.variable) for index in each.indices
        )
        self._divisors = self._amounts(
            each.operands[1] for each in code if each.op in effects.INTEGER_DIVISIONS
        )
        self._indices = self._amounts(index for each in code if each.op in _CHAINS for index in each.indices)
        self._bounds = self._amounts(
            side for each in code if each.op in COMPARISONS for side in each.operands
        )
        self._shift_counts = self._amounts(each.operands[1] for each in code if each.op in _SHIFTS)
        self._units: dict[Knob, list[int]] = {}  # the constants that each is divided by
        dividends: dict[int, list[Instruction]] = {}
        for each in code:
            if each.op in (op.UDiv, op.SDiv, *_RIGHT_SHIFTS) and constants.is_scalar(each.operands[1]):
                bits = each.operands[1].bits
                dividends.setdefault(1 << bits % 64 if each.op in _RIGHT_SHIFTS else bits, []).append(
                    each.operand
                )
        for unit, values in dividends.items():
            for knob in self._amounts(values) if 1 < unit <= 1 << 12 else ():
                self._units.setdefault(knob, []).append(unit)

    def behind(self, values: tuple[Instruction, ...]) -> list[Knob]:
        """Those that the values may depend on, the nearest first."""
        if values not in self._behind:
            self._behind[values] = self._among(self._dataflow.behind(values))
        return self._behind[values]

    def is_specialized(self, values: tuple[Instruction, ...]) -> bool:
        return any(effects.is_spec_constant(each.op) for each in self._dataflow.behind(values))

    def routes(self, value: Instruction) -> Iterator[tuple[Knob, list[Instruction]]]:
        """For each knob behind a value, the shortest line of instructions from the value to its load."""
        users, seen = self._dataflow.behind([value]), set()
        for source in users:
            for knob in self._read_by.get(source, ()):
                if knob not in seen:
                    seen.add(knob)
                    route = [source]
                    while user := users[route[-1]]:
                        route.append(user)
                    yield knob, route[::-1]

    def draw(self, knob: Knob, generator: random.Random, scale: int) -> Span | None:
        """Values that fit what the knob does. None leaves it to the profile."""
        if knob.key[0] == GROUPS:
            return Span.of(generator.choice((2, 2, 3)))
        if knob.dtype.startswith("f"):
            return None
        limits = np.iinfo(knob.dtype)
        is_amount = self._is_amount(knob)
        if not knob.is_single:
            if is_amount and limits.bits >= 32 and knob.start is not None:
                return Span(int(knob in self._divisors), generator.choice((2, 3, 7, 30)))
            return Span(int(limits.min), int(limits.max))
        if knob in self._shift_counts and generator.random() < 0.8:
            return Span.of(generator.randrange(_USUAL_SHIFTS))
        if not is_amount:
            small_bytes = int.from_bytes(
                bytes(generator.randrange(_USUAL_SHIFTS) for _ in range(limits.bits // 8))
            )
            return Span.of(
                generator.choice(
                    (generator.getrandbits(limits.bits), small_bytes, small_bytes, small_bytes & 7)
                )
            )
        if knob in self._units and generator.random() < 0.7:
            unit = generator.choice(self._units[knob])
            return Span.of(unit * _spread(generator, 2, max(4 * scale // unit, 8)))
        if knob in self._divisors:
            return Span.of(generator.randint(2, 5))
        return Span.of(_spread(generator, max(scale // 8, 2) if knob in self._bounds else 1, scale))

    def vary(self, knob: Knob, turns: Mapping[Knob, Span], generator: random.Random) -> Span | None:
        """Other values: near the present ones, or anew."""
        if knob.key[0] == GROUPS:
            return Span.of(generator.randint(1, 4))
        if knob.dtype.startswith("f"):
            size = generator.choice((0.0, 0.1, 1.0, 10.0, 100.0))
            return Span(generator.choice((-size, size / 8)), size)
        if not knob.is_single:
            return generator.choice(
                (Span(0, (1 << generator.randrange(12)) - 1), self.draw(knob, generator, 1))
            )
        value, choice = int(turns[knob].high) if knob in turns else 4, generator.random()
        if choice < 0.6 and not self._is_amount(knob):
            return Span.of(_with_other_field(value, np.dtype(knob.dtype).itemsize, generator))
        if choice < 0.15:  # A stride is often a product of sizes.
            sizes = [int(span.high) for each, span in turns.items() if self._is_size(each)] or [value]
            return Span.of(min(math.prod(generator.choices(sizes, k=generator.choice((1, 2)))), _LARGE))
        if generator.random() < 0.3:
            return self.draw(knob, generator, generator.choice((8, 64, 512)))
        near = (
            0,
            1,
            2,
            value + 1,
            max(value - 1, 0),
            value // 2,
            value // 8,
            value * 2,
            value * 4 + 1,
            value * 16,
        )
        return Span.of(generator.choice((*near, _spread(generator, 1, _LARGE))))

    def is_bound(self, knob: Knob) -> bool:
        return self._is_size(knob) and knob in self._bounds

    def _is_size(self, knob: Knob) -> bool:
        return knob.is_single and not knob.dtype.startswith("f") and self._is_amount(knob)

    def _is_amount(self, knob: Knob) -> bool:
        return knob in self._indices or knob in self._bounds or knob in self._divisors

    def _amounts(self, values: Iterable[Instruction]) -> set[Knob]:
        """The knobs whose size, rather than whose bits, these values follow."""

        def stops(value: Instruction) -> bool:
            is_unpacked = value.op == op.Bitcast and types.lanes(value.type) != types.lanes(
                value.operand.type
            )
            return value in self._read_by or value.op in _SCRAMBLES or value.op in COMPARISONS or is_unpacked

        integers = (each for each in values if types.scalar_of(each.type).op == op.TypeInt)
        return set(self._among(self._dataflow.behind(integers, stops)))

    def _among(self, values: Iterable[Instruction]) -> list[Knob]:
        return list(dict.fromkeys(knob for each in values for knob in self._read_by.get(each, ())))

    def _knobs_of(self, read: Instruction) -> Iterator[Knob]:
        if read.op in images.ACCESSES and types.scalar_of(read.type).op == op.TypeInt:
            for source in self._dataflow.behind([read.operand]):
                if source.has(enums.Decoration.Binding):
                    yield Knob(slot_of(source), _dtype(read))
        if read.op != op.Load or handle_behind(read.type):
            return
        place = locate(self._entry.runnable.module, read.pointer)
        root, path = (
            place.variable,
            [each.bits if constants.is_scalar(each) else None for each in place.indices],
        )
        is_number = types.scalar_of(read.type).op in (op.TypeInt, op.TypeFloat)
        if is_address(root.type) and is_number:
            yield Knob((HEAP,), _dtype(read))
        if root.op != op.Variable:
            return
        info = self._entry.info
        if root.decoration_value(enums.Decoration.BuiltIn) in GROUP_BUILTINS and info.stage == "compute":
            yield from (Knob((GROUPS, axis), "u4", 0) for axis in range(3) if path in ([], [None], [axis]))
        elif root.storage_class == enums.StorageClass.PushConstant and info.push_constants:
            yield from _scalars((PUSH_CONSTANTS,), info.push_constants.type, path, 0, ())
        elif root.has(enums.Decoration.Binding) and (block := self._entry.runnable.block_of(root)):
            held = root.type.pointee
            while types.is_array(held):
                held, path = held.element, path[1:]
            yield from _scalars(slot_of(root), block, path, 0, ())
        elif is_number:
            for each in self._entry.inputs:
                if each.variable is root and each.location is not None:
                    yield Knob((INPUTS, each.location), _dtype(read))


def _scalars(
    key: Key, held: DataType, path: list[int | None], start: int, steps: tuple[tuple[int, int | None], ...]
) -> Iterator[Knob]:
    """The numbers at the end of a path into a block. None in the path is any index."""
    index, rest = path[0] if path else None, path[1:]
    if held.kind in ("int", "uint", "float") and (held.kind, held.bits) != ("float", 8):
        yield Knob(key, dtype_of(held), start, steps)
    elif held.kind == "struct":
        for member in held.members if index is None else [held.members[index]]:
            yield from _scalars(key, member.type, rest, start + (member.offset or 0), steps)
    elif held.kind in ("array", "vector") and held.element:
        stride = held.stride or held.element.size or 0
        if index is None and held.kind == "array":
            yield from _scalars(key, held.element, rest, start, (*steps, (stride, held.count)))
        else:
            for each in range(held.count or 0) if index is None else [index]:
                yield from _scalars(key, held.element, rest, start + each * stride, steps)


def _dtype(value: Instruction) -> str:
    scalar = types.scalar_of(value.type)
    return ("f" if scalar.op == op.TypeFloat else "i" if scalar.signed else "u") + str(scalar.width // 8)


def _with_other_field(value: int, size: int, generator: random.Random) -> int:
    """A word that holds several small numbers or flags, with one of them changed."""
    if generator.random() < 0.3:
        return value ^ 1 << generator.randrange(8 * size)
    shift = 8 * generator.randrange(size)
    return value & ~(0xFF << shift) | generator.randrange(_USUAL_SHIFTS) << shift


def _spread(generator: random.Random, least: int, most: int) -> int:
    """Each order of magnitude is as likely."""
    return int(math.exp(generator.uniform(math.log(least), math.log(most + 1))))
