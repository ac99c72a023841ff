"""Make undefined values zero, as they are in WGSL. Tint refuses one inside a constant.

%v = OpConstantComposite %v2float %one %undef     =>     %v = OpConstantComposite %v2float %one %zero
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def zero_undefined(module: Module, context: Context) -> bool:
    undefined = [each for each in module.globals if each.op == op.Undef and types.is_plain_data(each.type)]
    for each in undefined:
        each.replace_with(constants.zero(module, each.type))
    if undefined:
        module.resolve()
    return len(undefined) > 0
