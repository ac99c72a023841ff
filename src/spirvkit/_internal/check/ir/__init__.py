"""The rules of SPIR-V that passes rely on, beyond those that the reader enforces.

They cost about as much as a pass, so they are consulted only once something has gone wrong: to tell a
malformed input from a fault of ours. This is not a full validator.
"""

from spirvkit._internal.check.ir import invariants
from spirvkit._internal.check.ir.annotations import check_annotations
from spirvkit._internal.check.ir.control_flow import check_control_flow
from spirvkit._internal.check.ir.instructions import check_instruction
from spirvkit._internal.check.ir.interfaces import check_interfaces
from spirvkit._internal.ir.module import Module


def validate(module: Module) -> None:
    """Raise InvalidModuleError for the first broken rule."""
    invariants.check(module)
    for instruction in module.globals + module.epilogue:
        check_instruction(instruction)
    for function in module.functions:
        for instruction in function.instructions():
            check_instruction(instruction)
    check_annotations(module)
    check_interfaces(module)
    for function in module.functions:
        if function.blocks:
            check_control_flow(function)
