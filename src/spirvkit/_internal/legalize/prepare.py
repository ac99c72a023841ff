"""The passes that turn a compiler's raw output into a valid module, which the optimizer needs."""

from __future__ import annotations

from spirvkit._internal.contract import Pass
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.control.detect import unstructured_functions


def preparation_passes(module: Module) -> list[Pass]:
    """Most inputs need none, so each is imported only when it is needed."""
    passes: list[Pass] = []
    if unstructured_functions(module):
        from spirvkit._internal.legalize.control.structurize import structurize

        passes.append(structurize)
    if module.rust_set is not None:
        from spirvkit._internal.legalize.aborts.lower import lower_aborts

        passes.append(lower_aborts)
    return passes
