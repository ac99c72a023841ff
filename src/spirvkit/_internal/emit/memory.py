"""Memory that an emulation adds or prepares: blocks that the host binds, and workgroup memory."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.emit import glsl
from spirvkit._internal.emit.flow import repeat, when
from spirvkit._internal.emit.places import Place
from spirvkit._internal.emit.values import Value
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration


def block_type(
    module: Module, name: str, members: Sequence[Instruction] | dict[str, Instruction], spacing: int = 4
) -> Instruction:
    """The struct of a buffer, whose members start `spacing` bytes apart. A dict names them."""
    block = module.struct_type([*members.values()] if isinstance(members, dict) else [*members], name)
    if isinstance(members, dict):
        block.member_names = dict(enumerate(members))
    block.decorate(Decoration.Block)
    for member in range(len(members)):
        block.decorate(Decoration.Offset, spacing * member, member=member)
    return block


def zero_together(place: Place, index: Value, workers: Value) -> None:
    """The first `workers` invocations share the outermost arrays, by `index`. A barrier must follow."""
    code, held = place.code, place.type
    is_alone = index.instruction is code.module.uint(0)

    def step(at: Value) -> tuple[Value, Value]:
        zero_together(place[at].pinned(), code.value(0), code.value(1))
        following = at + workers
        return following, following < length

    if held.op == op.TypeStruct:
        for member in [place[each].pinned() for each in range(len(held.operands))]:
            zero_together(member, index, workers)
    elif held.op == op.TypeArray:
        length = code.value(held.length).bitcast(index.type)
        if is_alone:
            repeat(index, step)
        else:
            with when(index < glsl.min(length, workers)):
                repeat(index, step)
    elif is_alone:
        place.store(constants.zero(code.module, held))
    else:
        with when(index == 0):
            place.store(constants.zero(code.module, held))
