"""An array has elements, whatever its specialization constants were frozen to."""

from collections.abc import Iterator

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def empty_arrays(module: Module, target: Target) -> Iterator[Diagnostic]:
    for each in module.globals:
        if each.op == op.TypeArray and each.length.op == op.Constant:
            length = each.length
            if length.bits == 0 or (length.type.signed and length.bits >> (length.type.width - 1)):
                message = f"the specialization constants leave {each!r} with no elements"
                yield Diagnostic("empty-array", message, "give them values with --set-spec-const")
