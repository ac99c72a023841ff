"""Clean up after the rewrites, for the sake of those who read the text.

color = ...;  wide = vec4(color.xyz, 1);     =>     wide = vec4(..., 1);
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.ir.module import Module
from spirvkit._internal.optimize.memory.private_to_local import private_to_local
from spirvkit._internal.optimize.memory.promote import promote
from spirvkit._internal.optimize.memory.split_aggregates import split_aggregates
from spirvkit._internal.optimize.values.construct_composites import construct_composites
from spirvkit._internal.optimize.values.simplify import simplify
from spirvkit._internal.webgpu.facts import SAFE_CONSTANTS


@define("webgpu-tidy", "Remove the private copies that other rewrites have made", spoils=[SAFE_CONSTANTS])
def tidy_copies(module: Module, context: Context) -> bool:
    options = context.options
    if options.level == "O0" or options.passes is not None or not private_to_local(module, context):
        return False
    for each in (split_aggregates, promote, simplify, construct_composites):
        each(module, context)
    return True
