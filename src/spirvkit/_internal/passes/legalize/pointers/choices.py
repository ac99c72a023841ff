"""A reference as numbers: a tag that says which recipe it follows, and the indices that fill the slots."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from spirvkit._internal.emit import BOOL, Code, Value, select
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.pointers.recipes import (
    NULL,
    Recipe,
    Slot,
    derive,
    distance_of,
    steps_last_slot,
)
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability


class Case(NamedTuple):
    recipe: Recipe
    fillers: list[Instruction]


class Choice(NamedTuple):
    """The case for each value of the tag. With one case, the tag means nothing."""

    tag: Instruction
    cases: dict[int, Case]


def index_type(module: Module) -> Instruction:
    """Indices that meet in a slot must have one type."""
    return module.uint_type(64 if Capability.Shader64BitIndexingEXT in module.capabilities else 32)


def as_index(builder: Builder, value: Instruction) -> Instruction:
    """SPIR-V takes every index as signed."""
    return Code(builder).value(value).signed.to(index_type(builder.module)).instruction


def combinations(builder: Builder, choices: list[Choice]) -> tuple[Instruction, dict[int, list[Case]]]:
    """One tag for several choices, and the case that each takes for every value of it."""
    tag = choices[0].tag
    combined = {number: [case] for number, case in choices[0].cases.items()}
    for choice in choices[1:]:
        if len(combined) == 1 or len(choice.cases) <= 1:
            pairs = itertools.product(combined.items(), choice.cases.items())
            follows_last = len(combined) == 1
            tag = choice.tag if follows_last else tag
            combined = {
                last if follows_last else first: [*cases, case] for (first, cases), (last, case) in pairs
            }
        else:
            spread = max(choice.cases) + 1
            tag = (Code(builder).value(tag) * spread + choice.tag).instruction
            pairs = itertools.product(combined.items(), choice.cases.items())
            combined = {first * spread + last: [*cases, case] for (first, cases), (last, case) in pairs}
    return tag, combined


def derived(builder: Builder, instruction: Instruction, sources: list[Choice]) -> Choice:
    """The choice that an access chain, a load of a handle or the like makes from those of its sources."""
    tag, combined = combinations(builder, sources)
    distance = distance_of(instruction)
    cases: dict[int, Case] = {}
    for number, taken in combined.items():
        recipe, added = derive(instruction, [each.recipe for each in taken])
        fillers = [] if recipe is NULL else [filler for each in taken for filler in each.fillers]
        if distance is not None and fillers and steps_last_slot(instruction, taken[0].recipe):
            fillers[-1] = builder.binary(op.IAdd, as_index(builder, fillers[-1]), as_index(builder, distance))
        cases[number] = Case(recipe, fillers + added)
    return Choice(tag, cases)


def by_case(
    builder: Builder, choice: Choice, values: dict[int, Instruction], result_type: Instruction
) -> Instruction:
    """The value that goes with the tag. Where a case has none, any will do."""
    if not values:
        return builder.module.undef(result_type)
    default = result = next(iter(values.values()))
    for number, value in values.items():
        if value is not default:
            result = builder.select(_takes(Code(builder), choice, number).instruction, value, result)
    return result


def _takes(code: Code, choice: Choice, number: int) -> Value:
    return code.value(True, BOOL) if len(choice.cases) == 1 else code.value(choice.tag) == number


def compared(builder: Builder, comparison: Instruction, left: Choice, right: Choice) -> Instruction:
    """The result of `OpPtrEqual`, `OpPtrNotEqual` or `OpPtrDiff`."""
    code = Code(builder)
    if comparison.op == op.PtrDiff:
        difference = code.value(_last_index(builder, left)) - _last_index(builder, right)
        return difference.signed.to(comparison.type).instruction
    equal = code.value(False, BOOL)
    for (first, one), (second, other) in itertools.product(left.cases.items(), right.cases.items()):
        pairs = _indices_to_compare(one, other)
        if pairs is not None:
            both = _takes(code, left, first) & _takes(code, right, second)
            for pair in pairs:
                index, other_index = code.values([as_index(builder, each) for each in pair])
                both = select(both, index == other_index, both)  # the slots of another case may be undefined
            equal |= both
    return (equal if comparison.op == op.PtrEqual else ~equal).instruction


def _last_index(builder: Builder, choice: Choice) -> Instruction:
    """A difference is defined only within one array."""
    last = {
        number: as_index(builder, case.fillers[-1]) for number, case in choice.cases.items() if case.fillers
    }
    return by_case(builder, choice, last, index_type(builder.module))


def _indices_to_compare(one: Case, other: Case) -> list[tuple[Instruction, Instruction]] | None:
    """None if the two never point to the same place."""
    if one.recipe.parts[:1] != other.recipe.parts[:1] or len(one.recipe.parts) != len(other.recipe.parts):
        return None
    return list(zip(_indices(one), _indices(other), strict=True))


def _indices(case: Case) -> list[Instruction]:
    fillers = iter(case.fillers)
    steps = [each for each in case.recipe.parts[1:] if not isinstance(each, Recipe)]
    return [next(fillers) if isinstance(each, Slot) else each for each in steps]
