"""Warn of what WebGPU has, but naga 29 cannot read from SPIR-V. The module does not change.

textureSize(layers, 0).z     =>     warning: naga cannot read the number of layers ...
"""

from __future__ import annotations

from spirvkit.analysis.uses import users
from spirvkit.context import Context
from spirvkit.ir import types
from spirvkit.ir.core import Instruction, describe
from spirvkit.ir.module import Module
from spirvkit.legalize.webgpu.images import image_type_of
from spirvkit.spec import op
from spirvkit.spec.enums import BuiltIn, Decoration


def warn_of_front_ends(module: Module, context: Context) -> bool:
    """Warn of what naga cannot read from SPIR-V."""
    for variable in module.variables():
        if variable.decoration_value(Decoration.BuiltIn) == BuiltIn.SampleMask:
            context.report.warn(
                f"{variable!r}: naga cannot read SampleMask from SPIR-V, so wgpu refuses this"
            )
    for function in module.functions:
        queries = [each for block in function.blocks for each in block.body if _counts_layers(each)]
        found = users(function) if queries else {}
        for query in queries:
            if any(_sees_last_lane(user, query) for user in found.get(query, [])):
                context.report.warn(
                    f"{describe(query)}: naga cannot read the number of layers from SPIR-V, "
                    "so wgpu refuses this; pass the number in a uniform"
                )
    return False


def _counts_layers(instruction: Instruction) -> bool:
    is_query = instruction.op == op.ImageQuerySize or instruction.op == op.ImageQuerySizeLod
    return is_query and image_type_of(instruction.operands[0].type).is_arrayed


def _sees_last_lane(user: Instruction, query: Instruction) -> bool:
    return user.op != op.CompositeExtract or user.literals[0] == types.lanes(query.type) - 1
