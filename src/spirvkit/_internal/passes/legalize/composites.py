"""Copying and choosing whole composites, which before SPIR-V 1.4 goes part by part."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.spec import grammar, op

_LARGEST_COPY: Final = 1 << 16  # scalars, vectors and matrices in a value that is copied part by part
_DEEPEST_COPY: Final = 255  # levels of such a value


def copy_logically(
    builder: Builder, value: Instruction, wanted: Instruction, place: Instruction
) -> Instruction:
    """The value as a type of the same shape, in the module's version. A refusal names `place`."""
    if builder.module.version >= grammar.V1_4:
        return builder.emit(op.CopyLogical, wanted, [value])
    _check_size(wanted, place)
    return _copy(builder, value, wanted)


def select_by_parts(
    builder: Builder, condition: Instruction, if_true: Instruction, if_false: Instruction, place: Instruction
) -> Instruction:
    """With one boolean as the condition."""
    _check_size(if_true.type, place)
    return _select(builder, condition, if_true, if_false)


def _check_size(value_type: Instruction, place: Instruction) -> None:
    pending = [(value_type, 1, 0)]
    total = 0
    while pending:
        part, count, depth = pending.pop()
        total += count
        if (
            total > _LARGEST_COPY
            or depth > _DEEPEST_COPY
            or (part.op == op.TypeArray and types.part_count(part) == types.UNKNOWN)
        ):
            raise UnsupportedError(
                diagnose(
                    "version-too-old",
                    place,
                    "before SPIR-V 1.4 this goes part by part, and it is too large or sized by a "
                    "specialization constant",
                    "use a loop or --freeze-spec-const",
                )
            )
        if part.op == op.TypeArray:
            pending.append((part.element, count * types.part_count(part), depth + 1))
        elif part.op == op.TypeStruct:
            pending += [(member, count, depth + 1) for member in part.operands]


def _copy(builder: Builder, value: Instruction, wanted: Instruction) -> Instruction:
    if value.type is wanted:
        return value
    parts = [
        _copy(builder, builder.extract(value, index), types.part_type(wanted, index))
        for index in range(types.part_count(wanted))
    ]
    return builder.construct(wanted, parts)


def _select(
    builder: Builder, condition: Instruction, if_true: Instruction, if_false: Instruction
) -> Instruction:
    count = types.part_count(if_true.type)
    if if_true.type.op == op.TypeVector:
        condition = builder.construct(builder.module.vector_type(condition.type, count), [condition] * count)
    elif count != types.UNKNOWN:
        parts = [
            _select(builder, condition, builder.extract(if_true, index), builder.extract(if_false, index))
            for index in range(count)
        ]
        return builder.construct(if_true.type, parts)
    return builder.select(condition, if_true, if_false)
