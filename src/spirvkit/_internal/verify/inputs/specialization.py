"""The settings of specialization constants under which a pair is run."""

import math
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from spirvkit._internal.analysis.layout import Layouter, is_address
from spirvkit._internal.analysis.spec_defaults import default_value, spec_number
from spirvkit._internal.analysis.workgroup_size import side_constants
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.device.job import Specialization
from spirvkit._internal.edit.clspv import required_sizes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import number_words
from spirvkit._internal.reflection.records import SpecConstant
from spirvkit._internal.spec import enums, op
from spirvkit._internal.verify.inputs.blocks import dtype_of
from spirvkit._internal.verify.instrument.dataflow import COMPARISONS
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.usage import spec_ids

Values = dict[int, int | float]
"""By id."""

_VARIATIONS, _MOST_VARIATIONS = 3, 6
_SMALL = 4  # A default up to this is a mode or a count. A larger one is a size, which others must fit.
_LARGE = 32
# By the number of sides that are left to the host.
_WORKGROUPS: dict[int, list[tuple[int, ...]]] = {1: [(64,), (128,), (256,)], 2: [(8, 8)], 3: [(8, 4, 2)]}
# What desktop GPUs and lavapipe all allow.
_MAX_WORKGROUP, _MAX_INVOCATIONS, _MAX_WORKGROUP_BYTES = (1024, 1024, 64), 1024, 1 << 15
_MAX_LENGTH = 1 << 13
_OWN_MEMORY = (enums.StorageClass.Private, enums.StorageClass.Workgroup)


@dataclass(frozen=True)
class Setting:
    constants: tuple[Specialization, ...] = ()
    invocations: int | None = None  # in a workgroup


def specializations(
    declared: Sequence[SpecConstant], values: Mapping[int, SpecValue]
) -> tuple[Specialization, ...]:
    by_id = {constant.id: constant for constant in declared}
    return tuple(
        _set(each, spec_number(id, values[id], each.type.kind == "float"))
        for id, each in sorted(by_id.items())
        if id in values
    )


def settings(entry: Entry, given: Mapping[int, SpecValue], frozen: Collection[int]) -> list[Setting]:
    """First the defaults, then sizes such as a host would choose, then variations on those.

    Constants that are `given` or `frozen` stay, as do those that size something which the host must match.
    """
    declared = entry.runnable.reflection.spec_constants
    if not declared:
        return [Setting()]
    module = _Specializer(entry)
    pinned: Values = {each.id: each.value for each in specializations(declared, given)}
    kept = {*pinned, *frozen, *module.fixed_ids}
    # Of two constants with one id, the larger default is the meant one: glslang gives a workgroup size 1.
    free = {each.id: each for each in sorted(declared, key=lambda each: each.default) if each.id not in kept}
    disputed = {each.id for each in declared if each.id in free and each.default != free[each.id].default}
    real = pinned | {id: free[id].default for id in disputed}
    real |= {
        id: size for id, size in module.workgroup_sizes(real).items() if id in free and free[id].default == 1
    }
    real = module.nearest(pinned, real)

    steering = spec_ids(entry.usage.steering)
    choices = {
        id: _choices(
            each, real.get(id, each.default), index, module.keys(id), id in steering | module.size_ids
        )
        for index, (id, each) in enumerate(sorted(free.items()))
    }
    count = min(max(map(len, choices.values()), default=0), _MOST_VARIATIONS)
    variations = [
        module.nearest(real, real | {id: each[number % len(each)] for id, each in choices.items()})
        for number in range(count)
    ]
    if entry.info.stage == "compute":
        sizes = {
            id: int(real.get(id, each.default)) for id, each in free.items() if each.type.kind != "float"
        }
        variations.append(module.nearest(real, real | _quartered(sizes)))
    found: dict[Setting, None] = {}
    for values in (pinned, real, *variations):
        changes = {
            id: value
            for id, value in values.items()
            if id in pinned or id in disputed or value != free[id].default
        }
        found[Setting(specializations(declared, changes), module.invocations(values))] = None
    return list(found)


def _quartered(sizes: Mapping[int, int]) -> Values:
    """Smaller tiles run faster and fill sooner, and a subgroup of 32 becomes one of 8, as lavapipe has."""
    large = {each for each in sizes.values() if each >= _LARGE and each % 4 == 0}
    logarithms = {each.bit_length() - 1 for each in large if each.bit_count() == 1} - {8}  # 8 is a size
    return {
        id: size // 4 if size in large else size - 2
        for id, size in sizes.items()
        if size in large | logarithms
    }


def _set(constant: SpecConstant, value: int | float) -> Specialization:
    if constant.type.kind == "bool":
        return Specialization(constant.id, "I", int(bool(value)))
    dtype = np.dtype(dtype_of(constant.type))
    # Through the bits, so that -1 and 0xFFFFFFFF both suit either signedness.
    number = np.array(value, dtype) if dtype.kind == "f" else np.array(int(value) % 2**64, "u8").astype(dtype)
    return Specialization(constant.id, dtype.char, number.item())


def _choices(
    constant: SpecConstant, usual: int | float, index: int, keys: list[int], is_positive: bool
) -> Sequence[int | float]:
    """Its value in each variation. Sizes change only in the last, and all alike, so that they still fit."""
    if constant.type.kind == "bool":
        return [bool(usual) != (number == 0 or (number + index) % 2 == 0) for number in range(_VARIATIONS)]
    if constant.type.kind == "float":
        return [(usual or 1.0) * factor for factor in (0.5, 0.75, 0.25)]
    if usual > _SMALL and (is_positive or not keys):
        return [usual] * (_VARIATIONS - 1) + [usual * 2]
    small = [value for value in range(is_positive, is_positive + _VARIATIONS + 1) if value != usual]
    others = [*(key for key in keys if key != usual and key >= is_positive), *np.roll(small, -index).tolist()]
    return list(dict.fromkeys(others))[: max(len(keys), _VARIATIONS)]


class _Specializer:
    """A copy of a module in which constants are set, to see what follows from them."""

    def __init__(self, entry: Entry) -> None:
        self._module = module = entry.copy()
        self._entry_point = entry_point = module.entry_points[0]
        self._settable = {each: each.clone() for each in module.globals if each.has(enums.Decoration.SpecId)}
        self._workgroup = side_constants(module, entry_point.function)
        self._lengths = [each.length for each in module.globals if each.op == op.TypeArray]
        self.size_ids = spec_ids(self._lengths + self._workgroup)
        shared = [each.type for each in module.variables() if each.storage_class not in _OWN_MEMORY]
        shared += filter(is_address, module.globals)
        shapes = [
            each for pointer in shared if pointer.operands for each in types.nested_types(pointer.pointee)
        ]
        shapes += [each for each in module.globals if each.op == op.TypeCooperativeMatrixKHR]
        self._is_compute = entry.info.stage == "compute"
        fixed = [operand for each in shapes for operand in each.operands]
        self.fixed_ids = spec_ids(fixed if self._is_compute else fixed + self._workgroup)
        self._code = [
            *module.globals,
            *(each for function in module.functions for each in function.instructions()),
        ]

    def workgroup_sizes(self, others: Values) -> Values:
        """For the sides that a constant sets: what clspv's reflection requires, or else usual ones."""
        ids = [each.decoration_value(enums.Decoration.SpecId) for each in self._workgroup]
        required = required_sizes(self._module).get(self._entry_point.function)
        if required is not None:
            return {id: side for id, side in zip(ids, required, strict=False) if id is not None}
        open_ids = [id for id in ids if id is not None]
        usual: list[Values] = [
            dict(zip(open_ids, each, strict=True)) for each in _WORKGROUPS.get(len(open_ids), [()])
        ]
        return min(usual, key=lambda sizes: len(self._flaws(others | sizes)))

    def keys(self, spec_id: int) -> list[int]:
        """The values that the code tests a constant for."""
        keys: list[int] = []
        masks: list[int] = []
        shifts: dict[Instruction, int] = {}  # the constant, and what it is when shifted right
        for each in self._code:
            if each.decoration_value(enums.Decoration.SpecId) == spec_id:
                shifts[each] = 0
            shift = next((shifts[operand] for operand in each.operands if operand in shifts), None)
            if shift is None:
                continue
            opcode = each.wrapped_op if each.op == op.SpecConstantOp else each.op
            others = [operand.bits for operand in each.operands if constants.is_scalar(operand)]
            if opcode == op.ShiftRightLogical and others and each.operand in shifts:
                shifts[each] = shift + others[0] % 64
            elif opcode == op.Switch:
                keys += [bits << shift for bits in each.literals]
            elif opcode == op.BitwiseAnd and others:
                masks.append(others[0] << shift)
                keys.append(masks[-1])
            elif opcode in COMPARISONS:
                keys += [(bits + (opcode not in (op.IEqual, op.INotEqual))) << shift for bits in others]
        flags = [each for each in masks if each.bit_count() == 1]
        together = [reduce(operator.or_, each) for each in (flags, masks) if each]
        return list(dict.fromkeys(together + keys))

    def nearest(self, start: Values, wanted: Values) -> Values:
        """`wanted`, or as many of its changes as leave the module fit to run."""
        flaws = self._flaws(start)
        if self._flaws(wanted) <= flaws:
            return wanted
        for id, value in wanted.items():
            if start.get(id) != value and self._flaws(start | {id: value}) <= flaws:
                start = start | {id: value}
        return start

    def invocations(self, values: Values) -> int | None:
        self._apply(values)
        return math.prod(map(_value, self._workgroup)) if self._is_compute and self._workgroup else None

    def _apply(self, values: Values) -> None:
        for constant, default in self._settable.items():
            value = values.get(constant.decoration_value(enums.Decoration.SpecId) or 0)
            if value is None or constant.type.op == op.TypeFloat:
                constant.become(default.op, [], default.literals)
            elif constant.type.op == op.TypeBool:
                constant.op = op.SpecConstantTrue if value else op.SpecConstantFalse
            else:
                constant.literals = number_words(constant.type, int(value) % 2**constant.type.width)

    def _flaws(self, values: Values) -> set[object]:
        self._apply(values)
        flaws: set[object] = {each for each in self._lengths if not 0 < _value(each) <= _MAX_LENGTH}
        for each in self._module.globals:
            divides = each.op == op.SpecConstantOp and op.UDiv <= each.wrapped_op <= op.SMod
            if divides and not _value(each.operands[1]):
                flaws.add(each)
            # Such as the rows that a workgroup loads at once. A loop that steps by none is endless.
            if divides and each.wrapped_op <= op.SDiv and not _value(each):
                flaws.add((each, "is zero"))
        sides = [_value(each) for each in self._workgroup]
        if not 0 < math.prod(sides) <= _MAX_INVOCATIONS or any(map(operator.gt, sides, _MAX_WORKGROUP)):
            flaws.add("workgroup")
        shared = [
            each for each in self._module.variables() if each.storage_class == enums.StorageClass.Workgroup
        ]
        size = sum(_packed_size(each.type.pointee) for each in shared if each.op == op.Variable)
        return flaws.union(range(_MAX_WORKGROUP_BYTES, min(size, 1 << 20), 1 << 10))


def _value(constant: Instruction) -> int:
    """0 where it is undefined."""
    try:
        return default_value(constant)
    except UnsupportedError:
        return 0


def _packed_size(held: Instruction) -> int:
    count = 1
    while held.op == op.TypeArray:
        count, held = count * _value(held.length), held.element
    return count * Layouter(scalar=True).padded_size(held)
