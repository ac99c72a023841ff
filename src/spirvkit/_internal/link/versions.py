"""Bring all inputs to the highest version among them, respelling what that version forbids."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.edit.buffer_blocks import replace_buffer_blocks
from spirvkit._internal.ir.core import Block, Function, diagnose
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.link.unit import Unit
from spirvkit._internal.passes.legalize.local_layout import strip_local_layouts
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, Dim

# The last version of each opcode that went, and the one that does the same.
_RETIRED: Final = {
    op.AtomicCompareExchangeWeak: (grammar.V1_3, op.AtomicCompareExchange),
    op.LessOrGreater: (grammar.V1_5, op.FOrdNotEqual),
}


def raise_versions(units: list[Unit], context: Context) -> None:
    highest = max([unit.module.version for unit in units])
    for unit in units:
        module, own = unit.module, unit.module.version
        module.version = highest
        if own < grammar.V1_4 <= highest:
            replace_buffer_blocks(module)
        if own < grammar.V1_5 <= highest and module.is_shader:
            strip_local_layouts(module)
        if own < grammar.V1_6 <= highest:
            _unsample_buffers(module)
            _note_subgroup_size(unit, context)
            for function in module.functions:
                _separate_targets(function)
        if own < highest:
            for each in find(module, frozenset(_RETIRED)):
                last, successor = _RETIRED[each.op]
                each.op = successor if highest > last else each.op


def _unsample_buffers(module: Module) -> None:
    """A texel buffer may no longer be paired with a sampler, which it never used."""
    pairs = {
        each
        for each in module.globals
        if each.op == op.TypeSampledImage and ImageType(each.element).dim == Dim.Buffer
    }
    if not pairs:
        return
    for each in find(module, frozenset([op.SampledImage, op.Image])):
        if each.type in pairs or each.operand.type in pairs:
            each.become(op.CopyObject, [each.operand])  # which keeps a NonUniform
    for pair in pairs:
        pair.replace_with(pair.element)
    module.resolve()


def _note_subgroup_size(unit: Unit, context: Context) -> None:
    if context.target.spirv_version < grammar.V1_6:
        return  # the version comes down again
    for each in unit.module.variables():
        if each.decoration_value(Decoration.BuiltIn) == BuiltIn.SubgroupSize:
            message = f"{unit.name} is raised to SPIR-V 1.6, where the subgroup size may vary"
            advice = "use --target-env vulkan1.2"
            context.differs(diagnose("subgroup-size-varies", each, message, advice))


def _separate_targets(function: Function) -> None:
    """A conditional branch may no longer have one block as both of its targets."""
    blocks: list[Block] = []
    for block in function.blocks:
        blocks.append(block)
        if block.terminator.op != op.BranchConditional or len(block.successors()) == 2:
            continue
        target = block.targets[0]
        if block.merge is None or block.continue_target is not None:
            block.jump(target)
        else:  # nested code may need the selection, to leave by its merge block
            detour = Block()
            detour.jump(target)
            detour.phi_inputs = block.phi_inputs.copy()
            block.targets = [target, detour]
            blocks.append(detour)
    function.blocks = blocks
