"""Refuse what WebGPU has but naga 29 cannot read from SPIR-V, unless the module is for Tint alone.

That is the sample mask, the number of a texture's layers, operations on quads, and the result of a
compare-exchange. naga's size of a texture has no lane for the layers, so where no code reads that lane a zero
takes its place.

    vec3(textureSize(layers, 0)).xy     =>     vec3(ivec3(textureSize(layers, 0).xy, 0)).xy
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.uses import find, users
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check.webgpu.refusal import first_use
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Value, replace
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction, diagnose
from spirvkit._internal.ir.images import SIZE_QUERIES, handle_of, image_type_of
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration
from spirvkit._internal.spec.families import SUBGROUP_OPCODES

_LAYERS: Final = 2  # the lane of a size
_Lane = tuple[Instruction, int]


def close_naga_gaps(module: Module, context: Context) -> bool:
    for variable in module.variables():
        if variable.decoration_value(Decoration.BuiltIn) == BuiltIn.SampleMask:
            raise _gap(first_use(module, variable), "the sample mask", "set the pipeline's mask")
    for each in find(module, frozenset([op.GroupNonUniformQuadBroadcast, op.GroupNonUniformQuadSwap])):
        raise _gap(each, "operations on quads", "use shuffles")
    sizes: set[Instruction] = set()
    for function in module.functions:
        suspects = [each for block in function.blocks for each in block.body if _is_suspect(each)]
        users_of = users(function) if suspects else {}
        followed: set[_Lane] = set()
        for each in suspects:
            if each.op != op.AtomicCompareExchange:
                if _are_layers_read(each, users_of, followed):
                    raise _gap(each, "the number of a texture's layers", "pass the number in a uniform")
                sizes.add(each)
            elif each in users_of:
                raise _gap(each, "the result of a compare-exchange", "use another atomic operation")
    changes = [replace(module, sizes, _without_layers), *map(_copy_subgroup_operands, module.functions)]
    return any(changes)


def _copy_subgroup_operands(function: Function) -> bool:
    """naga panics if a subgroup operation takes a value from a construct that has ended."""
    changed = False
    for block in function.blocks[1:]:
        if any(each.op in SUBGROUP_OPCODES for each in block.body):
            at_hand, body, block.body = set(block.body), block.body, []
            for each in body:
                if each.op in SUBGROUP_OPCODES:
                    for position, value in enumerate(each.operands):
                        is_constant = effects.is_constant(value.op) or effects.is_spec_constant(value.op)
                        if not is_constant and value not in at_hand:
                            each.operands[position] = Instruction(
                                op.CopyObject, value.type, [value], (), each.location
                            )
                            block.body.append(each.operands[position])
                            changed = True
                block.body.append(each)
    return changed


def _gap(place: Instruction, construct: str, remedy: str) -> UnsupportedError:
    return UnsupportedError(
        diagnose(
            "naga-cannot-read",
            place,
            f"naga cannot read {construct} from SPIR-V",
            f"{remedy}, or pass --feature tint if only Tint will read the module",
        )
    )


def _is_suspect(instruction: Instruction) -> bool:
    if instruction.op in SIZE_QUERIES:
        return image_type_of(handle_of(instruction).type).is_arrayed
    return instruction.op == op.AtomicCompareExchange


def _are_layers_read(
    size: Instruction, users_of: dict[Instruction, list[Instruction]], followed: set[_Lane]
) -> bool:
    pending = [(size, _LAYERS)]
    while pending:
        value, lane = current = pending.pop()
        if current in followed:
            continue
        followed.add(current)
        for user in users_of.get(value, []):
            if user.op == op.VectorShuffle:
                pending += [(user, each) for each in _shuffled_to(user, value, lane)]
            elif user.op == op.Phi or effects.is_lanewise(user.op):
                pending.append((user, lane))
            elif user.op != op.CompositeExtract or user.lane == lane:
                return True
    return False


def _shuffled_to(shuffle: Instruction, value: Instruction, lane: int) -> list[int]:
    first, second = shuffle.operands
    sources = [
        lane + start for each, start in ((first, 0), (second, types.lanes(first.type))) if each is value
    ]
    return [position for position, source in enumerate(shuffle.literals) if source in sources]


def _without_layers(code: Code, size: Instruction) -> Value:
    return code.keep(size.clone()).resized(_LAYERS).resized(_LAYERS + 1)
