"""Pass less from each stage to the next.

An output that the next stage never reads goes. One that is a constant, or the same as another, is no
longer read, and so goes in the next round. Built-ins and transform feedback stay.

    vertex:    color = vec4(1);  uv2 = uv;  unread = f();       =>      uv = ...;
    fragment:  o = color * texture(t, uv + uv2);                        o = vec4(1) * texture(t, uv + uv);
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Program
from spirvkit._internal.edit.removal import remove_instructions, remove_variables
from spirvkit._internal.edit.stage_blocks import can_split, split_blocks
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import WHOLE, Instruction, decoration_set
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.across_stages.boundaries import Side, Varying, boundaries, check_fit, sides
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration

_SHARE_OUTPUTS: Final = ("tessellation-control", "mesh")  # among their invocations
_WRITE_ONCE: Final = ("vertex", "tessellation-evaluation")
_PLACEMENT: Final = (Decoration.Location, Decoration.Component)


def link_stages(program: Program) -> bool:
    changed = False
    for pair in boundaries(program):
        for step in (_split_blocks, _remove_unread, _propagate):
            changed = step(*sides(*pair)) or changed
    return changed


def is_captured(output: Varying) -> bool:
    """By transform feedback."""
    return output.has(Decoration.Offset) or any(each.value(Decoration.Stream) for each in output.parts)


def _split_blocks(outputs: Side, inputs: Side) -> bool:
    """A block fits only a block, so both sides split or neither does."""
    blocks = [[each for each in side.varyings if each.parts[0].member != WHOLE] for side in (outputs, inputs)]
    if not any(blocks) or any(is_captured(each) for each in blocks[0]):
        return False
    if not all(can_split(each.uses, each.parts[0].is_arrayed) for each in blocks[0] + blocks[1]):
        return False
    for side, own in zip((outputs, inputs), blocks, strict=True):
        split_blocks(side.module, [part for each in own for part in each.parts])
    return True


def _remove_unread(outputs: Side, inputs: Side) -> bool:
    # Declaring an input per sample turns on shading per sample.
    idle = [each for each in inputs.varyings if not (each.uses.accesses or each.has(Decoration.Sample))]
    if idle and not inputs.context.options.preserve_interface:
        _remove(inputs.module, idle)
        return True
    inputs.varyings = [each for each in inputs.varyings if each.uses.accesses]
    check_fit(outputs, inputs)
    unread = [
        each for each in outputs.varyings if inputs.at.keys().isdisjoint(each.cells) and not is_captured(each)
    ]
    only_written = [each for each in unread if all(use.op == op.Store for use in each.uses.accesses)]
    _remove(outputs.module, only_written)
    reread = [] if outputs.stage in _SHARE_OUTPUTS else [each for each in unread if each not in only_written]
    reread = [each for each in reread if each.parts[0].member == WHOLE and not each.uses.escapes()]
    make_private(outputs.module, [each.variable for each in reread])
    return len(only_written) + len(reread) > 0


def _remove(module: Module, varyings: list[Varying]) -> None:
    gone = {
        each
        for varying in varyings
        for each in [varying.variable, *varying.uses.pointers, *varying.uses.accesses]
    }
    if gone:
        for function in module.functions:
            remove_instructions(function, gone)
    remove_variables(module, [each.variable for each in varyings])


def _propagate(outputs: Side, inputs: Side) -> bool:
    module = inputs.module
    homes = {
        each: block
        for function in outputs.module.functions
        for block in function.blocks
        for each in block.body
    }
    firsts: dict[object, Varying] = {}
    constant: list[Instruction] = []
    changed = False
    for wanted in inputs.varyings:
        output = outputs.at.get(min(wanted.cells))
        if output is None or not (
            output.is_plain() and wanted.is_plain() and min(output.cells) == min(wanted.cells)
        ):
            continue
        if (
            not wanted.uses.accesses
            or wanted.uses.non_reads()
            or not wanted.cells.keys() <= output.cells.keys()
        ):
            continue
        values = _values_of(output)
        lanes = constants.lane_bits(values[0]) if len(set(values)) == 1 else None
        if lanes is not None and not wanted.has(Decoration.Sample) and _is_sized(wanted):
            value = constants.from_lanes(module, wanted.type, lanes[: types.lanes(wanted.type)])
            held = wanted.variable.type.pointee
            wanted.variable.operands = [
                value if held is wanted.type else module.composite(held, [value] * types.part_count(held))
            ]
            constant.append(wanted.variable)
        elif len(values) == 1 and output.uses.accesses and outputs.stage in _WRITE_ONCE:
            key = (
                values[0],
                homes[output.uses.accesses[0]],
                wanted.variable.type,
                _manner(output),
                _manner(wanted),
            )
            first = firsts.setdefault(key, wanted)
            if first is not wanted:
                wanted.variable.replace_with(first.variable)
                changed = True
    if changed:
        module.resolve()
    make_private(module, constant)
    return changed or len(constant) > 0


def _values_of(output: Varying) -> list[Instruction]:
    """All that it is given, if it is only ever stored whole. Where it is not written, it is undefined."""
    stores = output.uses.accesses
    if not all(each.op == op.Store and each.stored.type is output.type for each in stores):
        return []
    return [each.stored for each in stores] + output.variable.operands


def _is_sized(varying: Varying) -> bool:
    return not varying.parts[0].is_arrayed or types.part_count(varying.variable.type.pointee) > 0


def _manner(varying: Varying) -> object:
    """Its interpolation, precision and the like."""
    return decoration_set(
        tuple([each for each in varying.variable.decorations if each.kind not in _PLACEMENT])
    )
