"""The two passes that emulate missing numbers, one on each side of `legalize-uniforms`.

The first deals with all that depends on how many bits a number takes: casts, stage variables and
specialization constants. `legalize-uniforms` does the same for buffers, which become words. What is left
are values and the shader's own variables, and the second pass gives those a type that the target has.
"""

from __future__ import annotations

from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_unused_declarations
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.inert_types import replace_inert_addresses
from spirvkit._internal.passes.legalize.numbers.casts import respell_casts
from spirvkit._internal.passes.legalize.numbers.halves import emulate_halves
from spirvkit._internal.passes.legalize.numbers.missing import WIDE_BITS, holders, missing_types
from spirvkit._internal.passes.legalize.numbers.narrow import emulate_narrow
from spirvkit._internal.passes.legalize.numbers.retyping import forget_offsets
from spirvkit._internal.passes.legalize.numbers.spec_constants import convert_spec_constants
from spirvkit._internal.passes.legalize.numbers.stage_variables import convert_stage_variables
from spirvkit._internal.passes.legalize.numbers.users import changing_size, check_types, check_users
from spirvkit._internal.passes.legalize.numbers.wide import emulate_wide
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import op


def isolate_numbers(module: Module, context: Context) -> bool:
    missing = missing_types(module, context.target)
    if not missing:
        return False
    if any(is_address(each) for each in holders(module, changing_size(module, missing))):
        replace_inert_addresses(module)
    remove_unused_declarations(module)
    missing = missing_types(module, context.target)
    for each in missing:
        check_types(module, each)
    convert_spec_constants(module, missing, context)
    respell_casts(module, missing)
    convert_stage_variables(module, [each for each in missing if each.op == op.TypeInt], context)
    return True


def emulate_numbers(module: Module, context: Context) -> bool:
    if not missing_types(module, context.target):
        return False
    remove_unused_declarations(module)
    missing = missing_types(module, context.target)
    for each in missing:
        check_users(module, each)
    forget_offsets(module, holders(module, changing_size(module, missing)))

    # In this order, since the code for each may convert to or from the next.
    wide = [each for each in missing if each.width == WIDE_BITS]
    if wide:
        emulate_wide(module, wide)
    for each in missing:
        if each.op == op.TypeFloat:
            emulate_halves(module, each, context)
    narrow = [each for each in missing_types(module, context.target) if each.op == op.TypeInt]
    if narrow:
        emulate_narrow(module, narrow)

    if context.options.level != "O0":
        run_passes("simplify dead-code", module, context)
    remove_unused_declarations(module)
    run_passes("trim-capabilities", module, context)
    return True
